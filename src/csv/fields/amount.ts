import { PADDING } from '../../columns/memory.ts'
import { decodeUtf8 } from '../records/fields.ts'
import { COMMA_SEPARATOR, DOT } from './number.ts'
import type { NumberScan } from './number-scan.ts'
import * as T from './type-flags.ts'

// An amount is a number with a prefix or suffix, such as ($1,234.56) or 12.5%. It is normalized to a plain number and then parsed.

/**
 * The currency value that means that no number was seen. A currency value is normally the UTF-8 bytes of a symbol packed into an integer.
 * The other reserved values mean a number without a symbol (NO_CURRENCY_SYMBOL) and several different symbols (MIXED_CURRENCIES).
 */
export const NO_CURRENCY = 0
export const NO_CURRENCY_SYMBOL = 1
export const MIXED_CURRENCIES = 2

/** Returns true if `currency` is a symbol packed by `encodeCurrency`, rather than NO_CURRENCY, NO_CURRENCY_SYMBOL or MIXED_CURRENCIES. */
export function hasCurrencySymbol(currency: number): boolean {
  return currency >>> 0 > MIXED_CURRENCIES
}

/** Combines the packed currency symbols `a` and `b` of one column. Returns MIXED_CURRENCIES if they differ, but ignores a NO_CURRENCY. */
export function joinCurrencies(a: number, b: number): number {
  return a === NO_CURRENCY || a === b ? b : b === NO_CURRENCY ? a : MIXED_CURRENCIES
}

export const CURRENCY_SYMBOL_PATTERN = /^[A-Z]{0,2}\p{Sc}$/u

/**
 * Packs the UTF-8 bytes of the currency `symbol` into an integer. Returns MIXED_CURRENCIES if there are more than four bytes, so such a
 * symbol can never be the single currency of a column.
 */
export function encodeCurrency(symbol: string): number {
  const bytes = Buffer.from(symbol)
  return bytes.length > 4 ? MIXED_CURRENCIES : bytes.reduce((packed, byte) => (packed << 8) | byte, 0)
}

/** Returns the symbol that `encodeCurrency` packed into `currency`. */
export function decodeCurrency(currency: number): string {
  const bytes = Buffer.alloc(4)
  bytes.writeInt32BE(currency)
  return bytes.toString().replaceAll('\0', '')
}

/** The prefix and suffix around the digits of a number such as ($1,234.56) or 12.5%, and the sign and currency that they denote. */
interface Affixes {
  before: Uint8Array
  after: Uint8Array
  isNegative: boolean
  currency: number
  /** True if the prefix symbol is exactly $, £, ¥ or ₹. A comma is then a thousands separator, never a decimal separator. */
  isCommaThousands: boolean
}

