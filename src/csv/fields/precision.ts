import { storeInt64 } from '../../columns/int64.ts'
import { POWERS_OF_TEN } from './double.ts'
import type { NumberScan } from './number-scan.ts'
import { computeDouble, extractDigits } from './number-value.ts'
import * as T from './type-flags.ts'

/** The maximum number of digits that an int64 can have after its leading 12 to 15 digits, which the number parser stores separately. */
export const MAX_INT64_TAIL_DIGITS = 7

const discardedWords = new Int32Array(2)

/**
 * Returns `typeFlags` plus the type inference bits that say whether int64 or float64 would alter the number in `scan`, or 0 if it is
 * outside a double's range. Its text is `bytes[start, end)`, with `digitCount` digits and, if `isPlainNotation`, no exponent. It is for
 * numbers with over 15 digits or an extreme exponent.
 */
export function computePrecisionTypeFlags(
  scan: NumberScan,
  bytes: Uint8Array,
  start: number,
  end: number,
  digitCount: number,
  isPlainNotation: boolean,
  typeFlags: number,
): number {
  const { head, tail, tailDigits, exponent } = scan
  if (Math.abs(exponent) + digitCount > 250) {
    const value = computeDouble(scan, bytes, start, end)
    if (!Number.isFinite(value) || (value === 0 && head !== 0)) return 0
  }
  if (!isPlainNotation || head < POWERS_OF_TEN[Math.max(15 - tailDigits, 0)]) return typeFlags
  if (!(typeFlags & T.FRACTION)) {
    const fits =
      tailDigits <= MAX_INT64_TAIL_DIGITS && storeInt64(discardedWords, 0, scan.sign * head, POWERS_OF_TEN[tailDigits], scan.sign * tail)
    if (!fits) typeFlags |= T.UNSAFE_INTEGER | T.EXCEEDS_INT64
    else if (head * POWERS_OF_TEN[tailDigits] + tail > Number.MAX_SAFE_INTEGER) typeFlags |= T.UNSAFE_INTEGER
  } else {
    const isLong = head >= POWERS_OF_TEN[Math.max(17 - tailDigits, 0)] && countSignificantDigits(bytes, start, end) > 17
    if (isLong) typeFlags |= T.EXCEEDS_17_DIGITS
    if (digitCount + exponent > 13 && (isLong || losesDigitsAsDouble(scan, bytes, start, end))) typeFlags |= T.INEXACT
  }
  return digitCount > 38 && typeFlags & (T.EXCEEDS_INT64 | T.EXCEEDS_17_DIGITS | T.INEXACT) ? typeFlags | T.IRREGULAR : typeFlags
}

/** Counts the digits in `bytes[start, end)` from the first non-zero digit to the last non-zero digit. */
function countSignificantDigits(bytes: Uint8Array, start: number, end: number): number {
  let count = 0
  let significantCount = 0
  for (let offset = start; offset < end; offset++) {
    const digit = bytes[offset] - 48
    if (digit >>> 0 > 9 || (digit === 0 && count === 0)) continue
    count++
    if (digit !== 0) significantCount = count
  }
  return significantCount
}

function trimZeros(digits: string): string {
  let end = digits.length
  while (digits[end - 1] === '0') end--
  return digits.slice(0, end).replace(/^0+/, '')
}

/**
 * Returns true if the double nearest to the number in `scan` has different significant digits than its text, `bytes[start, end)`. A double
 * beyond the safe integers is compared by its exact value, and any other by its shortest representation.
 */
export function losesDigitsAsDouble(scan: NumberScan, bytes: Uint8Array, start: number, end: number): boolean {
  const value = Math.abs(computeDouble(scan, bytes, start, end))
  const printed = value > Number.MAX_SAFE_INTEGER ? BigInt(value).toString() : String(value).replace('.', '')
  return trimZeros(printed) !== trimZeros(extractDigits(bytes, start, end))
}
