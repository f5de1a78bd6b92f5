import { type Column, sliceColumn } from '../../columns/column.ts'
import { formatType } from '../../columns/type-names.ts'
import { type Field, isFloat } from '../../columns/types.ts'
import { LOSSLESS_STYLE, toValues } from '../../interop/to-values.ts'
import type { RowGroupReader } from '../../parquet/read/reader.ts'
import { type Comparable, readComparable } from './comparable.ts'
import type { PartitionColumn } from './keys.ts'

/** The footer statistics of one column. A statistic is null if some row group lacks it. */
export interface ColumnStatistics {
  name: string
  type: string
  /** True for a partition key, whose values are stored in directory names. */
  key: boolean
  nulls: number | null
  min: unknown
  max: unknown
  /** False if `min` or `max` was truncated, and so is only a bound on the values. */
  exact: boolean
  encodings: string[]
  codecs: string[]
  bytes: number
  uncompressedBytes: number
}

/** The running totals of a column's sizes and statistics, accumulated over row groups. */
export interface ColumnSummary extends Omit<ColumnStatistics, 'min' | 'max' | 'exact' | 'encodings' | 'codecs'> {
  min: Bound | undefined
  max: Bound | undefined
  /** Whether the column's minimum and maximum are known. False when, for example, a row group has values but no min/max statistics. */
  bounded: boolean
  encodings: Set<string>
  codecs: Set<string>
}

interface Bound {
  sortKey: Comparable
  value: unknown
  exact: boolean
}

/** Returns the summary of a field with no rows. `isKey` is true for a partition key. */
export function createEmptySummary({ name, type }: Field, isKey = false): ColumnSummary {
  const sizes = { encodings: new Set<string>(), codecs: new Set<string>(), bytes: 0, uncompressedBytes: 0 }
  return { name, type: formatType(type), key: isKey, nulls: 0, min: undefined, max: undefined, bounded: true, ...sizes }
}

/** Adds the sizes and statistics of the column at index `column` in `group` to `summary`. */
export function addRowGroup(summary: ColumnSummary, group: RowGroupReader, column: number): void {
  for (const chunk of group.chunks(column)) {
    summary.bytes += chunk.bytes
    summary.uncompressedBytes += chunk.uncompressedBytes
    summary.codecs.add(chunk.codec)
    for (const encoding of chunk.encodings) summary.encodings.add(encoding)
  }
  if (group.rows === 0) return
  const { nulls, bounds } = group.statistics(column)
  summary.nulls = nulls === undefined || summary.nulls === null ? null : summary.nulls + nulls
  if (bounds) for (const row of [0, 1]) extendBounds(summary, bounds.column, row, bounds.exact)
  else if (nulls !== group.rows) summary.bounded = false
}

/** Returns the summary of a partition key. `fileRows` holds the row count of each file. */
export function summarizeKey({ field, column }: PartitionColumn, fileRows: number[]): ColumnSummary {
  const summary = createEmptySummary(field, true)
  let nulls = 0
  for (const [file, rows] of fileRows.entries()) {
    if (column.index && column.index[file] < 0) nulls += rows
    else if (rows) extendBounds(summary, column, file, true)
  }
  return { ...summary, nulls }
}

/** Converts the running totals in `summary` to final statistics. */
export function toColumnStatistics(summary: ColumnSummary): ColumnStatistics {
  const { name, type, key, nulls, bounded, encodings, codecs, bytes, uncompressedBytes } = summary
  const [min, max] = bounded ? [summary.min, summary.max] : []
  const range = { min: min?.value ?? null, max: max?.value ?? null, exact: min?.exact !== false && max?.exact !== false }
  return { name, type, key, nulls, ...range, encodings: [...encodings], codecs: [...codecs], bytes, uncompressedBytes }
}

function extendBounds(summary: ColumnSummary, column: Column, row: number, exact: boolean): void {
  const sortKey = readComparable(column, row)
  const createBound = (): Bound => ({ sortKey, value: decodeBound(sliceColumn(column, row, row + 1)), exact })
  if (Number.isNaN(sortKey)) summary.bounded = false
  if (!summary.min || sortKey < summary.min.sortKey) summary.min = createBound()
  if (!summary.max || sortKey > summary.max.sortKey) summary.max = createBound()
}

function decodeBound(column: Column): unknown {
  // Parquet writes a minimum of zero as -0. Adding 0 normalizes it.
  if (isFloat(column.type)) return (readComparable(column, 0) as number) + 0
  if (column.type.kind !== 'string') return toValues(column, LOSSLESS_STYLE)[0]
  // Some writers truncate a bound in the middle of a character, which `toValues` would reject.
  return Buffer.from(readComparable(column, 0) as string, 'latin1').toString()
}
