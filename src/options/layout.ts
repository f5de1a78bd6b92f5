import * as z from 'zod/mini'
import { connectionShape } from './connection.ts'
import { defineBooleanOption, defineEnumOption, defineNamesOption, defineOption, signal } from './option.ts'
import { typesShape, writingShape } from './writing.ts'

/** Matches a valid name for a dataset's Parquet files. It must not start with `_` or `.`, because query engines skip such files. */
const FILE_NAME = /^[^_./\\:*?"<>|=\p{Cc}][^/\\:*?"<>|=\p{Cc}]{0,199}$/u

export const layoutShape = {
  chunkColumn: defineOption(z.string().check(z.regex(/^[A-Za-z]\w{0,99}$/)), {
    expects: 'a letter followed by letters, digits or _',
    help: 'the directory key (default chunk)',
    form: 'text',
    value: 'name',
  }),
  chunkDigits: defineOption(z.int().check(z.gte(1), z.lte(15)), {
    expects: 'a whole number from 1 to 15',
    help: 'a fixed width for chunk numbers (default 6 in a bucket)',
    form: 'number',
    value: 'n',
  }),
  fileName: defineOption(z.string().check(z.regex(FILE_NAME)), {
    expects: 'a plain file name that does not start with _ or .',
    help: 'default data.parquet',
    form: 'text',
    value: 'name',
  }),
  partitionBy: defineOption(
    z.union([
      z.pipe(
        z.string(),
        z.transform((name) => [name]),
      ),
      defineNamesOption('').def.innerType,
    ]),
    {
      expects: 'a column name or a key such as month(at), or a list of different ones',
      help: 'a directory for each value of these columns, or of year(COLUMN), month, day, hour or date',
      form: 'list',
      value: 'names',
    },
  ),
  ifExists: defineEnumOption(['error', 'overwrite', 'append', 'replace-partitions'], 'if the root is not empty'),
  evolve: defineBooleanOption('let an append add columns, lack them and widen their types'),
  dryRun: defineBooleanOption('show the result, and change nothing'),
}

export const writeDatasetOptions = z.strictObject({ ...layoutShape, ...writingShape, ...typesShape, ...connectionShape, signal })

export type WriteDatasetOptions = z.input<typeof writeDatasetOptions>
export type LayoutSettings = z.output<typeof writeDatasetOptions>

/** Returns true if `ifExists` says to add to an existing dataset (append or replace-partitions), rather than overwrite it or fail. */
export function keepsExistingRows({ ifExists }: Pick<LayoutSettings, 'ifExists'>): boolean {
  return ifExists === 'append' || ifExists === 'replace-partitions'
}
