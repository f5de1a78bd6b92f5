import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { getSparkVariables, SPARK_CONF, startSpark } from '../../spark/start.js'
import { measureJobs } from '../measure.js'
import { formatMemory, printComparison } from '../report.js'
import { createCliCommand, createCommandJob, createNodeCommand, resolveBenchPath } from '../tools.js'

/** Compares csvhive on Spark to Spark's own conversion, on a cluster of two workers on this machine. */
export async function runSparkSuite(bench) {
  Object.assign(process.env, getSparkVariables())
  const [input, peaksPath] = [await bench.workload('trips'), join(bench.scratch, 'peaks')]
  const { master, stop } = await startSpark()
  const formatConfFlags = (flag) => Object.entries(SPARK_CONF).flatMap((pair) => [flag, pair.join('=')])
  const command = ['/usr/bin/time', '-a', '-o', peaksPath, '-f', '%M', ...createCliCommand()].join()
  const submit = [
    join(process.env.SPARK_HOME, 'bin', 'spark-submit'),
    '--master',
    master,
    ...formatConfFlags('--conf'),
    resolveBenchPath('peers/spark.py'),
  ]
  const jobs = [
    createCommandJob(input, 'csvhive on Spark', ['--spark', master, '--spark-command', command, ...formatConfFlags('--spark-conf')]),
    { name: "Spark's own", isPeer: true, rows: input.rows, command: (out) => [...submit, input.path, out, input.delimiter] },
    createCommandJob(input, 'csvhive alone'),
  ]
  printComparison(`On Spark, ${bench.megabytes} MB of trips. Memory is the driver's`, await measureJobs(jobs, bench))
  console.log(`The highest peak of a task is ${formatMemory(Math.max(...readFileSync(peaksPath, 'utf8').trim().split('\n')) * 1024)}.\n`)
  stop()
}

/** Measures the time and memory of the driver alone, with mock tasks. */
export async function runDriverSuite(bench) {
  const { path } = await bench.workload('trips', 10)
  const jobs = [1000, 100_000].map((tasks) => ({
    name: `${tasks} tasks a round`,
    timesItself: true,
    command: (out) => createNodeCommand('jobs/driver.js', path, out, tasks),
  }))
  printComparison('The driver, on a simulated plan of 100 MB a task', await measureJobs(jobs, bench))
}
