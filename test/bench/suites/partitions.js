import { measureJobs } from '../measure.js'
import { printComparison } from '../report.js'
import { KEY_SIZES } from '../shapes.js'
import { createCommandJob, createLibraryJob, createPeerJobs } from '../tools.js'

/** Measures partitioning by keys that are spread evenly over the input, which is the worst case. */
export async function runPartitionsSuite(bench) {
  for (const name of ['trips', 'orders']) {
    const input = await bench.workload(`keyed-${name}`)
    for (const size of KEY_SIZES) {
      const key = `k${size}`
      const ours = [
        createCommandJob(input, 'command', ['--partition-by', key]),
        createLibraryJob(input, 'API', 'plain', { partitionBy: key }),
      ]
      printComparison(
        `${size} partitions, ${bench.megabytes} MB of ${name}`,
        await measureJobs([...createPeerJobs(['DuckDB'], input, key), ...ours], bench),
      )
    }
  }
}
