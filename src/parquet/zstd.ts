import { loadDependency } from '../installed.ts'

type Zstd = typeof import('@foxglove/wasm-zstd')

/** Loads the zstd library for Parquet pages. The library loads its WebAssembly binary by file path, so it must not be bundled. */
export async function loadPageZstd(): Promise<Zstd> {
  const zstd: Zstd = loadDependency('@foxglove/wasm-zstd', (require) => require('@foxglove/wasm-zstd'))
  await zstd.isLoaded
  return zstd
}
