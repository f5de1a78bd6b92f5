import { type SpawnSyncOptions, spawnSync } from 'node:child_process'
import { mkdtempSync, readdirSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { type DuckDBConnection, DuckDBInstance } from '@duckdb/node-api'
import { onTestFinished } from 'vitest'

export const project = fileURLToPath(new URL('..', import.meta.url))
export const bin = join(project, 'dist', 'cli', 'main.js')

/** Creates a temporary directory that is removed when the test ends. */
export function createTestDirectory() {
  const path = realpathSync(mkdtempSync(join(tmpdir(), 'csvhive-test-')))
  onTestFinished(() => rmSync(path, { recursive: true, force: true }))
  return path
}

/** Writes `content` to the file `name` in a test directory. Also returns `root`, an output path there that does not exist yet. */
export function setUp(content: string | Uint8Array, name = 'input.csv') {
  const dir = createTestDirectory()
  const input = join(dir, name)
  writeFileSync(input, content)
  return { dir, input, root: join(dir, 'out') }
}

export function runCommand(args: string[], options: SpawnSyncOptions = {}) {
  const { status, stdout, stderr } = spawnSync(process.execPath, [bin, ...args], { maxBuffer: 2 ** 28, ...options })
  return { status, bytes: stdout as Buffer, stdout: String(stdout), stderr: String(stderr) }
}

let connection: DuckDBConnection | undefined

export async function runQuery(text: string) {
  if (!connection) {
    connection = await (await DuckDBInstance.create()).connect()
    await connection.run("set TimeZone = 'UTC'")
  }
  return (await connection.runAndReadAll(text)).getRowsJson()
}

export const toSqlLiteral = (text: string) => `'${text.replaceAll("'", "''")}'`

/** Returns the sorted relative paths of the files under `root`, with forward slashes. */
export function listFiles(root: string) {
  const entries = readdirSync(root, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile())
  return entries
    .map((entry) =>
      join(entry.parentPath, entry.name)
        .slice(root.length + 1)
        .replaceAll('\\', '/'),
    )
    .sort()
}

/** Returns a DuckDB table expression for the Parquet file or dataset at `path`, without its partition columns. */
export const toParquetScan = (path: string) =>
  `read_parquet(${toSqlLiteral(path.endsWith('.parquet') ? path : join(path, '**', '*.parquet'))}, hive_partitioning = false)`

/** Reads the file or dataset at `path` with DuckDB, and returns its column names, its column types and every value as text. */
export async function readBack(path: string) {
  const schemaRows = await runQuery(`describe from ${toParquetScan(path)}`)
  return {
    names: schemaRows.map(([name]) => name),
    types: schemaRows.map(([, type]) => type),
    rows: await runQuery(`select columns(*)::varchar from ${toParquetScan(path)}`),
  }
}
