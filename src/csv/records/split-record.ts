import { CR, EQUALS, isLineBreak, LF, SPACE, skipLineBreak, startsWith, TAB } from './lines.ts'
import type { Syntax } from './syntax.ts'
import { trimStart } from './words.ts'

/** The flag of a field that is enclosed in quotes. It is stored in the low bits of a `RecordCursor.bounds` entry. */
export const QUOTED = 1
/** The flag of a field that has escapes or padding to remove. It is stored in the low bits of a `RecordCursor.bounds` entry. */
export const NEEDS_UNESCAPE = 2

/** The result of `splitRecord` if the record continues past the buffered text: in a quoted field, or after an escaped line break. */
export const INCOMPLETE = -1
/** The result of `splitRecord` if it gives up on a multi-line record that already has more fields than the table has columns. */
const OVERRUN = -2

/**
 * How far the parser searches for a field's closing quote. `PLAUSIBLE`: across lines, until the record has too many fields. `ANY`: without
 * limit. `LINE`: only to the end of the line.
 */
export const QuoteScope = { PLAUSIBLE: 0, ANY: 1, LINE: 2 } as const

/**
 * The state of the CSV record parser (`splitRecord`): the text, its syntax, and the field offsets of the record last parsed. The text must
 * end with a line break, so that lookahead needs no bounds check.
 */
export interface RecordCursor {
  bytes: Uint8Array
  view: DataView
  end: number
  /** True if the buffered text reaches the end of the file, so that no more text follows. */
  final: boolean
  syntax: Syntax
  /** True if an Excel formula field such as ="0012" is read as the text between its quotes (0012). */
  unwrapsFormulas: boolean
  /**
   * The field boundaries of the record last parsed. Entry i is the byte offset of field i shifted left by 2, with the `QUOTED` and
   * `NEEDS_UNESCAPE` flags of field i - 1 in the low bits.
   */
  bounds: Int32Array
  width: number
  /** The number of fields in the record last parsed. The properties below also describe that record. */
  fieldCount: number
  innerBreaks: number
  /** The number of delimiters inside quoted fields in the record last parsed. A multi-byte delimiter is recognized by its first byte. */
  innerDelimiters: number
  recordEnd: number
  strayField: number
}

/**
 * Returns a cursor that parses `bytes` with `syntax` and records the bounds of up to `width` fields. The caller must set its `end`. If
 * `keepsFormulas` is set, Excel's ="text" is kept as is, not reduced to text.
 */
export function makeCursor(bytes: Uint8Array, syntax: Syntax, width: number, keepsFormulas: boolean): RecordCursor {
  const view = new DataView(bytes.buffer, bytes.byteOffset)
  return {
    bytes,
    view,
    end: 0,
    final: true,
    syntax,
    unwrapsFormulas: !keepsFormulas && (syntax.quote === 34 || syntax.secondQuote === 34),
    bounds: new Int32Array(width + 1),
    width,
    fieldCount: 0,
    innerBreaks: 0,
    innerDelimiters: 0,
    recordEnd: 0,
    strayField: -1,
  }
}

/**
 * The current dialect's lookup table of the byte pairs that contain a delimiter, quote, escape or line break. It is copied here because V8
 * needs no checks to access a typed array that is a module constant.
 */
const specialByteTable = new Uint8Array(65_536)
let loadedSyntax: Syntax | undefined

/**
 * Returns a bit mask of the delimiter, quote, escape and line break bytes among the 32 bytes of `view` from offset `base`. It has no
 * branches, so that unpredictable field lengths cause no mispredictions.
 */
function classify32Bytes(view: DataView, base: number): number {
  return (
    classify8Bytes(view, base) |
    (classify8Bytes(view, base + 8) << 8) |
    (classify8Bytes(view, base + 16) << 16) |
    (classify8Bytes(view, base + 24) << 24)
  )
}

function classify8Bytes(view: DataView, offset: number): number {
  const a = view.getInt32(offset | 0, true)
  const b = view.getInt32((offset + 4) | 0, true)
  return (
    specialByteTable[a & 0xffff] |
    (specialByteTable[a >>> 16] << 2) |
    (specialByteTable[b & 0xffff] << 4) |
    (specialByteTable[b >>> 16] << 6)
  )
}

/**
 * Splits the record at `start` into `cursor.bounds`, and returns the offset of the next record, `INCOMPLETE` or `OVERRUN`. A quote opens
 * only at the start of a field, and closes only before a delimiter or a line break. An opening quote that is not closed within `reach` (a
 * `QuoteScope`) is stray, and is read as literal text. If `isLoose` is set, whitespace or = may precede an opening quote.
 */
