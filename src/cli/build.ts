import type { Command } from 'commander'
import { buildDataset } from '../api/build-dataset.ts'
import { CsvhiveError } from '../error.ts'
import { datasetShape, hooksShape } from '../options/build-options.ts'
import { clusterShape } from '../options/cluster.ts'
import { writingShape } from '../options/writing.ts'
import { addFlags } from './flags.ts'
import { addReadingFlags, runReadingJob } from './reading.ts'
import { printBuildResult } from './show/summary.ts'

const EXAMPLES = `
Examples:
  csvhive build trips.csv out/trips
  csvhive build 'logs/*.csv.gz' out/logs --source-column file
  csvhive build sales.csv out/sales --type zip=string --partition-by year
  curl -s https://example.com/a.csv | csvhive build - out/a --strict`

/** Adds the `build` command to `program`. */
export function addBuild(program: Command): void {
  const command = program
    .command('build')
    .description('build a dataset, root/chunk=NN/data.parquet')
    .usage('<input...> <root> [options]')
    .argument('<paths...>', 'files, globs, URLs or - for standard input; then the root')
    .addHelpText('after', EXAMPLES)
  addFlags(command, datasetShape, 'The dataset:')
  addReadingFlags(command)
  addFlags(command, hooksShape, 'Hooks:')
  addFlags(command, writingShape, 'Parquet:')
  addFlags(command, clusterShape, 'On a cluster:')
  command.action(async (paths: string[]) => {
    const root = paths.pop() as string
    if (!paths.length || root === '-')
      throw new CsvhiveError('OPTION', 'Give an input and then a directory for the dataset: csvhive build trips.csv out/trips')
    const startTime = performance.now()
    const result = await runReadingJob(command, (options) => buildDataset(paths, root, options))
    await printBuildResult(result, root, performance.now() - startTime, command.opts())
  })
}
