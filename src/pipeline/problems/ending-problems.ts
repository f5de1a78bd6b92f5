import { makeProblem, type Problem } from '../../csv/problem.ts'
import { describeSkippedLine } from '../../csv/records/non-data-lines.ts'
import type { Job } from '../job.ts'

/**
 * Returns the problems for the totals rows and padding bytes skipped at the end of `plan.sources`. Returns none if the row count in
 * `summary` reached `options.limit`, since the ends may not have been read.
 */
export function getEndingProblems({ plan, options, summary }: Job): Problem[] {
  if (options.limit !== undefined && summary.rowCount === options.limit) return []
  return plan.sources.flatMap(({ name, totals, padding }) => [
    ...(totals?.problems ?? []),
    ...(padding ? [makeProblem('padding', name, { ...describeSkippedLine('padding'), record: padding })] : []),
  ])
}
