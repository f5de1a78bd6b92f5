import { CsvhiveError, getErrorMessage } from '../../error.ts'
import type { Progress } from '../../options/progress.ts'

export interface ProgressReporter {
  report(progress: Progress): void
  /** Throws if a call of `onProgress` has failed. */
  check(): void
  /** Waits for the promises that `onProgress` has returned so far, and throws if a call has failed. */
  drain(): Promise<void>
}

/** Returns a reporter that calls `onProgress` without awaiting it. An exception or a rejection fails the job, not the process. */
export function createProgressReporter(onProgress: ((progress: Progress) => unknown) | undefined): ProgressReporter {
  let failure: CsvhiveError | undefined
  let settled: Promise<unknown> = Promise.resolve()
  const recordFailure = (error: unknown): void => {
    failure ??= new CsvhiveError('HOOK', `\`onProgress\` failed: ${getErrorMessage(error)}`, error)
  }
  const check = (): void => {
    if (failure) throw failure
  }
  return {
    check,
    drain: () => settled.then(check),
    report(progress) {
      try {
        const call = Promise.resolve(onProgress?.(progress)).catch(recordFailure)
        settled = settled.then(() => call)
      } catch (error) {
        recordFailure(error)
      }
      check()
    },
  }
}
