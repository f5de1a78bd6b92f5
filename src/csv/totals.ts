import { classifyField, makeScanner, type Scanner } from './fields/scanner.ts'
import * as T from './fields/type-flags.ts'
import { createCursor } from './records/create-cursor.ts'
import { decodeFields, decodeUtf8, getField } from './records/fields.ts'
import { findNextLine } from './records/lines.ts'
import { INCOMPLETE, QuoteScope, type RecordCursor, splitRecord } from './records/split-record.ts'
import { HAS_TOTAL_WORD } from './records/suspects.ts'
import type { RecordDialect } from './records/syntax.ts'

/** The number of bytes at the end of a file that are searched for a totals row (a row of column sums). */
export const TOTALS_WINDOW_BYTES = 1 << 13

/** A last row with a label such as "Total", whose numbers may be the sums of the columns, and the note lines under it. */
export interface TotalsCandidate {
  /** The byte offset of the row in the searched text. */
  start: number
  /** The text of the totals row and of each line after it. A blank line is an empty string. */
  lines: string[]
  /** The numbers of the totals row, parsed once for each decimal separator (point or comma) that fits them. */
  interpretations: Interpretation[]
}

interface Interpretation {
  scanner: Scanner
  /**
   * The numeric fields of the totals row: the column `index`, the stated `total`, its rounding `tolerance` (half a unit of the last digit),
   * and the running `sum` of the column's values and of their absolute values (`magnitude`).
   */
  columns: { index: number; total: number; tolerance: number; sum: number; magnitude: number }[]
}

/**
 * Returns the last line of `tail` (a file's last bytes) that has a number, if it has a label such as "Total" and only notes follow it.
 * Lines are parsed in `dialect` with up to `width` fields. The first line, which may be partial, is ignored.
 */
export function findTotalsCandidate(tail: Uint8Array, dialect: RecordDialect, width: number): TotalsCandidate | undefined {
  if (!HAS_TOTAL_WORD.test(decodeUtf8(tail, 0, tail.length))) return undefined
  const cursor = createCursor(tail, dialect, true, false, width)
  const starts: number[] = []
  for (let offset = findNextLine(tail, 0, tail.length); offset < tail.length; offset = findNextLine(tail, offset, tail.length))
    starts.push(offset)
  const scanners = ['.', ','].map((decimal) => makeScanner({ decimal }))
  const lines: string[] = []
  for (const start of starts.toReversed()) {
    splitRecord(cursor, start, QuoteScope.LINE)
    const fields = decodeFields(cursor).map((field) => field.trim())
    const filledCount = fields.filter((field) => field !== '').length
    lines.unshift(filledCount ? decodeUtf8(tail, start, cursor.recordEnd) : '')
    const interpretations = scanners.map((scanner) => readTotals(cursor, scanner))
    const numberCount = Math.max(...interpretations.map(({ columns }) => columns.length))
    if (numberCount > 0) {
      const isLabelled = fields.some((field) => HAS_TOTAL_WORD.test(field))
      return isLabelled
        ? { start, lines, interpretations: interpretations.filter(({ columns }) => columns.length === numberCount) }
        : undefined
    }
    if (filledCount > Math.max(1, width / 2)) break
  }
  return undefined
}

function readTotals(cursor: RecordCursor, scanner: Scanner): Interpretation {
  const columns = Array.from({ length: Math.min(cursor.fieldCount, cursor.width) }, (_, index) => {
    const total = readNumber(cursor, index, scanner)
    return { index, total, tolerance: 10 ** scanner.number.exponent / 2, sum: 0, magnitude: 0 }
  })
  return { scanner, columns: columns.filter(({ total }) => !Number.isNaN(total)) }
}

/** Returns the approximate value of field `column` of the record that `cursor` last split, or NaN if it is not a number or an amount. */
function readNumber(cursor: RecordCursor, column: number, scanner: Scanner): number {
  const { bytes, start, end } = getField(cursor, column)
  if (end <= start || !(classifyField(scanner, bytes, start, end) & T.NUMBER)) return Number.NaN
  const { sign, head, tail, tailDigits, exponent } = scanner.number
  return sign * (head * 10 ** tailDigits + tail) * 10 ** exponent
}

/**
 * Adds the numbers in each complete record of `cursor` to the column sums in `interpretations`, which are later compared with a possible
 * totals row. Returns the offset after the last record read, and the record and line counts.
 */
export function addToSums(
  { interpretations }: TotalsCandidate,
  cursor: RecordCursor,
): { at: number; recordCount: number; lineCount: number } {
  let [offset, recordCount, lineCount] = [0, 0, 0]
  while (offset < cursor.end) {
    const next = splitRecord(cursor, offset, QuoteScope.ANY)
    if (next === INCOMPLETE) break
    for (const { scanner, columns } of interpretations) {
      for (const column of columns) {
        const value = readNumber(cursor, column.index, scanner) || 0
        column.sum += value
        column.magnitude += Math.abs(value)
      }
    }
    offset = next
    recordCount++
    lineCount += 1 + cursor.innerBreaks
  }
  return { at: offset, recordCount, lineCount }
}

/**
 * Returns true if each number of a possible totals row equals the sum of its column over `recordCount` records, within rounding. Returns
 * false if all summed values are zero.
 */
export function equalsSums({ interpretations }: TotalsCandidate, recordCount: number): boolean {
  const roundingError = Number.EPSILON * Math.sqrt(recordCount + 16)
  return interpretations.some(
    ({ columns }) =>
      columns.some(({ magnitude }) => magnitude > 0) &&
      columns.every(({ total, tolerance, sum, magnitude }) => Math.abs(sum - total) <= tolerance + magnitude * roundingError),
  )
}
