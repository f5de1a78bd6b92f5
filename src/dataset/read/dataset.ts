import { type Field, isNested } from '../../columns/types.ts'
import { CsvhiveError, getErrorMessage, throwIfAborted } from '../../error.ts'
import { openReader, type ParquetFile } from '../../parquet/read/reader.ts'
import { sortNaturally } from '../../storage/natural-order.ts'
import { type FooterEntry, readFooterEntry } from '../footer-entry.ts'
import { groupFilesByChunk } from './chunk-order.ts'
import { type PartitionColumn, readKeys } from './keys.ts'
import { type LocatedFiles, locateFiles } from './locate.ts'
import { openInOrder } from './open-ahead.ts'
import type { OpenOptions, ParquetSource } from './options.ts'

/**
 * One or more Parquet files, opened as one table. Opening a dataset that csvhive wrote reads only one footer, whatever the number of files.
 */
export interface Dataset extends LocatedFiles {
  /** The footer metadata of the dataset's first file. The other files must have the same schema unless `allowsMissingColumns` is set. */
  firstFile: Pick<ParquetFile, 'name' | 'fields' | 'metadata' | 'unsupported' | 'bytes' | 'groupRows'>
  /** The columns stored in the files, followed by the partition keys. */
  fields: Field[]
  keys: PartitionColumn[]
  /** Whether a file may lack some of the columns, which are then null in its rows. */
  allowsMissingColumns: boolean
  /** The csvhive entry in the first file's footer, if csvhive wrote the file. */
  entry: FooterEntry | undefined
  /** The key of the `chunk=NN` directories that number the batches of input rows; `chunk` by default. The dataset may have none of them. */
  chunkColumn: string
  /** Opens the Parquet file at index `part` in the dataset's file list. */
  open(part: number): Promise<OpenFile>
}

export type OpenFile = ParquetFile & { entry: FooterEntry | undefined }

/**
 * Opens the Parquet files of `source` as one table. `filterColumns` names the columns that row filters need in addition to
 * `options.columns`.
 */
export async function openDataset(
  source: ParquetSource,
  options: OpenOptions,
  filterColumns = Object.keys(options.where ?? {}),
): Promise<Dataset> {
  throwIfAborted(options.signal)
  const located = await locateFiles(source, options)
  try {
    return await createDataset(located, options, filterColumns)
  } catch (error) {
    located.close()
    throw error
  }
}

/**
 * Returns the columns of the Parquet files `parts` whose names are not in `knownNames`. `storageKind` decides whether footers are
 * prefetched. A file that cannot be opened is skipped, and fails later when its rows are read.
 */
async function findAdditionalFields(
  storageKind: LocatedFiles['storageKind'],
  parts: LocatedFiles['parts'],
  knownNames: Set<string>,
  options: OpenOptions,
): Promise<Field[]> {
  const fieldsByName = new Map<string, Field>()
  const open = (part: LocatedFiles['parts'][number]): Promise<ParquetFile | undefined> =>
    part
      .open()
      .then((source) => openReader(source, options))
      // A network error is rethrown, because skipping the file would lose its columns.
      .catch((error: unknown) => (error instanceof CsvhiveError && error.code === 'NETWORK' ? Promise.reject(error) : undefined))
  for await (const [, file] of openInOrder(storageKind, parts, open)) {
    throwIfAborted(options.signal)
    for (const field of file?.fields ?? [])
      if (!knownNames.has(field.name) && !fieldsByName.has(field.name)) fieldsByName.set(field.name, field)
  }
  return [...fieldsByName.values()]
}

async function createDataset(located: LocatedFiles, options: OpenOptions, filterColumns: string[]): Promise<Dataset> {
  const sorted = sortNaturally(located.parts, ({ path }) => path)
  const { name, fields, metadata, unsupported, bytes, groupRows, entry, close } = attachFooterEntry(
    await openReader(await sorted[0].open(), options),
  )
  close()
  const chunkColumn = entry?.chunkColumn ?? 'chunk'
  const parts = groupFilesByChunk(sorted, chunkColumn)
  // Some writers also store a partition key in the files, where it has its exact type.
  const keys = readKeys(parts, entry).filter((key) => !fields.some((field) => field.name === key.field.name))
  const knownNames = new Set([...fields, ...keys.map(({ field }) => field)].map(({ name }) => name))
  const allowsMissingColumns = entry?.chunk === undefined
  const additionalFields =
    allowsMissingColumns && !options.columns?.concat(filterColumns).every((name) => knownNames.has(name))
      ? await findAdditionalFields(located.storageKind, sorted.slice(1), knownNames, options)
      : []
  return {
    ...located,
    parts,
    firstFile: { name, fields, metadata, unsupported, bytes, groupRows },
    allowsMissingColumns,
    entry,
    fields: [...(parts.length > 1 ? [...fields, ...additionalFields].map(toNullableField) : fields), ...keys.map((key) => key.field)],
    keys,
    chunkColumn,
    open: async (part) => attachFooterEntry(await openReader(await parts[part].open(), options)),
  }
}

function attachFooterEntry(file: ParquetFile): OpenFile {
  try {
    return { ...file, entry: readFooterEntry(file.metadata) }
  } catch (error) {
    file.close()
    throw new CsvhiveError('PARQUET', `Cannot read ${file.name}. ${getErrorMessage(error)}`, error)
  }
}

/** Returns `field` as nullable at every depth, since another file may have nulls. A map's entries and keys stay required. */
function toNullableField(field: Field): Field {
  const { type } = field
  if (!isNested(type)) return { ...field, required: false }
  const fields = type.fields.map(toNullableField)
  if (type.kind === 'map' && isNested(fields[0].type)) fields[0].required = fields[0].type.fields[0].required = true
  return { ...field, required: false, type: { ...type, fields } }
}
