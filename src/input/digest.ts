import { crc32 } from 'node:zlib'

/** The length and CRC-32 of a byte sequence. A cryptographic hash would take a tenth of a build's time. */
export type Digest = [bytes: number, crc: number]

export const NO_BYTES_DIGEST: Digest = [0, 0]

/** Returns the length and CRC-32 of a byte sequence after `chunk` is appended. `[bytes, crc]` are its length and CRC-32 before. */
export function extendDigest([bytes, crc]: Digest, chunk: Uint8Array): Digest {
  return [bytes + chunk.length, chunk.length ? crc32(chunk, crc) : crc]
}

/** Returns the length and CRC-32 of the concatenation of two byte sequences, given the length and CRC-32 of each. */
export function joinDigests([firstLength, firstCrc]: Digest, [secondLength, secondCrc]: Digest): Digest {
  let shiftedCrc = firstCrc
  // In the reflected bit order of a CRC, bit 23 is x^8.
  for (
    let remainingLength = firstCrc && secondLength, power = 1 << 23;
    remainingLength > 0;
    remainingLength = Math.floor(remainingLength / 2), power = multiplyPolynomials(power, power)
  )
    if (remainingLength % 2) shiftedCrc = multiplyPolynomials(shiftedCrc, power)
  return [firstLength + secondLength, (shiftedCrc ^ secondCrc) >>> 0]
}

/** Returns the product of the polynomials `a` and `b`, modulo the CRC-32 polynomial. */
function multiplyPolynomials(a: number, b: number): number {
  let product = 0
  for (; a !== 0; a <<= 1, b = (b >>> 1) ^ (-(b & 1) & 0xedb88320)) product ^= b & (a >> 31)
  return product
}

/** Returns the length and CRC-32 of the bytes that `read` supplies from offset `from` up to offset `to`, or up to the end of the input. */
export async function readDigest(
  read: (target: Uint8Array, offset: number) => number | Promise<number>,
  from = 0,
  to = Number.POSITIVE_INFINITY,
): Promise<Digest> {
  const buffer = Buffer.allocUnsafe(Math.min(1 << 18, to - from))
  let digest = NO_BYTES_DIGEST
  for (let offset = from, count = -1; offset < to && count !== 0; offset += count) {
    count = await read(buffer.subarray(0, Math.min(buffer.length, to - offset)), offset)
    digest = extendDigest(digest, buffer.subarray(0, count))
  }
  return digest
}
