import type { NonDataLine } from './non-data-lines.ts'
import type { RecordCursor } from './split-record.ts'
import type { RowOffsets } from './whole-lines.ts'

/** A byte range of a read buffer that holds complete lines of one input. */
export interface Segment {
  source: string
  start: number
  end: number
  /** The line number, in the input, of the first line of this byte range. */
  line: number
  /** True if a blank line, or a row of only delimiters, directly precedes this byte range in the input. */
  afterGap: boolean
  /** True if this byte range reaches the end of its input. */
  final: boolean
}

/**
 * The mask for the bits of a `Tokens.faults` entry that hold the row's field count if that count is invalid, and otherwise 0. The higher
 * bits are flags.
 */
export const FIELD_COUNT_MASK = (1 << 25) - 1
export const CLOSING_NOTE = 1 << 25
export const NEW_TABLE = 1 << 26
export const TOTALS = 1 << 27
export const STRAY = 1 << 28
export const SUSPECT = 1 << 29
/** The flag of a row that is rejected because a field does not fit its declared type. Used only if `Tokens.rejects` is true. */
export const MISFIT = 1 << 30
/** The flag, in `Tokens.faults`, of a row that is already known to fail schema validation. */
export const FAILING = 1 << 31

/** Returns true if `rejects` is enabled and `row` has an invalid field count or a field that does not fit its declared type. */
export function isRejected({ rejects, faults }: Tokens, row: number): boolean {
  return rejects && (faults[row] & (FIELD_COUNT_MASK | MISFIT)) !== 0
}

/** The tokenizer's settings and output for one batch of CSV rows: each row's byte range and defects, and the lines that were skipped. */
export interface Tokens extends RowOffsets {
  cursor: RecordCursor
  /** The minimum number of fields in a valid row. It is less than the column count if the last columns have no name. */
  minFields: number
  /**
   * The indexes of the number and date columns, used to recognize notes or a second table after a blank line. Undefined if blank lines
   * follow most rows.
   */
  typedColumns: number[] | undefined
  keepEmptyRows: boolean
  rejects: boolean
  /** The field indexes of the columns that have a declared type. Only these are read in a row that is known to fail schema validation. */
  declared?: Set<number>
  /**
   * The defects of each row as bit flags (wrong field count, unclosed quote and so on), or 0. For a row that the tokenizer did not split
   * into fields, they are set later, when its fields are decoded.
   */
  faults: Int32Array
  faultyRows: number
  /** The byte ranges of input that were tokenized, each with the batch index after its last row (`rowsEnd`). */
  segments: { segment: Segment; rowsEnd: number }[]
  emptyRows: EmptyRows
  /** The skipped non-data lines. `row` is the index of the row that follows the line. */
  skipped: (Pick<NonDataLine, 'kind' | 'end'> & { segment: Segment; line: number; start: number; row: number })[]
}

interface EmptyRows {
  count: number
  /** The location of the first row that consists only of delimiters. `line` is relative to `segment.line`. */
  first?: { segment: Segment; line: number; start: number; end: number }
}
