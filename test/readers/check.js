// Checks that other programs read a chunked and a partitioned dataset with the right rows and types.
// Usage: node test/readers/check.js [duckdb] [pyarrow] [polars] [spark]
// PEER_PYTHON is a Python with pyarrow and polars, and PEER_SPARK one with pyspark. By default, every reader that is set up runs.
import { deepStrictEqual } from 'node:assert'
import { execFileSync } from 'node:child_process'
import { mkdtempSync, readFileSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { buildDataset } from 'csvhive'
import { runQuery, toSqlLiteral } from '../bench/duckdb.js'
import { CHUNK_SIZE, columns, csv, expectedRows, READERS } from './table.js'

const { PEER_PYTHON, PEER_SPARK } = process.env
const pythons = { pyarrow: PEER_PYTHON, polars: PEER_PYTHON, spark: PEER_SPARK }
const layouts = { chunked: {}, partitioned: { partitionBy: ['region'] } }

async function readWithDuckdb(root) {
  const table = `read_parquet(${toSqlLiteral(join(root, '**', '*.parquet'))}, hive_partitioning = true, hive_types = {chunk: int})`
  await runQuery("set TimeZone = 'UTC'")
  const schemaRows = await runQuery(`describe from ${table}`)
  const values = schemaRows.map(([name, type]) =>
    type.startsWith('TIMESTAMP') ? `strftime(${name}, '%Y-%m-%d %H:%M:%S.%f')` : `${name}::varchar`,
  )
  const rows = await runQuery(`select ${values} from ${table}`)
  return { names: schemaRows.map(([name]) => name), types: schemaRows.map(([, type]) => type), rows }
}

function readWithPython(reader, root) {
  const outputPath = `${root}.json`
  const script = fileURLToPath(new URL('read.py', import.meta.url))
  execFileSync(pythons[reader], [script, reader, root, outputPath], {
    stdio: 'pipe',
    cwd: join(root, '..'),
    env: { ...process.env, TZ: 'UTC' },
  })
  return JSON.parse(readFileSync(outputPath, 'utf8'))
}

function assertExpectedTable({ names, types, rows }, reader, layout) {
  const keyByName = (values) => Object.fromEntries(names.map((name, i) => [name, values[i]]))
  deepStrictEqual(keyByName(types), Object.fromEntries(columns.map(({ name, types }) => [name, types[READERS.indexOf(reader)]])))
  const actualRows = rows.map(keyByName)
  // Partitions regroup the rows, and Spark takes files in any order.
  if (layout === 'partitioned' || reader === 'spark') actualRows.sort((a, b) => a.id - b.id)
  deepStrictEqual(actualRows, expectedRows)
}

async function checkReader(reader, layout, root) {
  try {
    assertExpectedTable(reader === 'duckdb' ? await readWithDuckdb(root) : readWithPython(reader, root), reader, layout)
    console.log(`${reader}, ${layout}: ok`)
  } catch (error) {
    console.log(`${reader}, ${layout}: FAILED\n${error.message}`)
    process.exitCode = 1
  }
}

const requestedReaders = process.argv.slice(2)
const available = READERS.filter((reader) => reader === 'duckdb' || pythons[reader])
const missing = (requestedReaders.length ? requestedReaders : READERS).filter((reader) => !available.includes(reader))
if (missing.length) console.error(`Not run: ${missing.join(', ')}. The readers are ${READERS.join(', ')}; set PEER_PYTHON and PEER_SPARK.`)
if (missing.length && requestedReaders.length) process.exit(2)

const directory = mkdtempSync(join(tmpdir(), 'csvhive-readers-'))
try {
  for (const [layout, options] of Object.entries(layouts)) {
    const root = join(directory, layout)
    await buildDataset({ text: csv }, root, { chunkSize: CHUNK_SIZE, types: { small: 'int32', price: 'decimal(12,2)' }, ...options })
    for (const reader of requestedReaders.length ? requestedReaders : available) await checkReader(reader, layout, root)
  }
} finally {
  rmSync(directory, { recursive: true, force: true })
}
