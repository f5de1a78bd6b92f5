import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { executeCommand, measureJobs } from '../measure.js'
import { printComparison } from '../report.js'
import { createCliCommand, createNodeCommand } from '../tools.js'

const { PEER_PYTHON: python } = process.env
const PYARROW = 'import sys, pyarrow.parquet; pyarrow.parquet.read_table(sys.argv[1])'

/** Compares `cat` into a file to DuckDB, and reading a dataset into memory to pyarrow. */
export async function runReadingSuite(bench) {
  for (const name of ['trips', 'orders', 'reviews', 'wide']) {
    const root = join(bench.scratch, name)
    await executeCommand(createCliCommand('build', (await bench.workload(name)).path, root))
    const title = `the dataset of ${bench.megabytes} MB of ${name}`
    for (const [format, duckdbFormat] of Object.entries({ csv: 'csv', jsonl: 'json' })) {
      const jobs = [
        { name: 'DuckDB', isPeer: true, command: (out) => createNodeCommand('peers/duckdb-cat.js', root, out, duckdbFormat) },
        { name: '`cat`', command: (out) => ['sh', '-c', 'exec "$@" > "$0"', out, ...createCliCommand('cat', root, '--format', format)] },
      ]
      printComparison(`Printing ${title} as ${format}`, await measureJobs(jobs, bench))
    }
    const jobs = [
      ...(python ? [{ name: 'pyarrow', isPeer: true, command: () => [python, '-c', PYARROW, root] }] : []),
      { name: '`readParquet`', command: () => createNodeCommand('jobs/table.js', root) },
      { name: '`batches()`', command: () => createNodeCommand('jobs/stream.js', root) },
    ]
    printComparison(`Reading ${title}`, await measureJobs(jobs, bench))
    rmSync(root, { recursive: true })
  }
}
