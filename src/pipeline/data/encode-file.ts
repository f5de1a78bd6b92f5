import type { Batch } from '../../columns/column.ts'
import { formatType } from '../../columns/type-names.ts'
import type { Field } from '../../columns/types.ts'
import { StagedFiles } from '../../dataset/write/staged-files.ts'
import { CsvhiveError, quoteForMessage, throwIfAborted } from '../../error.ts'
import type { Encoder } from '../../parquet/write/encoder.ts'
import { createFileLayout } from '../../parquet/write/footer.ts'
import type { RowGroup } from '../../parquet/write/row-group.ts'
import { RowGroupWriter } from '../../parquet/write/row-group.ts'
import type { WorkDirectory, WorkFile } from '../../storage/store.ts'
import { ChunkSink, createPlainLayout } from '../sink/chunk-sink.ts'
import { getSchemaVersion } from '../sink/recast.ts'
import { FileEncoder } from './file-encoder.ts'

/** The contents of one Parquet file, and its encoder. */
export interface FileContent {
  encoder: Encoder
  groups: AsyncIterable<Batch>
  /** Returns the final schema and the footer entries. Call it after `groups` is exhausted. */
  getFooterContent(): Promise<{ fields: Field[]; metadata: [string, string][] }>
  signal: AbortSignal | undefined
}

/**
 * Encodes `groups` as one Parquet file and yields its bytes, one row group at a time and then the footer. Throws if a later group changes
 * the schema incompatibly, because bytes already yielded cannot be rewritten.
 */
export async function* encodeFileToStream({ encoder, groups, getFooterContent, signal }: FileContent): AsyncGenerator<Uint8Array> {
  const file = new FileEncoder(encoder)
  for await (const group of groups) {
    throwIfAborted(signal)
    const changedField = file.findIncompatibleField(group.fields)
    if (changedField) throw createLateSchemaChangeError(changedField, file.fields)
    yield file.add(group)
  }
  const { fields, metadata } = await getFooterContent()
  yield await file.end(fields, metadata)
}

function createLateSchemaChangeError(field: Field, writtenFields: Field[]): CsvhiveError {
  const describeField = ({ type, required }: Field): string => `${formatType(type)}${required ? ' without nulls' : ''}`
  const previousField = writtenFields.find(({ name }) => name === field.name)
  const change = previousField ? `turned from ${describeField(previousField)} to ${describeField(field)}` : 'first appeared'
  return new CsvhiveError(
    'SCHEMA',
    `Column ${quoteForMessage(field.name)} ${change} after a row group had gone to the stream. Declare it in \`types\`, or write to a path.`,
  )
}

/** Encodes `groups` as one Parquet file in `directory`, and returns the file. Row groups are rewritten if a later one widens the schema. */
export async function encodeFileInDirectory(
  { encoder, groups, getFooterContent, signal }: FileContent,
  directory: WorkDirectory,
): Promise<WorkFile> {
  const { compression } = encoder.settings
  const writer = new RowGroupWriter(encoder)
  const encode = (batch: Batch): RowGroup => writer.reset().write(batch)
  const sink = new ChunkSink([], new StagedFiles(directory), directory, createPlainLayout({}), 0)
  for await (const batch of groups)
    await sink.store(1, getSchemaVersion(sink.versions, batch.fields), { groups: [{ directory: '', group: encode(batch) }], splits: [] })
  const { fields, metadata } = await getFooterContent()
  await sink.finish(fields, compression, encode)
  const staged = sink.files.get('', 1)
  await sink.files.writeFooter(staged, createFileLayout(fields, compression), metadata)
  throwIfAborted(signal)
  return staged.file
}
