import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { type OpenOptions, openParquet, type ParquetSource } from 'csvhive'
import { parquetMetadata } from 'hyparquet'
import { type ParquetWriteOptions, parquetWriteBuffer } from 'hyparquet-writer'
import { createTestDirectory, runQuery, toSqlLiteral } from '../../support.ts'

/** Writes the result of `query` to a Parquet file with DuckDB, and returns its path. */
export async function writeWithDuckdb(query: string, options = '', path = join(createTestDirectory(), 'data.parquet')) {
  await runQuery(`copy (${query}) to ${toSqlLiteral(path)} (format parquet${options && `, ${options}`})`)
  return path
}

/** Returns the bytes of a Parquet file of `columns`, written by hyparquet-writer. */
export function writeWithHyparquet(columns: Record<string, unknown[]>, options: Partial<ParquetWriteOptions> = {}) {
  const columnData = Object.entries(columns).map(([name, data]) => ({ name, data }))
  return Buffer.from(parquetWriteBuffer({ columnData, ...options }))
}

/** Returns the bytes of a Parquet file of `columns` whose csvhive footer entry has the fields of `entry`. */
export function writeChunkBytes(columns: Record<string, unknown[]>, entry: object) {
  const value = JSON.stringify({ format: 1, chunkColumn: 'chunk', firstRow: 1, inputRows: 1, ...entry })
  return writeWithHyparquet(columns, { kvMetadata: [{ key: 'csvhive', value }] })
}

/** Writes `files`, a map from relative path to content, to a test directory, and returns the directory. */
export function createFileTree(files: Record<string, Uint8Array | string>) {
  const root = createTestDirectory()
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true })
    writeFileSync(join(root, path), content)
  }
  return root
}

export async function readAllRows(source: ParquetSource, options?: OpenOptions) {
  const reader = await openParquet(source, options)
  const rows = []
  for await (const row of reader.rows()) rows.push(row)
  reader.close()
  return rows
}

export async function readColumnValues(source: ParquetSource, name: string, options?: OpenOptions) {
  return (await readAllRows(source, options)).map((row) => row[name])
}

/** Returns a copy of `file` in which the column chunks that `shouldCorrupt` selects are overwritten, so that reading them fails. */
export function corruptColumnChunks(file: Uint8Array | string, shouldCorrupt: (group: number, column: number) => boolean) {
  const bytes = Buffer.from(typeof file === 'string' ? readFileSync(file) : file)
  for (const [group, { columns }] of parquetMetadata(bytes).row_groups.entries()) {
    for (const [column, { meta_data: chunk }] of columns.entries()) {
      const start = Number(chunk?.dictionary_page_offset ?? chunk?.data_page_offset)
      if (shouldCorrupt(group, column)) bytes.fill(0xff, start, start + Number(chunk?.total_compressed_size))
    }
  }
  return bytes
}
