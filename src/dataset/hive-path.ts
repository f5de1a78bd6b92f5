import { CsvhiveError, quoteForMessage } from '../error.ts'
import { formatKey, type PartitionKey } from './partition-keys.ts'

export const NULL_KEY = '__HIVE_DEFAULT_PARTITION__'
export const MAX_PARTITIONS = 10_000
const MAX_NAME_BYTES = 255

/**
 * Returns the Hive directory name `key=value` for a partition of the column `name`. All ASCII characters of `value` except letters, digits
 * and `-_.` are percent-encoded, so no path can leave the dataset's root.
 */
export function formatPartitionDirectory({ name, folder: key }: PartitionKey, value: string | null): string {
  const directory = `${key}=${value === null ? NULL_KEY : encodePartitionValue(value)}`
  if (Buffer.byteLength(directory) <= MAX_NAME_BYTES) return directory
  throw new CsvhiveError(
    'LIMIT',
    `The value ${quoteForMessage(value ?? '')} of ${quoteForMessage(name)} makes a directory name of over ${MAX_NAME_BYTES} bytes. Give \`partitionBy\` a column of shorter values.`,
  )
}

function encodePartitionValue(text: string): string {
  // DuckDB reads the word null, in any letter case, as a null value.
  if (text === NULL_KEY || /^null$/i.test(text)) return percentEncode(text) + text.slice(1)
  // Spark decodes each escape as one character, so non-ASCII characters are not escaped. Windows removes a trailing dot.
  return text.replace(/[^\w.\u0080-\uffff-]|\.$/g, percentEncode)
}

/**
 * Parses `directory` as `key=value`, or returns undefined. Some writers escape nothing, so an invalid escape such as `100%` is kept
 * literally.
 */
export function parsePartitionDirectory(directory: string): [name: string, value: string | null] | undefined {
  const separatorIndex = directory.indexOf('=')
  const value = directory.slice(separatorIndex + 1)
  return separatorIndex > 0
    ? [decodePathComponent(directory.slice(0, separatorIndex)), value === NULL_KEY ? null : decodePathComponent(value)]
    : undefined
}

function decodePathComponent(text: string): string {
  try {
    return decodeURIComponent(text)
  } catch {
    return text
  }
}

function percentEncode(char: string): string {
  return `%${char.charCodeAt(0).toString(16).toUpperCase().padStart(2, '0')}`
}

/** Returns the error for partition `keys` that produce more than `MAX_PARTITIONS` partitions. */
export function createPartitionLimitError(keys: PartitionKey[]): CsvhiveError {
  const advice = 'Give `partitionBy` a coarser key, such as month(at), or filter on the column without partitions.'
  return new CsvhiveError(
    'LIMIT',
    `${keys.map((key) => quoteForMessage(formatKey(key))).join(' with ')} makes over ${MAX_PARTITIONS} partitions, which is the limit. ${advice}`,
  )
}

/** Returns the directory name `column=chunk`, with `chunk` zero-padded to `width` digits. */
export function formatChunkDirectory(column: string, chunk: number, width: number): string {
  return `${column}=${String(chunk).padStart(width, '0')}`
}
