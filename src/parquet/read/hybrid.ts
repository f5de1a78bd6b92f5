import { readVarInt } from 'hyparquet/src/thrift.js'
import { createPaddedView } from '../../columns/memory.ts'
import { makeTile, TILE_LENGTH } from '../../columns/tile.ts'
import { createByteCursor, takeBytes } from './cursor.ts'

type IntegerArray = Uint8Array | Int32Array

const packed = new Uint8Array(TILE_LENGTH * 4 + 8)
const packedView = new DataView(packed.buffer)
const unpacked = makeTile()

/**
 * Decodes values of `bitWidth` bits from `bytes`, in Parquet's RLE/bit-packing hybrid encoding, into `target`. Returns true if every value
 * is from 0 to `max`.
 */
export function readHybrid(bytes: Uint8Array, bitWidth: number, target: IntegerArray, max = 1): boolean {
  if (bitWidth > 32) throw new Error(`a page claims values of ${bitWidth} bits`)
  if (bitWidth === 0) {
    target.fill(0)
    return max >= 0
  }
  let rangeCheck = 0
  const cursor = createByteCursor(bytes)
  const paddedView = createPaddedView(bytes)
  for (let index = 0; index < target.length; ) {
    const header = readVarInt(cursor) >>> 0
    const count = Math.min(header & 1 ? (header >>> 1) * 8 : header >>> 1, target.length - index)
    const start = cursor.offset
    // The last bit-packed run may end at its last value, without padding to a group of eight.
    const run = takeBytes(cursor, Math.ceil((header & 1 ? count * bitWidth : bitWidth) / 8))
    if (header & 1) rangeCheck |= unpackBits(run, bitWidth, target.subarray(index, index + count), max)
    else {
      const value = paddedView.getInt32(start, true) & (-1 >>> (32 - bitWidth))
      target.fill(value, index, index + count)
      if (count) rangeCheck |= value | (max - value)
    }
    index += count
  }
  return rangeCheck >= 0
}

/** Unpacks `bytes` into `target`, one bit per element, least significant bit first. PLAIN booleans use this layout. */
export function readBits(bytes: Uint8Array, target: Uint8Array): void {
  unpackBits(bytes, 1, target, 1)
}

/** Unpacks values of `bitWidth` bits from `bytes` into `target`. Returns a negative number if any value is outside 0 to `max`. */
function unpackBits(bytes: Uint8Array, bitWidth: number, target: IntegerArray, max: number): number {
  let rangeCheck = 0
  for (let tileStart = 0; tileStart < target.length; tileStart += TILE_LENGTH) {
    const count = Math.min(TILE_LENGTH, target.length - tileStart)
    packed.set(bytes.subarray((tileStart >> 3) * bitWidth, ((tileStart + TILE_LENGTH) >> 3) * bitWidth))
    rangeCheck |= unpackTile(count, bitWidth, max)
    target.set(count === TILE_LENGTH ? unpacked : unpacked.subarray(0, count), tileStart)
  }
  return rangeCheck
}

function unpackTile(count: number, bitWidth: number, max: number): number {
  const view = packedView
  const values = unpacked
  const mask = (-1 >>> (32 - bitWidth)) | 0
  bitWidth |= 0
  max |= 0
  let rangeCheck = 0
  for (let i = 0, bit = 0; i < count; i++, bit = (bit + bitWidth) | 0) {
    const byteOffset = (bit >> 3) & (TILE_LENGTH * 4 - 1)
    let value = view.getInt32(byteOffset, true) >>> (bit & 7)
    // Only a value of more than 25 bits can extend into a fifth byte.
    if (bitWidth > 25) value |= (view.getUint8(byteOffset + 4) << 24) << (8 - (bit & 7))
    value &= mask
    values[i & (TILE_LENGTH - 1)] = value
    rangeCheck |= value | ((max - value) | 0)
  }
  return rangeCheck
}

/**
 * Decodes definition or repetition levels of `bitWidth` bits from `bytes` into `target`. They are in Parquet's deprecated BIT_PACKED
 * encoding, which puts the most significant bit first.
 */
export function readBitPacked(bytes: Uint8Array, bitWidth: number, target: Uint8Array): void {
  target.fill(0)
  for (let bit = 0; bit < target.length * bitWidth; bit++) {
    const index = Math.floor(bit / bitWidth)
    target[index] = (target[index] << 1) | ((bytes[bit >> 3] >> (7 - (bit & 7))) & 1)
  }
}
