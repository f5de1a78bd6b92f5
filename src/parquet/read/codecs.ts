import { loadSnappy } from '../snappy.ts'
import { loadPageZstd } from '../zstd.ts'
import type { StoredCodec } from './footer.ts'

/** Decompresses `bytes` into a new buffer. `size` is the expected length of the result. */
export type Decompress = (bytes: Uint8Array, size: number) => Uint8Array

const loaders: Partial<Record<StoredCodec, () => Promise<Decompress>>> = {
  SNAPPY: async () => loadSnappy().uncompress,
  async ZSTD() {
    const zstd = await loadPageZstd()
    return (bytes, size) => zstd.decompress(bytes, size)
  },
  async GZIP() {
    const { unzipSync } = await import('node:zlib')
    return (bytes, size) => unzipSync(bytes, getZlibOptions(size))
  },
  async BROTLI() {
    const { brotliDecompressSync } = await import('node:zlib')
    return (bytes, size) => brotliDecompressSync(bytes, getZlibOptions(size))
  },
  LZ4: async () => (await import('./lz4.ts')).decompressLz4,
  LZ4_RAW: async () => (await import('./lz4.ts')).decompressLz4Raw,
}

/** Returns zlib options for `size` bytes of output. With one extra byte, zlib finishes in a single buffer and concatenates nothing. */
function getZlibOptions(size: number): { chunkSize: number; maxOutputLength: number } {
  return { chunkSize: Math.max(size + 1, 64), maxOutputLength: size }
}

const decompressorCache = new Map<StoredCodec, Decompress>()

/** Returns the decompressor for `codec`, loading its library on first use. Returns undefined for UNCOMPRESSED. */
export async function loadDecompressor(codec: StoredCodec): Promise<Decompress | undefined> {
  if (codec === 'UNCOMPRESSED') return undefined
  const load = loaders[codec]
  if (!load) throw new Error(`it is compressed with ${codec}, which csvhive does not support`)
  if (!decompressorCache.has(codec)) decompressorCache.set(codec, await load())
  return decompressorCache.get(codec)
}
