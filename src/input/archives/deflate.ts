import { createGunzip, createInflateRaw, type Gunzip, type InflateRaw, type ZlibOptions } from 'node:zlib'
import { releaseBuffer } from '../../columns/garbage.ts'
import type { Lookahead } from '../lookahead.ts'
import type { Chunks } from '../origin.ts'

// zlib runs on a libuv thread and waits for the JavaScript thread after each output buffer, so large buffers keep it busy.
const LARGE_OUTPUT_BYTES = 1024 * 1024
const SMALL_OUTPUT_BYTES = 128 * 1024

/** Yields the decompressed bytes of all gzip members in `input`. */
export async function* decompressGzip(input: Lookahead): Chunks {
  // zlib continues across members by itself, but treats a zero byte between two members as the end of the input.
  do yield* inflateWith(createGunzip, input)
  while (await input.skipPadding())
}

/** Yields the decompressed bytes of the raw DEFLATE stream in `input`. */
export function inflateRaw(input: Lookahead): Chunks {
  return inflateWith(createInflateRaw, input)
}

/** Decompresses `input` with the zlib stream from `createEngine`, and leaves `input` at the first byte that zlib did not consume. */
async function* inflateWith(createEngine: (options: ZlibOptions) => Gunzip | InflateRaw, input: Lookahead): Chunks {
  const chunkSize = (await input.peek()).length < SMALL_OUTPUT_BYTES / 4 ? SMALL_OUTPUT_BYTES : LARGE_OUTPUT_BYTES
  const engine = createEngine({ chunkSize })
  let consumedBytes = 0

  async function writeInput(): Promise<void> {
    for (let bytes = await input.peek(); bytes.length > 0; bytes = await input.peek()) {
      await new Promise((resolve) => engine.write(bytes, resolve))
      if (engine.destroyed || engine.bytesWritten < consumedBytes + bytes.length) return
      input.drop(bytes.length)
      consumedBytes += bytes.length
    }
    engine.end()
  }

  writeInput().catch((error: Error) => engine.destroy(error))
  for await (const chunk of engine as AsyncIterable<Buffer>) {
    yield chunk
    // Chunks are slices of a buffer that zlib fills completely before it allocates another.
    const endsBuffer = chunk.buffer.byteLength === chunkSize && chunk.byteOffset + chunk.length === chunkSize
    if (endsBuffer) releaseBuffer(new Uint8Array(chunk.buffer))
  }
  input.drop(engine.bytesWritten - consumedBytes)
}
