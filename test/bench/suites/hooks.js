import { measureJobs } from '../measure.js'
import { formatRatio, printComparison } from '../report.js'
import { createCommandJob, createLibraryJob, createPeerJobs, resolveBenchPath } from '../tools.js'

const HOOKS = { '`processTable`': 'table', '`process`': 'rows', '`process` with a zod schema': 'schema' }

/** Compares identity hooks to DuckDB's plain conversion, and measures the speedup of `parallel` for a CPU-bound hook. */
export async function runHooksSuite(bench) {
  for (const name of ['trips', 'orders']) {
    const input = await bench.workload(name)
    const jobs = Object.entries(HOOKS).flatMap(([title, file]) => createCommandAndLibraryJobs(input, title, file))
    const results = await measureJobs(
      [...createPeerJobs(['DuckDB'], input), createCommandJob(input, 'no hook'), ...jobs, ...createPeerJobs(['readr'], input)],
      bench,
    )
    printComparison(`Identity hooks, ${bench.megabytes} MB of ${name}`, results)
    // The CPU-bound hook is much slower, so it gets a smaller input.
    const small = await bench.workload(name, Math.ceil(bench.megabytes / 4))
    const digestResults = await measureJobs(
      [
        ...createCommandAndLibraryJobs(small, 'a digest of each row', 'work'),
        ...createCommandAndLibraryJobs(small, '`parallel`', 'work', true),
      ],
      bench,
    )
    printComparison(`A hook that does real work, ${Math.round(small.bytes / 1e6)} MB of ${name}`, digestResults)
    console.log(
      `\`parallel\` gives ${[0, 1].map((i) => formatRatio(digestResults[i].seconds / digestResults[i + 2].seconds)).join(' and ')}.\n`,
    )
  }
}

function createCommandAndLibraryJobs(input, title, file, parallel = false) {
  const process = resolveBenchPath(`hooks/${file}.js`)
  return [
    createCommandJob(input, `${title}, command`, ['--process', process, ...(parallel ? ['--parallel'] : [])]),
    createLibraryJob(input, `${title}, API`, 'plain', { process, parallel }),
  ]
}
