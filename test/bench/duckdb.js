import { DuckDBInstance } from '@duckdb/node-api'

const connection = await (await DuckDBInstance.create()).connect()

export const toSqlLiteral = (text) => `'${text.replaceAll("'", "''")}'`

export async function runQuery(text) {
  return (await connection.runAndReadAll(text)).getRows()
}
