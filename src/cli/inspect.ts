import type { Command } from 'commander'
import * as z from 'zod/mini'
import { locatingShape } from '../dataset/read/options.ts'
import { checkOptions, defineBooleanOption } from '../options/option.ts'
import { addFlags, getUserOptions } from './flags.ts'

const shape = {
  json: defineBooleanOption('print the facts as JSON'),
  rowGroups: defineBooleanOption('list every row group too'),
  ...locatingShape,
}

/** Adds the `inspect` command to `program`. */
export function addInspect(program: Command): void {
  const command = program
    .command('inspect')
    .description('summarise a Parquet file or dataset from its footers')
    .argument('<source>', 'a file, a directory, a glob, or - for standard input')
  addFlags(command, shape)
  command.action(async (source: string) => {
    const options = checkOptions(z.strictObject(shape), getUserOptions(command))
    const { printDatasetSummary } = await import('./show/print-dataset-summary.ts')
    await printDatasetSummary(source, options)
  })
}
