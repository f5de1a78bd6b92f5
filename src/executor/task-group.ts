import { CsvhiveError } from '../error.ts'
import { ignoreRejection } from './ignore-rejection.ts'

/** Tracks the asynchronous tasks of one pass over the input, so that closing the group awaits them all and rejects new ones. */
export class TaskGroup {
  readonly #pending = new Set<Promise<unknown>>()
  #isClosed = false

  /** Calls `start`, and tracks and returns its promise. Rejects without calling it if this task group has been closed. */
  run<T>(start: () => Promise<T>): Promise<T> {
    if (this.#isClosed) return ignoreRejection(Promise.reject(new CsvhiveError('ABORTED', 'The pass has ended.')))
    const task = start()
    const remove = (): boolean => this.#pending.delete(task)
    this.#pending.add(task)
    task.then(remove, remove)
    return task
  }

  /** Refuses new tasks at once, and resolves when all pending tasks have settled. */
  async close(): Promise<void> {
    this.#isClosed = true
    await Promise.allSettled(this.#pending)
  }
}
