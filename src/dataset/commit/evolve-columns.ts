import { makeProblem, type Problem } from '../../csv/problem.ts'
import { CsvhiveError, quoteForMessage } from '../../error.ts'
import { findNullColumns } from './evolve.ts'
import { findLastFile } from './stored-file.ts'
import type { Transaction } from './transaction.ts'

/** The names of the columns that one input, or the user's transform function, supplies when appending to a dataset. */
export interface SuppliedColumns {
  source: string
  names: string[]
}

const MAX_LISTED_NAMES = 5

/**
 * Compares the column names of each input in `supplied` with the existing dataset's, and returns a warning for each input that both lacks a
 * column and adds one (a likely rename). Throws if an input lacks most columns and `remedy`, the advice for the error, is set.
 * `generatedColumns` (added by csvhive) are ignored, and columns that are all null in the newest `chunk=NN` directory may be absent.
 */
export async function checkEvolvedColumns(
  { workspace, snapshot }: Transaction,
  supplied: SuppliedColumns[],
  generatedColumns: (string | undefined)[],
  remedy: string | undefined,
): Promise<Problem[]> {
  if (!snapshot) return []
  const existingNames = new Set(snapshot.fields.map(({ name }) => name).filter((name) => !generatedColumns.includes(name)))
  const incompleteSources = supplied.filter(({ names }) => names.filter((name) => existingNames.has(name)).length < existingNames.size)
  if (incompleteSources.length === 0) return []
  const lastChunk = findLastFile(snapshot.files).chunk
  const fileColumnNames = [...existingNames].filter((name) => !snapshot.keys.some((key) => key.name === name))
  const allNullNames = await findNullColumns(
    workspace,
    snapshot.files.filter(({ chunk }) => chunk === lastChunk),
    fileColumnNames,
  )
  const expectedNames = [...existingNames].filter((name) => !allNullNames.has(name))
  return incompleteSources.flatMap(({ source, names }) => {
    const suppliedNames = new Set(names)
    const missingNames = expectedNames.filter((name) => !suppliedNames.has(name))
    const addedNames = names.filter((name) => !existingNames.has(name) && !generatedColumns.includes(name))
    if (remedy && (missingNames.length * 2 > expectedNames.length || !names.some((name) => existingNames.has(name)))) {
      const cause = `${source} lacks most of the dataset's columns (${formatNames([...existingNames].filter((name) => !suppliedNames.has(name)))})`
      throw new CsvhiveError('SCHEMA', `Cannot append: ${cause}, and may be another table. ${remedy}.`)
    }
    if (missingNames.length === 0 || addedNames.length === 0) return []
    const actual = `the new ${formatNames(addedNames)} instead, and kept them apart. If a column was renamed, set \`rename\``
    return [makeProblem('renamed-column', source, { expected: `the dataset's ${formatNames(missingNames)}`, actual })]
  })
}

function formatNames(names: string[]): string {
  return (
    names.slice(0, MAX_LISTED_NAMES).map(quoteForMessage).join(', ') +
    (names.length > MAX_LISTED_NAMES ? ` and ${names.length - MAX_LISTED_NAMES} more` : '')
  )
}
