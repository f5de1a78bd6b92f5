import { createCursor } from '../records/create-cursor.ts'
import { decodeFields } from '../records/fields.ts'
import { skipSeparators } from '../records/lines.ts'
import { INCOMPLETE, QuoteScope, type RecordCursor, splitRecord } from '../records/split-record.ts'
import type { RecordDialect } from '../records/syntax.ts'
import { findLongestRun, type RecordRun } from './longest-run.ts'

/** The result of parsing the start of a file with one candidate dialect, including the range of rows that is most like a table. */
export interface Trial extends RecordRun {
  dialect: RecordDialect
  /** The fields of each non-blank row. */
  rows: string[][]
  /** The number of parsed rows that have the field count of the detected table. */
  regularRowCount: number
  /** The number of rows with a stray quote: an opening quote that has no valid closing quote. */
  strayQuoteCount: number
}

/** Parses up to `maxRecords` records of `text` in `dialect`. */
export function parseTrial(text: string, dialect: RecordDialect, maxRecords: number): Trial {
  const rows: string[][] = []
  let strayQuoteCount = 0
  for (const cursor of splitRecords(text, dialect, maxRecords)) {
    const row = decodeFields(cursor)
    if (cursor.syntax.aligned && row.at(-1) === '') row.pop()
    rows.push(row)
    if (cursor.strayField >= 0) strayQuoteCount++
  }
  const run = findLongestRun(rows.map(({ length }) => length))
  const regularCount = rows.filter(({ length }) => length === run.width).length
  return { ...run, dialect, rows, regularRowCount: regularCount, strayQuoteCount }
}

/**
 * Yields a cursor on each of the first `recordLimit` non-blank records of `text` in `dialect`. Omits a record that the end of `text`
 * truncates.
 */
export function* splitRecords(text: string, dialect: RecordDialect, recordLimit: number): Generator<RecordCursor> {
  const cursor = createCursor(Buffer.from(text), dialect, false, true)
  for (let offset = 0, width = 1; offset < cursor.end && recordLimit > 0; ) {
    let next = splitRecord(cursor, offset, QuoteScope.ANY)
    if (next === INCOMPLETE && isTruncatedField(cursor, offset, width)) return
    if (next === INCOMPLETE) next = splitRecord(cursor, offset, QuoteScope.LINE)
    if (skipSeparators(cursor.bytes, offset, cursor.syntax.delimiter) < cursor.recordEnd) {
      width = cursor.fieldCount
      recordLimit--
      yield cursor
    }
    offset = next
  }
}

/**
 * Returns true if the unterminated quote in the line at `offset` starts a multi-line field that the end of the `cursor` text cuts off.
 * Returns false if the next lines look like rows. `previousWidth` is the field count of the previous record.
 */
function isTruncatedField(cursor: RecordCursor, offset: number, previousWidth: number): boolean {
  const widths: number[] = []
  for (; offset < cursor.end && widths.length < 20; widths.push(cursor.fieldCount)) offset = splitRecord(cursor, offset, QuoteScope.LINE)
  const rowWidth = widths[0] > 1 ? widths[0] : previousWidth
  return rowWidth > 1 && widths.filter((width) => width === rowWidth).length * 2 < widths.length
}
