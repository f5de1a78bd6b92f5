import { releaseBuffer } from '../../columns/garbage.ts'
import type { Lookahead } from '../lookahead.ts'
import type { Chunks } from '../origin.ts'

/**
 * The number of compressed bytes passed to the decoder at a time. It is small, because one byte can expand to thousands in a single call.
 */
const INPUT_CHUNK_BYTES = 2048

/** Yields the decompressed bytes of the Deflate64 stream in `input`. */
export async function* decompressDeflate64(input: Lookahead): Chunks {
  // zip.js does not export its codec, and reading through its entry API leaves 60 MB of copies to the garbage collector.
  const { DecompressionStreamZlib: Inflater } = await import('zip.js-codec')
  for await (const chunk of toReadableStream(input).pipeThrough(new Inflater('deflate64-raw'))) {
    yield chunk
    releaseBuffer(chunk)
  }
}

function toReadableStream(input: Lookahead): ReadableStream<Uint8Array> {
  return new ReadableStream({
    async pull(controller) {
      // Copied, because the stream queues the chunk and `input` may reuse its memory.
      const bytes = new Uint8Array((await input.peek()).subarray(0, INPUT_CHUNK_BYTES))
      input.drop(bytes.length)
      if (bytes.length > 0) controller.enqueue(bytes)
      else controller.close()
    },
  })
}
