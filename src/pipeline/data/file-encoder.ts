import type { Batch } from '../../columns/column.ts'
import { type Field, isNested } from '../../columns/types.ts'
import { MAGIC } from '../../parquet/format.ts'
import type { Encoder } from '../../parquet/write/encoder.ts'
import { createFileLayout, encodeFooter, type WrittenRowGroup } from '../../parquet/write/footer.ts'
import { RowGroupWriter } from '../../parquet/write/row-group.ts'

/** Encodes batches as the consecutive buffers of one Parquet file. The caller owns each returned buffer. */
export class FileEncoder {
  readonly #encoder: Encoder
  readonly #writer: RowGroupWriter
  readonly #groups: WrittenRowGroup[] = []
  /** The indexes of the columns that have had a non-null value. */
  readonly #nonNullColumns = new Set<number>()
  #fields: Field[] = []

  constructor(encoder: Encoder) {
    this.#encoder = encoder
    this.#writer = new RowGroupWriter(encoder)
  }

  /** The schema of the row groups encoded so far. */
  get fields(): Field[] {
    return this.#fields
  }

  /** Returns the first of `fields` that is incompatible with the pages already written, if any. */
  findIncompatibleField(fields: Field[]): Field | undefined {
    if (this.#groups.length === 0 || fields === this.#fields) return undefined
    return fields.find((field, i) => {
      const written = this.#fields[i]
      // The pages of a flat column of nulls are the same for every type.
      const isFlatAllNull = written && !this.#nonNullColumns.has(i) && !isNested(written.type) && !isNested(field.type)
      return !isFlatAllNull && JSON.stringify(written) !== JSON.stringify(field)
    })
  }

  add(batch: Batch): Uint8Array {
    const { rows, pages, chunkMetadata } = this.#writer.reset().write(batch)
    const buffer = Buffer.concat([...this.#getHeaderBuffers(), pages])
    const metadataCopy = chunkMetadata.slice()
    this.#groups.push({ rows, chunkMetadata: async () => metadataCopy })
    this.#fields = batch.fields
    for (const [i, column] of batch.columns.entries()) if (column.nulls < rows) this.#nonNullColumns.add(i)
    return buffer
  }

  async end(fields: Field[], metadata: [string, string][]): Promise<Uint8Array> {
    const buffers = this.#getHeaderBuffers()
    for await (const bytes of encodeFooter(createFileLayout(fields, this.#encoder.settings.compression), this.#groups, metadata))
      buffers.push(bytes.slice())
    return Buffer.concat(buffers)
  }

  #getHeaderBuffers(): Uint8Array[] {
    return this.#groups.length ? [] : [MAGIC]
  }
}
