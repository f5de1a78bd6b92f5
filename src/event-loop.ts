import { setImmediate } from 'node:timers/promises'

const MAX_BUSY_MS = 10

let yieldedAt = 0
/** The pending yield to the event loop, if any. Concurrent callers share it, so that together they block for only `MAX_BUSY_MS`. */
let pendingYield: Promise<void> | undefined

/** Returns a promise that yields to the event loop, or undefined if the last yield was under `MAX_BUSY_MS` ago. Await it in long loops. */
export function yieldIfBusy(): Promise<void> | undefined {
  if (performance.now() - yieldedAt < MAX_BUSY_MS) return undefined
  pendingYield ??= setImmediate().then(() => {
    yieldedAt = performance.now()
    pendingYield = undefined
  })
  return pendingYield
}
