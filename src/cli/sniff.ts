import type { Command } from 'commander'
import { problemsFile } from '../options/reading.ts'
import { addFlags } from './flags.ts'
import { addReadingFlags, runReadingJob } from './reading.ts'
import { printSniffResult } from './show/summary.ts'

const EXAMPLES = `
Examples:
  csvhive sniff trips.csv
  csvhive sniff trips.csv --json > trips.json
  csvhive build trips.csv out/trips --schema trips.json`

/** Adds the `sniff` command to `program`. */
export function addSniff(program: Command): void {
  const command = program
    .command('sniff')
    .description("find the dialect and the whole input's types")
    .argument('<input...>', 'files, globs, URLs, or - for standard input')
    .addHelpText('after', EXAMPLES)
  addReadingFlags(command)
  addFlags(command, { problemsFile }, 'Running:')
  command.action(async (inputs: string[]) => {
    const { sniff } = await import('../api/sniff.ts')
    await printSniffResult(await runReadingJob(command, (options) => sniff(inputs, options)), command.opts())
  })
}
