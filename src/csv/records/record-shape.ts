import { CsvhiveError } from '../../error.ts'
import { MAX_RECORD_BYTES } from '../dialect.ts'
import { COMMA, findNextLine, skipLineBreak } from './lines.ts'
import { INCOMPLETE, QuoteScope, type RecordCursor, splitRecord } from './split-record.ts'
import { classifyFieldStart, hasSpaceAfterDelimiter } from './suspects.ts'
import { type Segment, STRAY, SUSPECT, type Tokens } from './tokens.ts'

// Decides how to parse a record that does not match the table's width, and computes its fault flags.

/**
 * Returns true if the record that `cursor` last split has line breaks in its fields, and enough quoted delimiters for each line to be a row
 * of `minFields` fields.
 */
export function maySpanRows({ cursor, minFields }: Tokens): boolean {
  const { innerBreaks, innerDelimiters, width } = cursor
  if (innerBreaks === 0 || width === 1 || innerDelimiters < innerBreaks * (minFields - 1)) return false
  // One comma in two lines is ordinary text.
  return innerDelimiters > 1 || cursor.syntax.delimiter[0] !== COMMA
}

function hasValidFieldCount({ cursor, minFields }: Tokens): boolean {
  return cursor.fieldCount >= minFields && cursor.fieldCount <= cursor.width
}

/**
 * Splits `row` of the batch `tokens` into fields in `tokens.cursor`, and flags a wrong field count or an unclosed quote in `tokens.faults`.
 */
export function splitRow(tokens: Tokens, row: number): void {
  const { cursor, starts, ends, faults } = tokens
  // The tokenizer has already classified a quote that is open at the end of the row as stray.
  cursor.end = ends[row] + 1
  cursor.final = true
  splitRecord(cursor, starts[row], QuoteScope.ANY)
  splitLoosely(tokens, starts[row])
  const fault = getShapeFault(tokens)
  if (fault && !faults[row]) tokens.faultyRows++
  faults[row] |= fault
}

/**
 * If the line at `offset` was just parsed into too many fields, parses it again with `tokens.cursor`, now allowing whitespace or = before
 * an opening quote. Keeps the new result only if it has a valid field count and no unclosed quote.
 */
export function splitLoosely(tokens: Tokens, offset: number): void {
  const { cursor } = tokens
  if (cursor.fieldCount <= cursor.width || cursor.innerBreaks > 0) return
  splitRecord(cursor, offset, QuoteScope.LINE, true)
  if (!hasValidFieldCount(tokens) || cursor.strayField >= 0) splitRecord(cursor, offset, QuoteScope.LINE)
}

/**
 * Parses the malformed record at `offset` again with `tokens.cursor` if needed, and returns the offset of the next record or `INCOMPLETE`.
 * `next` is the result of the first parse. `segmentAtLimit` is the record's location if it has reached the maximum size. A multi-line
 * record with a wrong field count is cut to its first line if its lines look like rows, which two unrelated quotes have joined.
 */
export function resplitMalformedRecord(tokens: Tokens, offset: number, next: number, segmentAtLimit: Segment | undefined): number {
  const { cursor } = tokens
  if (next !== INCOMPLETE) {
    if (next >= 0 && (cursor.innerBreaks === 0 || hasValidFieldCount(tokens))) return next
    if (isJoinedRows(tokens, offset, next < 0 || cursor.fieldCount > cursor.width)) return splitRecord(cursor, offset, QuoteScope.LINE)
    next = splitRecord(cursor, offset, QuoteScope.ANY)
  }
  if (next !== INCOMPLETE || !segmentAtLimit) return next
  // A quote still open at the limit is stray if rows follow it, and otherwise starts a field that is too long.
  const secondLine = splitRecord(cursor, offset, QuoteScope.LINE)
  if (!areLinesRows(tokens, secondLine, Math.min(secondLine + 65_536, cursor.end), 0.5)) throw createRecordTooLongError(segmentAtLimit)
  return splitRecord(cursor, offset, QuoteScope.LINE)
}

/**
 * Returns true if the multi-line record at `offset`, which `tokens.cursor` has just parsed, is really several rows joined by a misplaced
 * quote or escape. `hasExtraFields` is true if the record has more fields than the table has columns.
 */
