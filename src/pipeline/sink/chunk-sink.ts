import { type Batch, type Column, estimateBatchBytes } from '../../columns/column.ts'
import { cloneColumn, copyArray } from '../../columns/copy.ts'
import { getMappedSize } from '../../columns/memory.ts'
import { Sink } from '../../columns/sink.ts'
import type { Field } from '../../columns/types.ts'
import { createPartitionLimitError, MAX_PARTITIONS } from '../../dataset/hive-path.ts'
import { createKeySettings, excludePartitionFields, type PartitionKey, resolvePartitionKeys } from '../../dataset/partition-keys.ts'
import type { StagedFile, StagedFiles } from '../../dataset/write/staged-files.ts'
import { yieldIfBusy } from '../../event-loop.ts'
import { ignoreRejection } from '../../executor/ignore-rejection.ts'
import { type Lease, releaseLease, SharedPool } from '../../executor/shared-pool.ts'
import { StepQueue } from '../../executor/steps.ts'
import { findLeastBusyWorker } from '../../executor/worker.ts'
import type { Codec } from '../../parquet/format.ts'
import type { RowGroup } from '../../parquet/write/row-group.ts'
import type { WorkDirectory } from '../../storage/store.ts'
import { NO_ROW_LIMIT } from '../chunk-spans.ts'
import { Spill } from '../partitions/spill.ts'
import { type EncodedRows, MAX_GROUP_BYTES, type PartitionLayout, sliceBatchByRows } from '../split/write-batch.ts'
import type { SplitWorker } from '../workers.ts'
import { getSchemaVersion, recastRowGroups } from './recast.ts'

/** Encodes batches of rows as Parquet row groups on the workers, and appends them in order to the uncommitted output files. */
export class ChunkSink {
  /** Every schema that row groups were written with, without the partition columns. A schema's version is its index here. */
  readonly versions: Field[][]
  /** The partition keys. Set by `setSchema`, or directly by the partition transform. */
  keys: PartitionKey[] = []
  /**
   * The schema of the rows held in the temporary spill file until they are grouped by partition. If undefined, each row has the schema that
   * it was added with.
   */
  spilledFields: Field[] | undefined
  readonly partitionLayout: PartitionLayout
  readonly spill: Spill
  readonly #workers: SplitWorker[]
  readonly files: StagedFiles
  readonly #directories: Set<string>
  readonly #mergeBytes: number
  readonly #steps: StepQueue
  readonly #inputPool = new SharedPool(() => new Sink(getMappedSize(2 * MAX_GROUP_BYTES), true))
  #lastFields: Field[] | undefined

  /**
   * Creates a writer that encodes rows on `workers` and appends them to `files`. Partitioned rows are first spilled to a temporary file in
   * `directory`, and `mergeBytes` is the maximum size of the spilled rows that one worker call merges.
   */
  constructor(
    workers: SplitWorker[],
    files: StagedFiles,
    directory: WorkDirectory,
    partitionLayout: PartitionLayout,
    mergeBytes: number,
    versions: Field[][] = [],
  ) {
    this.#workers = workers
    this.#steps = new StepQueue(workers.length + 1)
    this.files = files
    this.#mergeBytes = mergeBytes
    this.partitionLayout = partitionLayout
    this.versions = versions
    this.spill = new Spill(directory)
    this.#directories = new Set(files.all.map(({ directory }) => directory))
  }

  get isPartitioned(): boolean {
    return this.partitionLayout.keys.expressions.length > 0
  }

  /**
   * Returns the output file of the unpartitioned dataset chunk numbered `chunk`, ready for the rows that follow input row `origin`. If the
   * file is being rewritten, first copies its unchanged row groups that precede those rows.
   */
  async openFile(chunk: number, origin: number): Promise<StagedFile> {
    const file = this.files.get('', chunk)
    await this.files.copyRetainedGroups(file, origin)
    return file
  }

  /** Resolves once all operations queued so far have finished. */
  get allStored(): Promise<void> {
    return this.#steps.last
  }

  /** Sets `fields` as the schema of the following rows, and returns its index in the list of all schemas written so far. */
  setSchema(fields: Field[]): number {
    if (fields === this.#lastFields) return this.versions.length - 1
    this.keys = resolvePartitionKeys(this.partitionLayout.keys, fields)
    this.#lastFields = fields
    return getSchemaVersion(this.versions, excludePartitionFields(fields, this.keys))
  }

  /**
   * Queues `batch` to be encoded and written to the dataset chunk numbered `chunk`. Its arrays are copied unless they are in
   * `borrowedBuffers`, which must not change until the batch is written.
   */
  async write(chunk: number, batch: Batch, borrowedBuffers = new Set<ArrayBufferLike>()): Promise<void> {
    const version = this.setSchema(batch.fields)
    for (const part of sliceBatchByRows(batch, Math.ceil(batch.rows / Math.ceil(estimateBatchBytes(batch) / MAX_GROUP_BYTES)))) {
      const written = this.#runWithSharedInput((sink, worker) =>
        worker.run('write', copyBatchToShared(part, sink, borrowedBuffers), this.partitionLayout),
      )
      await this.enqueue(written, (result) => this.store(chunk, version, result).then(() => releaseLease(result.lease)))
    }
  }

