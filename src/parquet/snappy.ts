import { snappyCompressor, snappyUncompressor } from 'hysnappy'
import { loadDependency } from '../installed.ts'

/** A Snappy implementation. Both methods return a new buffer. */
interface Snappy {
  compress(bytes: Uint8Array): Uint8Array
  uncompress(bytes: Uint8Array, size: number): Uint8Array
}

let cachedSnappy: Snappy | undefined

/**
 * Returns the native Snappy library, or the WebAssembly implementation if the native library fails to load. Its binary is an optional
 * package, which a platform, a bundle or Node's permission model may exclude.
 */
export function loadSnappy(): Snappy {
  try {
    cachedSnappy ??= loadNativeSnappy()
  } catch {
    cachedSnappy = { compress: snappyCompressor(), uncompress: snappyUncompressor() }
  }
  return cachedSnappy
}

function loadNativeSnappy(): Snappy {
  // `require` skips the scan for export names that importing CommonJS costs on every thread.
  const { compressSync, uncompressSync }: typeof import('snappy') = loadDependency('snappy', (require) => require('snappy'))
  const options = { asBuffer: true, copyOutputData: true }
  return { compress: (bytes) => compressSync(bytes, options), uncompress: (bytes) => uncompressSync(bytes, options) as Buffer }
}
