// Runs buildDataset for a scenario: once, or with an abort and a second attempt that resumes.
import { existsSync } from 'node:fs'
import { buildDataset } from 'csvhive'
import { countActiveWorkers, startWorkerDelays } from './worker-delays.js'

/** Returns `{ result, workerCount, convertedRowCounts }`. `result` is undefined if the attempt reached `abort`. */
async function attemptBuild(scenario, inputPaths, root, options, abort) {
  const controller = new AbortController()
  const convertedRowCounts = []
  const onProgress = ({ phase, rows }) => {
    if (phase === 'convert') convertedRowCounts.push(rows)
    if (phase === abort?.phase && rows >= abort.rowCount) controller.abort()
  }
  startWorkerDelays(scenario)
  const result = await buildDataset(inputPaths, root, { ...options, onProgress, signal: controller.signal }).catch((error) => {
    if (!controller.signal.aborted || error.code !== 'ABORTED') throw error
  })
  if (controller.signal.aborted && (result || existsSync(root))) throw new Error(`The build committed ${root} after its signal aborted.`)
  return { result, workerCount: countActiveWorkers(), convertedRowCounts }
}

/** Returns the final `result`, and the `observations` that show which code paths the build took. */
export async function runBuild(scenario, inputPaths, root, options) {
  const first = await attemptBuild(scenario, inputPaths, root, options, scenario.abort)
  const last = first.result ? first : await attemptBuild(scenario, inputPaths, root, { ...options, threads: scenario.abort.resumeThreads })
  const wasAborted = last !== first
  // Progress counts from the start of the input, so an attempt that starts over repeats the first event of the aborted one.
  const wasResumed = wasAborted && (last.convertedRowCounts[0] ?? Number.POSITIVE_INFINITY) > first.convertedRowCounts[0]
  const workerCount = Math.max(first.workerCount, last.workerCount)
  const splitCount = new Set([...first.convertedRowCounts, ...last.convertedRowCounts]).size
  return { result: last.result, observations: { wasAborted, wasResumed, workerCount, splitCount } }
}
