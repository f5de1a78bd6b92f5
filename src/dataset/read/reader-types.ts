import type { RecordBatch, Table } from 'apache-arrow'
import type { Row } from '../../interop/to-rows.ts'

/** An open Parquet source. Each method reads the source again, with the options that it was opened with. */
export interface ParquetReader {
  metadata: ParquetMetadata
  /** The names and types of the columns that the reader returns. */
  schema: ParquetColumn[]
  /** Reads row groups by their index in `metadata.rowGroups`, in the order given. */
  readRowGroups(indexes: readonly number[]): Promise<Table>
  /** Yields an Arrow record batch for each row group, with one in memory at a time. */
  batches(): AsyncGenerator<RecordBatch, void>
  rows(): AsyncGenerator<Row, void>
  /** Frees the temporary file in which a large input stream was buffered. Readers of paths or bytes hold nothing open between reads. */
  close(): void
}

export interface ParquetColumn {
  name: string
  /** The name of the column's type, such as `int64`, `decimal(10,2)` or `list<string>`. */
  type: string
  nullable: boolean
}

/** The combined footer metadata of a dataset's Parquet files, except those in partitions that the `where` row filter excludes. */
export interface ParquetMetadata {
  /** The total row count of the files, before the `where` filter and the `limit` option are applied to their rows. */
  rows: number
  bytes: number
  files: { path: string; rows: number; bytes: number; createdBy: string | undefined; metadata: Record<string, string> }[]
  /** The row groups of all the files, in order, each with its row count and its file's index in the metadata's `files` list. */
  rowGroups: { file: number; rows: number }[]
}
