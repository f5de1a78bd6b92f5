import { type Column, getSlots } from './column.ts'
import { getByteWidth, isNested } from './types.ts'

/** Returns true if `a` and `b`, of the same type, have bitwise equal values and nulls in every row. Returns false for nested types. */
export function hasSameValues(a: Column, b: Column): boolean {
  if (a.length !== b.length || a.nulls !== b.nulls || isNested(a.type)) return false
  if (a.bytes === b.bytes && a.starts === b.starts && a.index === b.index) return true
  const width = getByteWidth(a.type)
  const slotsA = getSlots(a)
  const slotsB = getSlots(b)
  const views = [new DataView(a.bytes.buffer, a.bytes.byteOffset), new DataView(b.bytes.buffer, b.bytes.byteOffset)] as const
  return width === 8 ? hasSame64BitValues(...views, slotsA, slotsB) : hasSameSpans(...views, a, b, slotsA, slotsB, width)
}

function hasSame64BitValues(viewA: DataView, viewB: DataView, slotsA: Int32Array, slotsB: Int32Array): boolean {
  let difference = 0
  for (let row = 0; row < slotsA.length && difference === 0; row++) {
    const i = slotsA[row] << 3
    const j = slotsB[row] << 3
    if ((i | j) < 0) difference = (i ^ j) >>> 31
    else difference = (viewA.getInt32(i, true) ^ viewB.getInt32(j, true)) | (viewA.getInt32(i + 4, true) ^ viewB.getInt32(j + 4, true))
  }
  return difference === 0
}

function hasSameSpans(
  viewA: DataView,
  viewB: DataView,
  a: Column,
  b: Column,
  slotsA: Int32Array,
  slotsB: Int32Array,
  width: number,
): boolean {
  let difference = 0
  for (let row = 0; row < slotsA.length && difference === 0; row++) {
    const i = slotsA[row]
    const j = slotsB[row]
    if ((i | j) < 0) {
      difference = (i ^ j) >>> 31
      continue
    }
    const startA = width ? i * width : a.starts[i]
    const startB = width ? j * width : b.starts[j]
    const length = width || a.ends[i] - startA
    if (!width && b.ends[j] - startB !== length) return false
    let k = 0
    for (; k + 4 <= length; k += 4) difference |= viewA.getInt32(startA + k, true) ^ viewB.getInt32(startB + k, true)
    for (; k < length; k++) difference |= viewA.getUint8(startA + k) ^ viewB.getUint8(startB + k)
  }
  return difference === 0
}
