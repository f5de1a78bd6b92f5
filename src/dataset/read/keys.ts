import type { Column } from '../../columns/column.ts'
import { formatType, parseType } from '../../columns/type-names.ts'
import { type DataType, type Field, isFloat, isInteger, STRING } from '../../columns/types.ts'
import { CsvhiveError, quoteForMessage } from '../../error.ts'
import { fromValues } from '../../interop/from-values.ts'
import type { FooterEntry } from '../footer-entry.ts'
import { parsePartitionDirectory } from '../hive-path.ts'
import type { ListedFile } from './list-files.ts'

/** A partition key: a column whose values are stored in directory names. */
export interface PartitionColumn {
  field: Field
  /** The partition key's values, with one row for each file of the dataset. */
  column: Column
}

const INT64: DataType = { kind: 'int64' }

/** Returns the keys and values of the `key=value` names in `directories`, outermost first. */
export function parsePathKeys({ directories }: ListedFile): Map<string, string | null> {
  return new Map(directories.map(parsePartitionDirectory).filter((key) => key !== undefined))
}

/**
 * Returns the partition keys in the paths of `files` as columns with one row per file. Their types come from `entry`, csvhive's footer
 * metadata, or else are inferred. A file that lacks a key has null for it.
 */
export function readKeys(files: ListedFile[], entry: FooterEntry | undefined): PartitionColumn[] {
  const keysByFile = files.map(parsePathKeys)
  const names = new Set(keysByFile.flatMap((keys) => [...keys.keys()]))
  // A key that has a directory name but no date part only duplicates a stored column under another name.
  for (const { folder: directory = '', part } of entry?.partitionBy ?? []) if (!part) names.delete(directory)
  return Array.from(names, (name) => {
    const texts = keysByFile.map((keys) => keys.get(name) ?? null)
    const type = getRecordedType(name, entry) ?? inferKeyType(texts)
    try {
      return { field: { name, type }, column: createKeyColumn(texts, type) }
    } catch (error) {
      const { path } = files[texts.findIndex((text) => !isValidKeyValue(text, type))]
      throw new CsvhiveError(
        'SCHEMA',
        `The key ${quoteForMessage(name)} in ${path} is not ${formatType(type)}. Rename or move that directory.`,
        error,
      )
    }
  })
}

function getRecordedType(name: string, entry: FooterEntry | undefined): DataType | undefined {
  if (name === entry?.chunkColumn) return INT64
  const recorded = entry?.partitionBy?.find((key) => (key.part ? key.folder : key.name) === name)
  return recorded && parseType(recorded.type)
}

/** Returns int64 if all `texts` are integers in canonical form, which `007` is not, and otherwise string. */
function inferKeyType(texts: (string | null)[]): DataType {
  const values = texts.filter((text) => text !== null)
  const isCanonicalInteger = (text: string): boolean => /^-?\d{1,19}$/.test(text) && String(BigInt.asIntN(64, BigInt(text))) === text
  return values.length && values.every(isCanonicalInteger) ? INT64 : STRING
}

function createKeyColumn(texts: (string | null)[], type: DataType): Column {
  return fromValues(
    texts.map((text) => (text === null ? null : parseKeyValue(text, type))),
    type,
  )
}

function isValidKeyValue(text: string | null, type: DataType): boolean {
  try {
    return Boolean(createKeyColumn([text], type))
  } catch {
    return false
  }
}

/** Parses the partition value `text` as `type`. Invalid text is returned unchanged, for `fromValues` to reject. */
export function parseKeyValue(text: string, type: DataType): unknown {
  if (isInteger(type)) return /^-?\d+$/.test(text) ? BigInt(text) : text
  if (isFloat(type)) return text === 'NaN' || (text.trim() && !Number.isNaN(Number(text))) ? Number(text) : text
  if (type.kind === 'boolean' && (text === 'true' || text === 'false')) return text === 'true'
  return type.kind === 'timestamp' ? text.replace(' ', 'T') : text
}
