import type { Command } from 'commander'
import * as z from 'zod/mini'
import { CsvhiveError } from '../error.ts'
import { checkOptions, defineEnumOption, defineStringOption } from '../options/option.ts'
import { addFlags, getUserOptions } from './flags.ts'

const shape = {
  for: defineEnumOption(['athena', 'trino', 'spark', 'duckdb'], 'the engine'),
  name: defineStringOption('name', "the table's name (default the directory's)"),
  location: defineStringOption('url', 'where the engine finds the root, if not where it is'),
}

const EXAMPLES = `
Examples:
  csvhive ddl out/trips --for duckdb | duckdb lake.db
  csvhive ddl out/trips --for athena --location s3://lake/trips`

/** Adds the `ddl` command to `program`. */
export function addDdl(program: Command): void {
  const command = program
    .command('ddl')
    .description('print the statement that makes a dataset a table')
    .argument('<root>', "the dataset's directory")
    .addHelpText('after', EXAMPLES)
  addFlags(command, shape)
  command.action(async (root: string) => {
    const { for: engine, ...options } = checkOptions(z.strictObject(shape), getUserOptions(command))
    if (!engine) throw new CsvhiveError('OPTION', 'Say which engine with `for`: athena, trino, spark or duckdb.')
    const { printDdl } = await import('./show/print-ddl.ts')
    await printDdl(root, engine, options)
  })
}
