import { formatType } from '../columns/type-names.ts'
import { type DataType, type Field, isNested, STRING } from '../columns/types.ts'
import { CsvhiveError, quoteForMessage } from '../error.ts'
import { createUnknownColumnError } from '../options/option.ts'

export const DATE_PARTS = ['year', 'month', 'day', 'hour', 'date'] as const
export type DatePart = (typeof DATE_PARTS)[number]

/** A Hive partition key, which names one level of `key=value` directories after a column's values or a date part such as the month. */
export interface PartitionKey {
  /** The name of the source column. */
  name: string
  /** The partition key's name in `key=value` directory names: the text before the `=`. */
  folder: string
  /**
   * True if the Parquet files also store the partition key's source column, because the `key=value` directories use another name or hold
   * only a date part such as the month.
   */
  inFiles: boolean
  part?: DatePart | undefined
  /** The time zone in which the partition key's date part (year, month, etc.) is computed from a zoned timestamp, if not UTC. */
  timeZone?: string | undefined
  /** True if the existing directory names of this partition key have a `T` between date and time, as csvhive 0.2.0 wrote them. */
  hasIsoSeparator?: boolean
}

/** The partition keys as the `partitionBy` option specifies them (`expressions`), and as an existing dataset has them (`stored`). */
export interface KeySettings {
  expressions: string[]
  stored: PartitionKey[] | undefined
  chunkColumn: string
  timeZone: string | undefined
}

/** Returns the partition key settings from the user's options and `stored`, the keys of the existing dataset, if there is one. */
export function createKeySettings(
  { partitionBy = [], chunkColumn = 'chunk', timeZone }: { partitionBy?: string[]; chunkColumn?: string; timeZone?: string },
  stored: PartitionKey[] | undefined,
): KeySettings {
  return { expressions: partitionBy, stored, chunkColumn, timeZone }
}

const EXPRESSION = new RegExp(`^(?:([^=]+?)\\s*=\\s*)?(${DATE_PARTS.join('|')})\\s*\\((.+)\\)$`, 'is')

/**
 * Parses a partition key `expression` such as `sold=date(at)` into the column `name` (at), the date `part` (date) and the key's name in
 * directories, `folder` (sold). If `isColumn(expression)` is true, the whole expression is a column name.
 */
export function parseKey(expression: string, isColumn: (name: string) => boolean): { name: string; part?: DatePart; folder?: string } {
  const [, directory, partName, name] = (!isColumn(expression) && EXPRESSION.exec(expression)) || []
  if (partName === undefined) return { name: expression }
  const part = partName.toLowerCase() as DatePart
  return { name: isColumn(name) ? name : name.trim().replace(/^"(.*)"$/s, '$1'), part, folder: directory ?? part }
}

/** Formats a partition key as the `partitionBy` option spells it: `name`, `part(name)` or `directory=part(name)`, such as `month(at)`. */
export function formatKey({ name, folder: directory, part }: Pick<PartitionKey, 'name' | 'part'> & { folder?: string }): string {
  return part ? `${directory === part ? '' : `${directory}=`}${part}(${name})` : name
}

/**
 * Matches the characters that a partition key's name cannot have in a `key=value` directory name. They cannot be escaped, because DuckDB
 * and Polars do not decode key names. pyarrow skips names that start with `_` or a dot.
 */
