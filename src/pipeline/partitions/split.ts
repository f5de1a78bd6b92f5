import { crc32 } from 'node:zlib'
import { type Column, createTextColumn, makeColumn } from '../../columns/column.ts'
import { copyBytes } from '../../columns/copy.ts'
import { type Allocator, createScratchBuffer, createView } from '../../columns/memory.ts'
import { Sink } from '../../columns/sink.ts'
import { STRING } from '../../columns/types.ts'
import { createPartitionLimitError, MAX_PARTITIONS } from '../../dataset/hive-path.ts'
import { isStoredInFiles, type PartitionKey } from '../../dataset/partition-keys.ts'
import { DEFAULT_HASH_PARTITION_COUNT } from '../../executor/budget.ts'
import { appendPartitionLevel, assignRootDirectory, type PartitionDirectories, sortByCode } from './directories.ts'
import { encodeSpillColumn } from './packed.ts'

/** The settings for hash-partitioning rows by their partition directory. */
export interface HashPartitioning {
  keys: PartitionKey[]
  /** The maximum number of buckets that rows are hashed into by partition directory name. A power of two. */
  hashPartitionCount: number
}

/**
 * The number of partition directories in a batch of rows above which it is hashed into the configured maximum number of buckets, instead of
 * the default number.
 */
const DIRECTORY_COUNT_THRESHOLD = 500

/**
 * The rows of one batch whose partition directories hash to the same bucket, encoded by column for a temporary (spill) file. The first
 * column holds each row's directory.
 */
export interface SpillBlock {
  /** The index of the bucket that the partition directory names of these rows hash to. */
  hashPartition: number
  rows: number
  size: number
  /** The estimated size of the decoded columns, in bytes. */
  decodedBytes: number
}

/** A batch of rows divided into buckets by the hash of each row's partition directory, so that a directory's rows share one bucket. */
export interface PartitionedSlice {
  hashPartitionCount: number
  /** The hash of the name of each partition directory (such as `year=2024/`) that the rows belong to. */
  hashes: Int32Array
  blocks: SpillBlock[]
  /** The encoded rows of all hash buckets, concatenated, to be written to a temporary (spill) file. */
  bytes: Uint8Array
}

const sinks: Sink[] = []
const rowHashPartitions = createScratchBuffer(Int32Array)
const rowIndexes = createScratchBuffer(Int32Array)
const sortedRows = createScratchBuffer(Int32Array)

/**
 * Hash-partitions rows one column at a time, so that only one column must be in memory. `add` takes the key columns first, and then the
 * columns to store.
 */
export class HashPartitioner {
  readonly #partitioning: HashPartitioning
  #directories: PartitionDirectories
  #addedKeyCount = 0
  #hashes = new Int32Array(0)
  #blocks: { block: SpillBlock; rows: Int32Array; sink: Sink }[] = []

  constructor(partitioning: HashPartitioning, rows: number) {
    this.#partitioning = partitioning
    this.#directories = assignRootDirectory(rows)
  }

  add(column: Column): void {
    const { keys } = this.#partitioning
    if (this.#addedKeyCount === keys.length) {
      for (const { block, rows, sink } of this.#blocks) block.decodedBytes += encodeSpillColumn(sink, column, rows)
      return
    }
    this.#directories = appendPartitionLevel(this.#directories, keys[this.#addedKeyCount], column, keys)
    if (++this.#addedKeyCount === keys.length) this.#partitionRows()
  }

  get #hashPartitionCount(): number {
    return this.#directories.names.length > DIRECTORY_COUNT_THRESHOLD ? this.#partitioning.hashPartitionCount : DEFAULT_HASH_PARTITION_COUNT
  }

  #partitionRows(): void {
    const { names, codes } = this.#directories
    const { keys } = this.#partitioning
    const hashPartitionCount = this.#hashPartitionCount
    if (names.length > MAX_PARTITIONS && new Set(names).size > MAX_PARTITIONS) throw createPartitionLimitError(keys)
    this.#hashes = new Int32Array(names.map((name) => crc32(name) >>> 2))
    const indexes = rowIndexes(codes.length)
    const starts = sortByCode(
      assignHashPartitions(codes, this.#hashes, hashPartitionCount, rowHashPartitions(codes.length)),
      hashPartitionCount,
      indexes,
    )
    const sorted = invertPermutation(indexes, sortedRows(codes.length))
    for (let hashPartition = 0; hashPartition < hashPartitionCount; hashPartition++) {
      const rows = sorted.subarray(starts[hashPartition], starts[hashPartition + 1])
      if (rows.length === 0) continue
      sinks[this.#blocks.length] ??= new Sink()
      this.#blocks.push({
        block: { hashPartition, rows: rows.length, size: 0, decodedBytes: 0 },
        rows,
        sink: sinks[this.#blocks.length].reset(),
      })
    }
    this.add(makeColumn(STRING, names.length, { ...createTextColumn(STRING, names), index: codes, nulls: 0, repeats: 'some' }))
  }

  finish(allocate: Allocator): PartitionedSlice {
    const bytes = allocate(this.#blocks.reduce((sum, { sink }) => sum + sink.at, 0))
    const view = createView(bytes)
    let offset = 0
    for (const { block, sink } of this.#blocks) {
      copyBytes(sink.getBytesFrom(), view, offset)
      block.size = sink.at
      offset += sink.at
    }
    return { hashPartitionCount: this.#hashPartitionCount, hashes: this.#hashes, blocks: this.#blocks.map(({ block }) => block), bytes }
  }
}

/** Returns the indexes in `names` of the columns to pass to a `HashPartitioner`: those of `keys`, and then those stored in the files. */
export function getPartitionerColumnOrder(names: string[], keys: PartitionKey[]): number[] {
  return [...keys.map(({ name }) => names.indexOf(name)), ...[...names.keys()].filter((i) => isStoredInFiles(names[i], keys))]
}

function assignHashPartitions(codes: Int32Array, hashes: Int32Array, hashPartitionCount: number, target: Int32Array): Int32Array {
  for (let row = 0; row < codes.length; row++) target[row] = hashes[codes[row]] & (hashPartitionCount - 1)
  return target
}

function invertPermutation(indexes: Int32Array, rows: Int32Array): Int32Array {
  for (let row = 0; row < indexes.length; row++) rows[indexes[row]] = row
  return rows
}
