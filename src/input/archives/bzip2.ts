import library, { type Bits, type BlockDecoder } from 'unbzip2-stream/lib/bzip2.js'
import type { Lookahead } from '../lookahead.ts'
import type { Chunks } from '../origin.ts'

// The package's stream ignores back-pressure and holds each block as an array of numbers, so its block decoder is used directly.

const MAX_BLOCK_BYTES = 900_000
/**
 * The number of compressed bytes to buffer before decoding a bzip2 block. The decoder cannot wait for input, so this exceeds the largest
 * compressed block, which is at most 1% larger than its content.
 */
const LOOKAHEAD_BYTES = MAX_BLOCK_BYTES * 1.25
const OUTPUT_BYTES = 128 * 1024

/** Yields the decompressed bytes of all concatenated bzip2 streams in `input`. */
export async function* decompressBzip2(input: Lookahead): Chunks {
  const decoder: BlockDecoder = Object.create(library)
  const workBuffer = new Int32Array(MAX_BLOCK_BYTES)
  const runs = new RunLengthBuffer()
  const withBits = createBitReader(input)
  do {
    const blockSize = (await withBits((bits) => decoder.header(bits))) * 100_000
    for (let checksum: number | null = 0; checksum !== null; ) {
      const previousChecksum: number = checksum
      checksum = await withBits((bits) => decoder.decompress(bits, runs.put, workBuffer, blockSize, previousChecksum))
      yield* runs.expand()
    }
  } while (await input.skipPadding())
}

/** Returns a function that runs one decoder `step` on the next bits of `input`. The bit position is kept between steps. */
function createBitReader(input: Lookahead): <T>(step: (readBits: Bits) => T) => Promise<T> {
  let bytes: Uint8Array
  let offset = 0
  let bitBuffer = 0
  let bitCount = 0

  function readBits(count: number | null): number {
    if (count === null) return readBits(bitCount)
    if (count > 24) return (readBits(count - 16) << 16) | readBits(16)
    for (; bitCount < count; bitCount += 8) {
      if (offset === bytes.length) throw new RangeError('unexpected end of file')
      bitBuffer = (bitBuffer << 8) | bytes[offset++]
    }
    bitCount -= count
    return (bitBuffer >>> bitCount) & ((1 << count) - 1)
  }

  return async (step) => {
    bytes = await input.peek(LOOKAHEAD_BYTES)
    offset = 0
    try {
      return step(readBits)
    } catch (error) {
      // The decoder's own messages are not informative, so they are replaced.
      throw error instanceof RangeError ? error : new Error('invalid data or a wrong checksum', { cause: error })
    } finally {
      input.drop(offset)
    }
  }
}

/** The decompressed bytes of one bzip2 block, run-length encoded to bound memory: expanded, a 900 kB block can reach 45 MB. */
class RunLengthBuffer {
  /** The runs of repeated bytes. Each element is the repeat count times 256, plus the byte value. */
  readonly #runs = new Uint32Array(MAX_BLOCK_BYTES)
  readonly #output = new Uint8Array(OUTPUT_BYTES)
  #count = 0
  #byte = -1

  readonly put = (byte: number): void => {
    if (byte === this.#byte && this.#runs[this.#count - 1] < OUTPUT_BYTES * 256) this.#runs[this.#count - 1] += 256
    else this.#runs[this.#count++] = 256 + byte
    this.#byte = byte
  };

  /** Yields the buffer's run-length encoded content as plain bytes, then empties the buffer. */
  *expand(): Generator<Uint8Array> {
    let filled = 0
    for (let index = 0; index < this.#count; index++) {
      const run = this.#runs[index]
      if (filled + (run >>> 8) > OUTPUT_BYTES) {
        yield this.#output.subarray(0, filled)
        filled = 0
      }
      for (let remaining = run >>> 8; remaining > 0; remaining--) this.#output[filled++] = run
    }
    yield this.#output.subarray(0, filled)
    this.#count = 0
    this.#byte = -1
  }
}
