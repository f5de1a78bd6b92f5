import { findNextLine, isLineBreak, SPACE, skipSeparators, startsWith } from './lines.ts'
import { matchNonDataLine, matchRowCountLine, type NonDataLine } from './non-data-lines.ts'
import { isClosingNote, MAX_NOTES_BYTES, matchNotes } from './notes.ts'
import { getRecordFault, maySpanRows, resplitMalformedRecord, splitLoosely } from './record-shape.ts'
import { QuoteScope, splitRecord } from './split-record.ts'
import { isFinalTotalsRow, startsTable, TAIL_BYTES } from './suspects.ts'
import { CLOSING_NOTE, NEW_TABLE, type Segment, TOTALS, type Tokens } from './tokens.ts'
import { checkUtf8 } from './utf8.ts'
import { createLineSearch, takeWholeLines } from './whole-lines.ts'

export interface Limits {
  rows: number
  /** The buffer offset at which tokenizing stops: only lines that start before it are read. */
  boundary: number
  /**
   * The offset of a record that cannot be extended with more text, because the buffer already holds its maximum size. -1 if there is none.
   */
  maxSizeRecordOffset: number
}

/** The position at which tokenizing stopped and can resume. */
export interface TokenizerPosition {
  segment: number
  offset: number
  line: number
  afterGap: boolean
}

/**
 * Resets `tokens` and fills it with as many complete records of `segments` (byte ranges of input lines) as `limits` allows. Returns the
 * position to resume at.
 */
export function tokenizeSegments(tokens: Tokens, segments: Segment[], limits: Limits): TokenizerPosition {
  tokens.rows = tokens.faultyRows = 0
  tokens.segments = []
  tokens.emptyRows = { count: 0 }
  tokens.skipped = []
  for (let i = 0; ; i++) {
    const segment = segments[i]
    const stop = { segment: i, offset: segment.start, line: 0, afterGap: segment.afterGap }
    tokenizeSegment(tokens, segment, limits, stop)
    stop.line += segment.line
    tokens.segments.push({ segment, rowsEnd: tokens.rows })
    checkUtf8(tokens.cursor.bytes.subarray(segment.start, stop.offset), segment.source, segment.line)
    if (stop.offset < segment.end || i === segments.length - 1) return stop
  }
}

/** Returns the part of `segments` (byte ranges of input lines) that is still unread: from `offset` in the range at index `segment` on. */
export function getRemainingSegments(segments: Segment[], { segment, offset, line, afterGap }: TokenizerPosition): Segment[] {
  return [{ ...segments[segment], start: offset, line, afterGap }, ...segments.slice(segment + 1)]
}

/**
 * Appends the rows of `segment` (a byte range of input lines) to `tokens`, up to `limits`, and advances the resume position `stop` after
 * each line. `stop.line` is relative to `segment.line`.
 */
