import { crc32 } from 'node:zlib'
import type { Lookahead } from '../lookahead.ts'

// The framing of the .xz format. Sizes and checksums have exactly one valid encoding,
// so a file's framing is validated by encoding the expected bytes and comparing them.

export const NO_CHECK = 0
export const SHA256_CHECK = 10
export const HEADER_BYTES = 12

/**
 * The sizes in bytes of one block of an xz file: `stored` in the file (without padding and checksum), and `unpacked` after decompression.
 */
export interface BlockSizes {
  stored: number
  unpacked: number
}

/** Returns the length in bytes of an xz block's checksum. `check` is the xz format's ID of the checksum algorithm. */
export function getCheckLength(check: number): number {
  return check === NO_CHECK ? 0 : 4 << Math.floor((check - 1) / 3)
}

/** Returns the header of an xz stream. `check` is the xz format's ID of the stream's checksum algorithm. */
export function encodeStreamHeader(check: number): Buffer {
  const flags = Buffer.of(0, check)
  return Buffer.concat([Buffer.from('fd377a585a00', 'hex'), flags, encodeUint32(crc32(flags))])
}

/** Returns the index and footer that end an xz stream, given its checksum algorithm ID `check` and the sizes of its `blocks`. */
export function encodeStreamEnd(check: number, blocks: BlockSizes[]): Buffer {
  const sizes = blocks.flatMap(({ stored, unpacked }) => [stored + getCheckLength(check), unpacked])
  const records = Buffer.from([0, blocks.length, ...sizes].flatMap(encodeVarint))
  const index = Buffer.concat([records, Buffer.alloc(getPaddingLength(records.length))])
  const footer = Buffer.concat([encodeUint32(index.length / 4), Buffer.of(0, check)])
  return Buffer.concat([index, encodeUint32(crc32(index)), encodeUint32(crc32(footer)), footer, Buffer.from('YZ')])
}

/** Yields the compressed bytes of the next xz block in `input`, without its checksum, and adds its stored and unpacked sizes to `sizes`. */
export async function* iterateBlockChunks(input: Lookahead, sizes: BlockSizes): AsyncGenerator<Uint8Array> {
  let nextSizes = { stored: ((await input.peek())[0] + 1) * 4, unpacked: 0 }
  for (;;) {
    sizes.stored += nextSizes.stored
    sizes.unpacked += nextSizes.unpacked
    yield await input.take(nextSizes.stored)
    // A block's end marker and the index are together longer than any chunk header, so `header` is short only in a truncated file.
    const header = await input.peek(6)
    if (header.length < 6) throw new Error('unexpected end of file')
    if (header[0] === 0) break
    nextSizes = parseChunkSizes(header)
  }
  sizes.stored += 1
  yield await input.take(1 + getPaddingLength(sizes.stored))
}

function parseChunkSizes([control, a, b, c, d]: Uint8Array): BlockSizes {
  const length = (a << 8) + b + 1
  if (control < 0x80) return { stored: 3 + length, unpacked: length }
  const headerLength = control >= 0xc0 ? 6 : 5
  return { stored: headerLength + (c << 8) + d + 1, unpacked: ((control & 0x1f) << 16) + length }
}

function getPaddingLength(length: number): number {
  return (4 - (length % 4)) % 4
}

function encodeVarint(value: number): number[] {
  return value < 128 ? [value] : [(value % 128) + 128, ...encodeVarint(Math.floor(value / 128))]
}

function encodeUint32(value: number): Buffer {
  const bytes = Buffer.alloc(4)
  bytes.writeUInt32LE(value)
  return bytes
}
