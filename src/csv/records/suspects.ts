import { decodeFields, decodeUtf8 } from './fields.ts'
import { SPACE, skipSeparators } from './lines.ts'
import { makeCursor, QuoteScope, type RecordCursor, splitRecord } from './split-record.ts'
import { isNullWord, trimEnd, trimStart } from './words.ts'

// Heuristics that detect a well-formed record that is not a row of the table. Each inspects the record that the cursor last split.

/** The number of bytes at the end of a file in which each record is checked for being a totals row, a row count or a note. */
export const TAIL_BYTES = 1024

const TOTAL_WORD =
  '(?:sub-? ?)?(?:total(?:s|e|es|t|i| g[eé]n[eé]ral)?|aggregated|sum|summ?[ae]|somme|gesamt(?:summe|ergebnis|betrag)?|insgesamt|totaal|razem|celkem|yhteensä|toplam|итого|всего|合計|合计|总计|總計|합계)'
/** Matches a word for "total" or "sum", in any of several languages, anywhere in a text. */
export const HAS_TOTAL_WORD = new RegExp(`(?<!\\p{L})${TOTAL_WORD}(?!\\p{L})`, 'iu')
const TOTALS_LABEL = new RegExp(`^["']?\\s*(?:grand |overall )?${TOTAL_WORD}(?: \\(.*\\))?\\s*:?\\s*["']?$`, 'iu')

/**
 * Returns true if the record at `start`, which `cursor` has just parsed, begins with a label such as "Total", and no line from offset
 * `next` on has a number after its first field. `typedColumns` lists the indexes of the number and date columns.
 */
export function isFinalTotalsRow(cursor: RecordCursor, start: number, next: number, typedColumns: number[]): boolean {
  const { bytes, syntax, recordEnd, fieldCount } = cursor
  if (fieldCount < 2) return false
  const delimiter = decodeUtf8(syntax.delimiter, 0, syntax.delimiter.length)
  const firstValueOffset = skipSeparators(bytes, start, syntax.delimiter)
  // In a column of numbers or dates, such a word cannot be part of an ordinary name.
  const label = typedColumns[0] === 0 && firstValueOffset === start ? HAS_TOTAL_WORD : TOTALS_LABEL
  if (!label.test(decodeUtf8(bytes, firstValueOffset, Math.min(recordEnd, firstValueOffset + 40)).split(delimiter)[0])) return false
  return !splitLines(cursor, next).some((fields) => fields.slice(1).some((field) => /^[-+$€£]?\d/.test(field)))
}

/** Returns the fields of each line from `start` to `end`. Does not modify the cursor. */
export function splitLines({ bytes, syntax, width, end }: RecordCursor, start: number): string[][] {
  const lineCursor = Object.assign(makeCursor(bytes, syntax, width, false), { end })
  const lines: string[][] = []
  while (start < end) {
    start = splitRecord(lineCursor, start, QuoteScope.LINE)
    lines.push(decodeFields(lineCursor))
  }
  return lines
}

/**
 * Returns true if the record that `cursor` last parsed looks like the start of another table: a header (words and no numbers in
 * `typedColumns`, the number and date columns) or a title (a word in the first field, and nothing else).
 */
export function startsTable(cursor: RecordCursor, typedColumns: number[]): boolean {
  const startKinds = typedColumns.map((column) => classifyFieldStart(cursor, column))
  if (startKinds.includes('digit')) return false
  if (startKinds.includes('word')) return true
  if (cursor.width < 3 || typedColumns.length === 0 || classifyFieldStart(cursor, 0) !== 'word') return false
  return skipSeparators(cursor.bytes, cursor.bounds[1] >> 2, cursor.syntax.delimiter) >= cursor.recordEnd
}

export type FieldStartKind = 'digit' | 'word' | 'other'

/**
 * Returns whether field `column` starts like a number or date ('digit') or like a 'word'. Empty fields, null words and punctuation give
 * 'other'.
 */
export function classifyFieldStart({ bytes, bounds, syntax, fieldCount }: RecordCursor, column: number): FieldStartKind {
  if (column >= fieldCount) return 'other'
  let end = (bounds[column + 1] >> 2) - syntax.delimiter.length
  let start = trimStart(bytes, bounds[column] >> 2, end)
  end = trimEnd(bytes, start, end)
  if (bytes[start] === syntax.quote || bytes[start] === syntax.secondQuote) [start, end] = [start + 1, end - 1]
  if (start >= end || isNullWord(bytes, start, end)) return 'other'
  if (bytes[start] > 64) return /^(?:nan|inf|[a-z]+\.? \d.*)$/i.test(decodeUtf8(bytes, start, end)) ? 'digit' : 'word'
  return /^.?\d/.test(decodeUtf8(bytes, start, Math.min(end, start + 2))) ? 'digit' : 'other'
}

/** Returns true if a space follows a delimiter in the record that the cursor last split, as after a comma in prose. */
export function hasSpaceAfterDelimiter({ bytes, bounds, fieldCount, width }: RecordCursor): boolean {
  for (let column = 1; column < Math.min(fieldCount, width); column++) if (bytes[bounds[column] >> 2] === SPACE) return true
  return false
}
