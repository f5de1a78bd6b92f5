import { yieldIfBusy } from '../../event-loop.ts'
import type { ParquetFile } from '../../parquet/read/reader.ts'
import { joinPath } from '../../storage/address.ts'
import type { Workspace } from '../../transaction/workspace.ts'
import { parsePartitionDirectory } from '../hive-path.ts'

/** A data file of an existing dataset. */
export interface ExistingFile {
  /** The segments of the file's path, relative to the root. */
  parts: string[]
  chunk: number
}

export type DatasetRoot = Pick<Workspace, 'path' | 'store'>

/**
 * Returns a descriptor of the data file whose path components, relative to the dataset's root, are `parts`. Its `chunk` is the number in
 * the parent directory's name (`chunk=NN`), or NaN if there is none.
 */
export function toExistingFile(parts: string[]): ExistingFile {
  return { parts, chunk: Number(/=(\d+)$/.exec(parts[parts.length - 2])?.[1]) }
}

/**
 * Returns the first of `files`, in path order, with the highest chunk number (NN in `chunk=NN`). Its footer describes the whole dataset.
 */
export function findLastFile(files: ExistingFile[]): ExistingFile {
  return files.reduce((last, file) =>
    file.chunk > last.chunk || (file.chunk === last.chunk && file.parts.join('/') < last.parts.join('/')) ? file : last,
  )
}

/** Opens the Parquet file whose path components, relative to the directory `path` in `store`, are `parts`. The caller must close it. */
export async function openExistingFile({ path, store }: DatasetRoot, { parts }: ExistingFile): Promise<ParquetFile> {
  await yieldIfBusy()
  const { openReader } = await import('../../parquet/read/reader.ts')
  return openReader(await store.open(joinPath(path, parts)))
}

/** Reads the footer of `existingFile` under `root`. The returned file is closed, so only its metadata can be used. */
export async function readFileFooter(root: DatasetRoot, existingFile: ExistingFile): Promise<ParquetFile> {
  const file = await openExistingFile(root, existingFile)
  file.close()
  return file
}

/** Returns a key for the partition `directories` that does not depend on how their names are escaped. */
export function normalizePartitionPath(directories: string[]): string {
  return JSON.stringify(directories.map(parsePartitionDirectory))
}
