import { throwIfAborted } from '../error.ts'

/** Returns the result of `work`, but rejects as soon as `signal` aborts, since `work` may run user code that never ends. */
export async function raceWithAbort<Result>(signal: AbortSignal | undefined, work: () => Promise<Result>): Promise<Result> {
  throwIfAborted(signal)
  let onAbort = (): void => {}
  const aborted = new Promise<never>((_, reject) => {
    onAbort = reject
  })
  signal?.addEventListener('abort', onAbort)
  try {
    return await Promise.race([aborted, work()])
  } catch (error) {
    throwIfAborted(signal)
    throw error
  } finally {
    signal?.removeEventListener('abort', onAbort)
  }
}