const INVALID_KEY_CHARACTERS = /^[_.\s]+|[\p{Cc}/\\=%<>:"|?*]+/gu

/**
 * Returns the partition keys in `settings`, each matched to its column in `fields`, ignoring letter case. The keys of an existing dataset
 * are kept unchanged.
 */
export function resolvePartitionKeys(settings: KeySettings, fields: Field[]): PartitionKey[] {
  const fieldsByName = new Map(fields.map((field) => [field.name.toLowerCase(), field]))
  const keys = settings.expressions.map((expression, i): PartitionKey => {
    const stored = settings.stored?.[i]
    const { name: column, part, folder: directory = '' } = stored ?? parseKey(expression, (name) => fieldsByName.has(name.toLowerCase()))
    const field = fieldsByName.get(column.toLowerCase())
    if (!field) throw createUnknownColumnError('partitionBy', column, fields)
    const { name, type } = field
    if (isNested(type) || type.kind === 'binary' || type.kind === 'fixed')
      throw new CsvhiveError(
        'OPTION',
        `\`partitionBy\` cannot name directories after ${quoteForMessage(name)}, which is ${formatType(type)}.`,
      )
    if (stored || !part) return stored ?? createColumnKey(name, fieldsByName)
    const isTaken = fieldsByName.has(directory.toLowerCase()) || directory.toLowerCase() === settings.chunkColumn.toLowerCase()
    if (!isTaken && !directory.match(INVALID_KEY_CHARACTERS))
      return { name, folder: directory, inFiles: true, part, timeZone: settings.timeZone }
    const cause = isTaken ? 'a column has that name' : 'no directory can have that name'
    throw new CsvhiveError(
      'OPTION',
      `\`partitionBy\` cannot call a key ${quoteForMessage(directory)}: ${cause}. Name it as in in_${part}=${part}(${name}).`,
    )
  })
  if (new Set(keys.map(({ folder: directory }) => directory.toLowerCase())).size < keys.length)
    throw new CsvhiveError(
      'OPTION',
      '`partitionBy` gives two directory keys one name. List each once, use `rename`, or name a key as in sold=date(at).',
    )
  if (excludePartitionFields(fields, keys).length) return keys
  throw new CsvhiveError(
    keys.length ? 'OPTION' : 'SCHEMA',
    `A file needs a column, and ${keys.length ? '`partitionBy` leaves none. Add one with `rowNumberColumn`' : 'the rows have none'}.`,
  )
}

function createColumnKey(name: string, fieldsByName: Map<string, Field>): PartitionKey {
  const sanitizedName = name.replace(INVALID_KEY_CHARACTERS, (_, offset: number) => (offset ? '_' : ''))
  if (sanitizedName === name && name) return { name, folder: name, inFiles: false }
  const directory = `${sanitizedName}_key`.replace(/^[_.\s]+/, '')
  if (!fieldsByName.has(directory.toLowerCase())) return { name, folder: directory, inFiles: true }
  throw new CsvhiveError(
    'OPTION',
    `No directory can be named after ${quoteForMessage(name)}, and ${quoteForMessage(directory)} is taken. Use \`rename\` on one of them.`,
  )
}

/** Returns the `fields` that the files store when the dataset is partitioned by `keys`. */
export function excludePartitionFields(fields: Field[], keys: PartitionKey[]): Field[] {
  return fields.filter(({ name }) => isStoredInFiles(name, keys))
}

/** Returns true if the files store the column `name` when the dataset is partitioned by `keys`. */
export function isStoredInFiles(name: string, keys: PartitionKey[]): boolean {
  return !keys.some((key) => key.name === name && !key.inFiles)
}

/**
 * Throws if the partition `key` takes a date part (year, hour, etc.) that values of `type` lack. `reason`, for the error message, explains
 * why the column has that type.
 */
export function checkDatePart(key: PartitionKey, type: DataType, reason?: string): void {
  if (!key.part || hasDatePart(type, key.part)) return
  const typeDescription = `${quoteForMessage(key.name)} is ${formatType(type)}${reason ? ` (${reason})` : ''}`
  const remedy = type.kind === 'date' ? 'Use day or date' : 'Say how it is spelled with `dateFormat`, or declare it in `types`'
  throw new CsvhiveError('OPTION', `\`partitionBy\` cannot take the ${key.part} of a column without one: ${typeDescription}. ${remedy}.`)
}

/** Returns true if values of the type `kind` have the date part `part`. */
export function hasDatePart({ kind }: DataType, part: DatePart): boolean {
  return kind === 'timestamp' || (kind === 'date' && part !== 'hour')
}

/**
 * Returns the type of the values in a partition key's directory names: date or int32 if the key takes a date `part` such as the month, and
 * otherwise the type of the column `name` in `fields`.
 */
export function getKeyType({ name, part }: PartitionKey, fields: Field[]): DataType {
  if (part) return { kind: part === 'date' ? 'date' : 'int32' }
  return fields.find((field) => field.name === name)?.type ?? STRING
}
