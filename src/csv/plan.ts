import type { DataType } from '../columns/types.ts'
import type { FieldOptions } from './fields/scanner.ts'
import type { Keepable } from './records/non-data-lines.ts'
import type { RowSet } from './records/row-set.ts'
import type { RecordDialect } from './records/syntax.ts'
import type { Spelling } from './spelling.ts'

/**
 * A finding about a column from a file's first rows. 'labels': values such as 2.10 are outline numbers, not decimals. 'calendar': its dates
 * may have non-Gregorian years.
 */
export type SampleHint = 'labels' | 'calendar'

export interface ColumnPlan {
  name: string
  /** Where the column's values come from: 'data' is read from the input, 'row' is each row's number, and 'source' is its input's name. */
  role: 'data' | 'row' | 'source'
  declared: DataType | undefined
  /** True if the column is declared as a date or time of any kind. Its fields decide between date, timestamp and timestamptz. */
  anyDateTime?: boolean
  /** True if the column's declared type comes from the existing dataset that is appended to, and not from the user. */
  inherited?: boolean
  fieldOptions: FieldOptions
  hint?: SampleHint
  /** The format details (decimal separator, date order and so on) with which this column was read in an earlier input. */
  remembered?: Spelling | undefined
  /** True if the column is dropped when it has no values: an unnamed trailing column, or the column before a leading "|" border. */
  optional: boolean
}

/** The dialect and columns that a group of sources share. */
export interface Layout {
  dialect: RecordDialect
  /** The index of this layout's delimiter in `TablePlan.delimiters`. */
  delimiterIndex: number
  /** The names of the file's columns. */
  names: string[]
  minFields: number
  /**
   * The original text of the header line and of the title and unit lines next to it. A later copy of one of them in the data is skipped.
   */
  headerLines: string[]
  /** The indexes of the columns that have numbers or dates at the top of the file. */
  typedColumns: number[] | undefined
  /** For each output column, the index of its field in the file's records, or -1 if the file lacks the column. */
  positions: number[]
}

/** The columns, dialects and options needed to read any byte range of the input. It is plain data, so that it can be sent to a thread. */
export interface TablePlan {
  columns: ColumnPlan[]
  layouts: Layout[]
  /**
   * The distinct delimiters of the inputs. Decimal separators and date orders are inferred together only for files with the same delimiter.
   * A single-column file has no delimiter.
   */
  delimiters: string[]
  keepEmptyRows: boolean
  keep: Keepable[]
  /** True if a row is left out of the output when it has too few or too many fields, or a field that does not fit its declared type. */
  rejects: boolean
  /** The numbers of the rows already known to fail schema validation. In these rows, only the columns with a declared type are read. */
  failing?: RowSet | undefined
  /** True if the rows are appended to an existing dataset as they are read, with no user callback that transforms them. */
  exact: boolean
  /** The value of the generated row-number column in the first row. */
  firstNumber: number
}
