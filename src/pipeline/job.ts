import { BufferPool, getMappedSize } from '../columns/memory.ts'
import { BUFFER_BYTES } from '../csv/dialect.ts'
import type { Load } from '../dataset/footer-entry.ts'
import type { StagedFiles } from '../dataset/write/staged-files.ts'
import { throwIfAborted } from '../error.ts'
import { raceWithAbort } from '../executor/abort.ts'
import type { Workload } from '../executor/budget.ts'
import { computeReadAheadBytes, computeThreadCount } from '../executor/budget.ts'
import { acquireJobSlot } from '../executor/job-slots.ts'
import type { Digest } from '../input/digest.ts'
import { resolveSources } from '../input/resolve.ts'
import type { Input, Source, SourceOptions } from '../input/source.ts'
import type { ReadingOptions } from '../options/reading.ts'
import type { WriteSettings } from '../parquet/format.ts'
import type { WorkDirectory } from '../storage/store.ts'
import type { Workspace } from '../transaction/workspace.ts'
import type { StagedOutput } from './commit/commit.ts'
import type { TableState } from './inference/column-types.ts'
import { InputSummary } from './input-summary.ts'
import { hasBucket, makePlan, type Plan, type PlanSettings } from './plan/plan.ts'
import { matchSideFiles } from './problems/report-location.ts'
import type { PipelineSettings } from './route.ts'
import { createProgressReporter, type ProgressReporter } from './schedule/progress.ts'
import type { SplitBoundary } from './split/split.ts'
import { getSourceStart } from './split/split.ts'
import type { Stage } from './stage.ts'
import type { SplitWorker } from './workers.ts'
import { JobWorkers } from './workers.ts'

/** The context for reading a set of CSV inputs: the inputs, the plan of how to parse them, and the workers that parse them. */
export interface Job {
  options: ReadingOptions
  sources: Source[]
  plan: Plan
  workers: SplitWorker[]
  /**
   * One shared-memory buffer per worker, which the main thread fills with input text. Empty if the workers can read every input file
   * themselves. Untouched pages take no physical memory.
   */
  buffers: Uint8Array[]
  /** Maps the index of each fully read input to the checksum of its data rows. Meaningful only for uncompressed, untranscoded files. */
  digests: Map<number, Digest>
  /**
   * The checksums of each input that cluster tasks have read in full, by input index: of its `text` and its compressed (`packed`) bytes.
   */
  loads: Map<number, Pick<Load, 'text' | 'packed'>>
  summary: InputSummary
  progress: ProgressReporter
  executor: Executor
  range: InputRange
}

/** The text that a job reads: all of the input, or the part that one task of a cluster has. */
export interface InputRange {
  start: SplitBoundary
  /** The byte offset at which the job stops: no split (a byte range that one worker parses) that begins at or after it is read. */
  endOffset: number
  /** Whether the job reads all of the input, rather than one cluster task's share. Only then may type inference stop early. */
  isWholeInput: boolean
}

/** Runs type inference and conversion to Parquet over a job's whole input: on this machine, or on a cluster. */
export interface Executor {
  /** Whether the input is processed on other machines, so that the job needs no local worker threads. */
  isRemote: boolean
  /**
   * Creates the set of uncommitted Parquet files in `directory`. `checkChunk` is called with the number of each new dataset chunk (one
   * `chunk=NN` directory), and may throw to reject it.
   */
  createFiles(directory: WorkDirectory, checkChunk: (chunk: number) => void): StagedFiles
  /** Scans the input of `job`, and returns the inference state of the columns at the indexes `requested`. */
  scanTypes(job: Job, requested: number[]): Promise<TableState>
  /** Reads the input of `job`, and returns the names of the columns with a value that is invalid for their type in the existing dataset. */
  findMisfittingColumns(job: Job): Promise<Set<string>>
  convert(job: Job, stage: Stage, settings: PipelineSettings, fingerprint: string | undefined): Promise<StagedOutput>
}

/** Sends `plan` (how to parse the input), without its list of problems, to each of `workers`, with that worker's entry of `buffers`. */
export async function sendPlan({ plan, workers, buffers }: Job): Promise<void> {
  await Promise.all(workers.map((worker, i) => worker.run('prepareReading', { ...plan, problems: [] }, buffers[i])))
}

