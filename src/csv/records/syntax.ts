import type { Dialect } from '../dialect.ts'
import { BACKSLASH, CR, LF, SPACE } from './lines.ts'

/**
 * A CSV dialect with its delimiter, quotes and escape converted to byte values for the parser. -1 means that the dialect has no such byte.
 */
export interface Syntax {
  delimiter: Uint8Array
  /** The delimiter if it is a single byte that always ends a field, and otherwise -1. */
  simpleDelimiter: number
  quote: number
  secondQuote: number
  escape: number
  /** True if a backslash followed by a letter, such as \n or \t, stands for a control character. */
  decodesLetters: boolean
  /** The escape byte if it also applies outside quotes, and otherwise -1. */
  unquotedEscape: number
  spaceAfter: boolean
  /** True if consecutive spaces count as one delimiter, as in a file whose columns are aligned with spaces. */
  aligned: boolean
  comment: Uint8Array
  /**
   * True if rows can be decoded in place, without being rewritten first: the delimiter is at most one byte and is not a digit or NUL, no
   * space after it is skipped, and there is at most one quote character.
   */
  isPlain: boolean
  /**
   * A lookup table indexed by a little-endian byte pair. Bits 0 and 1 are set if the first and second byte may end, quote or escape a
   * field.
   */
  specialByteTable: Uint8Array
}

export type RecordDialect = Pick<Dialect, 'delimiter' | 'quote' | 'escape' | 'escapeInQuotes' | 'spaceAfter' | 'comment'>

const syntaxCache = new Map<string, Syntax>()

/** Returns the `Syntax` of a dialect. Results are cached, so equal dialects return the same object. */
export function compileSyntax({ delimiter, quote, escape: escapeStyle, escapeInQuotes, spaceAfter, comment }: RecordDialect): Syntax {
  const key = JSON.stringify([delimiter, quote, escapeStyle, escapeInQuotes, spaceAfter, comment])
  let syntax = syntaxCache.get(key)
  if (syntax) return syntax
  const encoder = new TextEncoder()
  const bytes = encoder.encode(delimiter)
  const aligned = spaceAfter && bytes.length === 1 && bytes[0] === SPACE
  const quoteByte = quote ? quote.charCodeAt(0) : -1
  const secondQuote = quote.length > 1 ? quote.charCodeAt(1) : -1
  const escapeByte = escapeStyle === 'double' ? -1 : BACKSLASH
  syntax = {
    delimiter: bytes,
    simpleDelimiter: bytes.length === 1 && !aligned ? bytes[0] : -1,
    quote: quoteByte,
    secondQuote,
    escape: escapeByte,
    decodesLetters: escapeStyle === 'c-style',
    unquotedEscape: escapeInQuotes ? -1 : escapeByte,
    spaceAfter,
    aligned,
    comment: encoder.encode(comment),
    isPlain: bytes.length <= 1 && !spaceAfter && secondQuote < 0 && !/[\d\0]/.test(delimiter),
    specialByteTable: buildPairTable([LF, CR, bytes[0], quoteByte, secondQuote, escapeByte]),
  }
  syntaxCache.set(key, syntax)
  return syntax
}

function buildPairTable(specialBytes: number[]): Uint8Array {
  const plainSecondEntries = Uint8Array.from({ length: 256 }, (_, byte) => (specialBytes.includes(byte) ? 1 : 0))
  const specialSecondEntries = plainSecondEntries.map((bit) => bit | 2)
  const table = new Uint8Array(65_536)
  for (let second = 0; second < 256; second++)
    table.set(plainSecondEntries[second] ? specialSecondEntries : plainSecondEntries, second << 8)
  return table
}
