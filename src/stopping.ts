import { throwIfAborted } from './error.ts'

const committingSignals = new WeakSet<AbortSignal>()

/** Records that the job controlled by `signal` has begun to commit its output, and can no longer be aborted. Throws if it already was. */
export function markCommitStarted(signal: AbortSignal | undefined): void {
  throwIfAborted(signal)
  if (signal) committingSignals.add(signal)
}

/** Returns true if the job controlled by `signal` has begun to commit its output, and so can no longer be aborted. */
export function isCommitting(signal: AbortSignal): boolean {
  return committingSignals.has(signal)
}
