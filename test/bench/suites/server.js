import { measureJobs } from '../measure.js'
import { formatMemory, formatResultTime, printTable } from '../report.js'
import { createNodeCommand } from '../tools.js'

/** Measures many builds in one process. Of the concurrent builds, every second one reads a stream. */
export async function runServerSuite(bench) {
  const { path } = await bench.workload('trips', 30)
  const jobs = [1, 8].map((concurrency) => ({
    name: `${concurrency} at once`,
    timesItself: true,
    command: (out) => createNodeCommand('jobs/rounds.js', path, out, 40 / concurrency, concurrency),
  }))
  const rows = (await measureJobs(jobs, bench)).map((result) => [
    result.name,
    formatResultTime(result),
    formatMemory(result.peak),
    formatMemory(result.kept),
  ])
  printTable('40 builds of 30 MB in one process', ['', 'time', 'peak memory', '3 s later'], rows)
}
