const TWO_32 = 2 ** 32

/**
 * Stores `high * factor + low` as the int64 at index `slot` of `words` (two elements each) without a BigInt, and returns true if it fits.
 * `high` must be a safe integer, and `factor` and `low` must fit 31 bits. The low word is exact in 32-bit arithmetic, and the rounding
 * error of the double is far too small to change the high word.
 */
export function storeInt64(words: Int32Array, slot: number, high: number, factor: number, low: number): boolean {
  if (factor === 1 && high === (high | 0) && low === 0) {
    words[slot << 1] = high
    words[(slot << 1) | 1] = high >> 31
    return true
  }
  const lowWord = (Math.imul(high | 0, factor) + low) | 0
  const highWord = Math.floor((high * factor + low - (lowWord >>> 0)) / TWO_32 + 0.5)
  words[slot << 1] = lowWord
  words[(slot << 1) | 1] = highWord
  return highWord === (highWord | 0)
}

/** Returns the int64 at byte `offset` of `view` as a number. The result is exact only if it is a safe integer. */
export function loadInt64(view: DataView, offset: number): number {
  return view.getInt32(offset + 4, true) * TWO_32 + view.getUint32(offset, true)
}

/** Returns the little-endian two's complement integer of `width` bytes, a multiple of 8, at `offset` of `view`. */
export function loadBigInt(view: DataView, offset: number, width: number): bigint {
  let value = view.getBigInt64(offset + width - 8, true)
  for (let k = width - 16; k >= 0; k -= 8) value = (value << 64n) | view.getBigUint64(offset + k, true)
  return value
}

/** Writes `value` at `offset` of `view` as a little-endian two's complement integer of `width` bytes, a multiple of 8. */
export function storeBigInt(view: DataView, offset: number, width: number, value: bigint): void {
  for (let k = 0; k < width; k += 8, value >>= 64n) view.setBigUint64(offset + k, value, true)
}

/** Holds the remainder of the last call to `divideInt64`. */
export const division = { remainder: 0 }

/**
 * Divides the int64 at byte `offset` of `view` by `divisor` (at most 31 bits), rounding down, and sets `division.remainder`. The quotient
 * is exact if it is a safe integer.
 */
export function divideInt64(view: DataView, offset: number, divisor: number): number {
  // Long division, 48 bits and then 16, keeps every step exact in a double.
  const upperDividend = view.getInt32(offset + 4, true) * 65_536 + view.getUint16(offset + 2, true)
  const upperQuotient = Math.floor(upperDividend / divisor)
  const lowerDividend = (upperDividend - upperQuotient * divisor) * 65_536 + view.getUint16(offset, true)
  const lowerQuotient = Math.floor(lowerDividend / divisor)
  division.remainder = lowerDividend - lowerQuotient * divisor
  return upperQuotient * 65_536 + lowerQuotient
}
