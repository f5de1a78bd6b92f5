import { createView } from '../../columns/memory.ts'
import { findFirstSetByte } from '../../columns/zero-bytes.ts'
import { decodeUtf8 } from '../records/fields.ts'
import { findNonDigits, HEAD_LIMIT, parseDigitWord } from './digits.ts'
import { POWERS_OF_TEN } from './double.ts'
import type { NumberScan } from './number-scan.ts'
import { computePrecisionTypeFlags } from './precision.ts'
import * as T from './type-flags.ts'

export const DOT = 46
export const COMMA_SEPARATOR = 44
const SPACE = 32
const PLUS = 43
const MINUS = 45
const ZERO = 48
const APOSTROPHE = 39
/** The character code that the number parser uses for either no-break space (U+00A0 or U+202F) as a thousands separator. */
const NO_BREAK_SPACE = 0xa0

/** Creates the state for parsing numbers with the separators `decimal` and `thousands`. An empty string leaves a separator unset. */
export function makeNumberScan(decimal = '', thousands = ''): NumberScan {
  const bytes = new Uint8Array(0)
  const groupSeparator = thousands.charCodeAt(0) || 0
  const decimalSeparator =
    decimal.charCodeAt(0) || (groupSeparator === DOT ? COMMA_SEPARATOR : groupSeparator === COMMA_SEPARATOR ? DOT : 0)
  return {
    decimal: decimalSeparator,
    thousands: groupSeparator,
    assumedDecimal: DOT,
    bytes,
    view: createView(bytes),
    sign: 1,
    head: 0.5,
    tail: 0.5,
    tailDigits: 0,
    exponent: 0,
    maxIntegerDigits: 0,
    scale: 0,
  }
}

/** Parses `bytes[start, end)` into `scan` as a number in any supported format. Returns its type inference bits, or 0 on failure. */
export function scanNumber(scan: NumberScan, bytes: Uint8Array, start: number, end: number): number {
  if (scan.bytes !== bytes) Object.assign(scan, { bytes, view: createView(bytes) })
  const { view } = scan
  const sign = bytes[start]
  // Signs are unpredictable, so they are detected without a branch.
  const minus = ((sign ^ MINUS) - 1) >>> 31
  const digitsStart = start + minus + (((sign ^ PLUS) - 1) >>> 31)
  let head = 0
  let tail = 0
  let tailDigits = 0
  let digits = 0
  let separator = 0
  let separatorIndex = 0
  let groupSeparator = 0
  let offset = digitsStart
  for (; offset < end; offset++) {
    for (let nonDigits = 0; nonDigits === 0; ) {
      const word = view.getInt32(offset, true)
      nonDigits = findNonDigits(word)
      const count = nonDigits === 0 ? 4 : findFirstSetByte(nonDigits)
      const value = parseDigitWord(word, count)
      if (head < HEAD_LIMIT) head = head * POWERS_OF_TEN[count] + value
      else {
        tail = tail * POWERS_OF_TEN[count] + value
        tailDigits += count
      }
      offset += count
      digits += count
    }
    if (offset === end) break
    const byte = bytes[offset]
    const noBreakLength = byte > 127 ? getNoBreakSpaceLength(bytes, offset) : 0
    if (byte !== DOT && byte !== COMMA_SEPARATOR && byte !== SPACE && byte !== APOSTROPHE && !noBreakLength) break
    if (separator) {
      // Only the last separator can be the decimal separator, so the previous one must be a thousands separator.
      if (groupSeparator ? separator !== groupSeparator : separatorIndex > 3) return 0
      if (digits - separatorIndex !== 3 || separatorIndex === 0) return 0
      groupSeparator = separator
    }
    separator = noBreakLength ? NO_BREAK_SPACE : byte
    separatorIndex = digits
    if (noBreakLength) offset += noBreakLength - 1
  }
  scan.sign = 1 - 2 * minus
  scan.head = head
  scan.tail = tail
  scan.tailDigits = tailDigits
  if (digits === 0) return separator ? 0 : scanNotFinite(scan, bytes, digitsStart, end)

  const hasLeadingZero = bytes[digitsStart] === ZERO
  let typeFlags = T.NUMBER
  if (separator) {
    const couldGroup =
      digits - separatorIndex === 3 &&
      (groupSeparator !== 0 || (separatorIndex >= 1 && separatorIndex <= 3)) &&
      !hasLeadingZero &&
      offset === end
    // By far the most common case is a single point that cannot be a thousands separator.
    if (separator === DOT && !groupSeparator && !couldGroup && scan.decimal !== COMMA_SEPARATOR) typeFlags |= T.FRACTION | T.DECIMAL_POINT
    else if (separator === COMMA_SEPARATOR && separatorIndex === digits) return 0
    else typeFlags = getSeparatorFlags(scan, separator, groupSeparator, couldGroup, digits)
    if (!typeFlags) return 0
    if (separator === DOT && digits - separatorIndex > 1) typeFlags |= ((bytes[end - 1] ^ ZERO) - 1) & T.TRAILING_ZERO
  }
  const ambiguousFlags = typeFlags & T.AMBIGUOUS_SEPARATORS
  const scale = typeFlags & T.FRACTION || (ambiguousFlags && separator === scan.assumedDecimal) ? digits - separatorIndex : 0
  scan.exponent = 0 - scale
  if (ambiguousFlags) return typeFlags
  // Identifiers with leading zeros and telephone numbers would lose characters if they were stored as numbers.
  if ((hasLeadingZero && digits - scale > 1) || (sign === PLUS && digits > 7 && !(typeFlags & T.FRACTION) && offset === end))
    typeFlags |= T.IRREGULAR
  if (offset < end) typeFlags = scanExponent(scan, bytes, offset, end, typeFlags)
  if (typeFlags && (digits > 15 || scan.exponent > 250 || scan.exponent < -250))
    typeFlags = computePrecisionTypeFlags(scan, bytes, start, end, digits, offset === end, typeFlags)
  if (!typeFlags) return 0
  if (digits + scan.exponent > scan.maxIntegerDigits && scan.head !== 0) scan.maxIntegerDigits = digits + scan.exponent
  if (-scan.exponent > scan.scale) scan.scale = -scan.exponent
  return typeFlags
}

