import { asBytes } from '../../columns/memory.ts'
import type { Sink } from '../../columns/sink.ts'
import { loadTile, makeTile, TILE_LENGTH } from '../../columns/tile.ts'

/**
 * The minimum number of equal values that are written as an RLE run, and the step at which such runs are searched for. Shorter runs save
 * too few bytes for their cost.
 */
const MIN_RUN_LENGTH = 32

const unpacked = makeTile()
const packed = makeTile()
const packedBytes = asBytes(packed)

/** Writes `values` to `sink` in Parquet's RLE/bit-packing hybrid encoding, with `bitWidth` bits per value. */
export function writeHybrid(sink: Sink, values: Int32Array, bitWidth: number): void {
  const count = values.length
  for (let index = 0; index < count; ) {
    const start = index
    while (index < count && !isRunStart(values, index)) index += MIN_RUN_LENGTH
    if (index > start) {
      const literals = values.subarray(start, index)
      sink.writeVarint((((literals.length + 7) >> 3) << 1) | 1)
      packBits(sink, literals, bitWidth)
    }
    if (index >= count) return
    const runStart = index
    const value = values[index]
    index = findRunEnd(values, index + MIN_RUN_LENGTH, value)
    writeRun(sink, value, index - runStart, bitWidth)
  }
}

/** Writes an RLE run of `length` copies of `value`, which has `bitWidth` bits, to `sink`. */
export function writeRun(sink: Sink, value: number, length: number, bitWidth: number): void {
  sink.writeVarint(length * 2)
  for (let bit = 0; bit < bitWidth; bit += 8) sink.writeByte(value >>> bit)
}

function findRunEnd(values: Int32Array, index: number, value: number): number {
  while (
    index + 4 <= values.length &&
    ((values[index] ^ value) | (values[index + 1] ^ value) | (values[index + 2] ^ value) | (values[index + 3] ^ value)) === 0
  )
    index += 4
  while (index < values.length && values[index] === value) index++
  return index
}

function isRunStart(values: Int32Array, index: number): boolean {
  if (index + MIN_RUN_LENGTH > values.length) return false
  const first = values[index]
  // A few spaced probes reject most blocks with one well-predicted branch.
  if ((values[index + 7] ^ first) | (values[index + 15] ^ first) | (values[index + 23] ^ first) | (values[index + 31] ^ first)) return false
  let difference = 0
  for (let i = index + 1; i < index + MIN_RUN_LENGTH; i++) difference |= values[i] ^ first
  return difference === 0
}

/** Bit-packs `values` into `sink` with `bitWidth` bits each, least significant bit first, zero-padded to a multiple of eight values. */
export function packBits(sink: Sink, values: Int32Array, bitWidth: number): void {
  const length = ((values.length + 7) >> 3) * bitWidth
  sink.reserve(length)
  // A full tile packs into a whole number of 32-bit words, so no bits carry over to the next tile.
  for (let tileStart = 0; tileStart < values.length; tileStart += TILE_LENGTH) {
    const count = loadTile(unpacked, values, tileStart)
    unpacked.fill(0, count, count + 3)
    if (bitWidth < 8) packTile(mergeGroupsOfFour((count + 3) >> 2, bitWidth), bitWidth * 4)
    else packTile(count, bitWidth)
    const packedOffset = (tileStart >> 3) * bitWidth
    sink.bytes.set(packedBytes.subarray(0, Math.min((TILE_LENGTH >> 3) * bitWidth, length - packedOffset)), sink.at + packedOffset)
  }
  sink.at += length
}

/**
 * Merges each of `count` groups of four `bitWidth`-bit values in the scratch array `unpacked` into one value, and returns `count`.
 * Bit-packing then takes a quarter of the iterations.
 */
function mergeGroupsOfFour(count: number, bitWidth: number): number {
  const values = unpacked
  const scale = 1 << bitWidth
  for (let i = 0; i < count; i++) {
    const index = (i << 2) & (TILE_LENGTH - 4)
    const high = values[index | 2] | Math.imul(values[index | 3], scale)
    values[i] = values[index] | Math.imul(values[index | 1] | Math.imul(high, scale), scale)
  }
  return count
}

function packTile(count: number, bitWidth: number): void {
  const values = unpacked
  const words = packed
  count |= 0
  bitWidth |= 0
  let wordIndex = 0
  let word = 0
  let bitCount = 0
  for (let i = 0; i < count; i++) {
    const value = values[i]
    word |= value << bitCount
    bitCount = (bitCount + bitWidth) | 0
    if (bitCount >= 32) {
      words[wordIndex++] = word
      bitCount -= 32
      word = value >> (bitWidth - bitCount)
    }
  }
  words.fill(0, wordIndex, wordIndex + 8)[wordIndex] = word
}
