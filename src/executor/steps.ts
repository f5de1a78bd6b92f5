import { ignoreRejection } from './ignore-rejection.ts'

/** Runs asynchronous steps in order, in the background. After a failure no later step runs. */
export class StepQueue {
  readonly #maxPending: number
  readonly #pending: Promise<void>[] = []
  /** The promise of the most recently queued step, which resolves when all steps queued so far have finished. */
  last: Promise<void> = Promise.resolve()

  constructor(maxPending: number) {
    this.#maxPending = maxPending
  }

  /** Enqueues `step` to run after the earlier steps. The promise resolves once the queue is within its length limit, for backpressure. */
  add(step: () => Promise<void>): Promise<void> {
    this.last = ignoreRejection(this.last.then(step))
    this.#pending.push(this.last)
    return ignoreRejection(this.#pending.length > this.#maxPending ? (this.#pending.shift() as Promise<void>) : Promise.resolve())
  }

  drain(): Promise<void> {
    this.#pending.length = 0
    return this.last
  }

  /** Waits for all queued asynchronous functions to settle, and ignores their errors. */
  close(): Promise<void> {
    return this.last.catch(() => {})
  }
}
