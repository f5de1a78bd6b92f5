import { formatType } from '../columns/type-names.ts'
import { STRING } from '../columns/types.ts'
import type { BatchReader } from './batch-reader.ts'
import { makeProblem, type Problem } from './problem.ts'
import { decodeField, decodeUtf8, getField } from './records/fields.ts'
import { describeSkippedLine } from './records/non-data-lines.ts'
import { splitRow } from './records/record-shape.ts'
import { CLOSING_NOTE, FIELD_COUNT_MASK, isRejected, NEW_TABLE, STRAY, SUSPECT, TOTALS, type Tokens } from './records/tokens.ts'

/**
 * Yields the problems to report (skipped lines, malformed rows, fields that do not fit their declared type) for the rows that `batch` has
 * just converted, in input order. They are created lazily, because there may be millions.
 */
export function* iterateBatchProblems(batch: BatchReader): Generator<Problem> {
  const { tokens, misfits, layout, plan } = batch
  const { skipped, cursor } = tokens
  const width = plan.columns.length
  // Stored reports spell the count so, and programs may parse it.
  const formatFieldCount = (fieldCount: number): string => `${fieldCount} cell${fieldCount === 1 ? '' : 's'}`
  for (let row = 0, skippedIndex = 0; row <= tokens.rows; row++) {
    for (; skippedIndex < skipped.length && skipped[skippedIndex].row === row; skippedIndex++) {
      const { kind, segment, line, start, end } = skipped[skippedIndex]
      yield makeProblem(kind, segment.source, {
        line: segment.line + line,
        ...describeSkippedLine(kind),
        record: decodeUtf8(cursor.bytes, start, end),
      })
    }
    if (row === tokens.rows || !(misfits || tokens.faults[row])) continue
    let [hasReportedRecord, isSplit] = [false, false]
    const createProblem = (kind: string, column: string | null, expected: string, actual: string): Problem => {
      const location = batch.locate(row)
      // With a copy of the record for each field, the report would grow with the square of the table's width.
      const record = hasReportedRecord && column !== null ? null : decodeRecord(tokens, row)
      // The problem that rejects a row must include the record, which is written to the rejects file.
      hasReportedRecord ||= column !== null || !isRejected(tokens, row) || kind === 'short-row' || kind === 'long-row'
      return makeProblem(kind, location.source, {
        line: location.line,
        row: location.row,
        column,
        expected,
        actual,
        record,
        kept: !isRejected(tokens, row),
      })
    }
    const fault = tokens.faults[row]
    const fieldCount = fault & FIELD_COUNT_MASK
    if (fault & STRAY)
      yield createProblem('stray-quote', null, 'a closing quote at the end of the field', 'none; the quote is kept as text')
    if (fault & SUSPECT)
      yield createProblem('suspect-quote', null, 'text between the quotes', 'lines that look like rows; they are kept in the field')
    if (fault & NEW_TABLE)
      yield createProblem('second-table', null, 'more rows', 'what looks like the start of another table; it is kept as rows')
    if (fault & TOTALS) yield createProblem('totals-row', null, 'more rows', 'what looks like a row of totals; it is kept')
    if (fault & CLOSING_NOTE) yield createProblem('closing-note', null, 'more rows', 'what looks like a note under the table; it is kept')
    if (fieldCount)
      yield createProblem(
        fieldCount < layout.names.length ? 'short-row' : 'long-row',
        null,
        formatFieldCount(layout.names.length),
        formatFieldCount(fieldCount),
      )
    for (let i = 0, bit = row * width; misfits && i < width; i++, bit++) {
      if (!(misfits[bit >> 3] & (1 << (bit & 7)))) continue
      const { name, declared = STRING } = plan.columns[i]
      if (!isSplit) splitRow(tokens, row)
      isSplit = true
      yield createProblem('misfit', name, formatType(declared), decodeField(getField(tokens.cursor, layout.positions[i])))
    }
  }
}

function decodeRecord({ cursor, starts, ends }: Tokens, row: number): string {
  return decodeUtf8(cursor.bytes, starts[row], ends[row])
}
