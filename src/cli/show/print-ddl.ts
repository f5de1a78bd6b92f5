import { generateDdl } from '../../dataset/ddl/statements.ts'
import { describeTable, type TableOptions } from '../../dataset/ddl/table.ts'
import type { EngineName } from '../../dataset/ddl/types.ts'
import { escapeControlCharacters } from '../terminal.ts'
import { writeOutput } from './output.ts'

/**
 * Prints the SQL that registers the dataset in the directory `root` as a table in the query `engine` (such as DuckDB), with any warnings.
 */
export async function printDdl(root: string, engine: EngineName, options: TableOptions): Promise<void> {
  const { statements, warnings } = generateDdl(await describeTable(root, options), engine)
  const lines = [...warnings.map((warning) => `-- ${escapeControlCharacters(warning)}`), ...statements.join('\n').split('\n')]
  // Names are escaped only on a terminal, which would interpret control characters. An engine needs each name unchanged.
  await writeOutput([`${(process.stdout.isTTY ? lines.map(escapeControlCharacters) : lines).join('\n')}\n`])
  if (!process.stdout.isTTY) for (const warning of warnings) process.stderr.write(`csvhive: ${escapeControlCharacters(warning)}\n`)
}
