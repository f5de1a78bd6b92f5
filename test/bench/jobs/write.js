// Times writing columns in memory, each library's own form of them, to Snappy-compressed bytes. Usage: write.js LIBRARY FILE
import { timeLibraryCall } from './timed.js'

await timeLibraryCall({
  async csvhive(bytes) {
    const { readParquet, writeParquet } = await import('csvhive')
    const table = await readParquet(bytes)
    return async () => (await writeParquet(table)).length
  },

  async 'hyparquet-writer'({ buffer: file }) {
    const { parquetMetadata, parquetRead } = await import('hyparquet')
    const { parquetWriteBuffer } = await import('hyparquet-writer')
    const { schema } = parquetMetadata(file)
    const chunks = []
    await parquetRead({ file, onChunk: (chunk) => chunks.push(chunk) })
    chunks.sort((a, b) => a.rowStart - b.rowStart)
    const getColumnValues = (name) => chunks.flatMap((chunk) => (chunk.columnName === name ? Array.from(chunk.columnData) : []))
    const columnData = schema.slice(1).map(({ name }) => ({ name, data: getColumnValues(name) }))
    return () => parquetWriteBuffer({ columnData, schema }).byteLength
  },

  async 'parquet-wasm'(bytes) {
    const wasm = await import('parquet-wasm/node')
    const arrow = wasm.readParquet(bytes, { batchSize: 65_536 }).intoIPCStream()
    const settings = new wasm.WriterPropertiesBuilder().setCompression(wasm.Compression.SNAPPY).build()
    return () => wasm.writeParquet(wasm.Table.fromIPCStream(arrow), settings).length
  },
})
