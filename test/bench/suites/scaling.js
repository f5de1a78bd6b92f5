import { createLateTypeInput, createMisleadingInput, createTenfoldInput } from '../derived.js'
import { measureJobs } from '../measure.js'
import { formatRatio, printComparison } from '../report.js'
import { createCommandJob, createNodeCommand } from '../tools.js'

/** Measures how the time and memory of one workload depend on the options and the input. */
export async function runScalingSuite(bench) {
  const input = await bench.workload('trips')
  const createFlagJob = (...flags) => createCommandJob(input, `\`${flags.join(' ')}\``, flags)
  const jobs = [
    createCommandJob(input, 'defaults'),
    createFlagJob('--threads', '1'),
    createFlagJob('--threads', '2'),
    createFlagJob('--memory', '96MB'),
    createFlagJob('--chunk-size', '1000'),
    createCommandJob(await createLateTypeInput(input), 'a last row that retypes a column'),
    createCommandJob(await bench.workload('local'), 'as many bytes with semicolons, decimal commas, days first, all quoted'),
    createCommandJob(await createTenfoldInput(input), 'ten times the size'),
  ]
  const results = await measureJobs(jobs, bench)
  printComparison(`Scaling, ${bench.megabytes} MB of trips`, results)
  console.log(`Two threads run at ${formatRatio(results[1].seconds / results[2].seconds)} the speed of one.\n`)
}

/** Measures the limits on scaling with cores: coordinator CPU time, idle workers, and wrong guesses of split boundaries. */
export async function runBoundariesSuite(bench) {
  const [input, long] = [await bench.workload('trips'), await bench.workload('long')]
  const jobs = [
    createCommandJob(long, 'long fields, every guess right'),
    createCommandJob(await createMisleadingInput(long), 'long fields, every guess wrong'),
    { name: 'serial fraction', timesItself: true, command: (out) => createNodeCommand('jobs/serial.js', input.path, out) },
  ]
  const [right, wrong, { coordinator, waits }] = await measureJobs(jobs, bench)
  printComparison(`Split boundaries, ${bench.megabytes} MB`, [right, wrong])
  const formatPercent = (fraction) => `${(fraction * 100).toFixed(1)}%`
  console.log(
    `On trips the coordinator takes ${formatPercent(coordinator)} of the CPU time, and workers wait for ${formatPercent(waits)} of theirs.\n`,
  )
}
