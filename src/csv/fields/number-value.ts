import { decodeUtf8 } from '../records/fields.ts'
import { POWERS_OF_TEN, toDouble } from './double.ts'
import type { NumberScan } from './number-scan.ts'

/** Returns the digits of the number in `bytes[start, end)`, without its sign, separators or exponent. */
export function extractDigits(bytes: Uint8Array, start: number, end: number): string {
  return decodeUtf8(bytes, start, end).replace(/e.*|\D/gi, '')
}

/** Returns the double nearest to the number in `scan`. Its text, `bytes[start, end)`, is parsed again if `toDouble` lacks precision. */
export function computeDouble(scan: NumberScan, bytes: Uint8Array, start: number, end: number): number {
  let value = toDouble(scan.head, scan.tail, scan.tailDigits, scan.exponent)
  if (Number.isNaN(value) && !Number.isNaN(scan.head)) value = Number(`${extractDigits(bytes, start, end)}e${scan.exponent}`)
  return value * scan.sign
}

/** The result of `scaleNumber`: a two's complement integer of up to 256 bits, lowest word first. */
export const scaledWords = new Int32Array(8)
const DIGITS_PER_GROUP = 6

/**
 * Stores in `scaledWords` the number in `scan`, whose text is `bytes[start, end)`, multiplied by 10^`scale`. Returns true if the result is
 * an integer of at most `precision` digits.
 */
export function scaleNumber(scan: NumberScan, bytes: Uint8Array, start: number, end: number, scale: number, precision: number): boolean {
  let mantissaEnd = start
  let remainingDigits = scan.exponent + scale
  for (; mantissaEnd < end && (bytes[mantissaEnd] | 32) !== 101; mantissaEnd++) if ((bytes[mantissaEnd] - 48) >>> 0 <= 9) remainingDigits++
  const wordCount = precision > 38 ? 8 : 4
  for (let word = 0; word < 8; word++) scaledWords[word] = 0
  let digitCount = 0
  let group = 0
  let groupDigits = 0
  // After the digits of the text, the loop appends the zeros that `scale` requires.
  for (let offset = start; offset < mantissaEnd || (remainingDigits > 0 && digitCount > 0); offset++) {
    const digit = offset < mantissaEnd ? bytes[offset] - 48 : 0
    if (digit >>> 0 > 9) continue
    if (remainingDigits-- <= 0 && digit !== 0) return false
    if (remainingDigits < 0 || (digitCount === 0 && digit === 0)) continue
    if (++digitCount > precision) return false
    group = group * 10 + digit
    if (++groupDigits < DIGITS_PER_GROUP) continue
    multiplyAdd(wordCount, POWERS_OF_TEN[DIGITS_PER_GROUP], group * scan.sign)
    group = groupDigits = 0
  }
  multiplyAdd(wordCount, POWERS_OF_TEN[groupDigits], group * scan.sign)
  return true
}

/**
 * Multiplies the big integer in the first `wordCount` elements of `scaledWords` by `factor`, and adds `carry`. `factor` is at most 10^6, so
 * its product with a 32-bit element is exact as a double.
 */
function multiplyAdd(wordCount: number, factor: number, carry: number): void {
  for (let word = 0; word < wordCount; word++) {
    const sum = (scaledWords[word] >>> 0) * factor + carry
    carry = Math.floor(sum / 2 ** 32)
    scaledWords[word] = sum - carry * 2 ** 32
  }
}
