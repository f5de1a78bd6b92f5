// A typical JavaScript pipeline, with types from the first row. Usage: papaparse.js IN OUT DELIMITER
import { createReadStream, mkdirSync } from 'node:fs'
import { join } from 'node:path'
import Papa from 'papaparse'
import parquet from 'parquetjs-lite'

const [input, out, delimiter] = process.argv.slice(2)
const types = { number: 'DOUBLE', boolean: 'BOOLEAN' }

function inferSchema(row) {
  const createField = (value) => ({ type: types[typeof value] ?? 'UTF8', optional: true, compression: 'SNAPPY' })
  return new parquet.ParquetSchema(Object.fromEntries(Object.entries(row).map(([name, value]) => [name, createField(value)])))
}

mkdirSync(out)
const parser = Papa.parse(Papa.NODE_STREAM_INPUT, { delimiter, header: true, dynamicTyping: true, skipEmptyLines: true })
let writer
for await (const row of createReadStream(input, 'utf8').pipe(parser)) {
  writer ??= await parquet.ParquetWriter.openFile(inferSchema(row), join(out, 'data.parquet'))
  await writer.appendRow(row)
}
await writer.close()
