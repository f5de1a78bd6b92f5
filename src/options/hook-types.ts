import type { Table } from 'apache-arrow'
import type { Problem } from '../csv/problem.ts'
import type { Row } from '../interop/to-rows.ts'

/** A data problem that the user's transform function adds to the problem report by calling `context.report`. */
export interface Report {
  /** The category under which the problem is reported. Defaults to `user`. */
  kind?: string
  /**
   * The row that has the problem: a row object passed to the transform function, or its row number in the input. With the `process` option,
   * the report then includes the row's line number and original text.
   */
  row?: object | number
  column?: string
  expected?: string
  actual?: unknown
}

export interface HookContext {
  /** The number of the dataset chunk (`chunk=NN` directory) that these rows belong to, counting from 1 within the current conversion. */
  chunk: number
  /** The number of the batch's first row in the input, from 1. */
  firstRow: number
  columns: { name: string; type: string }[]
  /** The problems found while reading the batch. */
  problems: Problem[]
  /** Adds `problem` to the report. A string is shorthand for `{ actual: problem }`. */
  report(problem: Report | string): void
}

// biome-ignore lint/suspicious/noConfusingVoidType: a hook that only changes or reads its input has no return statement
type HookResult<T> = T | void | Promise<T | void>

/**
 * A user-defined function that transforms a batch of `rows`, which `context` describes. It returns the rows to write, or nothing to write
 * `rows` with any changes made in place.
 */
export type RowHook<R = Row> = (rows: R[], context: HookContext) => HookResult<readonly object[]>

/**
 * A user-defined function that transforms a batch of rows, given as an Arrow `table` that `context` describes. It returns the table to
 * write, or nothing to write `table`.
 */
export type TableHook = (table: Table, context: HookContext) => HookResult<Table>
