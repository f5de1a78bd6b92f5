import type { Column } from '../../columns/column.ts'
import { createPaddedView } from '../../columns/memory.ts'
import { type DataType, isFloat } from '../../columns/types.ts'
import type { PhysicalLayout } from './physical.ts'
import type { ThriftWriter } from './thrift.ts'

/** The maximum length in bytes of a minimum or maximum in Parquet statistics. Longer values are truncated to keep the footer small. */
const MAX_BOUND_BYTES = 64

/**
 * The indexes of the minimum and the maximum among a column's stored values or, if the values include a NaN, only the index of that NaN.
 */
type Extremes = [number, number] | [number]

/**
 * Writes the fields of a Parquet Statistics struct for the stored values of `column` at the indexes `slots.all`. `column` must already have
 * its Parquet physical type, and the indexes `slots.candidates` must include those of the minimum and the maximum.
 */
export function writeStatistics(
  thrift: ThriftWriter,
  type: DataType,
  physical: PhysicalLayout,
  column: Column,
  slots: { all: Int32Array; candidates: Int32Array },
  nullCount: number,
): void {
  thrift.i64(3, nullCount)
  const extremes = slots.candidates.length ? findExtremes(type, physical, column, slots.candidates) : undefined
  if (extremes?.length === 2) writeBounds(thrift, type, physical, column, extremes)
  // Without `nan_count`, readers must assume that the chunk contains a NaN.
  if (isFloat(type)) thrift.i64(9, extremes?.length === 1 ? countNaNs(createPaddedView(column.bytes), physical.width, slots.all) : 0)
}

function countNaNs(view: DataView, width: number, slots: Int32Array): number {
  return slots.reduce((count, slot) => count + Number(Number.isNaN(readFloatSortKey(view, width, slot))), 0)
}

function readFloatSortKey(view: DataView, width: number, slot: number): number {
  return width === 8
    ? view.getFloat64(slot * 8, true)
    : width === 4
      ? view.getFloat32(slot * 4, true)
      : getFloat16SortKey(view.getUint16(slot * 2, true))
}

function writeBounds(thrift: ThriftWriter, type: DataType, physical: PhysicalLayout, column: Column, extremes: [number, number]): void {
  const { width } = physical
  let [min, max] = extremes.map((slot) =>
    width ? column.bytes.subarray(slot * width, (slot + 1) * width) : column.bytes.subarray(column.starts[slot], column.ends[slot]),
  )
  if (isFloat(type)) [min, max] = [setZeroSign(min, 0x80), setZeroSign(max, 0)]
  if (width || (min.length <= MAX_BOUND_BYTES && max.length <= MAX_BOUND_BYTES)) {
    thrift.binary(5, max).binary(6, min)
    return
  }
  const isText = type.kind === 'string'
  const upperBound = max.length > MAX_BOUND_BYTES ? incrementPrefix(truncateBound(max, isText), isText) : max
  if (upperBound)
    thrift
      .binary(5, upperBound)
      .binary(6, truncateBound(min, isText))
      .boolean(7, upperBound === max)
      .boolean(8, min.length <= MAX_BOUND_BYTES)
}

/**
 * Returns which of `slots` (indexes of the values stored in `column`) hold the minimum and maximum in the sort order of `type`, or only the
 * index of a NaN if there is one. `physical` is the Parquet type that the values are stored as.
 */
export function findExtremes(type: DataType, physical: PhysicalLayout, column: Column, slots: Int32Array): Extremes {
  const view = createPaddedView(column.bytes)
  if (isFloat(type)) return findFloatExtremes(view, physical.width, slots)
  if (physical.type === 'INT32' || physical.type === 'INT64')
    return findIntegerExtremes(view, physical.width, slots, type.kind.startsWith('uint'))
  return findByteExtremes(column, view, physical.width, slots, type.kind === 'decimal')
}

/**
 * Returns which of `slots` (indexes of `width`-byte floats in `view`) hold the minimum and maximum. If there is a NaN, returns only its
 * index: readers disagree on how NaN sorts, so a minimum and maximum would make them skip rows.
 */
function findFloatExtremes(view: DataView, width: number, slots: Int32Array): Extremes {
  let min = Number.POSITIVE_INFINITY
  let max = Number.NEGATIVE_INFINITY
  const extremes: [number, number] = [slots[0], slots[0]]
  for (let i = 0; i < slots.length; i++) {
    const slot = slots[i]
    const value = readFloatSortKey(view, width, slot)
    if (value >= min && value <= max) continue
    if (Number.isNaN(value)) return [slot]
    if (value < min) {
      min = value
      extremes[0] = slot
    }
    if (value > max) {
      max = value
      extremes[1] = slot
    }
  }
  return extremes
}

