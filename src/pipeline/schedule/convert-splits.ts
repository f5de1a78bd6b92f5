import { collectGarbagePeriodically } from '../../columns/garbage.ts'
import { createInternalError, throwIfAborted } from '../../error.ts'
import { ignoreRejection } from '../../executor/ignore-rejection.ts'
import { releaseLease } from '../../executor/shared-pool.ts'
import type { Progress } from '../../options/progress.ts'
import type { Job } from '../job.ts'
import { getDelimiterIndex } from '../plan/plan.ts'
import type { ProblemLines } from '../problems/lines.ts'
import type { ConvertRequest, SplitResult } from '../split/convert-split.ts'
import type { SplitBoundary } from '../split/split.ts'
import type { Leased, Tasks } from '../split/tasks.ts'
import { SplitScheduler } from './split-scheduler.ts'

export interface SplitPass {
  phase: Progress['phase']
  /**
   * Returns the request to send to a worker for inputs whose delimiter has the index `delimiterIndex`. Called for each byte range of the
   * input, so that the request has the latest type inference state.
   */
  request: (delimiterIndex: number) => ConvertRequest
  /** The input position to start reading at or, if an array, the starts of the only splits (byte ranges of the input) to read. */
  from?: SplitBoundary | SplitBoundary[] | undefined
  /** Returns true to stop reading early: the byte ranges already in progress are finished, and no more are started. */
  isDone?: () => boolean
}

/**
 * The parsed rows of all or part of a split (a byte range of the input). The bytes are in a worker's memory, and are valid until the next
 * result is requested.
 */
export interface ConvertedSplit extends Omit<SplitResult, 'problems'> {
  delimiterIndex: number
  start: SplitBoundary
  /** The input position at which the split (the byte range being parsed) ends. Undefined if more results of the same split follow. */
  end: SplitBoundary | undefined
  problems(): AsyncGenerator<ProblemLines>
  /** Keeps the result's bytes valid until `written` settles, so that the write can overlap the next result. */
  holdUntil(written: Promise<unknown>): void
}

interface ActiveSplit {
  worker: number
  start: SplitBoundary
  end: SplitBoundary
  bytesRead: number
  result: Awaited<ReturnType<Tasks['convertMore']>>
  /** Whether the worker has returned everything for this split (a byte range of the input), and so has been assigned its next one. */
  isDone: boolean
  /** Signals that the worker's output for this byte range of the input is written, so that the worker may produce another output. */
  releaseOutput(): void
}

/**
 * Parses the input of `job` in parallel, one split (byte range) per worker at a time, as `pass` specifies, and yields the results in input
 * order. Only the check that each split starts where the previous one ended is serial.
 */
