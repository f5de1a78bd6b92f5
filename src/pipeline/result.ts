import type { Dialect } from '../csv/dialect.ts'
import type { Problem } from '../csv/problem.ts'
import type { Spelling } from '../csv/spelling.ts'
import type { RowCounts } from '../dataset/row-counts.ts'
import type { SchemaChange } from '../dataset/schema-change.ts'

export interface ColumnInfo {
  name: string
  /** The column's original name in the input. Set only by `sniff`, if the `rename` or `cleanNames` option changed the name. */
  inputName?: string
  /** The column's data type, in the syntax of the `types` option. */
  type: string
  nulls: number
  /** The line and value that determined the type, if a different type might be expected. */
  reason?: string
  /**
   * The text format that the column's values were parsed with, such as the decimal separator or the day-month order. Set only if another
   * input might be parsed differently.
   */
  spelling?: Spelling
}

/** One file of a dataset. */
export interface ChunkInfo {
  path: string
  rows: number
  bytes: number
}

export interface ProblemSummary {
  count: number
  byKind: Record<string, number>
  /** The first 100 problems. */
  first: Problem[]
  /** The path of the report with all problems, one JSON object per line. Null if no report was written. */
  file: string | null
}

export interface WriteResult {
  /** The number of rows written. */
  rows: number
  chunks: ChunkInfo[]
  columns: ColumnInfo[]
  /** The changes to the dataset's schema, such as added columns or widened types, that the `evolve` option allowed. */
  changes: SchemaChange[]
  /** The numbers of rows that the commit added, removed and kept. */
  rowCounts: RowCounts
  /** Messages about issues that did not prevent the commit, such as a report that could not be moved to its path. */
  warnings: string[]
}

export interface BuildResult extends WriteResult {
  /** The names of the inputs that were skipped because the dataset already contained them. */
  skipped: string[]
  /** The inputs that have had rows appended since an earlier build imported them, each with the first line that this build read. */
  grown: { source: string; line: number }[]
  /** The number of invalid rows left out because of the `badRows` option or a zod `schema`, and the files that they were saved to. */
  rejected: { rows: number; files: string[] }
  /** The CSV dialect (delimiter, quoting, encoding and so on) of the first input. */
  dialect: Dialect
  problems: ProblemSummary
}

export interface SniffResult {
  dialect: Dialect
  columns: ColumnInfo[]
  rows: number
  problems: ProblemSummary
}
