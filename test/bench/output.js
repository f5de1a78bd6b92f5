import { readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { runQuery, toSqlLiteral } from './duckdb.js'

const toParquetScan = (root) => `read_parquet(${toSqlLiteral(join(root, '**', '*.parquet'))}, hive_partitioning = false)`

/** Returns the total row count and byte size of the Parquet files under `root`. */
export async function measureOutput(root) {
  const files = readdirSync(root, { recursive: true }).filter((name) => name.endsWith('.parquet'))
  const [[rows]] = await runQuery(`select count(*) from ${toParquetScan(root)}`)
  return { rows: Number(rows), bytes: files.reduce((sum, name) => sum + statSync(join(root, name)).size, 0) }
}

/** Returns the seconds that DuckDB takes to read every value under `root`. */
export async function measureScanTime(root) {
  const start = performance.now()
  await runQuery(`select max(hash(columns(*))) from ${toParquetScan(root)}`)
  return (performance.now() - start) / 1000
}

/** Throws unless the rows under `root` equal those that DuckDB reads from the CSV file `path` with the same types. */
export async function checkValues(root, { path, delimiter }) {
  const columns = (await runQuery(`describe from ${toParquetScan(root)}`)).map(
    ([name, type]) => `${toSqlLiteral(name)}: ${toSqlLiteral(type)}`,
  )
  const csv = `read_csv(${toSqlLiteral(path)}, auto_detect = false, header = true, delim = ${toSqlLiteral(delimiter)}, quote = '"', escape = '"', columns = {${columns}})`
  const computeChecksum = async (table) => String(await runQuery(`select sum(hash(*columns(*))) from ${table}`))
  if ((await computeChecksum(toParquetScan(root))) !== (await computeChecksum(csv)))
    throw new Error("its values differ from DuckDB's reading of the input")
}
