import { formatType, isSameType } from '../../columns/type-names.ts'
import { type Field, isNested } from '../../columns/types.ts'
import type { Spelling } from '../../csv/spelling.ts'
import { resolveWriteSettings, type WritingOptions } from '../../options/writing.ts'
import { checkEncodings } from '../../parquet/write/encoder.ts'
import { createFileLayout } from '../../parquet/write/footer.ts'
import { FOOTER_FORMAT, FOOTER_KEY, type FooterEntry, groupSpellings, parquetOptions, type RejectFileRecord } from '../footer-entry.ts'
import { formatPartitionDirectory } from '../hive-path.ts'
import { excludePartitionFields, getKeyType, type PartitionKey } from '../partition-keys.ts'
import { countFileRows, type StagedFile, type StagedFiles } from '../write/staged-files.ts'
import { createArrowEntries } from './arrow-entries.ts'
import type { Snapshot } from './snapshot.ts'

/** The row and byte counts of the input behind one dataset chunk (a batch of consecutive rows, written to `chunk=NN` directories). */
export interface ChunkSpan {
  rows: number
  textBytes: number
  /** The number of input rows that were rejected as malformed (see the `badRows` option) or by the user's zod schema. */
  rejectedRows: number
  /** The number of rows passed to the user's transform function minus the number that it returned. Negative if it added rows. */
  droppedRows: number
}

/** The schema and input row counts of the newly written Parquet files, from which their footers are created. */
export interface StagedContents {
  /** The columns as they are stored in the row groups. */
  written: Field[]
  /** The names of the columns that were written but are omitted from the schema. */
  dropped: Set<string>
  /** The user-visible columns, in order, including the partition keys. */
  fields: Field[]
  chunks: ChunkSpan[]
  /** The text format (decimal mark, date pattern, etc.) of each input column, keyed by its name before any user-defined transform. */
  spellings: Map<string, Spelling>
  keys?: PartitionKey[]
  /** The names of the columns whose types were inferred rather than declared. */
  inferred: Set<string>
  /**
   * The names of the columns in the rows that user code supplied. Set only if there was such a row and the `evolve` option, which lets an
   * append change the schema, is on.
   */
  supplied?: string[] | undefined
}

/** The metadata about the whole dataset that is written to the footers of new Parquet files. */
export interface DatasetMetadata {
  chunkColumn: string
  snapshot: Snapshot | undefined
  /**
   * Returns the footer fields that are stored in only one of the new files, such as the dataset's totals. `chunks` holds the first and last
   * new chunk numbers (NN in `chunk=NN`), and `added` counts the new rows and files.
   */
  createRunFields(chunks: [number, number], added: NonNullable<FooterEntry['totals']>): Partial<FooterEntry>
}

export interface ClosedOutput {
  files: StagedFile[]
  rows: number
  /** The null count of each column, by name. */
  nulls: Map<string, number>
}

/**
 * Writes the Parquet footer of every unfinished file in `staged`, recording the final schema in `contents`, the write `options` and
 * `rejectFiles`, the files of rejected rows. Without `datasetMetadata`, the output is a single file that is not part of a dataset.
 */
export async function writeFooters(
  staged: StagedFiles,
  contents: StagedContents,
  options: WritingOptions,
  rejectFiles: RejectFileRecord[],
  datasetMetadata?: DatasetMetadata,
): Promise<ClosedOutput> {
  const { snapshot } = datasetMetadata ?? {}
  const { written, dropped, chunks, keys = [] } = contents
  const settings = resolveWriteSettings(options)
  checkEncodings(settings, written)
  // An output with no rows still gets one file, to record the schema or the number of input rows that a hook dropped.
  if (!staged.all.length && (!snapshot || chunks.some(({ rows }) => rows > 0)))
    staged.get(snapshot?.lastPartition ?? keys.map((key) => `${formatPartitionDirectory(key, null)}/`).join(''), 1)
  const files = staged.all
  const layout = createFileLayout(written, settings.compression, ({ name }) => dropped.has(name))
  const createEntry = createFooterEntryFactory(files, contents, options, rejectFiles, datasetMetadata)
  const metadata = [...(await createArrowEntries(getFileFields(contents, snapshot))), ...Object.entries(options.metadata ?? {})]
  const nullCounts = written.map(() => 0)
  const countRows = (stagedFiles: StagedFile[]): number => stagedFiles.reduce((total, file) => total + countFileRows(file), 0)
  // An append reads the first file of the last chunk. Its footer is written last, once the null counts of the other files are known.
  const summaryFile = files.find(({ chunk }) => chunk === files.at(-1)?.chunk)
  for (const file of files)
    if (file !== summaryFile)
      await staged.writeFooter(file, layout, [[FOOTER_KEY, JSON.stringify(createEntry(file.chunk))], ...metadata], nullCounts)
  if (summaryFile) {
    await staged.countNulls(summaryFile, nullCounts)
    const [firstChunk, rows] = [(snapshot?.chunks ?? 0) + 1, countRows(files)]
    const typedNames = new Set(snapshot?.fields.map(({ name }) => name))
    for (const name of snapshot?.untyped ?? []) typedNames.delete(name)
    const untyped = written.filter(
      ({ name, type }, i) =>
        nullCounts[i] === rows && type.kind === 'string' && contents.inferred.has(name) && !typedNames.has(name) && !dropped.has(name),
    )
    const runFields = datasetMetadata && {
      untyped: untyped.length ? untyped.map(({ name }) => name) : undefined,
      ...datasetMetadata.createRunFields([firstChunk, firstChunk + Math.max(0, chunks.length - 1)], { rows, files: files.length }),
    }
    await staged.writeFooter(summaryFile, layout, [
      [FOOTER_KEY, JSON.stringify({ ...createEntry(summaryFile.chunk), ...runFields })],
      ...metadata,
    ])
  }
  const nulls = new Map(written.map(({ name }, i) => [name, nullCounts[i]]))
  for (const [i, key] of keys.entries())
    if (!key.inFiles)
      nulls.set(key.name, countRows(files.filter(({ directory }) => directory.split('/')[i] === formatPartitionDirectory(key, null))))
  return { files, rows: countRows(files), nulls }
}

