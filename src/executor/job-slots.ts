import { setTimeout as sleep } from 'node:timers/promises'
import { throwIfAborted } from '../error.ts'
import { getMaxConcurrentJobs } from './budget.ts'
import type { Worker } from './worker.ts'

/** The idle time of its workers after which a job stops counting toward the concurrency limit, since it may be waiting for a queued job. */
const STALLED_MS = 500
const POLL_MS = 10

type Activity = Pick<Worker<object>, 'load' | 'usedAt'>

const runningJobs = new Set<Activity[]>()
const queuedJobs = new Set<object>()

/**
 * Waits in FIFO order until the limit on concurrent jobs lets this job run, or rejects when `signal` aborts. `workers` is the job's worker
 * list, which may be filled later and is used to detect an idle job. Returns a function that releases the job's slot.
 */
export async function acquireJobSlot(workers: Activity[], signal: AbortSignal | undefined): Promise<() => void> {
  const isWorking = (jobWorkers: Activity[]): boolean =>
    jobWorkers.length === 0 || jobWorkers.some(({ load, usedAt }) => load > 0 || performance.now() - usedAt < STALLED_MS)
  queuedJobs.add(workers)
  try {
    while (queuedJobs.values().next().value !== workers || [...runningJobs].filter(isWorking).length >= getMaxConcurrentJobs()) {
      throwIfAborted(signal)
      await sleep(POLL_MS)
    }
  } finally {
    queuedJobs.delete(workers)
  }
  runningJobs.add(workers)
  return () => runningJobs.delete(workers)
}
