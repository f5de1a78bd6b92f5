import type { ByteRange, ByteSource } from '../../byte-source.ts'
import { type Column, createNullColumn, getIdentityIndex, sliceColumn, takeRows } from '../../columns/column.ts'
import { materializeColumn } from '../../columns/copy.ts'
import type { DataType, Field } from '../../columns/types.ts'
import type { ParquetFile, RowGroupReader } from '../../parquet/read/reader.ts'
import { toNumbers } from './numbers.ts'
import type { OpenOptions } from './options.ts'
import { type Condition, filterRows, mayMatch } from './where.ts'

/** The columns and rows to read of each row group. */
export interface Selection {
  fields: Field[]
  /** The row filters on columns that are stored in the Parquet files, as opposed to partition keys. */
  conditions: Condition[]
  int64: OpenOptions['int64']
}

export interface GroupLocation {
  file: ParquetFile
  group: number
  /** The value of each partition key of the file, as a column of one row. */
  keys: Map<string, Column>
  /** True if the file's byte source was already told (with `expect`) which byte ranges of this row group will be read, for prefetching. */
  isExpected?: boolean
}

/** Returns the indexes in `file.fields` of the `requested` columns, omitting those that `file` lacks. */
export function findColumnIndexes(file: ParquetFile, requested: { name: string }[]): number[] {
  const indexes = new Map(file.fields.map(({ name }, i) => [name, i]))
  return requested.flatMap(({ name }) => indexes.get(name) ?? [])
}

/** Returns the byte ranges of the column chunks in `group` for the columns at `indexes`. */
export function listByteRanges(group: RowGroupReader, indexes: number[]): ByteRange[] {
  return indexes.flatMap((index) => group.chunks(index).map(({ start, bytes }): ByteRange => [start, start + bytes]))
}

/**
 * Reads the first `maxRows` rows of a row group that match `selection`, or returns undefined if none match. Each column is passed to
 * `mapColumn` as it is read, and shares no buffer with another column.
 */
export async function readGroup<T>(
  selection: Selection,
  { file, group: groupIndex, keys, isExpected }: GroupLocation,
  maxRows: number,
  mapColumn: (column: Column, field: Field) => T,
): Promise<{ fields: Field[]; columns: T[]; rows: number } | undefined> {
  const { fields, conditions, int64 } = selection
  const group = file.openRowGroup(groupIndex)
  const indexes = new Map(file.fields.map(({ name }, i) => [name, i]))
  const filterColumns = new Map<number, Column>()
  const matches = conditions.length
    ? (await findMatches(conditions, indexes, group, filterColumns, file.source)).subarray(0, maxRows)
    : undefined
  const rows = matches?.length ?? Math.min(group.rows, maxRows)
  if (rows === 0) return undefined
  // Nothing is decoded past the last row that is requested.
  const endRow = matches ? matches[rows - 1] + 1 : rows
  if (!isExpected)
    file.source.expect?.(
      listByteRanges(
        group,
        findColumnIndexes(file, fields).filter((index) => !filterColumns.has(index)),
      ),
    )
  const readStoredColumn = async (index: number | undefined, type: DataType): Promise<Column> => {
    if (index === undefined) return createNullColumn(type, rows)
    const column = filterColumns.get(index) ?? (await group.read(index, endRow))
    filterColumns.delete(index)
    return matches && rows < endRow ? takeRows(column, column.index ? matches : matches.slice()) : sliceColumn(column, 0, rows)
  }
  const columns: T[] = []
  for (const field of fields) {
    const { name, type } = field
    const key = keys.get(name)
    const column = key ? takeRows(materializeColumn(key), new Int32Array(rows)) : await readStoredColumn(indexes.get(name), type)
    columns.push(mapColumn(int64 === 'number' ? toNumbers(column, type, name, file.name) : column, field))
  }
  return { fields, columns, rows }
}

/**
 * Returns the indexes of the rows of `group` that pass `allConditions`. `indexes` maps column names to column indexes. The columns that are
 * read from `source` for this are cached in `filterColumns`.
 */
async function findMatches(
  allConditions: Condition[],
  indexes: Map<string, number>,
  group: RowGroupReader,
  filterColumns: Map<number, Column>,
  source: ByteSource,
): Promise<Int32Array> {
  // A column that the file lacks is null in every row.
  if (allConditions.some(({ name, passesNull }) => !indexes.has(name) && !passesNull)) return getIdentityIndex(0)
  const conditions = allConditions.filter(({ name }) => indexes.has(name))
  const getIndex = ({ name }: Condition): number => indexes.get(name) as number
  let rows = getIdentityIndex(conditions.every((condition) => mayMatch(condition, group, getIndex(condition))) ? group.rows : 0)
  for (const condition of conditions) {
    if (rows.length === 0) break
    if (!filterColumns.has(getIndex(condition))) source.expect?.(listByteRanges(group, [getIndex(condition)]))
    const column = filterColumns.get(getIndex(condition)) ?? (await group.read(getIndex(condition)))
    filterColumns.set(getIndex(condition), column)
    rows = filterRows(condition, column, rows)
  }
  return rows
}