/**
 * Returns the `fields` that the Parquet files store, given the partition `keys`. A non-nested column whose type is unchanged uses its field
 * from `snapshot`, the existing dataset, so that Arrow readers see the same schema in old and new files.
 */
export function getFileFields({ fields, keys = [] }: StagedContents, snapshot: Snapshot | undefined): Field[] {
  const existingFields = new Map(snapshot?.fields.map((field) => [field.name, field]))
  return excludePartitionFields(fields, keys).map((field) => {
    const existingField = existingFields.get(field.name)
    return existingField && isSameType(existingField.type, field.type) && !isNested(existingField.type) ? existingField : field
  })
}

/**
 * Returns a function that creates csvhive's footer metadata for one of the new `files` from its chunk number: the number of its batch of
 * input rows, counting from 1 within this write.
 */
function createFooterEntryFactory(
  files: StagedFile[],
  contents: StagedContents,
  options: WritingOptions,
  rejectFiles: RejectFileRecord[],
  datasetMetadata?: DatasetMetadata,
): (chunk: number) => FooterEntry {
  const { chunkColumn, snapshot } = datasetMetadata ?? {}
  const { fields, chunks, keys = [] } = contents
  const partitionBy = keys.map((key) => {
    const { name, folder: directory, inFiles, part, timeZone } = key
    return { name, type: formatType(getKeyType(key, fields)), ...(inFiles && { folder: directory }), part, timeZone }
  })
  const firstRows = [(snapshot?.rows ?? 0) + 1]
  for (const [i, { rows }] of chunks.entries()) firstRows.push(firstRows[i] + rows)
  const nonEmptyChunks = [...new Set(files.map(({ chunk }) => chunk))]
  const emptyChunksBefore = new Map(
    nonEmptyChunks.map((chunk, i) => [chunk, chunk - 1 - (nonEmptyChunks[i - 1] ?? -(snapshot?.emptyChunks ?? 0))]),
  )
  // A column that this input lacks, or that was supplied as row objects, keeps the value format that the dataset has recorded.
  const parsedNames = new Set(Array.from(contents.spellings.keys(), (name) => name.toLowerCase()))
  const spellings = groupSpellings(
    new Map([...[...(snapshot?.spellings ?? [])].filter(([name]) => !parsedNames.has(name.toLowerCase())), ...contents.spellings]),
  )
  const parquet = Object.fromEntries(Object.entries(parquetOptions.parse(options)).filter(([, value]) => value !== undefined))
  return (chunk) => {
    const { rows = 0, textBytes = 0 } = chunks[chunk - 1] ?? {}
    const hasEmptyChunksAfter = chunk === nonEmptyChunks.at(-1) && chunk < chunks.length
    return {
      format: FOOTER_FORMAT,
      ...(chunkColumn && { chunk: (snapshot?.chunks ?? 0) + chunk, chunkColumn }),
      firstRow: firstRows[chunk - 1],
      inputRows: rows,
      inputBytes: textBytes || undefined,
      partitionBy: keys.length ? partitionBy : undefined,
      emptyBefore: emptyChunksBefore.get(chunk) || undefined,
      emptyAfter: hasEmptyChunksAfter
        ? { chunks: chunks.length - chunk, inputRows: firstRows[chunks.length] - firstRows[chunk] }
        : undefined,
      spellings,
      parquet: chunkColumn && Object.keys(parquet).length ? parquet : undefined,
      rejectFiles: rejectFiles.length ? rejectFiles : undefined,
    }
  }
}
