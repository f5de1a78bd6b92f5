import { parseType } from '../../columns/type-names.ts'
import { type Field, isNumber, STRING } from '../../columns/types.ts'
import type { Spelling } from '../../csv/spelling.ts'
import { CsvhiveError } from '../../error.ts'
import type { LayoutSettings } from '../../options/layout.ts'
import { Codecs } from '../../parquet/format.ts'
import type { ParquetFile } from '../../parquet/read/reader.ts'
import { type FooterEntry, getSpellings, readFooterEntry } from '../footer-entry.ts'
import { formatKey, type PartitionKey, parseKey } from '../partition-keys.ts'
import { type LoadHistory, readLoads } from './loads.ts'
import { type DatasetRoot, type ExistingFile, findLastFile, readFileFooter } from './stored-file.ts'

/** The files, schema and settings of an existing dataset, read before appending to it. */
export interface Snapshot extends LoadHistory {
  files: ExistingFile[]
  /** The names of the columns whose type may have defaulted to string because all their values so far are null. */
  untyped: string[]
  /** The columns of the files, followed by the partition keys that are not stored in the files. */
  fields: Field[]
  chunkColumn: string
  chunkDigits: number
  fileName: string
  keys: PartitionKey[]
  /** The partition path of the dataset's newest file, such as `year=2024/month=1/`, with a trailing slash. */
  lastPartition: string
  chunks: number
  /**
   * The number of chunks (numbered batches of input rows) at the end of the dataset that have no file because all their rows were dropped.
   */
  emptyChunks: number
  /** The total number of input rows read by all earlier writes to the dataset. */
  rows: number
  spellings: Map<string, Spelling>
  parquet: NonNullable<FooterEntry['parquet']>
}

/**
 * Reads the schema, partitioning and file naming of the existing dataset at `root` from the newest of its `files`. Throws if `options`
 * conflict with them, or if another program wrote one of the files.
 */
export async function readSnapshot(root: DatasetRoot, files: ExistingFile[], options: LayoutSettings): Promise<Snapshot> {
  const createAppendError = (cause: string): CsvhiveError => new CsvhiveError('SCHEMA', `Cannot append to ${root.path}: ${cause}.`)
  const lastFile = findLastFile(files)
  const file = await readFileFooter(root, lastFile)
  const entry = readFooterEntry(file.metadata)
  const { chunkColumn, partitionBy = [], emptyAfter = { chunks: 0, inputRows: 0 } } = entry ?? {}
  const matchesLayout = ({ parts, chunk }: Snapshot['files'][number]): boolean =>
    chunk > 0 && parts.length === partitionBy.length + 2 && parts[partitionBy.length].startsWith(`${chunkColumn}=`)
  const foreignFile = entry && chunkColumn ? files.find((file) => !matchesLayout(file)) : lastFile
  if (foreignFile || !entry || !chunkColumn) {
    const cause = `it was not written by csvhive alone, since another program wrote or rewrote ${foreignFile?.parts.join('/')}`
    throw createAppendError(
      `${cause}. Restore or remove that file, or build the dataset anew from all of its inputs with \`ifExists\` overwrite`,
    )
  }
  const existingKeyNames = partitionBy.map(formatKey)
  const requestedKeyNames = options.partitionBy?.map((key) => formatKey(parseKey(key, (name) => existingKeyNames.includes(name))))
  if ((options.chunkColumn ?? chunkColumn) !== chunkColumn)
    throw createAppendError(`its \`chunkColumn\` is ${chunkColumn}. Leave that option out`)
  const chunkDigits = lastFile.parts[partitionBy.length].length - chunkColumn.length - 1
  if ((options.chunkDigits ?? chunkDigits) !== chunkDigits)
    throw createAppendError(`its chunk numbers have ${chunkDigits} digits. Leave out \`chunkDigits\``)
  if ((requestedKeyNames ?? existingKeyNames).join('\n').toLowerCase() !== existingKeyNames.join('\n').toLowerCase()) {
    throw createAppendError(
      `${existingKeyNames.length ? `it is partitioned by ${existingKeyNames.join(', ')}` : 'it is not partitioned'}. Leave out \`partitionBy\``,
    )
  }
  const directoryOnlyKeys = partitionBy.filter(({ folder: directory }) => directory === undefined)
  const fields = [...file.fields, ...directoryOnlyKeys.map(({ name, type }) => ({ name, type: parseType(type) ?? STRING }))]
  return {
    files,
    ...(await readLoads(root, files)),
    // Format 1 does not record untyped columns, so any string column may be untyped.
    untyped: entry.format === 1 ? file.fields.filter(({ type }) => type.kind === 'string').map(({ name }) => name) : (entry.untyped ?? []),
    fields,
    chunkColumn,
    chunkDigits,
    fileName: lastFile.parts[lastFile.parts.length - 1],
    // Format 1 percent-encodes key names. The existing directory name is reused, so that the dataset has only one form of each.
    keys: partitionBy.map(({ type, ...key }, i) => ({
      ...key,
      folder: lastFile.parts[i].split('=')[0],
      inFiles: key.folder !== undefined,
      hasIsoSeparator: type.startsWith('timestamp') && files.some(({ parts }) => /=.*\dT\d/.test(parts[i])),
    })),
    lastPartition: lastFile.parts
      .slice(0, -2)
      .map((directory) => `${directory}/`)
      .join(''),
    chunks: lastFile.chunk + emptyAfter.chunks,
    emptyChunks: emptyAfter.chunks,
    rows: entry.firstRow - 1 + entry.inputRows + emptyAfter.inputRows,
    // Format 1 does not record the number format of its inputs.
    spellings:
      entry.format === 1
        ? new Map(fields.filter(({ type }) => isNumber(type)).map(({ name }) => [name, { unsettled: true }]))
        : getSpellings(entry),
    parquet: entry.format === 1 ? inferParquetOptions(file) : (entry.parquet ?? {}),
  }
}

/**
 * Returns the Parquet write options of a `file` from an old csvhive version that did not record them in the footer. Only the codec can be
 * recovered, from a column chunk.
 */
function inferParquetOptions(file: ParquetFile): Snapshot['parquet'] {
  const name = file.rowGroups ? file.openRowGroup(0).chunks(0)[0].codec.toLowerCase() : 'snappy'
  return name === 'snappy' ? {} : { compression: Object.hasOwn(Codecs, name) ? (name as keyof typeof Codecs) : 'none' }
}
