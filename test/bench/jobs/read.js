// Times reading bytes into columns: an Arrow table, or for hyparquet its own arrays. Usage: read.js LIBRARY FILE
import { tableFromIPC } from 'apache-arrow'
import { timeLibraryCall } from './timed.js'

await timeLibraryCall({
  async csvhive(bytes) {
    const { readParquet } = await import('csvhive')
    return async () => void (await readParquet(bytes))
  },

  async hyparquet({ buffer: file }) {
    const { parquetRead } = await import('hyparquet')
    const { compressors } = await import('hyparquet-compressors')
    const chunks = []
    return () => parquetRead({ file, compressors, onChunk: (chunk) => chunks.push(chunk) })
  },

  async 'parquet-wasm'(bytes) {
    const wasm = await import('parquet-wasm/node')
    return () => void tableFromIPC(wasm.readParquet(bytes, { batchSize: 65_536 }).intoIPCStream())
  },
})