  /**
   * Appends the row groups `groups` to the files of the dataset chunk numbered `chunk`, and the hash-partitioned rows `splits` to a
   * temporary file. `version` is the index of their schema. Their bytes must not change until this resolves.
   */
  async store(chunk: number, version: number, { groups, splits }: EncodedRows): Promise<void> {
    const writes = splits.map(async (split) => this.spill.add(split, version, this.keys)).map(ignoreRejection)
    for (const { directory, group } of groups) {
      if (this.#directories.add(directory).size > MAX_PARTITIONS) throw createPartitionLimitError(this.keys)
      writes.push(ignoreRejection(this.files.append(this.files.get(directory, chunk), version, group)))
      await yieldIfBusy()
    }
    await Promise.all(writes)
  }

  /** Ends the dataset chunk (one `chunk=NN` directory) numbered `chunk`, and calls `onStored` once all its rows are in Parquet files. */
  async endChunk(chunk: number, onStored: () => Promise<void>): Promise<void> {
    if (this.isPartitioned) await this.#mergeSpilledRows(chunk)
    await this.enqueue(Promise.resolve(), () => {
      // An empty chunk still gets a file, except in a partitioned dataset, where it has no partition directory.
      if (!this.isPartitioned) this.files.get('', chunk)
      return onStored()
    })
    if (this.#workers.length === 1) await this.drain()
  }

  async #mergeSpilledRows(chunk: number): Promise<void> {
    await this.drain()
    for (const { version, read } of this.spill.iterateMergeTasks(this.#mergeBytes)) {
      const { item, lease } = this.#inputPool.acquire()
      const merges = await read(item.reset().allocate)
      const merged = findLeastBusyWorker(this.#workers).run(
        'merge',
        merges,
        this.spilledFields ?? this.versions[version],
        this.partitionLayout.groupRows,
      )
      await this.enqueue(
        merged.finally(() => releaseLease(lease)),
        (result) => this.store(chunk, version, result).then(() => releaseLease(result.lease)),
      )
    }
    await this.spill.clear()
  }

  /** Runs `task` on the least busy worker, with a pooled shared buffer for its arguments. */
  #runWithSharedInput<T>(task: (sink: Sink, worker: SplitWorker) => Promise<T>): Promise<T> {
    const { item, lease } = this.#inputPool.acquire()
    return task(item.reset(), findLeastBusyWorker(this.#workers)).finally(() => releaseLease(lease))
  }

  /** Queues a call of `onResult` with the value of `result`, and waits while the queue is full. */
  enqueue<T>(result: Promise<T>, onResult: (value: T) => Promise<void>): Promise<void> {
    ignoreRejection(result)
    return this.#steps.add(() => result.then(onResult))
  }

  drain(): Promise<void> {
    return this.#steps.drain()
  }

  /**
   * Casts all row groups to the final schema `fields`, and returns that schema without the partition columns. `encode` encodes the cast
   * batches, by default on the workers.
   */
  async finish(fields: Field[], codec: Codec = 'snappy', encode = this.#createWorkerEncoder()): Promise<Field[]> {
    await this.drain()
    const lastVersion = this.setSchema(fields)
    await recastRowGroups(this.files, this.versions, codec, encode)
    return this.versions[lastVersion]
  }

  /** Returns a function that encodes a batch on a worker. Each row group is valid until the next call. */
  #createWorkerEncoder(): (batch: Batch) => RowGroup | Promise<RowGroup> {
    let previousLease: Lease | undefined
    return async (batch) => {
      if (previousLease) releaseLease(previousLease)
      const { group, lease } = await this.#runWithSharedInput((sink, worker) =>
        worker.run('encode', copyBatchToShared(batch, sink, new Set())),
      )
      previousLease = lease
      return group
    }
  }

  /** Waits for pending operations, so that nothing writes to the temporary output files afterwards. */
  close(): Promise<void> {
    return this.#steps.close()
  }
}

/**
 * Returns `batch` with its columns copied to the shared memory of `sink`, so that a worker thread can read them. The copy omits most bytes
 * that no row refers to. Arrays in `borrowedBuffers` are not copied.
 */
function copyBatchToShared(batch: Batch, sink: Sink, borrowedBuffers: Set<ArrayBufferLike>): Batch {
  const toSharedColumn = (column: Column): Column => {
    const { index, bytes } = column
    if (!borrowedBuffers.has(bytes.buffer)) return cloneColumn(column, sink.allocate)
    return index && !borrowedBuffers.has(index.buffer) ? { ...column, index: copyArray(index, sink.allocate) } : column
  }
  return { ...batch, columns: batch.columns.map(toSharedColumn) }
}

/** Returns the partitioning settings for an output with no partition keys, whose row groups have at most `rowGroupSize` rows. */
export function createPlainLayout({ rowGroupSize = NO_ROW_LIMIT }: { rowGroupSize?: number | undefined }): PartitionLayout {
  return { keys: createKeySettings({}, undefined), hashPartitionCount: 1, groupRows: rowGroupSize }
}