const MAX_AMOUNT_BYTES = 96
const MAX_AFFIX_BYTES = 12
const MAX_CACHED_AFFIXES = 16
const AFFIX_PATTERN = /^(?:'(?=[-+]))?\(?[-+−]?([A-Z]{0,2}\p{Sc})?\(?[-+−]?0[-−]?\)?(\p{Sc}|%)?[-−]?\)?$/u
const LAKH_PATTERN = /^[1-9]\d?(?:,\d\d)+,\d{3}(?:\.\d+)?$/

/**
 * The result of the last successful `scanAmount`, which strips a prefix or suffix such as $ or % from a number. The plain number's text is
 * the first `length` bytes of `bytes`.
 */
export const scannedAmount = {
  bytes: new Uint8Array(MAX_AMOUNT_BYTES + PADDING),
  length: 0,
  currency: NO_CURRENCY_SYMBOL,
  isLakhs: false,
  commaGroups: false,
}

/**
 * A cache of recently parsed number prefixes and suffixes, such as $ or %. A column has few distinct ones, so each is decoded only once.
 */
const affixCache: Affixes[] = []

/**
 * Converts the trimmed field `bytes[start, end)`, a number with a prefix or suffix such as ($1,234.56) or 12.5%, to plain number text in
 * `scannedAmount`. Returns false if the field has another form. The caller must still check that the digits are a valid number.
 */
export function scanAmount({ decimal, thousands }: NumberScan, bytes: Uint8Array, start: number, end: number): boolean {
  if (end - start >= MAX_AMOUNT_BYTES) return false
  let digitsStart = start
  let digitsEnd = end
  while (digitsStart < end && !isDigit(bytes[digitsStart])) digitsStart++
  while (digitsEnd > digitsStart && !isDigit(bytes[digitsEnd - 1])) digitsEnd--
  if (digitsStart === end || digitsStart - start > MAX_AFFIX_BYTES || end - digitsEnd > MAX_AFFIX_BYTES) return false
  if (digitsStart > start && bytes[digitsStart - 1] === DOT) digitsStart--
  const isLakhs =
    hasLakhGrouping(bytes, digitsStart, digitsEnd) && decimal !== COMMA_SEPARATOR && (!thousands || thousands === COMMA_SEPARATOR)
  const affixes = digitsStart > start || digitsEnd < end || isLakhs ? parseAffixes(bytes, start, digitsStart, digitsEnd, end) : undefined
  if (!affixes) return false
  const target = scannedAmount.bytes
  let length = 0
  if (affixes.isNegative) target[length++] = 45
  for (let offset = digitsStart; offset < digitsEnd; offset++)
    if (!isLakhs || bytes[offset] !== COMMA_SEPARATOR) target[length++] = bytes[offset]
  target[length] = 0
  scannedAmount.length = length
  scannedAmount.currency = affixes.currency
  scannedAmount.commaGroups = affixes.isCommaThousands
  scannedAmount.isLakhs = isLakhs
  return true
}

/**
 * Returns `typeFlags`, the type inference bits of the number in `scannedAmount`, plus GROUPED and DECIMAL_POINT if its currency symbol or
 * Indian digit grouping (1,23,456) proves that commas are thousands separators.
 */
export function getAmountTypeFlags(typeFlags: number): number {
  const isGrouped = typeFlags !== 0 && (scannedAmount.isLakhs || (scannedAmount.commaGroups && typeFlags & T.AMBIGUOUS_COMMA))
  return isGrouped ? typeFlags | T.GROUPED | T.DECIMAL_POINT : typeFlags
}

function isDigit(byte: number): boolean {
  return (byte - 48) >>> 0 <= 9
}

function hasLakhGrouping(bytes: Uint8Array, digitsStart: number, digitsEnd: number): boolean {
  const comma = bytes[digitsStart + 1] === COMMA_SEPARATOR ? digitsStart + 1 : digitsStart + 2
  return (
    bytes[comma] === COMMA_SEPARATOR && bytes[comma + 3] === COMMA_SEPARATOR && LAKH_PATTERN.test(decodeUtf8(bytes, digitsStart, digitsEnd))
  )
}

function parseAffixes(bytes: Uint8Array, start: number, digitsStart: number, digitsEnd: number, end: number): Affixes | undefined {
  for (const affixes of affixCache)
    if (equalsRange(affixes.before, bytes, start, digitsStart) && equalsRange(affixes.after, bytes, digitsEnd, end)) return affixes
  const text = `${decodeUtf8(bytes, start, digitsStart)}0${decodeUtf8(bytes, digitsEnd, end)}`.replace(/\s/g, '')
  const [match, before = '', after = ''] = AFFIX_PATTERN.exec(text) ?? []
  const countMatches = (pattern: RegExp): number => text.match(pattern)?.length ?? 0
  if (!match || (before && after) || countMatches(/[-+−(]/g) > 1 || countMatches(/\(/g) !== countMatches(/\)/g)) return undefined
  const symbol = before || after.replace('%', '')
  affixCache.length = Math.min(affixCache.length, MAX_CACHED_AFFIXES)
  affixCache.unshift({
    before: Uint8Array.from(bytes.subarray(start, digitsStart)),
    after: Uint8Array.from(bytes.subarray(digitsEnd, end)),
    isNegative: /[-−(]/.test(text),
    currency: symbol ? encodeCurrency(symbol) : NO_CURRENCY_SYMBOL,
    isCommaThousands: /^[$£¥₹]$/.test(before),
  })
  return affixCache[0]
}

function equalsRange(expected: Uint8Array, bytes: Uint8Array, start: number, end: number): boolean {
  let isEqual = expected.length === end - start
  for (let i = 0; isEqual && i < expected.length; i++) isEqual = expected[i] === bytes[start + i]
  return isEqual
}
