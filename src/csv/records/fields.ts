import { createScratchBuffer } from '../../columns/memory.ts'
import { BACKSLASH, EQUALS, isLineBreak, SPACE } from './lines.ts'
import { NEEDS_UNESCAPE, QUOTED, type RecordCursor } from './split-record.ts'
import type { Syntax } from './syntax.ts'
import { trimEnd } from './words.ts'

/**
 * The byte ranges of several fields, without quotes or escapes. An empty unquoted field is null, which is encoded as end < start. Parsers
 * may read past the end of a field, and require that the next byte is not a digit.
 */
export interface FieldSpans {
  bytes: Uint8Array
  starts: Int32Array
  ends: Int32Array
  /** True if every field is known to be byte-for-byte as in the file. */
  verbatim?: boolean
}

/** The byte range of one field, without quotes or escapes. A null (an empty unquoted field) is encoded as end < start. */
export interface FieldSpan {
  bytes: Uint8Array
  start: number
  end: number
}

const field: FieldSpan = { bytes: new Uint8Array(0), start: 0, end: 0 }
const getUnescapeBuffer = createScratchBuffer(Uint8Array)

/**
 * Returns field `column` of the record that the cursor last split, or a null span if the record has too few fields. The result is valid
 * until the next call.
 */
export function getField({ bytes, bounds, fieldCount, syntax, unwrapsFormulas }: RecordCursor, column: number): FieldSpan {
  const bound = column < fieldCount ? bounds[column + 1] : 0
  const quoted = bound & QUOTED
  let start = bounds[column] >> 2
  let end = (bound >> 2) - syntax.delimiter.length
  if (syntax.spaceAfter && column > 0 && start < end && bytes[start] === SPACE) start++
  if (bound & NEEDS_UNESCAPE) {
    if (quoted) {
      end = trimEnd(bytes, start, end)
      start = bytes.indexOf(bytes[end - 1], start)
    } else if (syntax.aligned) while (start < end && bytes[start] === SPACE) start++
    if (syntax.decodesLetters && end - start === 2 && bytes[start] === syntax.escape && bytes[start + 1] === NULL_LETTER) end = start
    field.bytes = getUnescapeBuffer(end - start)
    end = removeEscapes(bytes, start + quoted, end - quoted, quoted ? bytes[start] : -1, syntax, field.bytes)
    start = 0
  } else {
    field.bytes = bytes
    start += quoted
    end -= quoted
  }
  field.start = start
  field.end = end > start || quoted ? end : start - 1
  if (unwrapsFormulas && end - start > 2 && field.bytes[start] === EQUALS) unwrapFormula(field)
  return field
}

/** Replaces a `field` of the form ="0012", which makes Excel keep leading zeros, with the quoted text. Other formulas are unchanged. */
function unwrapFormula(field: FieldSpan): void {
  const [, inner] = /^="((?:[^"]|"")*)"$/.exec(field.end - field.start < 1 << 16 ? decodeField(field) : '') ?? []
  if (inner === undefined) return
  field.bytes = Buffer.from(`${inner.replaceAll('""', '"')}\n`)
  field.start = 0
  // Programs that write formulas use ="" for a missing value.
  field.end = inner ? field.bytes.length - 1 : -1
}

const NULL_LETTER = 78
/** The control character that each letter stands for after a backslash. */
const CONTROL_CHARACTERS = new Map(Array.from(Buffer.from('bfnrtv'), (letter, i) => [letter, '\b\f\n\r\t\v'.charCodeAt(i)]))

/**
 * Copies `bytes` from `start` to `end` into `target` with the escapes of `syntax` decoded, and returns the length. `fieldQuote` is the
 * field's quote byte, or -1 if it is unquoted.
 */
function removeEscapes(bytes: Uint8Array, start: number, end: number, fieldQuote: number, syntax: Syntax, target: Uint8Array): number {
  const escapeByte = fieldQuote < 0 ? syntax.unquotedEscape : syntax.escape
  const escapesAll = escapeByte === syntax.unquotedEscape || !hasLoneEscape(bytes, start, end, syntax)
  let length = 0
  while (start < end) {
    const byte = bytes[start++]
    const next = start < end ? bytes[start] : -2
    const control = syntax.decodesLetters && byte === escapeByte ? CONTROL_CHARACTERS.get(next) : undefined
    // A backslash before any other byte is kept, which preserves \N and C:\temp.
    const isEscaped =
      byte === escapeByte
        ? control !== undefined || isQuoteOrDelimiter(next, syntax) || (escapesAll && (next === byte || isLineBreak(next)))
        : byte === fieldQuote
    if (isEscaped) start++
    target[length++] = control ?? (isEscaped ? next : byte)
  }
  return length
}

function isQuoteOrDelimiter(byte: number, { quote, secondQuote, delimiter }: Syntax): boolean {
  return byte === quote || byte === secondQuote || byte === delimiter[0]
}

/** The bytes that writers escape with a backslash, in addition to the dialect's quotes and delimiter. */
const ESCAPED_BYTES = Buffer.from('\\nrtNZ0\'"\r\n')

/**
 * Returns true if `bytes` from `start` to `end` contains a backslash that starts no escape sequence in `syntax`, as in C:\Users. That shows
 * that the writer did not escape backslashes.
 */
export function hasLoneEscape(bytes: Uint8Array, start: number, end: number, syntax: Syntax): boolean {
  for (let offset = start; offset < end; offset++) {
    if (bytes[offset] === BACKSLASH && !isQuoteOrDelimiter(bytes[++offset], syntax) && !ESCAPED_BYTES.includes(bytes[offset])) return true
  }
  return false
}

/** Decodes `bytes` from `start` to `end` as UTF-8. Returns an empty string for a null field. */
export function decodeField({ bytes, start, end }: FieldSpan): string {
  return end > start ? decodeUtf8(bytes, start, end) : ''
}

/** Decodes the field at `index` as UTF-8. Returns an empty string for a null field. */
export function decodeFieldAt({ bytes, starts, ends }: FieldSpans, index: number): string {
  return decodeField({ bytes, start: starts[index], end: ends[index] })
}

/** Decodes `bytes` from `start` to `end` (exclusive) as UTF-8. */
export function decodeUtf8(bytes: Uint8Array, start: number, end: number): string {
  return Buffer.from(bytes.buffer, bytes.byteOffset + start, end - start).toString()
}

/** Returns the text of the first `cursor.width` fields of the record that `cursor` last split. */
export function decodeFields(cursor: RecordCursor): string[] {
  return Array.from({ length: Math.min(cursor.fieldCount, cursor.width) }, (_, column) => decodeField(getField(cursor, column)))
}
