import type { Command } from 'commander'
import { CsvhiveError, getSystemCode } from '../error.ts'
import { fileShape } from '../options/build-options.ts'
import { writingShape } from '../options/writing.ts'
import { addFlags } from './flags.ts'
import { addReadingFlags, runReadingJob } from './reading.ts'
import { printBuildResult } from './show/summary.ts'

const EXAMPLES = `
Examples:
  csvhive convert trips.csv trips.parquet
  cat trips.csv | csvhive convert - - | csvhive cat -`

/** Adds the `convert` command to `program`. */
export function addConvert(program: Command): void {
  const command = program
    .command('convert')
    .description('convert to one Parquet file')
    .argument('<input>', 'a file, a glob, a URL, or - for standard input')
    .argument('<file>', 'the Parquet file, or - for standard output')
    .addHelpText('after', EXAMPLES)
  addFlags(command, fileShape, 'The output:')
  addReadingFlags(command)
  addFlags(command, writingShape, 'Parquet:')
  command.action(async (input: string, file: string) => {
    const isPiped = file === '-'
    if (isPiped && process.stdout.isTTY)
      throw new CsvhiveError('OPTION', 'Will not write Parquet to a terminal. Give a file, or pipe the output.')
    if (isPiped && command.opts().json) throw new CsvhiveError('OPTION', 'The file and --json cannot share standard output. Give a file.')
    const { convertFile } = await import('../api/convert-file.ts')
    const startTime = performance.now()
    try {
      const result = await runReadingJob(command, (options) => convertFile(input, isPiped ? process.stdout : file, options))
      // When the output is piped, the summary is suppressed and only problems are reported.
      await printBuildResult(result, file, performance.now() - startTime, { ...command.opts(), ...(isPiped && { quiet: true }) })
    } catch (error) {
      if (getSystemCode((error as Error).cause) !== 'EPIPE') throw error
    }
  })
}
