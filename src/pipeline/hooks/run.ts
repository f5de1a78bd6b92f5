import type { Batch } from '../../columns/column.ts'
import type { Problem } from '../../csv/problem.ts'
import type { Records } from '../../csv/records/originals.ts'

/** Consecutive parsed rows of one split (a byte range of the input), before the user's hook transforms them. */
export interface Part {
  rowsBefore: number
  batch: Batch
  textBytes: number
  /** The original CSV text and line number of each row. Undefined unless the user's hook receives row objects. */
  records: Records | undefined
}

/**
 * A unit of work for the user's hook: consecutive input rows of one dataset chunk (a `chunk=NN` directory), whose output is typed, encoded
 * and stored together. It can be sent to a thread.
 */
export interface HookRun {
  chunk: number
  source: string
  parts: Part[]
  /** The number of rows to pass in each successive call of the user's hook function. */
  calls: number[]
  /** The problems found while reading the rows, in input order. */
  problems: Problem[]
}

/** The rows of `part` from index `from` up to, but excluding, `to`. */
export interface PartRange {
  part: Part
  from: number
  to: number
}

/** The input rows of one call of the user's hook function, with their location and the problems found while parsing them. */
export interface HookCall {
  chunk: number
  source: string
  firstRow: number
  rows: number
  ranges: PartRange[]
  problems: Problem[]
}

/** Yields one `HookCall` for each row count in `calls`, with its row ranges in `parts` and the `problems` of those rows. */
export function* iterateHookCalls({ chunk, source, parts, calls, problems }: HookRun): Generator<HookCall> {
  let [partIndex, from, problemIndex] = [0, 0, 0]
  for (const rows of calls) {
    const firstRow = parts[partIndex].rowsBefore + from + 1
    const ranges: PartRange[] = []
    for (let remaining = rows; remaining > 0; ) {
      const part = parts[partIndex]
      const to = Math.min(part.batch.rows, from + remaining)
      ranges.push({ part, from, to })
      remaining -= to - from
      from = to % part.batch.rows
      if (from === 0) partIndex++
    }
    const firstProblemIndex = problemIndex
    while (problemIndex < problems.length && (problems[problemIndex].row ?? 0) < firstRow + rows) problemIndex++
    yield { chunk, source, firstRow, rows, ranges, problems: problems.slice(firstProblemIndex, problemIndex) }
  }
}
