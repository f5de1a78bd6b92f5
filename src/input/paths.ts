import { type BigIntStats, readdirSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { CsvhiveError } from '../error.ts'
import { expandGlob, isLocalGlob, readStats } from '../storage/local/list.ts'
import { sortNaturally, toSortKey } from '../storage/natural-order.ts'
import { mayBeTable, shouldReportSkipped } from './names.ts'

interface FoundFile {
  path: string
  stats: BigIntStats
}

interface FileSearchResult {
  files: FoundFile[]
  /** The skipped files and subdirectories that the user may have intended to include. */
  skippedPaths: string[]
}

/**
 * Returns the files of the path, directory or glob `path`, omitting matches for which `isExcluded` is true. An existing path is never
 * treated as a glob.
 */
export async function findFiles(path: string, isExcluded: (path: string) => boolean): Promise<FileSearchResult> {
  const stats = readStats(path)
  if (!stats) return findGlobMatches(path, isExcluded)
  return stats.isDirectory() ? findTableFiles(path, isExcluded) : { files: [{ path, stats }], skippedPaths: [] }
}

function findTableFiles(directory: string, isExcluded: (path: string) => boolean): FileSearchResult {
  const names = readdirSync(directory)
  const files = selectRegularFiles(
    names
      .filter(mayBeTable)
      .map((name) => join(directory, name))
      .filter((path) => !isExcluded(path)),
  )
  if (files.length > 0)
    return {
      files,
      skippedPaths: listSkippedPaths(
        names.filter(shouldReportSkipped).map((name) => join(directory, name)),
        files,
      ),
    }
  throw createNoTablesError(directory)
}

async function findGlobMatches(path: string, isExcluded: (path: string) => boolean): Promise<FileSearchResult> {
  if (/[\r\n]/.test(path)) throw new CsvhiveError('INPUT', 'The input is a path with line breaks in it. Pass literal text as { text }.')
  if (!isLocalGlob(path)) throw createMissingInputError(path)
  const matches = (await expandGlob(path)).map((match) => match.path)
  const files = selectRegularFiles(matches.filter((match) => !isExcluded(match)))
  if (files.length === 0) throw createNoMatchError(path)
  return { files, skippedPaths: listSkippedPaths(matches, files) }
}

/** Returns the `paths` that are neither one of `files` nor an ancestor directory of one. */
function listSkippedPaths(paths: string[], files: FoundFile[]): string[] {
  const usedPaths = new Set<string>()
  for (let { path } of files) for (; !usedPaths.has(path); path = dirname(path)) usedPaths.add(path)
  return sortNaturally(
    paths.filter((path) => !usedPaths.has(path)),
    toSortKey,
  )
}

/** Returns the regular files among `paths`, in natural order. A broken link is an error, because it indicates missing data. */
function selectRegularFiles(paths: string[]): FoundFile[] {
  return sortNaturally(paths, toSortKey).flatMap((path) => {
    const stats = readStats(path)
    if (!stats) throw createMissingInputError(path)
    return stats.isFile() ? [{ path, stats }] : []
  })
}

/** Returns the error for a `directory` that contains no data files. */
export function createNoTablesError(directory: string): CsvhiveError {
  return new CsvhiveError(
    'INPUT',
    `The directory ${directory} holds no data files. To look in its subdirectories, give a glob such as **/*.csv.`,
  )
}

/** Returns the error for a `glob` that matches no file. */
export function createNoMatchError(glob: string): CsvhiveError {
  return new CsvhiveError('INPUT', `No file matches ${glob}. Check the pattern, and the directory that it starts from.`)
}

/** Returns the error for an input `path` that does not exist. */
export function createMissingInputError(path: string): CsvhiveError {
  return new CsvhiveError('INPUT', `The input ${path || '""'} does not exist. Check the path.`)
}
