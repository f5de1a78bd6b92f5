import * as z from 'zod/mini'
import type { Batch } from '../columns/column.ts'
import { formatType } from '../columns/type-names.ts'
import { CsvhiveError, throwIfAborted } from '../error.ts'
import { OutputSchema } from '../interop/output-schema.ts'
import { connectionShape } from '../options/connection.ts'
import { checkOptions, defineOption, signal } from '../options/option.ts'
import { defineTypesOption, parseDeclaredTypes, resolveWriteSettings, writingShape } from '../options/writing.ts'
import { checkEncodings, loadEncoder } from '../parquet/write/encoder.ts'
import { iterateBatches, type TableData } from '../pipeline/data/batches.ts'
import { encodeFileInDirectory, type FileContent } from '../pipeline/data/encode-file.ts'
import { iterateRowGroups } from '../pipeline/data/row-groups.ts'
import { isParquetOutput, type ParquetOutput, writeToOutput } from '../pipeline/data/write-file.ts'
import { createMemoryDirectory } from '../storage/memory-directory.ts'

const writeOptions = z.strictObject({
  to: defineOption(z.custom<ParquetOutput>(isParquetOutput), { expects: 'a path, a URL of a file or in a bucket, or a writable stream' }),
  types: defineTypesOption('type', "a column's type"),
  ...writingShape,
  ...connectionShape,
  signal,
})

export type WriteParquetOptions = z.input<typeof writeOptions>

export interface WrittenColumn {
  name: string
  /** The name of the column's data type, such as `int64`, `decimal(10,2)` or `list<string>`. */
  type: string
}

/** Writes `data` as one Parquet file to `options.to`, a path (atomically) or a stream. Without `to`, returns the file's bytes. */
export function writeParquet(data: TableData, options?: WriteParquetOptions & { to?: undefined }): Promise<Uint8Array>
export function writeParquet(data: TableData, options: WriteParquetOptions & { to: ParquetOutput }): Promise<undefined>
export function writeParquet(data: TableData, options?: WriteParquetOptions): Promise<Uint8Array | undefined>
export async function writeParquet(data: TableData, options?: WriteParquetOptions): Promise<Uint8Array | undefined> {
  const checkedOptions = checkOptions(writeOptions, options)
  throwIfAborted(checkedOptions.signal)
  const content = await createFileContent(data, checkedOptions)
  if (checkedOptions.to === undefined) {
    const file = await encodeFileInDirectory(content, createMemoryDirectory())
    return file.read(new Uint8Array(file.size), 0)
  }
  await writeToOutput(checkedOptions.to, content, checkedOptions)
  return undefined
}

/** Returns the columns that `writeParquet` would write for `data`. Reads all of `data`, and writes nothing. */
export async function parquetSchema(data: TableData, options?: WriteParquetOptions): Promise<WrittenColumn[]> {
  const checkedOptions = checkOptions(writeOptions, options)
  const schema = new OutputSchema(parseDeclaredTypes(checkedOptions.types))
  for await (const _ of iterateBatches(data, schema, () => schema.keepNullType())) throwIfAborted(checkedOptions.signal)
  return schema.fields.map(({ name, type }) => ({ name, type: formatType(type) }))
}

async function createFileContent(data: TableData, options: WriteParquetOptions): Promise<FileContent> {
  const settings = resolveWriteSettings(options)
  const schema = new OutputSchema(parseDeclaredTypes(options.types))
  let hasArrow = false
  const onArrow = (): void => {
    hasArrow = true
    schema.keepNullType()
  }
  async function* iterateAbortableBatches(): AsyncGenerator<Batch> {
    for await (const batch of iterateBatches(data, schema, onArrow)) {
      throwIfAborted(options.signal)
      yield batch
    }
  }
  async function getFooterContent(): ReturnType<FileContent['getFooterContent']> {
    const { fields } = schema
    if (!fields.length) throw new CsvhiveError('SCHEMA', 'The data has no columns, and a Parquet file needs one. Name them in `types`.')
    checkEncodings(settings, fields)
    const metadata = Object.entries(options.metadata ?? {})
    if (hasArrow) metadata.push(await (await import('../interop/arrow-schema.ts')).encodeArrowSchemaEntry(fields))
    return { fields, metadata }
  }
  return {
    encoder: await loadEncoder(settings),
    groups: iterateRowGroups(iterateAbortableBatches(), options.rowGroupSize),
    getFooterContent,
    signal: options.signal,
  }
}
