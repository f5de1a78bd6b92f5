// These functions search four bytes at a time: XOR a word with four copies of the byte to find, then look for a zero byte.

/** Returns a mask with the high bit of the lowest zero byte of `word` set, or 0 if there is none. Higher bits are unspecified. */
export function findZeroBytes(word: number): number {
  return ((word - 0x01010101) | 0) & ~word & 0x80808080
}

/**
 * Returns a mask of the bytes up to and including the first zero byte, or of all four if there is none. `zeroBits` is a result of
 * `findZeroBytes`.
 */
export function maskThroughZero(zeroBits: number): number {
  return zeroBits ^ ((zeroBits - 1) | 0)
}

/** Returns -1 (all bits set) if `zeroBits`, a result of `findZeroBytes`, shows no zero byte, and otherwise 0. */
export function maskIfNoZero(zeroBits: number): number {
  return ((zeroBits >>> 1) - 1) >> 31
}

/** Returns the index of the lowest non-zero byte of `word`. */
export function findFirstSetByte(word: number): number {
  return (Math.clz32(word & -word) ^ 31) >> 3
}
