import pLimit from 'p-limit'
import { createRecordTooLongError } from '../../csv/records/record-shape.ts'
import { ignoreRejection } from '../../executor/ignore-rejection.ts'
import { TaskGroup } from '../../executor/task-group.ts'
import type { Job } from '../job.ts'
import {
  computeChecksumsAfter,
  computeNextBoundary,
  getSourceStart,
  isTokenizationValid,
  type Split,
  type SplitBoundary,
  type TextPosition,
  type Tokenization,
} from '../split/split.ts'
import { createSplit, extendSplit, type FillBuffer } from './create-split.ts'
import { StreamReader } from './stream-feed.ts'

/** A split (a byte range of the input) that a worker is dividing into records and fields. */
export interface AssignedSplit {
  /** The position of the first line in this byte range of the input. Resolves once the end of the previous range is verified. */
  start: Promise<SplitBoundary>
  /** Resolves once the worker has tokenized its byte range from the correct first line, with the range's `end` and the input bytes read. */
  verified: Promise<{ end: SplitBoundary; bytesRead: number }>
}

/**
 * Assigns splits (byte ranges of the input) to workers in order. A worker starts immediately, guessing where its first record begins if the
 * previous split is not tokenized yet. If the previous split turns out to end elsewhere, the split is tokenized again.
 */
export class SplitScheduler {
  readonly limit: number
  /** The pending worker calls and reads into worker buffers, tracked so that closing can wait for them. */
  readonly tasks = new TaskGroup()
  readonly #job: Job
  readonly #feed: StreamReader
  readonly #hasStream: boolean
  readonly #selectedSplits: Iterator<SplitBoundary> | undefined
  /** For each source, the total stored size in bytes of the sources before it. */
  readonly #sizeBefore = [0]
  /** The input position at which the next split (a byte range for one worker) begins, which may be in the middle of a line. */
  #position: TextPosition
  #boundary: Promise<SplitBoundary>
  #knownBoundary: SplitBoundary | undefined
  readonly #mutex = pLimit(1)
  #closed = false

  /** `from` is the position in the input of `job` to start at or, if an array, the starts of the only splits (byte ranges) to assign. */
  constructor(job: Job, from: SplitBoundary | SplitBoundary[] = job.range.start) {
    const first = Array.isArray(from) ? from[0] : from
    this.limit = job.options.limit ?? Number.POSITIVE_INFINITY
    this.#job = job
    this.#feed = new StreamReader(job.sources, job.plan)
    this.#hasStream = job.plan.sources.some(({ file }) => !file)
    this.#selectedSplits = Array.isArray(from) ? from.values() : undefined
    for (const [i, { size = 0 }] of job.sources.entries()) this.#sizeBefore.push(this.#sizeBefore[i] + size)
    this.#position = { source: first.source, offset: first.boundary }
    this.#boundary = Promise.resolve(first)
    this.#knownBoundary = first
    job.summary.splitEnds = []
    this.#recordInputEnd(first)
  }

  /** Returns a worker's guess of the first record start at or after `position`. Line and row numbers are relative to that record. */
  async guessBoundary(position: TextPosition): Promise<SplitBoundary | undefined> {
    const { plan } = this.#job
    const tokenization = await this.#tokenizeSplit(0, await createSplit(plan, position, undefined, this.#createFill(0)), undefined)
    return (
      tokenization && {
        ...getSourceStart(plan, position.source, 0),
        boundary: position.offset,
        offset: tokenization.start.offset,
        afterGap: tokenization.start.afterGap,
      }
    )
  }

  #createFill(worker: number): FillBuffer {
    return (source, from, bufferOffset, length) =>
      this.tasks.run(() => this.#feed.read(source, from, this.#job.buffers[worker].subarray(bufferOffset, bufferOffset + length)))
  }

  #tokenizeSplit(worker: number, split: Split, start: SplitBoundary | undefined): Promise<Tokenization | undefined> {
    return this.tasks.run(() => this.#job.workers[worker].run('tokenizeSplit', split, start, this.limit))
  }

  #recordInputEnd({ source, rows }: SplitBoundary): void {
    if (source === this.#job.plan.sources.length || rows >= this.limit) this.#job.summary.rowCount = rows
  }

