import type { Column } from '../../columns/column.ts'
import { copyArray } from '../../columns/copy.ts'
import { allocateBytes, asBuffer, createView } from '../../columns/memory.ts'
import type { Sink } from '../../columns/sink.ts'
import { findFirstSetByte, findZeroBytes } from '../../columns/zero-bytes.ts'

const QUOTE = 34
const SPACE = 32
const APOSTROPHE = 39

const BYTE_ORDER_MARK = 0xbfbbef
const BYTE_ORDER_MARK_FIRST_BYTE = 0xef

/** Returns the bytes that represent each ASCII character inside a quoted string, according to `escapeCharacter`. */
const buildEscapeTable = (escapeCharacter: (char: string) => string): Uint8Array[] =>
  Array.from({ length: 128 }, (_, byte) => Buffer.from(escapeCharacter(String.fromCharCode(byte))))
const CSV_ESCAPES = buildEscapeTable((char) => char.replace('"', '""'))
const JSON_ESCAPES = buildEscapeTable((char) => JSON.stringify(char).slice(1, -1))

/** Matches a first character that makes a spreadsheet evaluate a CSV field as a formula, including the full-width forms. */
const FORMULA_PREFIX = /^[=+\-@\t\r\n\uff1d\uff0b\uff0d\uff20]/

/** Returns a function that writes the column's stored string at index `slot` to `sink`, quoted and escaped as `format` requires. */
export function createQuotingWriter(
  { bytes, starts, ends }: Column,
  format: 'csv' | 'excel' | 'jsonl',
  sink: Sink,
): (slot: number) => void {
  // `createPaddedView` is not used, because the call for the next column would overwrite its copy.
  const text = asBuffer(bytes.buffer.byteLength - bytes.byteOffset - bytes.length >= 8 ? bytes : copyArray(bytes, allocateBytes))
  const view = createView(text)
  const isJson = format === 'jsonl'
  return (slot) => {
    const start = starts[slot]
    const end = ends[slot]
    const isQuoted = isJson || needsQuotes(text, view, start, end)
    sink.reserve((end - start) * (isJson ? 6 : 2) + 3)
    if (isQuoted) sink.bytes[sink.at++] = QUOTE
    // Only strings are escaped against formula injection, because a negative number must remain a number.
    if (format === 'excel' && FORMULA_PREFIX.test(text.toString('utf8', start, Math.min(end, start + 3))))
      sink.bytes[sink.at++] = APOSTROPHE
    sink.at = copyEscaped(view, start, end, isJson, sink.view, sink.at)
    if (isQuoted) sink.bytes[sink.at++] = QUOTE
  }
}

function needsQuotes(text: Buffer, view: DataView, start: number, end: number): boolean {
  // Quotes distinguish an empty string from null, and stop readers from dropping spaces and a byte order mark.
  if (start === end || text[start] === SPACE || text[end - 1] === SPACE) return true
  for (let offset = start; offset < end; offset = (offset + 1) | 0) {
    offset = findSpecialByte(view, offset, end)
    if (offset < end && (text[offset] !== BYTE_ORDER_MARK_FIRST_BYTE || (view.getInt32(offset, true) & 0xffffff) === BYTE_ORDER_MARK))
      return true
  }
  return false
}

/** Returns the offset of the next comma, line break, quote or first byte of a byte order mark, or at least `end` if there is none. */
function findSpecialByte(view: DataView, offset: number, end: number): number {
  let matchMask = 0
  for (; offset < end && matchMask === 0; offset = (offset + (matchMask ? findFirstSetByte(matchMask) : 4)) | 0) {
    const word = view.getInt32(offset, true)
    const lineBreakMask = findZeroBytes(word ^ 0x0a0a0a0a) | findZeroBytes(word ^ 0x0d0d0d0d)
    matchMask = lineBreakMask | findZeroBytes(word ^ 0x2c2c2c2c) | findZeroBytes(word ^ 0x22222222) | findZeroBytes(word ^ 0xefefefef)
  }
  return offset
}

/**
 * Copies bytes `start` to `end` of `source` into `target` at `offset`, escaped for JSON if `isJson` and otherwise for CSV. Returns the end
 * offset in `target`. It copies 32-bit words, so both views need padding after the text.
 */
function copyEscaped(source: DataView, start: number, end: number, isJson: boolean, target: DataView, offset: number): number {
  const escapes = isJson ? JSON_ESCAPES : CSV_ESCAPES
  let i = start
  while (i < end) {
    const word = source.getInt32(i, true)
    target.setInt32(offset, word, true)
    let matchMask = findZeroBytes(word ^ 0x22222222)
    // The top three bits of a control character are zero.
    if (isJson) matchMask |= findZeroBytes(word & 0xe0e0e0e0) | findZeroBytes(word ^ 0x5c5c5c5c)
    const unescapedLength = matchMask === 0 ? 4 : findFirstSetByte(matchMask)
    i = (i + unescapedLength) | 0
    offset = (offset + unescapedLength) | 0
    if (matchMask === 0 || i >= end) continue
    const escaped = escapes[source.getUint8(i++)]
    for (let k = 0; k < escaped.length; k++) target.setUint8(offset++, escaped[k])
  }
  return (offset - (i - end)) | 0
}
