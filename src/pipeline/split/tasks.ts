import pLimit from 'p-limit'
import type { Batch } from '../../columns/column.ts'
import { collectGarbage, collectGarbagePeriodically } from '../../columns/garbage.ts'
import { Sink } from '../../columns/sink.ts'
import type { Field } from '../../columns/types.ts'
import type { Problem } from '../../csv/problem.ts'
import { type Lease, SharedPool } from '../../executor/shared-pool.ts'
import type { WriteSettings } from '../../parquet/format.ts'
import { type Encoder, loadEncoder } from '../../parquet/write/encoder.ts'
import { type RowGroup, RowGroupWriter } from '../../parquet/write/row-group.ts'
import type { HookOutput, HookPlan } from '../hooks/hook.ts'
import type { ModuleLocation } from '../hooks/module.ts'
import type { RunHook } from '../hooks/on-thread.ts'
import type { HookRun } from '../hooks/run.ts'
import { type Merge, mergeSpillBlocks } from '../partitions/merge.ts'
import type { Plan } from '../plan/plan.ts'
import { type ProblemLines, writeProblems } from '../problems/lines.ts'
import { type ConvertRequest, convertSplit, type SplitResult, type WorkerOutput } from './convert-split.ts'
import type { Split, SplitBoundary, Tokenization } from './split.ts'
import { SplitReader } from './split-reader.ts'
import { type EncodedRows, encodeGroups, type PartitionLayout, writeBatch } from './write-batch.ts'

/** A result whose bytes stay in a worker's memory until `lease` is released. */
export type Leased<T> = T & { lease: Lease }

/** The rows that the user's callback returned, encoded on the worker that ran it. Each batch has its own schema, `fields`. */
export type HookTaskResult = Omit<HookOutput, 'batches'> & { schema: unknown; batches: (EncodedRows & { fields: Field[] })[] }

/** The virtual size in bytes of a worker's output buffer. Pages that are never written take no physical memory. */
const OUTPUT_BYTES = 1 << 25

/**
 * The mutex that guards this thread's scratch buffers. On the caller's thread, parsing yields to the event loop between columns, and
 * another job's task must not use the buffers meanwhile.
 */
const scratchMutex = pLimit(1)

/** The operations of a worker, on a worker thread or on the caller's thread. Each public method handles one message. */
export class Tasks {
  /** The pool of output buffers for parsed CSV input. It is separate because these outputs are large, and a buffer never shrinks. */
  readonly #splitOutputPool = new SharedPool(() => this.#createOutput())
  readonly #outputPool = new SharedPool(() => this.#createOutput())
  /** The Parquet encoder of the current job. Updated in place and never replaced, because pooled writers keep a reference to it. */
  readonly #encoder = {} as Encoder
  #hook: RunHook | undefined
  #plan!: Plan
  #reader!: SplitReader
  #problems!: Iterator<Problem>

  async prepareWriting(settings: WriteSettings): Promise<void> {
    Object.assign(this.#encoder, await loadEncoder(settings))
  }

  /** Ends a job, and keeps the shared buffers for the next job, because the caller's garbage collector frees them slowly. */
  leave(): void {
    this.#plan = this.#reader = this.#problems = this.#hook = undefined as never
    for (const pool of [this.#splitOutputPool, this.#outputPool]) pool.reclaim()
    collectGarbage()
  }

  prepareReading(plan: Plan, text: Uint8Array | undefined): void {
    this.#plan = plan
    this.#reader = new SplitReader(plan, text)
  }

  async prepareHook(module: ModuleLocation, plan: HookPlan): Promise<void> {
    this.#hook = await (await import('../hooks/on-thread.ts')).startHook(module, plan)
  }

  tokenizeSplit(split: Split, boundary: SplitBoundary | undefined, limit: number): Promise<Tokenization | undefined> {
    return scratchMutex(() => this.#reader.tokenizeSplit(split, boundary, limit))
  }

  /**
   * Parses the most recently tokenized split (a byte range of the input) as `request` specifies. Returns undefined if it must be tokenized
   * again, because it did not start at `boundary`, is incomplete, or may exceed the row `limit`.
   */
  async convert(
    boundary: SplitBoundary,
    limit: number,
    request: ConvertRequest,
  ): Promise<Leased<SplitResult & { ended: boolean }> | undefined> {
    return this.#reader.setBoundary(boundary, limit) ? this.#convert(true, request) : undefined
  }

  /** Parses the next batches of rows of the current split (a byte range of the input), as `request` specifies. */
  convertMore(request: ConvertRequest): Promise<Leased<SplitResult & { ended: boolean }>> {
    return this.#convert(false, request)
  }

  #convert(isFirst: boolean, request: ConvertRequest): Promise<Leased<SplitResult & { ended: boolean }>> {
    return this.#leaseOutput(async (output) => {
      const { result, rest } = await convertSplit(this.#reader, isFirst, request, output, this.#plan.sizes.splitBytes)
      this.#problems = rest
      return { ...result, ended: this.#reader.hasEnded }
    }, this.#splitOutputPool)
  }

  readMoreProblems(): Promise<Leased<ProblemLines>> {
    return this.#leaseOutput(({ sink }) => writeProblems(this.#problems, sink))
  }

  write(batch: Batch, partitionLayout: PartitionLayout): Promise<Leased<EncodedRows>> {
    return this.#leaseOutput((output) => writeBatch(batch, partitionLayout, output))
  }

  /** Encodes `batch` as one row group, regardless of its size. */
  encode(batch: Batch): Promise<Leased<{ group: RowGroup }>> {
    return this.#leaseOutput(({ writer }) => ({ group: writer.write(batch) }))
  }

  /**
   * Calls the user's callback on the consecutive rows in `run`, and encodes the returned rows as `partitionLayout` specifies. `schema` is
   * the serialized output schema to start from.
   */
  async process(run: HookRun, schema: unknown, partitionLayout: PartitionLayout): Promise<Leased<HookTaskResult>> {
    const { batches, ...rest } = await (this.#hook as RunHook)(run, schema)
    return this.#leaseOutput((output) => ({
      ...rest,
      batches: batches.map((batch) => ({ ...writeBatch(batch, partitionLayout, output), fields: batch.fields })),
    }))
  }

  merge(merges: Merge[], fields: Field[], groupRows: number): Promise<Leased<EncodedRows>> {
    return this.#leaseOutput(({ writer }) => ({
      groups: merges.flatMap((merge) =>
        Array.from(mergeSpillBlocks(merge, fields), ({ directory, batch }) => encodeGroups(directory, batch, groupRows, writer)).flat(),
      ),
      splits: [],
    }))
  }

  #createOutput(): WorkerOutput {
    return { writer: new RowGroupWriter(this.#encoder, OUTPUT_BYTES), sink: new Sink(OUTPUT_BYTES, true) }
  }

  #leaseOutput<T>(fill: (output: WorkerOutput) => T | Promise<T>, pool = this.#outputPool): Promise<Leased<T>> {
    return scratchMutex(async () => {
      collectGarbagePeriodically()
      const { item, lease } = pool.acquire()
      item.writer.reset()
      item.sink.reset()
      return { ...(await fill(item)), lease }
    })
  }
}
