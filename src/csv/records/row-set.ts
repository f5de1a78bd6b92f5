/** A bitset of row numbers in shared memory. Bit 0 is row `first`. */
export interface RowSet {
  first: number
  bits: Uint8Array
}

/** Returns true if the set contains `row`. */
export function hasRow({ first, bits }: RowSet, row: number): boolean {
  const bit = row - first
  return bit >= 0 && bit < bits.length * 8 && (bits[Math.floor(bit / 8)] & (1 << (bit & 7))) !== 0
}

/** Adds `row` to `set`, and grows `set.bits` if needed. `row` must not be less than `set.first`. */
export function addRow(set: RowSet, row: number): void {
  const [{ first, bits }, byteIndex] = [set, Math.floor((row - set.first) / 8)]
  if (byteIndex >= bits.length) {
    set.bits = new Uint8Array(new SharedArrayBuffer(2 * byteIndex + 1))
    set.bits.set(bits)
  }
  set.bits[byteIndex] |= 1 << ((row - first) & 7)
}
