// DuckDB's fastest form of the job: row order is given up. Usage: duckdb.js default|small IN OUT DELIMITER [PARTITION_KEY]
import { runQuery, toSqlLiteral } from '../duckdb.js'

const [buffers, input, out, delimiter, key] = process.argv.slice(2)
const isSmall = buffers === 'small'
const layout = key ? `partition_by (${key})` : 'per_thread_output'
await runQuery('set preserve_insertion_order = false')
if (isSmall) await runQuery("set memory_limit = '200MB'")
const readOptions = `delim = ${toSqlLiteral(delimiter)}${isSmall ? ', buffer_size = 4000000, max_line_size = 1000000' : ''}`
const writeOptions = `format parquet, compression snappy, ${layout}${isSmall ? ", row_group_size_bytes '16MB'" : ''}`
await runQuery(`copy (from read_csv(${toSqlLiteral(input)}, ${readOptions})) to ${toSqlLiteral(out)} (${writeOptions})`)