/** Returns a number with the same sort order as the float16 whose bit pattern is `bits`. */
function getFloat16SortKey(bits: number): number {
  const magnitude = bits & 0x7fff
  if (magnitude > 0x7c00) return Number.NaN
  return bits >> 15 ? -magnitude : magnitude
}

function findIntegerExtremes(view: DataView, width: number, slots: Int32Array, unsigned: boolean): Extremes {
  // With the sign bit flipped, unsigned words compare as signed ones.
  const SIGN = 1 << 31
  const signMask = unsigned ? SIGN : 0
  let minHigh = ~SIGN
  let minLow = ~SIGN
  let maxHigh = SIGN
  let maxLow = SIGN
  const extremes: [number, number] = [slots[slots.length - 1], slots[slots.length - 1]]
  // Starting with the last value avoids frequent new maximums, and so branch mispredictions, in a mostly ascending column.
  for (let i = 0, slot = slots[slots.length - 1]; i <= slots.length; slot = slots[Math.min(i++, slots.length - 1)]) {
    const high = view.getInt32(slot * width + width - 4, true) ^ signMask
    const low = view.getInt32(slot * width, true) ^ SIGN
    if (high < minHigh || (high === minHigh && low < minLow)) {
      minHigh = high
      minLow = low
      extremes[0] = slot
    }
    if (high > maxHigh || (high === maxHigh && low > maxLow)) {
      maxHigh = high
      maxLow = low
      extremes[1] = slot
    }
  }
  return extremes
}

function findByteExtremes(column: Column, view: DataView, width: number, slots: Int32Array, signed: boolean): Extremes {
  const { starts, ends } = column
  const signMask = signed ? 0 : 1 << 31
  const extremes: [number, number] = [slots[0], slots[0]]
  let minPrefixWord = 0
  let maxPrefixWord = 0
  for (let i = 0; i < slots.length; i++) {
    const slot = slots[i]
    const start = width ? slot * width : starts[slot]
    const length = width || ends[slot] - start
    // Comparing the first four bytes as one big-endian word decides nearly every comparison.
    const prefixWord = (view.getInt32(start) & (length < 4 ? ~(-1 >>> (length * 8)) : -1)) ^ signMask
    if (i === 0 || prefixWord < minPrefixWord || (prefixWord === minPrefixWord && compareSlots(column, width, slot, extremes[0]) < 0)) {
      minPrefixWord = prefixWord
      extremes[0] = slot
    }
    if (i === 0 || prefixWord > maxPrefixWord || (prefixWord === maxPrefixWord && compareSlots(column, width, slot, extremes[1]) > 0)) {
      maxPrefixWord = prefixWord
      extremes[1] = slot
    }
  }
  return extremes
}

function compareSlots({ bytes, starts, ends }: Column, width: number, leftSlot: number, rightSlot: number): number {
  const leftStart = width ? leftSlot * width : starts[leftSlot]
  const rightStart = width ? rightSlot * width : starts[rightSlot]
  const leftLength = width || ends[leftSlot] - leftStart
  const rightLength = width || ends[rightSlot] - rightStart
  for (let k = 0; k < leftLength && k < rightLength; k++)
    if (bytes[leftStart + k] !== bytes[rightStart + k]) return bytes[leftStart + k] - bytes[rightStart + k]
  return leftLength - rightLength
}

/**
 * Returns the little-endian float `bound` unchanged unless it is zero, in which case its sign byte becomes `sign` (0x80 for -0, 0 for +0).
 * Parquet statistics require -0 for a zero minimum and +0 for a zero maximum.
 */
function setZeroSign(bound: Uint8Array, sign: number): Uint8Array {
  const last = bound.length - 1
  const isZero = bound.every((byte, i) => (i === last ? byte & 0x7f : byte) === 0)
  return isZero ? Uint8Array.from(bound, (_, i) => (i === last ? sign : 0)) : bound
}

function truncateBound(value: Uint8Array, isText: boolean): Uint8Array {
  let end = Math.min(value.length, MAX_BOUND_BYTES)
  while (isText && end < value.length && (value[end] & 0xc0) === 0x80) end--
  return value.subarray(0, end)
}

/**
 * Returns a short value greater than every value that starts with `prefix`, or undefined if none exists. The result is valid UTF-8 if
 * `isText` is true.
 */
function incrementPrefix(prefix: Uint8Array, isText: boolean): Uint8Array | undefined {
  const units = isText ? Array.from(Buffer.from(prefix).toString(), (char) => char.codePointAt(0) as number) : Array.from(prefix)
  const last = units.findLastIndex((unit) => unit < (isText ? 0x10ffff : 0xff))
  if (last < 0) return undefined
  const incremented = [...units.slice(0, last), units[last] === 0xd7ff ? 0xe000 : units[last] + 1]
  return isText ? Buffer.from(String.fromCodePoint(...incremented)) : Uint8Array.from(incremented)
}
