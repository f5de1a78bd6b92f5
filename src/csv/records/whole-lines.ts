import { asBuffer } from '../../columns/memory.ts'
import { findFirstSetByte, findZeroBytes } from '../../columns/zero-bytes.ts'
import { CR, LF, skipLineBreak, skipSeparators } from './lines.ts'
import { mayBeNonDataLine, type NonDataMatcher } from './non-data-lines.ts'
import type { RecordCursor } from './split-record.ts'
import type { Syntax } from './syntax.ts'

/** The byte range and line number of each row that the CSV tokenizer has found, as parallel arrays. */
export interface RowOffsets {
  rows: number
  starts: Int32Array
  /** The end offset of each row, excluding the line break. */
  ends: Int32Array
  /** The line number of each row, relative to the first line of the range of input text (`Segment`) that contains it. */
  lines: Int32Array
  nonDataMatcher: NonDataMatcher
}

/** The text to search, and the cached offsets of the next LF, CR and quote. An offset is `text.length` if there is no match. */
export interface LineSearch {
  text: Buffer
  lf: number
  cr: number
  quote: number
}

/** Returns the initial search state for `bytes` up to `end`. */
export function createLineSearch(bytes: Uint8Array, end: number): LineSearch {
  return { text: asBuffer(bytes.subarray(0, Math.max(0, end))), lf: -1, cr: -1, quote: -1 }
}

function findNextByte(text: Buffer, byte: number, from: number): number {
  const offset = byte < 0 ? -1 : text.indexOf(byte, from)
  return offset < 0 ? text.length : offset
}

/** The line length in bytes below which a loop over 32-bit words finds the line's end faster than a native `indexOf` call. */
const SHORT_LINE_BYTES = 20

function findNearbyLineFeed(view: DataView, text: Buffer, offset: number): number {
  for (const limit = (offset + SHORT_LINE_BYTES + 4) | 0; offset < limit; offset = (offset + 4) | 0) {
    const matchMask = findZeroBytes(view.getInt32(offset, true) ^ 0x0a0a0a0a)
    if (matchMask !== 0) return Math.min(offset + findFirstSetByte(matchMask), text.length)
  }
  return findNextByte(text, LF, offset)
}

/**
 * The tokenizer's fast path: appends each line of `search.text` from `offset` on to `offsets` as a row, without splitting fields. `line` is
 * the first line's number. Stops at `maxRows` rows, or at a line that may be blank, non-data or the start of a multi-line record, and
 * returns the offset of that line.
 */
export function takeWholeLines(
  offsets: RowOffsets,
  { bytes, view, syntax }: RecordCursor,
  search: LineSearch,
  offset: number,
  line: number,
  maxRows: number,
): number {
  const { starts, ends, lines, nonDataMatcher: matcher } = offsets
  const { prefixTable } = matcher
  const { text } = search
  const { length } = text
  const separator = syntax.delimiter[0] ?? -1
  const canUseQuoteParity = syntax.isPlain && syntax.escape < 0
  // `search` tracks only one quote character.
  if (syntax.secondQuote >= 0) return offset
  let isShort = false
  let { rows: rowCount } = offsets
  let { lf: lfOffset, cr: crOffset, quote: quoteOffset } = search
  for (; rowCount < maxRows && offset < length; rowCount++) {
    if (lfOffset < offset) lfOffset = isShort ? findNearbyLineFeed(view, text, offset) : findNextByte(text, LF, offset)
    if (crOffset < offset) crOffset = findNextByte(text, CR, offset)
    const end = Math.min(lfOffset, crOffset)
    const firstByte = text[offset]
    if (end === length || (prefixTable[view.getUint16(offset)] !== 0 && needsSlowPath(matcher, bytes, syntax, offset, end))) break
    if (quoteOffset < offset) quoteOffset = firstByte === syntax.quote ? offset : findNextByte(text, syntax.quote, offset)
    if (quoteOffset < end && !(canUseQuoteParity && endsOutsideQuotes(text, offset, quoteOffset, end, separator))) break
    isShort = end - offset < SHORT_LINE_BYTES
    starts[rowCount] = offset
    ends[rowCount] = end
    lines[rowCount] = line++
    offset = end === lfOffset ? end + 1 : skipLineBreak(bytes, end, end + 3)
  }
  offsets.rows = rowCount
  search.lf = lfOffset
  search.cr = crOffset
  search.quote = quoteOffset
  return offset
}

function needsSlowPath(matcher: NonDataMatcher, bytes: Uint8Array, syntax: Syntax, offset: number, end: number): boolean {
  if (bytes[offset] === syntax.comment[0] || skipSeparators(bytes, offset, syntax.delimiter) >= end) return true
  return bytes[end - 1] === syntax.unquotedEscape || mayBeNonDataLine(matcher, bytes, offset)
}

/**
 * Returns true if the line of `text` from `start` to `end` is certain to end outside quotes. `firstQuote` is the offset of its first quote,
 * and `separator` is the delimiter byte. Only the last odd-length sequence of quotes matters: it can open a field only at the field's
 * start.
 */
function endsOutsideQuotes(text: Buffer, start: number, firstQuote: number, end: number, separator: number): boolean {
  const quote = text[firstQuote]
  for (let offset = end; offset > firstQuote; ) {
    const lastQuote = text[offset - 1] === quote ? offset - 1 : text.lastIndexOf(quote, offset - 1)
    for (offset = lastQuote; offset > firstQuote && text[offset - 1] === quote; ) offset--
    if (((lastQuote - offset) & 1) === 0) return offset > start && text[offset - 1] !== separator
  }
  return true
}
