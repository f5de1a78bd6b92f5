// Reads a dataset with DuckDB, and its rejects files as text, into the form that model.js produces.
import { readdirSync, readFileSync } from 'node:fs'
import { basename, dirname, join, sep } from 'node:path'
import { DuckDBInstance } from '@duckdb/node-api'

const connection = await (await DuckDBInstance.create()).connect()

const VALUE_CONVERSIONS = { DATE: (date) => date.days, TIMESTAMP: (timestamp) => timestamp.micros }

function parseFileKey(relativePath) {
  const segments = dirname(relativePath).split(sep).map(decodeURIComponent)
  const chunkNumber = Number(segments.pop().replace(/^chunk=/, ''))
  return JSON.stringify([...segments, chunkNumber])
}

/** Each file is read on its own, so that DuckDB cannot cast a file with a different schema to that of the first. */
async function readDataFile(root, relativePath) {
  const path = join(root, relativePath)
  const reader = await connection.runAndReadAll('from read_parquet($1, hive_partitioning = false)', [path])
  const columns = reader.columnNames().map((name, columnIndex) => ({ name, type: String(reader.columnType(columnIndex)) }))
  const rows = reader.getRows()
  for (const [columnIndex, { type }] of columns.entries()) {
    const convertValue = VALUE_CONVERSIONS[type]
    if (convertValue) for (const row of rows) row[columnIndex] &&= convertValue(row[columnIndex])
  }
  return { path, key: parseFileKey(relativePath), columns, rows }
}

/** Returns `{ path, key, columns, rows }` for each Parquet file under `root`, in path order. */
export async function readDataFiles(root) {
  const relativePaths = readdirSync(root, { recursive: true }).filter((path) => path.endsWith('.parquet'))
  const files = []
  for (const relativePath of relativePaths.sort()) files.push(await readDataFile(root, relativePath))
  return files
}

/** Splits `text` after each line feed that is outside quotes. */
function splitRecords(text) {
  const records = []
  let isQuoted = false
  for (const line of text.split(/(?<=\n)/)) {
    records.push(isQuoted ? records.pop() + line : line)
    if (line.split('"').length % 2 === 0) isQuoted = !isQuoted
  }
  return records
}

/** Returns `{ path, header, records }` for each rejects file of `root`. */
export function readRejectsFiles(root) {
  const names = readdirSync(dirname(root)).filter((name) => name.startsWith(`${basename(root)}.rejects.`))
  return names.map((name) => {
    const path = join(dirname(root), name)
    const [header, ...records] = splitRecords(readFileSync(path, 'utf8'))
    return { path, header, records }
  })
}
