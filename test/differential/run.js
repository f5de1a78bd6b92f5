// Builds generated tables under seeded combinations of options and worker delays, and compares each dataset with a model.
// A seed determines the data, the options and the delays. Thread scheduling still varies, so a race may need several attempts.
// Usage: node test/differential/run.js [runCount] [firstSeed]
import { mkdtempSync, realpathSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { runBuild } from './build.js'
import { formatCoverage, getMissingPaths, recordObservations, recordScenario } from './coverage.js'
import { createHookOptions } from './hook-options.js'
import { writeInputFiles } from './input-files.js'
import { computeExpected } from './model.js'
import { generateRecords } from './records.js'
import { drawScenario } from './scenario.js'
import { verifyBuild } from './verify.js'

const RUN_TIMEOUT_MS = 60_000
/** The files of a failed run take up to 50 MB, so only those of the first failures are kept. */
const MAX_KEPT_DIRECTORY_COUNT = 3

const [runCount = 500, firstSeed = 1] = process.argv.slice(2).map(Number)
if (!Number.isInteger(runCount) || runCount < 1 || !Number.isInteger(firstSeed)) {
  console.error('Usage: node test/differential/run.js [runCount] [firstSeed]. Both are integers, and runCount is at least 1.')
  process.exit(2)
}

async function runScenario(scenario, directory) {
  const records = generateRecords(scenario)
  const inputPaths = writeInputFiles(directory, scenario.inputs, records)
  const root = join(directory, 'out')
  const options = { ...scenario.options, ...(await createHookOptions(scenario, directory)) }
  const { result, observations } = await runBuild(scenario, inputPaths, root, options)
  recordObservations(observations)
  await verifyBuild(scenario, root, result, computeExpected(scenario, records))
}

function printFailure(scenario, error) {
  console.error(`Seed ${scenario.seed} failed: ${error?.stack ?? error}`)
  console.error(`Scenario: ${JSON.stringify(scenario)}`)
  console.error(`Reproduce with: node test/differential/run.js 1 ${scenario.seed}`)
}

let scenario

/** After a timeout or an uncaught exception the build may still hold threads, so the series cannot continue. */
function exitWithFailure(error) {
  printFailure(scenario, error)
  process.exit(1)
}

process.on('uncaughtException', exitWithFailure)

const startTime = performance.now()
const failedSeeds = []
for (let seed = firstSeed; seed < firstSeed + runCount; seed++) {
  scenario = drawScenario(seed)
  recordScenario(scenario)
  const directory = realpathSync(mkdtempSync(join(tmpdir(), 'csvhive-differential-')))
  const timer = setTimeout(exitWithFailure, RUN_TIMEOUT_MS, `Timeout after ${RUN_TIMEOUT_MS} ms. Files: ${directory}`)
  await runScenario(scenario, directory).catch((error) => {
    failedSeeds.push(seed)
    printFailure(scenario, error)
  })
  clearTimeout(timer)
  if (failedSeeds.slice(0, MAX_KEPT_DIRECTORY_COUNT).includes(seed)) console.error(`Files: ${directory}`)
  else rmSync(directory, { recursive: true, force: true })
}

const missingPaths = getMissingPaths(runCount)
const elapsedSeconds = Math.round((performance.now() - startTime) / 1000)
console.log(formatCoverage())
console.log(`${runCount - failedSeeds.length} of ${runCount} runs passed in ${elapsedSeconds} s, from seed ${firstSeed}.`)
if (failedSeeds.length) console.error(`Failed seeds: ${failedSeeds.join(' ')}`)
for (const name of missingPaths) console.error(`Expected at least one run with "${name}" in ${runCount} runs, got 0.`)
process.exitCode = failedSeeds.length || missingPaths.length ? 1 : 0
