import { type Compression, createUnsupportedArchiveError, detectArchiveFormat, SIGNATURE_BYTES } from '../formats.ts'
import { Lookahead } from '../lookahead.ts'
import type { Chunks } from '../origin.ts'
import { wrapCorruptionErrors } from './corruption.ts'

/**
 * A function that decompresses all of `input`, called `name` in messages. Any error other than a CsvhiveError means that `input` is
 * corrupt.
 */
export type Decoder = (input: Lookahead, name: string) => Chunks

export const loadDecoder: Record<Compression, () => Promise<Decoder>> = {
  gzip: async () => (await import('./deflate.ts')).decompressGzip,
  bzip2: async () => (await import('./bzip2.ts')).decompressBzip2,
  xz: async () => (await import('./xz.ts')).decompressXz,
  zstd: async () => (await import('./zstd.ts')).decompressZstd,
}

/** The maximum number of nested compression layers, as in a gzip file that a server gzips again. More suggest a self-containing archive. */
const MAX_LAYERS = 3

/**
 * Yields the byte stream `chunks` of the input `name`, decompressed repeatedly until no known magic number starts it. `layer` is the number
 * of compression layers already removed.
 */
export async function* unpackAll(chunks: Chunks, name: string, layer = 0): Chunks {
  const input = new Lookahead(chunks)
  try {
    const format = detectArchiveFormat(await input.peek(SIGNATURE_BYTES))
    if (!format) return yield* input.readRemaining()
    if (format === 'zip') throw createUnsupportedArchiveError(name, 'a zip or a workbook inside another archive')
    if (layer === MAX_LAYERS) throw createUnsupportedArchiveError(name, `compressed more than ${MAX_LAYERS} times over`)
    const decoder = await loadDecoder[format]()
    yield* unpackAll(wrapCorruptionErrors(decoder(input, name), name, format), name, layer + 1)
  } finally {
    await input.close()
  }
}
