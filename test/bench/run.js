import { mkdirSync, mkdtempSync, rmSync } from 'node:fs'
import { availableParallelism, cpus, tmpdir, totalmem } from 'node:os'
import { join, resolve } from 'node:path'
import { parseArgs } from 'node:util'
import { shapes } from './shapes.js'
import { runBucketsSuite } from './suites/buckets.js'
import { runConvertSuite, runSmallSuite } from './suites/convert.js'
import { runHooksSuite } from './suites/hooks.js'
import { runParquetSuite } from './suites/parquet.js'
import { runPartitionsSuite } from './suites/partitions.js'
import { runReadingSuite } from './suites/reading.js'
import { runBoundariesSuite, runScalingSuite } from './suites/scaling.js'
import { runServerSuite } from './suites/server.js'
import { runSourcesSuite } from './suites/sources.js'
import { runDriverSuite, runSparkSuite } from './suites/spark.js'
import { NATIVE_PEERS } from './tools.js'
import { getWorkload } from './workloads.js'

const suites = {
  convert: runConvertSuite,
  small: runSmallSuite,
  hooks: runHooksSuite,
  sources: runSourcesSuite,
  partitions: runPartitionsSuite,
  reading: runReadingSuite,
  parquet: runParquetSuite,
  scaling: runScalingSuite,
  boundaries: runBoundariesSuite,
  buckets: runBucketsSuite,
  spark: runSparkSuite,
  driver: runDriverSuite,
  server: runServerSuite,
}
const comparedWorkloads = Object.keys(shapes).filter((name) => !shapes[name].variant)

const usage = `Usage: npm run bench -- [SUITE...] [OPTION...]

Suites: ${Object.keys(suites).join(', ')}, or all. The default is convert and small.

  --megabytes N      size of each workload (default 100)
  --rounds N         runs of each job; the best time counts (default 3)
  --workloads A,B    for convert, and the first three for buckets: ${comparedWorkloads.join(', ')}
  --peers A,B        for convert and small: ${NATIVE_PEERS.join(', ')}
  --data DIRECTORY   where workloads are kept between runs (default: in the system's temporary directory)
  --chart FILE       for convert: draw speed and memory as an SVG

PEER_PYTHON (a Python with polars and pyarrow) and PEER_RSCRIPT (an Rscript with readr and arrow) add those peers.`

const options = {
  megabytes: { type: 'string', default: '100' },
  rounds: { type: 'string', default: '3' },
  workloads: { type: 'string', default: comparedWorkloads.join() },
  peers: { type: 'string', default: NATIVE_PEERS.join() },
  data: { type: 'string', default: join(tmpdir(), 'csvhive-bench') },
  chart: { type: 'string' },
  help: { type: 'boolean' },
}

function validateNames(names, allowed) {
  const unknown = names.find((name) => !allowed.includes(name))
  if (unknown !== undefined) throw new Error(`${unknown} is not one of ${allowed.join(', ')}.`)
  return names
}

function readArguments() {
  const { values, positionals } = parseArgs({ options, allowPositionals: true })
  const [megabytes, rounds] = [Number(values.megabytes), Number(values.rounds)]
  if (!(megabytes > 0 && rounds >= 1)) throw new Error('--megabytes and --rounds must be positive numbers.')
  const requestedSuites = positionals.includes('all') ? Object.keys(suites) : validateNames(positionals, Object.keys(suites))
  const chosen = requestedSuites.length ? requestedSuites : ['convert', 'small']
  if (values.chart && !chosen.includes('convert')) throw new Error('--chart needs the convert suite.')
  const workloads = validateNames(values.workloads.split(','), comparedWorkloads)
  return {
    ...values,
    chosen,
    megabytes,
    rounds,
    workloads,
    peers: validateNames(values.peers.split(','), NATIVE_PEERS),
    data: resolve(values.data),
  }
}

async function runSuites(settings) {
  const { chosen, data, megabytes, rounds } = settings
  mkdirSync(data, { recursive: true })
  const scratch = mkdtempSync(join(data, 'run-'))
  process.on('exit', () => rmSync(scratch, { recursive: true, force: true }))
  process.on('SIGINT', () => process.exit(130))
  const machine = `${availableParallelism()} cores of ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GB, Node ${process.versions.node}`
  console.log(`${machine}. Best time and highest peak memory of ${rounds}.\n`)
  const bench = { ...settings, scratch, workload: (name, size = megabytes) => getWorkload(data, name, size) }
  for (const name of chosen) await suites[name](bench)
}

let settings
try {
  settings = readArguments()
} catch (error) {
  console.error(`${error.message}\n\n${usage}`)
  process.exit(2)
}
if (settings.help) console.log(usage)
else await runSuites(settings)
