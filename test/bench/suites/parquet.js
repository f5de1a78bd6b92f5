import { join } from 'node:path'
import { createTenfoldInput } from '../derived.js'
import { executeCommand, measureJobs } from '../measure.js'
import { printComparison } from '../report.js'
import { createCliCommand, createNodeCommand } from '../tools.js'

/** The peers hold every value as a JavaScript object, and run out of heap above this. */
const MAX_IN_MEMORY_MEGABYTES = 50

export async function runParquetSuite(bench) {
  const megabytes = Math.min(bench.megabytes, MAX_IN_MEMORY_MEGABYTES)
  const file = join(bench.scratch, 'trips.parquet')
  await executeCommand(createCliCommand('convert', (await bench.workload('trips', megabytes)).path, file))
  const createJobs = (script, names) =>
    names.map((name) => ({ name, isPeer: name !== 'csvhive', timesItself: true, command: () => createNodeCommand(script, name, file) }))
  const description = `${megabytes} MB of trips in memory (the time is of the call alone)`
  printComparison(
    `Writing ${description}`,
    await measureJobs(createJobs('jobs/write.js', ['csvhive', 'hyparquet-writer', 'parquet-wasm']), bench),
  )
  printComparison(`Reading ${description}`, await measureJobs(createJobs('jobs/read.js', ['csvhive', 'hyparquet', 'parquet-wasm']), bench))

  const root = join(bench.scratch, 'tenfold')
  await executeCommand(createCliCommand('build', (await createTenfoldInput(await bench.workload('trips'))).path, root))
  const streaming = [
    { name: '`batches()`', command: () => createNodeCommand('jobs/stream.js', root) },
    { name: '`batches()` into `writeParquet`', command: (out) => createNodeCommand('jobs/stream.js', root, out) },
    { name: '`cat --limit 10`', command: () => createCliCommand('cat', root, '--limit', '10') },
  ]
  printComparison(`Streaming the dataset of ${bench.megabytes * 10} MB of trips`, await measureJobs(streaming, bench))
}