export function splitRecord(cursor: RecordCursor, start: number, reach: number, isLoose = false): number {
  const { bytes, view, syntax, bounds } = cursor
  if (loadedSyntax !== syntax) specialByteTable.set(syntax.specialByteTable)
  loadedSyntax = syntax
  const { quote: firstQuote, secondQuote, escape: escapeByte } = syntax
  // The quote byte that opened the current field.
  let quote = firstQuote
  const classifyBlock = classify32Bytes
  const end = cursor.end | 0
  const width = cursor.width | 0
  // The offset of the last classified 32-byte block, and a bit for each special byte in it that is not yet processed.
  let base = (start - 32) | 0
  let mask = 0
  // Set to -1 inside quotes, so that the hot path needs a single comparison.
  let delimiter = syntax.simpleDelimiter | 0
  let fieldStart = start | 0
  let fieldCount = 0
  let flags = 0
  let openQuoteOffset = -1
  let breakCount = 0
  let breaksBeforeOpen = 0
  let innerDelimiters = 0
  cursor.strayField = -1
  bounds[0] = start << 2
  for (;;) {
    while (mask === 0) {
      base = (base + 32) | 0
      // Past `end`, a sentinel bit makes the loop detect an unterminated quote.
      mask = base - 32 < end ? classifyBlock(view, base) : 1
    }
    const offset = (base + (Math.clz32(mask & -mask) ^ 31)) | 0
    mask &= mask - 1
    const byte = bytes[offset]
    let next = (offset + 1) | 0
    if (byte !== delimiter) {
      let endsField = false
      if (openQuoteOffset >= 0) {
        let isStray = false
        if (offset >= end) {
          if (!cursor.final) return INCOMPLETE
          isStray = true
        } else if (byte === quote && bytes[next] !== quote) {
          const endOffset = bytes[next] === syntax.simpleDelimiter ? next : findQuotedFieldEnd(bytes, next, syntax)
          isStray = endOffset < 0
          if (!isStray) {
            flags |= endOffset > next ? QUOTED | NEEDS_UNESCAPE : QUOTED
            openQuoteOffset = -1
            delimiter = syntax.simpleDelimiter
            continue
          }
        } else if (byte === quote || (byte === escapeByte && !isLineBreak(bytes[next]))) {
          flags |= NEEDS_UNESCAPE
          next++
        } else if (isLineBreak(byte)) {
          next = skipLineBreak(bytes, offset, end)
          breakCount++
          isStray = reach === QuoteScope.LINE
        } else if (byte === escapeByte) flags |= NEEDS_UNESCAPE
        else if (byte !== firstQuote && byte !== secondQuote) innerDelimiters++
        if (isStray) {
          if (cursor.strayField < 0) cursor.strayField = fieldCount
          base = openQuoteOffset - 31
          mask = flags = 0
          breakCount = breaksBeforeOpen
          openQuoteOffset = -1
          delimiter = syntax.simpleDelimiter
          continue
        }
      } else if (byte === firstQuote || byte === secondQuote) {
        if (offset === fieldStart || ((isLoose || syntax.spaceAfter) && isAllowedQuotePrefix(cursor, fieldStart, offset, isLoose))) {
          if (offset > fieldStart && !(offset === fieldStart + 1 && fieldCount > 0 && syntax.spaceAfter && bytes[fieldStart] === SPACE))
            flags |= NEEDS_UNESCAPE
          openQuoteOffset = offset
          quote = byte
          breaksBeforeOpen = breakCount
          delimiter = -1
        }
        continue
      } else if (byte === LF || byte === CR) {
        next = skipLineBreak(bytes, offset, end)
        if (++fieldCount <= width) bounds[fieldCount] = ((offset + syntax.delimiter.length) << 2) | flags
        cursor.fieldCount = fieldCount
        cursor.innerBreaks = breakCount
        cursor.innerDelimiters = innerDelimiters
        cursor.recordEnd = offset
        return next
      } else if (byte === syntax.unquotedEscape) {
        flags |= NEEDS_UNESCAPE
        if (!isLineBreak(bytes[next])) next++
        else if (reach !== QuoteScope.LINE) {
          // MySQL escapes line breaks with a backslash. The last line break of the file still ends the record.
          const endOffset = skipLineBreak(bytes, next, end)
          if (endOffset < end) {
            breakCount++
            next = endOffset
          } else if (!cursor.final) return INCOMPLETE
        }
      } else if (syntax.aligned && hasOnlySpaces(bytes, fieldStart, offset)) flags |= NEEDS_UNESCAPE
      else if (startsWith(bytes, offset, syntax.delimiter)) {
        next = offset + syntax.delimiter.length
        endsField = true
      }
      if (next - base < 32) mask &= -1 << (next - base)
      else {
        base = next - 32
        mask = 0
      }
      if (!endsField) continue
    }
    fieldCount = (fieldCount + 1) | 0
    if (fieldCount <= width) bounds[fieldCount] = (next << 2) | flags
    else if (breakCount > 0 && reach === QuoteScope.PLAUSIBLE) {
      cursor.innerBreaks = breakCount
      return OVERRUN
    }
    fieldStart = next
    flags = 0
  }
}

/** Returns the end of the field if only spaces and tabs lie between `offset` and a delimiter or line break, and otherwise -1. */
function findQuotedFieldEnd(bytes: Uint8Array, offset: number, { delimiter }: Syntax): number {
  for (; !isLineBreak(bytes[offset]) && !startsWith(bytes, offset, delimiter); offset++)
    if (bytes[offset] !== SPACE && bytes[offset] !== TAB) return -1
  return offset
}

function isAllowedQuotePrefix(
  { bytes, unwrapsFormulas }: RecordCursor,
  fieldStart: number,
  quoteOffset: number,
  isLoose: boolean,
): boolean {
  return (
    trimStart(bytes, fieldStart, quoteOffset) === quoteOffset ||
    (isLoose && unwrapsFormulas && quoteOffset === fieldStart + 1 && bytes[fieldStart] === EQUALS)
  )
}

function hasOnlySpaces(bytes: Uint8Array, from: number, to: number): boolean {
  while (to > from && bytes[to - 1] === SPACE) to--
  return to === from
}
