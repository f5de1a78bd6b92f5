// These functions process four digits at a time. A word is loaded little-endian, so its first digit is its lowest byte.

/**
 * Returns a mask whose lowest non-zero byte is the first non-digit of `word`, or 0 if all four bytes are digits. Adding 6 carries out of
 * the low nibble of any byte above 9.
 */
export function findNonDigits(word: number): number {
  word ^= 0x30303030
  return (word | ((word + 0x06060606) | 0)) & 0xf0f0f0f0
}

/** Returns the decimal value of the first `count` ASCII digits in `word`, which is four bytes of text loaded little-endian. */
export function parseDigitWord(word: number, count: number): number {
  word = ((word & 0x0f0f0f0f) << (16 - (count << 2))) << (16 - (count << 2))
  return Math.imul((Math.imul(word, 2561) >>> 8) & 0x00ff00ff, 6_553_601) >>> 16
}

/**
 * The value at which a number parser stops adding digits to `head` (the leading digits) and adds the rest to `tail`. It limits `head` to 15
 * digits, so that it is exact as a double.
 */
export const HEAD_LIMIT = 1e11
