import type { Problem } from '../csv/problem.ts'
import { checkEvolvedColumns } from '../dataset/commit/evolve-columns.ts'
import type { Transaction } from '../dataset/commit/transaction.ts'
import type { BuildSettings } from '../options/build-options.ts'
import type { StagedOutput } from './commit/commit.ts'
import type { Plan } from './plan/plan.ts'

/**
 * Compares the column names of each distinct input header (`layouts`) with those of the dataset that `transaction` appends to with the
 * `evolve` option. Returns problems for the columns that may have been renamed.
 */
export function checkInputColumns({ columns, layouts, sources }: Plan, transaction: Transaction<BuildSettings>): Promise<Problem[]> {
  const { rowNumberColumn, sourceColumn, columns: selectedColumns } = transaction.options
  const firstSources = new Map(sources.toReversed().map(({ layout, name }) => [layout, name]))
  const supplied = layouts.map(({ positions }, layout) => ({
    source: firstSources.get(layout) as string,
    names: columns.filter(({ optional }, i) => positions[i] >= 0 && !optional).map(({ name }) => name),
  }))
  const remedy = 'If they were renamed, set `rename`. To append it as it is, list its columns in `columns`'
  return checkEvolvedColumns(transaction, supplied, [rowNumberColumn, sourceColumn], selectedColumns ? undefined : remedy)
}

/**
 * Compares `supplied`, the column names that the user's callback returned, with those of the dataset that `transaction` appends to with the
 * `evolve` option. Returns problems for the columns that may have been renamed.
 */
export async function checkHookColumns({ supplied }: StagedOutput, transaction: Transaction<BuildSettings>): Promise<Problem[]> {
  const { rowNumberColumn, sourceColumn } = transaction.options
  const remedy = 'If they were renamed, set `rename`. To leave them null, name them in `outputTypes`'
  return supplied
    ? checkEvolvedColumns(transaction, [{ source: "the hook's output", names: supplied }], [rowNumberColumn, sourceColumn], remedy)
    : []
}