function getNoBreakSpaceLength(bytes: Uint8Array, offset: number): number {
  if (bytes[offset] === 0xc2 && bytes[offset + 1] === 0xa0) return 2
  return bytes[offset] === 0xe2 && bytes[offset + 1] === 0x80 && bytes[offset + 2] === 0xaf ? 3 : 0
}

/**
 * Returns type inference bits that say whether a number's last `separator` is a decimal separator, a thousands separator or possibly
 * either, or 0 if it is invalid. `groupSeparator` is the separator before it or 0, `couldGroup` is true if `separator` is at a valid
 * position for a thousands separator, and `digits` is the number's digit count.
 */
function getSeparatorFlags(scan: NumberScan, separator: number, groupSeparator: number, couldGroup: boolean, digits: number): number {
  const { decimal, thousands } = scan
  const isDecimal =
    (separator === DOT || separator === COMMA_SEPARATOR) && separator !== groupSeparator && (!decimal || separator === decimal)
  if (isDecimal && couldGroup && !groupSeparator && !decimal && !thousands)
    return T.NUMBER | (separator === DOT ? T.AMBIGUOUS_POINT : T.AMBIGUOUS_COMMA)
  if (!isDecimal) {
    if (!couldGroup || (groupSeparator && groupSeparator !== separator)) return 0
    groupSeparator = separator
  }
  if (
    groupSeparator &&
    (groupSeparator === decimal || (thousands && thousands !== (groupSeparator === NO_BREAK_SPACE ? SPACE : groupSeparator)))
  )
    return 0
  const groupedFlag = groupSeparator === DOT || groupSeparator === COMMA_SEPARATOR ? T.GROUPED : 0
  if (isDecimal) return T.NUMBER | T.FRACTION | groupedFlag | (separator === DOT ? T.DECIMAL_POINT : T.DECIMAL_COMMA)
  if (!thousands && (groupSeparator === SPACE || (groupSeparator === DOT && !decimal && digits >= 10 && digits <= 12)))
    return T.NUMBER | T.AMBIGUOUS_GROUPS
  return T.NUMBER | groupedFlag | (groupSeparator === DOT ? T.DECIMAL_COMMA : groupSeparator === COMMA_SEPARATOR ? T.DECIMAL_POINT : 0)
}

function scanExponent(scan: NumberScan, bytes: Uint8Array, offset: number, end: number, typeFlags: number): number {
  if ((bytes[offset++] | 32) !== 101) return 0
  const sign = bytes[offset]
  const signed = sign === MINUS || sign === PLUS
  if (signed) offset++
  if (offset >= end || end - offset > 4) return 0
  let exponent = 0
  for (; offset < end; offset++) {
    const digit = bytes[offset] - ZERO
    if (digit >>> 0 > 9) return 0
    exponent = exponent * 10 + digit
  }
  scan.exponent += sign === MINUS ? 0 - exponent : exponent
  return typeFlags | (signed || typeFlags & T.FRACTION ? T.FRACTION : T.BARE_EXPONENT)
}

const NOT_FINITE_PATTERN = /^(?:NaN|nan|NAN|Inf|inf|INF|Infinity|infinity)$/

function scanNotFinite(scan: NumberScan, bytes: Uint8Array, offset: number, end: number): number {
  const letter = bytes[offset] | 32
  if (
    (end - offset !== 3 && end - offset !== 8) ||
    (letter !== 105 && letter !== 110) ||
    !NOT_FINITE_PATTERN.test(decodeUtf8(bytes, offset, end))
  )
    return 0
  scan.head = letter === 110 ? Number.NaN : Number.POSITIVE_INFINITY
  scan.exponent = 0
  return T.NOT_FINITE
}
