import type { Command } from 'commander'
import * as z from 'zod/mini'
import { scanningShape } from '../dataset/read/options.ts'
import { checkOptions, defineEnumOption } from '../options/option.ts'
import { addFlags, getUserOptions, registerFlagName } from './flags.ts'

const shape = {
  format: defineEnumOption(['table', 'csv', 'excel', 'jsonl'], 'output (default table on a terminal, else csv)'),
  ...scanningShape,
}

const EXAMPLES = `
Examples:
  csvhive cat out/trips --columns pickup_at,fare --limit 10
  csvhive cat out/trips --where 'fare >= 50 and zone in (JFK, LGA)'`

/** Adds the `cat` command to `program`. */
export function addCat(program: Command): void {
  const command = program
    .command('cat')
    .description('print the rows of a Parquet file or dataset')
    .argument('<source>', 'a file, a directory, a glob, or - for standard input')
    .addHelpText('after', EXAMPLES)
  addFlags(command, shape)
  const help = 'print only rows that pass, by = != < <= > >=, in or is [not] null; may be repeated'
  command.option('--where <test>', help, (text, previous: string[] = []) => [...previous, text])
  registerFlagName('where', '--where')
  command.action(async (source: string) => {
    const { where = [], ...userOptions } = getUserOptions(command)
    const { format = process.stdout.isTTY ? 'table' : 'csv', ...options } = checkOptions(z.strictObject(shape), userOptions)
    const { printRows } = await import('./show/print-rows.ts')
    await printRows(source, format, options, where as string[])
  })
}
