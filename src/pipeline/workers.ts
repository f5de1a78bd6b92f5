import { ownsHeap } from '../columns/garbage.ts'
import type { CallHandler } from '../executor/messages.ts'
import { Worker } from '../executor/worker.ts'
import type { WriteSettings } from '../parquet/format.ts'
import type { Tasks } from './split/tasks.ts'

export type SplitWorker = Worker<Tasks>

/** The workers of one job. They can be started before the final thread count is known. */
export class JobWorkers {
  readonly #writeSettings: WriteSettings | undefined
  readonly #runsHook: boolean
  readonly #started: { worker: SplitWorker; prepared: Promise<void> | undefined }[] = []

  /**
   * `writeSettings` configures each worker's Parquet encoder. If `runsHook` is true, the threads run the user's callback and are exclusive
   * to this job. Otherwise they are shared with the process's other jobs.
   */
  constructor(writeSettings: WriteSettings | undefined, runsHook: boolean) {
    this.#writeSettings = writeSettings
    this.#runsHook = runsHook
  }

  /** Starts workers until their count is `threadCount`. */
  start(threadCount: number): void {
    while (this.#started.length < threadCount) this.#add(new Worker(this.#runsHook ? 'hooked' : { shared: this.#started.length }))
  }

  /** Closes all workers except the first `threadCount`. */
  async shrinkTo(threadCount: number): Promise<void> {
    await Promise.all(this.#started.splice(threadCount).map(({ worker }) => worker.close()))
  }

  /** Closes all workers. It is idempotent. */
  readonly close = (): Promise<unknown> => Promise.all(this.#started.map(({ worker }) => worker.close()))

  /** Returns `threadCount` workers or, if that is 0, one worker that runs on the caller's thread. */
  async acquireWorkers(threadCount: number): Promise<SplitWorker[]> {
    if (threadCount) this.start(threadCount)
    else this.#add(new Worker(await createInlineTasks()))
    return this.#started.map(({ worker }) => worker)
  }

  /** Resolves once every worker has loaded its Parquet encoder. */
  waitUntilPrepared(): Promise<unknown> {
    return Promise.all(this.#started.map(({ prepared }) => prepared))
  }

  #add(worker: SplitWorker): void {
    this.#started.push({ worker, prepared: this.#writeSettings && worker.run('prepareWriting', this.#writeSettings) })
  }
}

/** Returns the call handler for a worker that runs on the caller's thread. */
export async function createInlineTasks(): Promise<CallHandler> {
  return (await import('./split/thread.ts')).startTasks(ownsHeap())
}
