import { parsePathKeys } from './keys.ts'
import type { ListedFile } from './list-files.ts'

/** Returns `files` stably sorted by the number N in their `chunkColumn=N` directory. Files without such a directory come last. */
export function groupFilesByChunk<T extends ListedFile>(files: T[], chunkColumn: string): T[] {
  return files
    .map((file) => ({ file, chunk: getChunkNumber(file, chunkColumn) ?? Number.MAX_VALUE }))
    .sort((a, b) => a.chunk - b.chunk)
    .map(({ file }) => file)
}

/** Returns the number in the `chunkColumn=N` directory of `file`, or undefined if there is none. */
export function getChunkNumber(file: ListedFile, chunkColumn: string): number | undefined {
  const text = parsePathKeys(file).get(chunkColumn) ?? ''
  return /^\d+$/.test(text) ? Number(text) : undefined
}
