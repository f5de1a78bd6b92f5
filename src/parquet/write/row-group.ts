import { crc32 } from 'node:zlib'
import type { ByteSource } from '../../byte-source.ts'
import type { Batch, Column } from '../../columns/column.ts'
import { Sink } from '../../columns/sink.ts'
import type { Field } from '../../columns/types.ts'
import { type Encoding, Encodings } from '../format.ts'
import type { ColumnChunk } from '../read/footer.ts'
import { writeChunkMetadata, writeColumnChunk } from './column-chunk.ts'
import type { Encoder } from './encoder.ts'
import { shredColumn } from './shred.ts'
import { ThriftWriter } from './thrift.ts'

/** An encoded row group. It contains no file offsets, so it can be written at any offset of any file with the same schema. */
export interface RowGroup {
  rows: number
  pages: Uint8Array
  /** The CRC-32 of the row group's page bytes, which is verified when an interrupted write of a dataset resumes. */
  checksum: number
  /** The null count of each column. */
  nulls: Int32Array
  /** The serialized sizes, encodings and statistics of the row group's column chunks, from which the Parquet footer is written. */
  chunkMetadata: Uint8Array
}

/** Encodes row groups one column at a time, so that only one column has to be in memory. */
export class RowGroupWriter {
  readonly #encoder: Encoder
  readonly #pages: ThriftWriter
  readonly #chunkMetadata: ThriftWriter
  #nullCounts: number[] = []
  #pagesStart = 0
  #metadataStart = 0

  /**
   * Creates a writer that encodes pages with `encoder` into a buffer of initially `capacity` bytes. The row groups that it returns are
   * views of that shared memory, valid until `reset` is called.
   */
  constructor(encoder: Encoder, capacity = 1 << 20) {
    this.#encoder = encoder
    this.#pages = new ThriftWriter(new Sink(capacity, true))
    this.#chunkMetadata = new ThriftWriter(new Sink(1 << 20, true))
  }

  add(field: Field, column: Column): void {
    this.#nullCounts.push(column.nulls)
    const requestedEncoding = this.#encoder.encodings.get(field.name.toLowerCase())
    for (const leaf of shredColumn(field, column))
      writeColumnChunk(this.#pages, this.#chunkMetadata, this.#encoder, leaf, requestedEncoding)
  }

  /**
   * Adds a column to the current row group by copying its Parquet column chunks, `chunks`, without decoding them. `source` must be a file
   * that csvhive wrote with the same codec.
   */
  async copy(chunks: ColumnChunk[], source: ByteSource): Promise<void> {
    const { sink } = this.#pages
    this.#nullCounts.push(chunks[0].nulls ?? 0)
    for (const { encodings, entries, uncompressedBytes, bytes, start, dataStart, codec, nulls = 0, statistics = {} } of chunks) {
      sink.reserve(bytes)
      await source.read(sink.bytes.subarray(sink.at, sink.at + bytes), start)
      sink.at += bytes
      const encodingMask = encodings.reduce((bits, name) => bits | (1 << Encodings[name as Encoding]), 0)
      writeChunkMetadata(
        this.#chunkMetadata,
        [encodingMask, entries, uncompressedBytes, bytes, dataStart - start, Number(codec === 'UNCOMPRESSED')],
        (thrift) => {
          const { field_5: max, field_6: min, field_7: isMaxExact, field_8: isMinExact, field_9: nanCount } = statistics
          thrift.i64(3, nulls)
          if (max && min) thrift.binary(5, max).binary(6, min)
          if (isMaxExact !== undefined) thrift.boolean(7, isMaxExact).boolean(8, isMinExact)
          if (nanCount !== undefined) thrift.i64(9, Number(nanCount))
        },
      )
    }
  }

  /** Returns a row group of `rowCount` rows with the columns added since the previous call. */
  finish(rowCount: number): RowGroup {
    const pages = this.#pages.sink.getBytesFrom(this.#pagesStart)
    const chunkMetadata = this.#chunkMetadata.sink.getBytesFrom(this.#metadataStart)
    const group = { rows: rowCount, pages, checksum: crc32(pages), nulls: Int32Array.from(this.#nullCounts.splice(0)), chunkMetadata }
    this.#pagesStart = this.#pages.sink.at
    this.#metadataStart = this.#chunkMetadata.sink.at
    return group
  }

  write({ fields, columns, rows }: Batch): RowGroup {
    for (const [i, field] of fields.entries()) this.add(field, columns[i])
    return this.finish(rows)
  }

  /** The total size in bytes of the pages written since the last `reset`. */
  get size(): number {
    return this.#pages.sink.at
  }

  reset(): this {
    this.#nullCounts = []
    this.#pagesStart = this.#pages.sink.reset().at
    this.#metadataStart = this.#chunkMetadata.sink.reset().at
    return this
  }
}
