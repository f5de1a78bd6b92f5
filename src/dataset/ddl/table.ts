import { basename, extname } from 'node:path'
import { type Field, STRING } from '../../columns/types.ts'
import { CsvhiveError } from '../../error.ts'
import { isInBucket, normalizeBucketUrl, toAbsolutePath } from '../../storage/address.ts'
import { resolveStore } from '../../transaction/workspace.ts'
import { openDataset } from '../read/dataset.ts'
import { parsePathKeys } from '../read/keys.ts'
import { DEFAULT_EXTENSIONS } from '../read/list-files.ts'

export interface TableOptions {
  name?: string | undefined
  location?: string | undefined
}

/** The description of a Parquet dataset that is needed to generate its CREATE TABLE statement for a SQL query engine. */
export interface HiveTable {
  name: string
  /** The URL or absolute path of the dataset's root directory. */
  location: string
  columns: Field[]
  /** The partition keys, one for each directory level, outermost first. */
  keys: Field[]
  /** The suffix of the data files' names. */
  fileSuffix: string
}

/** Describes the dataset at `rootPath` as a table. `options` overrides the table's name and location. */
export async function describeTable(rootPath: string, options: TableOptions): Promise<HiveTable> {
  const root = isInBucket(rootPath) ? normalizeBucketUrl(rootPath) : rootPath
  const store = await resolveStore(root, {})
  if ((await store.getKind(root)) !== 'directory')
    throw new CsvhiveError('INPUT', `${root} is not a directory. Give the root of a dataset.`)
  // The `fileName` option allows any extension, so the extension is taken from an existing data file.
  const filePaths = (await store.list(root, (name) => name.includes('='))).map(({ parts }) => parts)
  const dataFileName = filePaths.find((parts) => parts.length > 1 && !/^[._]/.test(parts[parts.length - 1]))?.at(-1)
  const dataset = await openDataset(root, {
    extensions: [...DEFAULT_EXTENSIONS, ...(dataFileName === undefined ? [] : [extname(dataFileName)])],
  })
  dataset.close()
  const columns = dataset.fields.slice(0, dataset.fields.length - dataset.keys.length)
  const [first] = dataset.parts
  const keys = Array.from(parsePathKeys(first).keys(), (name) => {
    // A key that only duplicates a column under another name has no recorded type, and is a string.
    const type =
      name === dataset.entry?.chunkColumn
        ? ({ kind: 'int32' } as const)
        : (dataset.fields.find((field) => field.name === name)?.type ?? STRING)
    return { name, type }
  })
  const isKey = ({ name }: Field): boolean => keys.some((key) => key.name === name)
  const path = toAbsolutePath(root)
  return {
    name: options.name ?? basename(path),
    location: (options.location ?? path).replace(/(?<=.)\/+$/, ''),
    columns: columns.filter((column) => !isKey(column)),
    keys,
    fileSuffix: extname(first.path) || basename(first.path),
  }
}