function tokenizeSegment(tokens: Tokens, segment: Segment, limits: Limits, stop: TokenizerPosition): void {
  const { cursor, starts, ends, lines, faults } = tokens
  const { bytes, width } = cursor
  const { comment, delimiter } = cursor.syntax
  const { end } = segment
  const boundary = Math.min(end, limits.boundary)
  const maxRows = limits.rows
  const separator = delimiter.length ? delimiter[0] : -1
  cursor.end = end
  cursor.final = segment.final
  // The last lines may contain totals, so they are excluded from the fast path.
  const search = createLineSearch(bytes, Math.min(boundary, end - TAIL_BYTES - 3))
  for (let { offset, line } = stop; ; stop.offset = offset, stop.line = line) {
    const previousRowCount = tokens.rows
    if (!stop.afterGap) stop.offset = offset = takeWholeLines(tokens, cursor, search, offset, line, maxRows)
    const { rows: rowCount } = tokens
    if (rowCount > previousRowCount) faults.fill(0, previousRowCount, rowCount)
    stop.line = line += rowCount - previousRowCount
    if (offset >= boundary || rowCount >= maxRows) break
    const firstByte = bytes[offset]
    // With one column a blank line is a null.
    const isBlank = isLineBreak(firstByte) && width > 1
    if (isBlank || (comment.length > 0 && startsWith(bytes, offset, comment))) {
      stop.afterGap ||= isBlank
      offset = findNextLine(bytes, offset, end)
      line++
      continue
    }
    const closingLines = matchClosingLines(tokens, offset, stop.afterGap)
    // These lines are skipped only at the end of the file, so stop until more text is available.
    if (closingLines && !segment.final && offset !== limits.maxSizeRecordOffset) break
    const nonDataLine = matchNonDataLine(tokens.nonDataMatcher, cursor, offset, tokens.minFields)
    if (nonDataLine || closingLines) {
      for (const skipped of nonDataLine ? [nonDataLine] : (closingLines ?? [])) {
        tokens.skipped.push({ kind: skipped.kind, start: offset, end: skipped.end, segment, line, row: rowCount })
        offset = skipped.next
        line += skipped.lines
      }
      continue
    }
    let next = splitRecord(cursor, offset, QuoteScope.PLAUSIBLE)
    let fault = 0
    if (next < 0 || cursor.fieldCount !== width || cursor.strayField >= 0 || maySpanRows(tokens)) {
      next = resplitMalformedRecord(
        tokens,
        offset,
        next,
        offset === limits.maxSizeRecordOffset ? { ...segment, line: segment.line + line } : undefined,
      )
      if (next < 0) break
      splitLoosely(tokens, offset)
      fault = getRecordFault(tokens, offset)
    }
    const closingFault = end - next < TAIL_BYTES ? getClosingFault(tokens, offset, next, fault) : 0
    if (closingFault) {
      // The classification depends on the following lines, so stop until more text is available.
      if (!segment.final && offset !== limits.maxSizeRecordOffset) break
      if (segment.final) fault |= closingFault
    }
    const isRow = (firstByte !== separator && firstByte > SPACE) || !skipEmptyRecord(tokens, segment, offset, line)
    if (isRow) {
      if (stop.afterGap && tokens.typedColumns && !(fault & (TOTALS | CLOSING_NOTE)) && startsTable(cursor, tokens.typedColumns))
        fault |= NEW_TABLE
      starts[rowCount] = offset
      ends[rowCount] = cursor.recordEnd
      lines[rowCount] = line
      faults[rowCount] = fault
      tokens.rows++
      if (fault) tokens.faultyRows++
    }
    stop.afterGap = !isRow
    line += 1 + cursor.innerBreaks
    offset = next
  }
}

/**
 * Returns the non-data lines at `offset` near the end of the text, if any: a line such as "(12 rows)", or notes under the table. Notes
 * match only after a blank line (`isAfterGap`), or if the first column holds numbers or dates.
 */
function matchClosingLines(
  { cursor, nonDataMatcher: matcher, typedColumns }: Tokens,
  offset: number,
  isAfterGap: boolean,
): NonDataLine[] | undefined {
  const distance = cursor.end - offset
  const rowCount = distance < TAIL_BYTES ? matchRowCountLine(matcher, cursor, offset) : undefined
  if (rowCount) return [rowCount]
  const hasProof = typedColumns && (isAfterGap ? distance < MAX_NOTES_BYTES : distance < TAIL_BYTES && typedColumns[0] === 0)
  return hasProof && cursor.width > 1 && !matcher.keep.includes('note') ? matchNotes(cursor, offset) : undefined
}

/**
 * Returns the flag `TOTALS` if the record from `offset` to `next` looks like a final row of totals, `CLOSING_NOTE` if it looks like a note
 * under the table, and otherwise 0. A record that already has a defect (nonzero `fault`) is never flagged as a note.
 */
function getClosingFault({ cursor, typedColumns = [] }: Tokens, offset: number, next: number, fault: number): number {
  if (isFinalTotalsRow(cursor, offset, next, typedColumns)) return TOTALS
  return !fault && isClosingNote(cursor, next, typedColumns) ? CLOSING_NOTE : 0
}

/**
 * Returns true if the record at `start` is skipped as empty. A whitespace-only line is blank. A row of only delimiters is counted in
 * `emptyRows`, unless `keepEmptyRows` is set.
 */
function skipEmptyRecord({ cursor, emptyRows, keepEmptyRows }: Tokens, segment: Segment, start: number, line: number): boolean {
  const { bytes, recordEnd: end, fieldCount, syntax } = cursor
  if (skipSeparators(bytes, start, syntax.delimiter) < end) return false
  if (fieldCount === 1) return cursor.width > 1
  if (keepEmptyRows) return false
  emptyRows.count++
  emptyRows.first ??= { segment, line, start, end }
  return true
}
