import { type Batch, estimateBatchBytes, sliceBatch } from '../../columns/column.ts'
import { checkDatePart, type KeySettings, resolvePartitionKeys } from '../../dataset/partition-keys.ts'
import type { RowGroup, RowGroupWriter } from '../../parquet/write/row-group.ts'
import { getPartitionerColumnOrder, HashPartitioner, type PartitionedSlice } from '../partitions/split.ts'
import type { WorkerOutput } from './convert-split.ts'

/** The partition keys, the number of hash partitions, and the maximum rows per row group. */
export interface PartitionLayout {
  keys: KeySettings
  hashPartitionCount: number
  groupRows: number
}

/**
 * Encoded rows: `groups` are Parquet row groups, and `splits` are hash-partitioned rows to be held in a temporary file and merged later.
 */
export interface EncodedRows {
  /** The encoded row groups, each with the relative path of its partition `directory`, which is empty if the output has no partitions. */
  groups: { directory: string; group: RowGroup }[]
  splits: PartitionedSlice[]
}

/** The maximum bytes of column data in one row group, or in one hash-partitioning step. */
export const MAX_GROUP_BYTES = 12 << 20

/** Encodes `batch` as row groups with `writer` or, if there are partition keys, hash-partitions it into `sink`. */
export function writeBatch(
  batch: Batch,
  { keys: settings, hashPartitionCount, groupRows }: PartitionLayout,
  { writer, sink }: WorkerOutput,
): EncodedRows {
  const keys = resolvePartitionKeys(settings, batch.fields)
  const parts = [...sliceBatchByRows(batch, Math.ceil(batch.rows / Math.ceil(estimateBatchBytes(batch) / MAX_GROUP_BYTES)))]
  if (keys.length === 0) return { groups: parts.flatMap((part) => encodeGroups('', part, groupRows, writer)), splits: [] }
  const order = getPartitionerColumnOrder(
    batch.fields.map(({ name }) => name),
    keys,
  )
  for (const [i, key] of keys.entries()) {
    const column = batch.columns[order[i]]
    if (column.nulls < column.length) checkDatePart(key, column.type)
  }
  const splits = parts.map(({ columns, rows }) => {
    const splitter = new HashPartitioner({ keys, hashPartitionCount }, rows)
    for (const i of order) splitter.add(columns[i])
    return splitter.finish(sink.allocate)
  })
  return { groups: [], splits }
}

/** Encodes `batch` with `writer` as row groups of at most `groupRows` rows, for the partition `directory`. */
export function encodeGroups(directory: string, batch: Batch, groupRows: number, writer: RowGroupWriter): EncodedRows['groups'] {
  return Array.from(sliceBatchByRows(batch, groupRows), (rows) => ({ directory, group: writer.write(rows) }))
}

/** Yields consecutive slices of `batch` with at most `maxRows` rows each. */
export function* sliceBatchByRows(batch: Batch, maxRows: number): Generator<Batch> {
  for (let from = 0; from < batch.rows; from += maxRows) yield sliceBatch(batch, from, Math.min(from + maxRows, batch.rows))
}
