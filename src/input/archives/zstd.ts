import { pathToFileURL } from 'node:url'
import { loadDependency, MODULE_URL } from '../../installed.ts'
import type { Lookahead } from '../lookahead.ts'
import type { Chunks } from '../origin.ts'
import { createWindowLimitError } from './corruption.ts'

/** libzstd's streaming functions. Pointers are offsets in `memory`. */
interface Zstd {
  memory: { buffer: ArrayBuffer }
  malloc(size: number): number
  free(pointer: number): void
  ZSTD_createDCtx(): number
  ZSTD_freeDCtx(context: number): void
  /**
   * Decompresses from the buffer struct at pointer `input` into that at `output`, with the decoder state at `context`. Returns 0 at the end
   * of a zstd frame, a positive number inside a frame, and a negative number for an error.
   */
  ZSTD_decompressStream(context: number, output: number, input: number): number
}

const BUFFER_BYTES = 128 * 1024
/** The size of libzstd's input and output buffer structs, each of three 32-bit words: a pointer, a size and a position. */
const STRUCT_BYTES = 12
const WINDOW_TOO_LARGE = -16
const WRONG_CHECKSUM = -22

let zstdPromise: Promise<Zstd> | undefined

/**
 * Loads libzstd's WebAssembly exports from the zstddec package. The package's JavaScript wrapper is not used, because it hangs on corrupt
 * data and leaks memory on early exit.
 */
async function loadZstd(): Promise<Zstd> {
  // The module exposes its instance only to its first user, which may be the host program. The URL query loads a private copy.
  const url = `${pathToFileURL(loadDependency('zstddec', (require) => require.resolve('zstddec/stream')))}?csvhive=${encodeURIComponent(MODULE_URL)}`
  const { ZSTDDecoder }: typeof import('zstddec/stream') = await import(url)
  const decoder = new ZSTDDecoder()
  const { _init: originalInit } = decoder
  let zstd: unknown
  decoder._init = (result) => {
    originalInit(result)
    zstd = result.instance.exports
  }
  await decoder.init()
  return zstd as Zstd
}

/** Yields the decompressed bytes of all zstd frames in `input`. `name` is used in error messages. */
export async function* decompressZstd(input: Lookahead, name: string): Chunks {
  zstdPromise ??= loadZstd()
  const zstd = await zstdPromise
  const context = zstd.ZSTD_createDCtx()
  const scratchPointer = zstd.malloc(2 * (STRUCT_BYTES + BUFFER_BYTES))
  // Output is copied here, because views of the WebAssembly memory are detached when another reader grows it.
  const output = new Uint8Array(BUFFER_BYTES)
  try {
    let status = 0
    // libzstd does not consume a frame's last byte until it has flushed all output, so the input cannot end before the output.
    for (let bytes = await input.peek(); bytes.length > 0; bytes = await input.peek()) {
      const result = decompressChunk(zstd, context, scratchPointer, bytes.subarray(0, BUFFER_BYTES), output)
      status = result.status
      if (status === WINDOW_TOO_LARGE) throw createWindowLimitError(name, 'zstd')
      if (status < 0) throw new Error(status === WRONG_CHECKSUM ? 'wrong checksum' : 'invalid data')
      input.drop(result.bytesRead)
      yield output.subarray(0, result.bytesWritten)
    }
    if (status !== 0) throw new Error('unexpected end of file')
  } finally {
    zstd.free(scratchPointer)
    zstd.ZSTD_freeDCtx(context)
  }
}

function decompressChunk(
  zstd: Zstd,
  context: number,
  scratchPointer: number,
  input: Uint8Array,
  output: Uint8Array,
): Record<'status' | 'bytesRead' | 'bytesWritten', number> {
  const inputPointer = scratchPointer + 2 * STRUCT_BYTES
  const outputPointer = inputPointer + BUFFER_BYTES
  new Uint8Array(zstd.memory.buffer).set(input, inputPointer)
  new Uint32Array(zstd.memory.buffer, scratchPointer).set([inputPointer, input.length, 0, outputPointer, output.length, 0])
  const status = zstd.ZSTD_decompressStream(context, scratchPointer + STRUCT_BYTES, scratchPointer)
  const [, , bytesRead, , , bytesWritten] = new Uint32Array(zstd.memory.buffer, scratchPointer, 6)
  output.set(new Uint8Array(zstd.memory.buffer, outputPointer, bytesWritten))
  return { status, bytesRead, bytesWritten }
}