/** Resolves `input` to sources, calls `work` with them, and closes them whether `work` succeeds or fails. */
export async function withSources<T>(
  input: Input | Input[],
  options: ReadingOptions,
  { spoolPath: createSpoolPath, isSideFile }: Pick<SourceOptions, 'spoolPath' | 'isSideFile'>,
  work: (sources: Source[]) => Promise<T>,
): Promise<T> {
  const { encoding, entry, headers, timeout, retries, clients, signal } = options
  const entries = entry === undefined ? undefined : [entry].flat()
  const sources = await resolveSources(input, {
    encoding,
    entry: entries,
    headers,
    timeout,
    retries,
    clients,
    signal,
    spoolPath: createSpoolPath,
    isSideFile,
    readAhead: computeReadAheadBytes(options),
  })
  try {
    return await work(sources)
  } finally {
    // A failure to close an input must not change the outcome of `work`, which may have committed.
    await Promise.allSettled(sources.map((source) => source.close()))
  }
}

/**
 * Opens `input` with `options`, calls `work` with the opened sources, and closes them. Temporary copies of inputs go to the workspace.
 * Files that csvhive writes next to the output, such as the problem report, are excluded from `input`.
 */
export function withWorkspaceSources<T>(
  input: Input | Input[],
  options: ReadingOptions,
  { path, createSpoolPath }: Workspace,
  work: (sources: Source[]) => Promise<T>,
): Promise<T> {
  return withSources(input, options, { spoolPath: createSpoolPath, isSideFile: matchSideFiles(path, options.problemsFile) }, work)
}

/** The settings for starting a job that reads CSV inputs. If `plan` (how to parse them) is set, it is used instead of being computed. */
export type JobSettings = PlanSettings & { writing?: WriteSettings; executor: Executor; plan?: Plan; summary?: InputSummary }

/** The maximum input size in bytes of a job that starts immediately, without waiting for the limit on concurrent jobs. */
const MAX_UNQUEUED_BYTES = 1 << 20

const textBufferPool = new BufferPool((length) => new Uint8Array(new SharedArrayBuffer(getMappedSize(length)), 0, length))

/**
 * Determines how to parse `sources`, starts the workers, and calls `work` with the resulting job. Releases the workers whether `work`
 * succeeds or fails.
 */
export async function withJob<T>(
  sources: Source[],
  options: ReadingOptions & { parallel?: boolean | undefined },
  settings: JobSettings,
  work: (job: Job) => Promise<T>,
): Promise<T> {
  const { route, writing, executor, summary = new InputSummary() } = settings
  const { parallel } = options
  const getThreadCount = (workload: Workload, textBytes: number): number =>
    executor.isRemote ? 0 : computeThreadCount(options, workload, textBytes)
  const jobWorkers = new JobWorkers(writing, Boolean(parallel))
  const workers: SplitWorker[] = []
  const buffers: Uint8Array[] = []
  let hasSucceeded = false
  let releaseJobSlot = (): void => {}
  // A hook that never returns would block its thread, so an abort closes the workers.
  if (parallel) options.signal?.addEventListener('abort', jobWorkers.close)
  try {
    // If the input is known to be large, threads start during planning.
    const knownBytes = options.limit === undefined ? sources.reduce((sum, { size = 0 }) => sum + size, 0) : 0
    jobWorkers.start(getThreadCount({ columns: 1, recordBytes: 100, route, hasBucket: hasBucket(sources, settings) }, knownBytes))
    const plan = settings.plan ?? (await makePlan(sources, options, settings))
    const threads = getThreadCount(plan.workload, plan.textBytes)
    await jobWorkers.shrinkTo(threads)
    if (plan.textBytes > MAX_UNQUEUED_BYTES && !executor.isRemote) releaseJobSlot = await acquireJobSlot(workers, options.signal)
    workers.push(...(await jobWorkers.acquireWorkers(threads)))
    if (plan.sources.some(({ file }) => file?.path === undefined)) buffers.push(...workers.map(() => textBufferPool.acquire(BUFFER_BYTES)))
    const progress = createProgressReporter(options.onProgress)
    const range = { start: getSourceStart(plan, 0, 0), endOffset: Number.POSITIVE_INFINITY, isWholeInput: true }
    const job = { options, sources, plan, workers, buffers, digests: new Map(), loads: new Map(), summary, progress, executor, range }
    await Promise.all([jobWorkers.waitUntilPrepared(), sendPlan(job)])
    const result = await work(job).catch((error: unknown) => {
      // A file that changes during a read causes many kinds of error. Report the change instead.
      checkUnchanged(sources)
      throw error
    })
    checkUnchanged(sources)
    await raceWithAbort(options.signal, progress.drain)
    hasSucceeded = true
    return result
  } catch (error) {
    if (parallel) throwIfAborted(options.signal)
    throw error
  } finally {
    options.signal?.removeEventListener('abort', jobWorkers.close)
    await jobWorkers.close()
    releaseJobSlot()
    // After a failure, a pending read may still write to a buffer, so the buffers are not reused.
    if (hasSucceeded) for (const buffer of buffers) textBufferPool.release(buffer)
  }
}

function checkUnchanged(sources: Source[]): void {
  for (const source of sources) source.checkUnchanged()
}