function isJoinedRows(tokens: Tokens, offset: number, hasExtraFields: boolean): boolean {
  const { cursor } = tokens
  const { innerBreaks } = cursor
  const secondLine = splitRecord(cursor, offset, QuoteScope.LINE)
  // If the first line has no stray quote, a trailing escape joined it to the next line.
  if (!hasValidFieldCount(tokens) || cursor.strayField < 0) return hasValidFieldCount(tokens)
  const hasNumber = findNumericColumns(cursor).length > 0
  let end = secondLine
  for (let line = 0; line < innerBreaks; line++) end = findNextLine(cursor.bytes, end, cursor.end)
  if (!areLinesRows(tokens, secondLine, end, 0.5)) return false
  // One field too many makes two lines of text look like rows, so those must also have numbers in the same columns.
  return !hasExtraFields || innerBreaks > 2 || cursor.strayField >= 0 || (hasNumber && areLinesSimilar(tokens, offset, end))
}

function findNumericColumns(cursor: RecordCursor): number[] {
  const columns = Array.from({ length: cursor.width }, (_, column) => column)
  return columns.filter((column) => column !== cursor.strayField && classifyFieldStart(cursor, column) === 'digit')
}

/** Returns the `LIMIT` error for a record at `line` of `source` that exceeds `MAX_RECORD_BYTES`. */
export function createRecordTooLongError({ source, line }: Pick<Segment, 'source' | 'line'>): CsvhiveError {
  const limit = `${MAX_RECORD_BYTES / 2 ** 20} MB`
  return new CsvhiveError(
    'LIMIT',
    `${source}, line ${line}: a record is longer than the limit of ${limit}. Check \`quote\` and \`encoding\`, or shorten the record.`,
  )
}

/** Returns true if at least `minFraction` of the lines from `offset` to `end`, each parsed alone, have a valid field count. */
function areLinesRows(tokens: Tokens, offset: number, end: number, minFraction: number): boolean {
  let [lineCount, rowCount] = [0, 0]
  for (; offset < end && (minFraction < 1 || rowCount === lineCount); lineCount++) {
    offset = splitRecord(tokens.cursor, offset, QuoteScope.LINE)
    if (hasValidFieldCount(tokens)) rowCount++
  }
  return lineCount > 0 && rowCount >= lineCount * minFraction
}

/**
 * Returns true if the lines from `offset` to `end` look like rows of one table: no later line has a word where the first has a number, or a
 * space after a delimiter unless the first has one too.
 */
function areLinesSimilar({ cursor }: Tokens, offset: number, end: number): boolean {
  offset = splitRecord(cursor, offset, QuoteScope.LINE)
  const isFirstSpaced = hasSpaceAfterDelimiter(cursor)
  const numericColumns = findNumericColumns(cursor)
  while (offset < end) {
    offset = splitRecord(cursor, offset, QuoteScope.LINE)
    if (
      (hasSpaceAfterDelimiter(cursor) && !isFirstSpaced) ||
      numericColumns.some((column) => classifyFieldStart(cursor, column) === 'word')
    )
      return false
  }
  return true
}

function getShapeFault(tokens: Tokens): number {
  return (hasValidFieldCount(tokens) ? 0 : tokens.cursor.fieldCount) | (tokens.cursor.strayField >= 0 ? STRAY : 0)
}

/**
 * Returns the defects of the record at `offset`, which `tokens.cursor` has just parsed, as bit flags: a wrong field count, an unclosed
 * quote, or quoted lines that look like rows. Returns 0 if there are none.
 */
export function getRecordFault(tokens: Tokens, offset: number): number {
  const { cursor } = tokens
  const { bytes, end } = cursor
  let fault = getShapeFault(tokens)
  if (maySpanRows(tokens)) {
    // The quoting is valid, but two stray quotes around whole rows would parse identically.
    const [hasManyLines, nextRecord] = [cursor.innerBreaks > 2, skipLineBreak(bytes, cursor.recordEnd, end)]
    if (
      areLinesRows(tokens, findNextLine(bytes, offset, end), nextRecord, 1) &&
      (hasManyLines || areLinesSimilar(tokens, offset, nextRecord))
    )
      fault |= SUSPECT
    splitRecord(cursor, offset, QuoteScope.ANY)
  }
  return fault
}
