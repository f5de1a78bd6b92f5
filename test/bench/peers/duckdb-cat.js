// Writes a dataset's rows as text, in order. Usage: duckdb-cat.js ROOT OUT csv|json
import { runQuery, toSqlLiteral } from '../duckdb.js'

const [root, out, format] = process.argv.slice(2)
await runQuery(`copy (from read_parquet(${toSqlLiteral(`${root}/**/*.parquet`)})) to ${toSqlLiteral(out)} (format ${format})`)
