import type { Allocator } from '../../columns/memory.ts'
import { createPartitionLimitError, MAX_PARTITIONS } from '../../dataset/hive-path.ts'
import type { PartitionKey } from '../../dataset/partition-keys.ts'
import type { WorkDirectory, WorkFile } from '../../storage/store.ts'
import type { Merge } from './merge.ts'
import type { PartitionedSlice, SpillBlock } from './split.ts'

/** A block of encoded rows in the temporary (spill) file, with its byte offset there and the version number of its schema. */
interface StoredBlock extends SpillBlock {
  offset: number
  version: number
}

/** A worker's task of grouping rows from the temporary (spill) file by partition directory. All its rows have the same schema version. */
export interface MergeTask {
  version: number
  /** Reads the task's encoded rows from the temporary file into memory from `allocate`. Each result holds rows of one hash bucket. */
  read(allocate: Allocator): Promise<Merge[]>
}

/** The fraction of the decoded size limit up to which several hash buckets of rows are combined into one worker task. */
const TASK_SIZE_FRACTION = 1 / 2
/**
 * The approximate maximum number of partition directories in one task. Each takes a row group to encode, and a task on the caller's thread
 * blocks that thread until all are done.
 */
const MAX_TASK_DIRECTORIES = 400

/**
 * Buffers the rows of one dataset chunk (a `chunk=NN` directory) in a temporary file, bucketed by the hash of their partition directory,
 * until the chunk is complete.
 */
export class Spill {
  readonly #file: WorkFile
  /** The hashes of the partition directory names of the buffered rows. */
  #directoryHashes = new Set<number>()
  #blocks: StoredBlock[] = []
  /**
   * The smallest number of hash buckets that any buffered batch was divided into. Counts are powers of two, so a bucket of a larger count
   * lies within one bucket of this count.
   */
  #hashPartitionCount = Number.POSITIVE_INFINITY

  constructor(directory: WorkDirectory) {
    this.#file = directory.createScratchFile('spill')
  }

  /** The number of distinct partition directories of the buffered rows. Hash collisions can make it slightly too low. */
  get directoryCount(): number {
    return this.#directoryHashes.size
  }

  /**
   * Appends a batch of encoded, hash-bucketed rows with the schema `version` to the temporary file. `bytes` must not change until the
   * promise resolves. `keys` names the partition keys in the error for too many partitions.
   */
  add({ hashPartitionCount, hashes, blocks, bytes }: PartitionedSlice, version: number, keys: PartitionKey[]): Promise<void> {
    let offset = this.#file.size
    this.#hashPartitionCount = Math.min(this.#hashPartitionCount, hashPartitionCount)
    for (let i = 0; i < hashes.length; i++) this.#directoryHashes.add(hashes[i])
    if (this.directoryCount > MAX_PARTITIONS) throw createPartitionLimitError(keys)
    for (const { hashPartition, rows, size, decodedBytes } of blocks) {
      this.#blocks.push({ hashPartition, rows, size, decodedBytes, offset, version })
      offset += size
    }
    return this.#file.append(bytes)
  }

  /**
   * Yields the worker tasks that group the buffered rows by partition directory. A hash bucket of over `maxDecodedBytes` is processed in
   * pieces, so each of its directories gets several row groups.
   */
  *iterateMergeTasks(maxDecodedBytes: number): Generator<MergeTask> {
    const hashPartitions: StoredBlock[][] = []
    for (const block of this.#blocks) {
      hashPartitions[block.hashPartition % this.#hashPartitionCount] ??= []
      hashPartitions[block.hashPartition % this.#hashPartitionCount].push(block)
    }
    const maxMerges = (MAX_TASK_DIRECTORIES * this.#hashPartitionCount) / this.directoryCount
    let merges: StoredBlock[][] = []
    let decodedBytes = 0
    for (const blocks of hashPartitions.flatMap((hashPartition) => divideIntoMerges(hashPartition, maxDecodedBytes))) {
      const isFull = merges.length >= maxMerges || decodedBytes + sumDecodedBytes(blocks) > maxDecodedBytes * TASK_SIZE_FRACTION
      if (merges.length && (isFull || merges[0][0].version !== blocks[0].version)) {
        yield this.#createTask(merges)
        merges = []
        decodedBytes = 0
      }
      merges.push(blocks)
      decodedBytes += sumDecodedBytes(blocks)
    }
    if (merges.length) yield this.#createTask(merges)
  }

  #createTask(merges: StoredBlock[][]): MergeTask {
    const readMerge = async (blocks: StoredBlock[], allocate: Allocator): Promise<Merge> => {
      const bytes = allocate(blocks.reduce((sum, { size }) => sum + size, 0))
      let targetOffset = 0
      for (const { offset, size } of blocks) {
        await this.#file.read(bytes.subarray(targetOffset, targetOffset + size), offset)
        targetOffset += size
      }
      return { bytes, blocks }
    }
    return { version: merges[0][0].version, read: (allocate) => Promise.all(merges.map((blocks) => readMerge(blocks, allocate))) }
  }

  /** Discards the buffered rows and empties the temporary file. All tasks from `iterateMergeTasks` must have read their rows first. */
  clear(): Promise<void> {
    this.#blocks = []
    this.#hashPartitionCount = Number.POSITIVE_INFINITY
    this.#directoryHashes = new Set()
    return this.#file.truncate(0)
  }
}

function sumDecodedBytes(blocks: StoredBlock[]): number {
  return blocks.reduce((sum, { decodedBytes }) => sum + decodedBytes, 0)
}

/**
 * Divides `blocks` of encoded rows into consecutive groups of about equal decoded size, near `maxDecodedBytes` or less. A group also ends
 * where the schema version changes.
 */
function divideIntoMerges(blocks: StoredBlock[], maxDecodedBytes: number): StoredBlock[][] {
  const total = sumDecodedBytes(blocks)
  const targetBytes = total / Math.ceil(total / maxDecodedBytes)
  const merges: StoredBlock[][] = []
  let decodedBytes = targetBytes
  for (const block of blocks) {
    if (decodedBytes >= targetBytes || merges[merges.length - 1][0].version !== block.version) {
      merges.push([])
      decodedBytes = 0
    }
    merges[merges.length - 1].push(block)
    decodedBytes += block.decodedBytes
  }
  return merges
}
