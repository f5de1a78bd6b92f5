import { createReadStream, rmSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { finished } from 'node:stream/promises'
import { drawChart } from '../chart.js'
import { executeCommand, measureJobs } from '../measure.js'
import { formatMemory, formatRatio, formatResultTime, formatSeconds, formatSize, printComparison, printTable } from '../report.js'
import { createCliCommand, createCommandJob, createNodeCommand, createPeerJobs } from '../tools.js'

/** Compares csvhive, with default options, to the peers on every workload. */
export async function runConvertSuite(bench) {
  const comparisons = []
  for (const name of bench.workloads) {
    const input = await bench.workload(name)
    console.error(`timing ${name}`)
    // Load the input into the page cache, so that the first job is not at a disadvantage.
    await finished(createReadStream(input.path, { highWaterMark: 1 << 22 }).resume())
    const commandJob = { ...createCommandJob(input), expectedInput: input }
    const jobs = [commandJob, ...createPeerJobs(bench.peers, input)].map((job) => ({ ...job, scan: !job.isPeer || job.name === 'DuckDB' }))
    const [floor, ...results] = await measureJobs([await createFloorJob(input, bench.scratch), ...jobs], bench)
    comparisons.push({ input, results, floor })
  }
  const title = `CSV to Parquet, ${bench.megabytes} MB of each workload`
  const names = comparisons[0].results.map((result) => result.name)
  const printWorkloadTable = (heading, extra, getValues) =>
    printTable(
      heading,
      ['workload', ...names, ...extra],
      comparisons.map(({ input, results, floor }) => [input.name, ...getValues(results, floor)]),
    )
  printWorkloadTable(title, ['speed against the fastest peer', 'floor'], (results, floor) => [
    ...results.map(formatResultTime),
    formatRatio(computeSpeedup(results)),
    formatResultTime(floor),
  ])
  printMean(comparisons.map(({ results }) => computeSpeedup(results)))
  printWorkloadTable('Peak memory', [], (results) => results.map((result) => formatMemory(result.peak)))
  printWorkloadTable(
    'Output size, and the time that DuckDB takes to scan it',
    ["size against DuckDB's", 'scan of ours', 'scan of its own', 'ratio'],
    formatOutputColumns,
  )
  if (bench.chart) writeFileSync(bench.chart, drawChart(comparisons, title))
}

const FLOOR_SAMPLE = 16e6

/** Returns a job that does all the work of a build of `input` except parsing and encoding, as a lower bound on its time. */
async function createFloorJob(input, scratch) {
  const pages = join(scratch, 'pages.parquet')
  const rows = Math.ceil(input.rows * Math.min(1, FLOOR_SAMPLE / input.bytes))
  rmSync(pages, { force: true })
  await executeCommand(createCliCommand('convert', input.path, pages, '--limit', rows, '--compression', 'none'))
  const ratio = statSync(pages).size / ((input.bytes * rows) / input.rows)
  return { name: 'floor', command: (out) => createNodeCommand('jobs/floor.js', input.path, out, pages, ratio) }
}

/** Returns the fastest peer's time divided by csvhive's, or NaN if csvhive or all the peers failed. */
function computeSpeedup([ours, ...others]) {
  const times = others.filter((result) => !result.failed).map((result) => result.seconds)
  return times.length ? Math.min(...times) / ours.seconds : Number.NaN
}

function printMean(allSpeedups) {
  const speedups = allSpeedups.filter(Number.isFinite)
  const mean = speedups.reduce((product, value) => product * value, 1) ** (1 / speedups.length)
  console.log(
    `Geometric mean over ${speedups.length} of ${allSpeedups.length} workloads: ${formatRatio(mean)}. Range: ${formatRatio(Math.min(...speedups))} to ${formatRatio(Math.max(...speedups))}.\n`,
  )
}

function formatOutputColumns(results) {
  const [ours] = results
  const duckdb = results.find((result) => result.name === 'DuckDB') ?? {}
  const scans = [formatSeconds(ours.scan), formatSeconds(duckdb.scan), formatRatio(ours.scan / duckdb.scan)]
  return [...results.map((result) => formatSize(result.bytes)), formatRatio(ours.bytes / duckdb.bytes), ...scans]
}

/** Compares the tools on a 1 MB file, where startup takes most of the time. */
export async function runSmallSuite(bench) {
  const input = await bench.workload('trips', 1)
  printComparison(
    '1 MB of trips',
    await measureJobs([createCommandJob(input), ...createPeerJobs([...bench.peers, 'papaparse + parquetjs-lite'], input)], bench),
  )
}
