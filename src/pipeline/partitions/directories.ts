import { type Column, getIdentityIndex, getSlots, makeColumn, reindexColumn } from '../../columns/column.ts'
import { type DistinctValues, findDistinctValues } from '../../columns/distinct.ts'
import { asBytes, createScratchBuffer } from '../../columns/memory.ts'
import { renumberSlots } from '../../columns/renumber.ts'
import type { DataType } from '../../columns/types.ts'
import { createPartitionLimitError, formatPartitionDirectory, MAX_PARTITIONS } from '../../dataset/hive-path.ts'
import type { PartitionKey } from '../../dataset/partition-keys.ts'
import { LOSSLESS_STYLE, toValues } from '../../interop/to-values.ts'
import { extractDatePart } from './date-parts.ts'

/** The partition directories of some rows: `codes` holds each row's index in `names`. */
export interface PartitionDirectories {
  names: string[]
  codes: Int32Array
}

const rowDirectories = createScratchBuffer(Int32Array)
const rowPairs = createScratchBuffer(Int32Array)

/** Assigns all `rows` rows to the root directory. The result is valid until the next call. */
export function assignRootDirectory(rows: number): PartitionDirectories {
  return { names: [''], codes: rowDirectories(rows).fill(0) }
}

/**
 * Appends a `name=value/` level for the partition `key` to each row's directory in `parent`, with values from the column `source`.
 * Overwrites `parent.codes`. `keys` lists all partition keys, for the error that reports too many partitions.
 */
export function appendPartitionLevel(
  parent: PartitionDirectories,
  key: PartitionKey,
  source: Column,
  keys: PartitionKey[],
): PartitionDirectories {
  const column = key.part ? extractDatePart(source, key) : source
  const { codes } = parent
  const { values, index } = column.repeats ? getDictionaryEntries(column) : findPartitionValues(column, getSlots(column), keys)
  const names = toValues(values, LOSSLESS_STYLE).map((value) => formatPartitionDirectory(key, formatKeyValue(value, key, column.type)))
  if (parent.names.length === 1 && column.nulls === 0) {
    codes.set(index)
    return { names: names.map((name) => `${parent.names[0]}${name}/`), codes }
  }
  const pairs = interleaveCodes(codes, index)
  const distinctPairs = findPartitionValues(
    makeColumn({ kind: 'int64' }, codes.length, { bytes: asBytes(pairs) }),
    getIdentityIndex(codes.length),
    keys,
  )
  codes.set(distinctPairs.index)
  const firstRows = distinctPairs.values.index as Int32Array
  return {
    names: Array.from(
      firstRows,
      (row) => `${parent.names[pairs[row * 2]]}${names[pairs[row * 2 + 1]] ?? formatPartitionDirectory(key, null)}/`,
    ),
    codes,
  }
}

/**
 * Returns the dictionary entries that `column` uses. Two entries may be one value, such as 1.0 and 1.00; their rows are merged later, by
 * directory name.
 */
function getDictionaryEntries(column: Column): DistinctValues {
  const { used, codes } = renumberSlots(getSlots(column), getIdentityIndex(column.length), column.size)
  return { values: reindexColumn(column, used, 0), index: codes }
}

/**
 * Formats `value`, a partition key value of `type`, for a directory name. A month, day or hour `part` has two digits, so that directories
 * sort. Unless `hasIsoSeparator`, a timestamp has a space before its time, as in Hive and DuckDB.
 */
function formatKeyValue(value: unknown, { part, hasIsoSeparator }: PartitionKey, type: DataType): string {
  if (type.kind === 'timestamp' && !hasIsoSeparator) return String(value).replace('T', ' ')
  if (Object.is(value, -0)) return '-0'
  return part && part !== 'year' ? String(value).padStart(2, '0') : String(value)
}

/**
 * Returns the pairs `codes[row]` (the index of a row's partition directory) and `values[row]` (the index of its value of the next partition
 * key), interleaved so that each pair can be compared as one 8-byte value.
 */
function interleaveCodes(codes: Int32Array, values: Int32Array): Int32Array {
  const pairs = rowPairs(codes.length * 2)
  for (let row = 0; row < codes.length; row++) {
    pairs[row * 2] = codes[row]
    pairs[row * 2 + 1] = values[row]
  }
  return pairs
}

/**
 * Returns the distinct values of `column` at the value indexes `slots`. Throws an error that names the partition `keys` if there are more
 * than `MAX_PARTITIONS`.
 */
function findPartitionValues(column: Column, slots: Int32Array, keys: PartitionKey[]): DistinctValues {
  const distinct = findDistinctValues(column, slots, true)
  if (!distinct || distinct.values.length > MAX_PARTITIONS) throw createPartitionLimitError(keys)
  return distinct
}

/**
 * Fills `indexes` with each row's position in a stable counting sort of `codes`, which are below `size`. Returns `starts`: the rows of code
 * c have the positions from `starts[c]` up to `starts[c + 1]`.
 */
export function sortByCode(codes: Int32Array, size: number, indexes: Int32Array): Int32Array {
  const starts = new Int32Array(size + 1)
  countCodes(codes, starts)
  for (let code = 0; code < size; code++) starts[code + 1] += starts[code]
  scatterRows(codes, starts.slice(), indexes)
  return starts
}

function countCodes(codes: Int32Array, counts: Int32Array): void {
  for (let row = 0; row < codes.length; row++) counts[codes[row] + 1]++
}

function scatterRows(codes: Int32Array, next: Int32Array, indexes: Int32Array): void {
  for (let row = 0; row < codes.length; row++) indexes[row] = next[codes[row]]++
}
