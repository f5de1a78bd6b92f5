export type ProblemKind =
  | 'short-row'
  | 'long-row'
  | 'stray-quote'
  | 'suspect-quote'
  | 'second-table'
  | 'totals-row'
  | 'closing-note'
  | 'misfit'
  | 'empty-rows'
  | 'title'
  | 'subheader'
  | 'repeated-header'
  | 'rule'
  | 'row-count'
  | 'comment'
  | 'padding'
  | 'totals'
  | 'note'
  | 'one-column'
  | 'suspect-header'
  | 'row-names'
  | 'no-header'
  | 'extra-columns'
  | 'missing-column'
  | 'renamed-column'
  | 'left-out'
  | 'same-content'
  | 'date-format'
  | 'ambiguous-date'
  | 'ambiguous-number'
  | 'clock-change'
  | 'schema'
  | 'user'
  | (string & {})

export interface Problem {
  kind: ProblemKind
  source: string
  /** The physical line on which the record starts, from 1. */
  line: number | null
  /** The data row number, from 1 over the whole input. Null if the problem does not concern a row. */
  row: number | null
  column: string | null
  expected: string | null
  actual: string | null
  /** The original text of the CSV record that has the problem. Null if an earlier problem of the same row already includes the text. */
  record: string | null
  /**
   * True if the row with the problem was kept (a user callback may still drop it), false if it was rejected. Null if the problem does not
   * concern a row, or was reported by a user callback.
   */
  kept: boolean | null
}

/** Returns a problem of type `kind` in `source`. Properties missing from `parts` are null, but `kept` defaults to true if `row` is set. */
export function makeProblem(kind: ProblemKind, source: string, parts: { [K in keyof Problem]?: Problem[K] | undefined }): Problem {
  const { line = null, row = null, column = null, expected = null, actual = null, record = null, kept = row === null ? null : true } = parts
  return { kind, source, line, row, column, expected, actual, record, kept }
}