  /** Assigns the next split (a byte range of the input) to the worker at index `worker`. Returns undefined if no input remains. */
  assign(worker: number): Promise<AssignedSplit | undefined> {
    return ignoreRejection(this.#mutex(() => this.#assign(worker)))
  }

  async #assign(worker: number): Promise<AssignedSplit | undefined> {
    const { plan, range } = this.#job
    // A stream is sequential, and the previous split may need more text until it is verified.
    if (this.#hasStream) await this.#boundary
    const boundary = this.#selectedSplits ? (this.#selectedSplits.next().value as SplitBoundary | undefined) : this.#knownBoundary
    const position = boundary ? { source: boundary.source, offset: boundary.boundary } : this.#position
    if (
      this.#closed ||
      (this.#selectedSplits && !boundary) ||
      position.source === plan.sources.length ||
      (boundary && boundary.rows >= this.limit)
    )
      return undefined
    if (position.offset >= range.endOffset) return undefined
    const fill = this.#createFill(worker)
    const split = await createSplit(plan, position, boundary?.offset, fill)
    const tokenization = this.#tokenizeSplit(worker, split, boundary)
    const start = boundary ? Promise.resolve(boundary) : this.#boundary
    const verified = ignoreRejection(
      start.then((start) => this.#verifySplit(worker, split, start, boundary !== undefined, tokenization, fill)),
    )
    const next: Promise<SplitBoundary> = verified.then(({ end }) => {
      if (this.#boundary === next) this.#knownBoundary = end
      return end
    })
    this.#position = split.next
    this.#boundary = ignoreRejection(next)
    this.#knownBoundary = undefined
    return { start, verified }
  }

  async #verifySplit(
    worker: number,
    first: Split,
    start: SplitBoundary,
    wasKnown: boolean,
    pendingTokenization: Promise<Tokenization | undefined>,
    fill: FillBuffer,
  ): AssignedSplit['verified'] {
    const { plan, buffers } = this.#job
    let [split, tokenization] = [first, await pendingTokenization]
    if (start.rows >= this.limit) return { end: start, bytesRead: 0 }
    if (!wasKnown && !(tokenization && isTokenizationValid(tokenization, start, this.limit))) {
      split = await createSplit(plan, { source: start.source, offset: start.boundary }, start.offset, fill)
      tokenization = undefined
    }
    while (!tokenization?.complete) {
      if (tokenization && !(await extendSplit(plan, split, tokenization.end.offset, fill))) {
        const { source, line } = computeNextBoundary(plan, split, start, tokenization, this.limit)
        throw createRecordTooLongError({ source: plan.sources[source].name, line })
      }
      tokenization = await this.#tokenizeSplit(worker, split, start)
    }
    const end = computeNextBoundary(plan, split, start, tokenization, this.limit)
    this.#job.summary.splitEnds.push(end)
    this.#job.summary.addTokenization(plan, split, start, tokenization)
    this.#recordInputEnd(end)
    const digests = computeChecksumsAfter(start, tokenization)
    for (const [i, { source }] of split.ranges.entries()) if (source < end.source) this.#job.digests.set(source, digests[i])
    const { source, from, to, bufferOffset } = split.ranges[tokenization.end.range]
    const { file } = plan.sources[source]
    if (!file && end.source === source)
      this.#feed.retainBytes(end.offset, buffers[worker].subarray(bufferOffset + end.offset - from, bufferOffset + to - from))
    for (let sourceIndex = start.source; sourceIndex < end.source; sourceIndex++) this.#job.sources[sourceIndex].releaseResources()
    const bytesReadInSource = end.source !== source ? 0 : file ? file.textAt + end.offset : this.#feed.consumedBytes
    return { end, bytesRead: this.#sizeBefore[end.source] + bytesReadInSource }
  }

  /** Stops assigning byte ranges of the input to workers. Those already assigned continue. */
  stop(): void {
    this.#closed = true
  }

  /** Stops assigning work, and resolves once no worker call or read is pending, so that the workers and their buffers can be reused. */
  async close(): Promise<void> {
    this.stop()
    const settled = this.tasks.close()
    await this.#feed.close().finally(() => settled)
  }
}