export async function* convertSplits(job: Job, pass: SplitPass): AsyncGenerator<ConvertedSplit> {
  const { workers, options, plan, sources, progress } = job
  const scheduler = new SplitScheduler(job, pass.from)
  const { tasks } = scheduler
  const totalBytes = sources.some(({ size }) => size === undefined) ? undefined : sources.reduce((sum, { size = 0 }) => sum + size, 0)
  const queue: Promise<ActiveSplit | undefined>[] = []
  // A worker has at most two outputs in memory: one being stored, and one being produced.
  const outputsStored = workers.map((): Promise<void>[] => [])
  const writes = new Set<Promise<unknown>>()

  const startNextSplit = (worker: number): void => {
    if (pass.isDone?.()) scheduler.stop()
    const oldestOutputStored = outputsStored[worker].length > 1 && outputsStored[worker].shift()
    let releaseOutput = (): void => {}
    outputsStored[worker].push(
      new Promise((resolve) => {
        releaseOutput = resolve
      }),
    )
    const activeSplit = scheduler.assign(worker).then(async (assigned) => {
      const start = await assigned?.start
      if (!assigned || !start || start.rows >= scheduler.limit) return undefined
      const convert = (): Promise<ActiveSplit['result'] | undefined> =>
        tasks.run(() => workers[worker].run('convert', start, scheduler.limit, pass.request(getDelimiterIndex(plan, start.source))))
      await oldestOutputStored
      // The request is sent before the tokenization is verified, which nearly always succeeds, so that the worker is not idle.
      const speculativeResult = convert()
      const { end, bytesRead } = await assigned.verified
      const result = (await speculativeResult) ?? ((await convert()) as ActiveSplit['result'])
      const isDone = result.ended && !result.problems.hasMore
      if (isDone) startNextSplit(worker)
      return { worker, start, end, bytesRead, result, isDone, releaseOutput }
    })
    queue.push(ignoreRejection(activeSplit))
  }

  try {
    for (const worker of workers.keys()) startNextSplit(worker)
    for (let activeSplit = await queue.shift(); activeSplit; activeSplit = await queue.shift()) {
      const { start, end, worker } = activeSplit
      const delimiterIndex = getDelimiterIndex(plan, start.source)
      const convertMore = (): Promise<ActiveSplit['result']> =>
        tasks.run(() => workers[worker].run('convertMore', pass.request(delimiterIndex)))
      const fetchProblems = (): Promise<Leased<ProblemLines>> => tasks.run(() => workers[worker].run('readMoreProblems'))
      for (let [result, rowsBefore] = [activeSplit.result, start.rows]; ; result = await convertMore()) {
        const { lease, problems, ended } = result
        const pendingWrites: Promise<unknown>[] = []
        let released: Promise<void>
        throwIfAborted(options.signal)
        checkRowRange(result, rowsBefore, end)
        rowsBefore += result.rows
        try {
          yield {
            ...result,
            delimiterIndex,
            start,
            end: ended ? end : undefined,
            problems: () => iterateProblemLines(problems, fetchProblems),
            holdUntil: (written) => pendingWrites.push(written),
          }
        } finally {
          const stored: Promise<unknown> = ignoreRejection(Promise.all(pendingWrites).then(() => writes.delete(stored)))
          writes.add(stored)
          // The lease is also released after a failed write, so that the pass continues to the `await` that throws the error.
          released = stored.catch(() => {}).then(() => releaseLease(lease))
        }
        if (ended) void released.then(activeSplit.releaseOutput)
        if (ended) break
        await released
      }
      if (!activeSplit.isDone) startNextSplit(worker)
      collectGarbagePeriodically()
      progress.report({ phase: pass.phase, bytes: activeSplit.bytesRead, totalBytes, rows: end.rows })
    }
    await Promise.all(writes)
    progress.check()
    throwIfAborted(options.signal)
  } finally {
    await scheduler.close()
    for (const unused of queue) ignoreRejection(unused.then((activeSplit) => activeSplit && releaseLease(activeSplit.result.lease)))
  }
}

/**
 * Throws unless a worker's `result` starts directly after input row `rowsBefore` and, if it is the last result for its byte range of the
 * input, ends at the position `end`.
 */
function checkRowRange(result: ActiveSplit['result'], rowsBefore: number, end: SplitBoundary): void {
  const lastRow = result.rowsBefore + result.rows
  if (result.rowsBefore === rowsBefore && (!result.ended || lastRow === end.rows)) return
  throw createInternalError(`Expected rows ${rowsBefore + 1} to ${end.rows}, and a worker returned ${result.rowsBefore + 1} to ${lastRow}`)
}

/** Yields `first`, and then the lines from `fetchProblems`. The next lines are prefetched while the caller writes the current ones. */
async function* iterateProblemLines(first: ProblemLines, fetchProblems: () => Promise<Leased<ProblemLines>>): AsyncGenerator<ProblemLines> {
  let next = first.hasMore ? fetchProblems() : undefined
  if (first.count) yield first
  while (next) {
    const lines = await next
    next = lines.hasMore ? fetchProblems() : undefined
    if (lines.count) yield lines
    releaseLease(lines.lease)
  }
}
