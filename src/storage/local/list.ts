import { type BigIntStats, readdirSync, realpathSync, statSync } from 'node:fs'
import { join, sep } from 'node:path'
import { asCsvhiveError, getSystemCode } from '../../error.ts'
import { yieldIfBusy } from '../../event-loop.ts'
import { isGlob } from '../glob.ts'
import type { Store } from '../store.ts'

/** Returns the stats of `path`, following symbolic links, or undefined if it does not exist. */
export function readStats(path: string): BigIntStats | undefined {
  try {
    return statSync(path, { bigint: true })
  } catch (error) {
    if (['ENOENT', 'ENOTDIR', 'ENAMETOOLONG'].includes(getSystemCode(error) ?? '')) return undefined
    throw asCsvhiveError(error, `read ${path}`)
  }
}

/** Returns the kind of entry at `path`, or undefined if it does not exist. A pipe or a device is a 'stream'. */
export function getPathKind(path: string): Awaited<ReturnType<Store['getKind']>> {
  const stats = readStats(path)
  return stats && (stats.isFile() ? 'file' : stats.isDirectory() ? 'directory' : 'stream')
}

/**
 * Returns the files below `root` as arrays of path segments. `shouldEnter` selects the subdirectories by name. Symbolic links are followed
 * unless they form a cycle. A broken link is listed as a file, so that reading it reports an error.
 */
export async function listFiles(
  root: string,
  shouldEnter: (name: string) => boolean,
  directories: string[] = [],
  ancestors: string[] = [],
): Promise<string[][]> {
  await yieldIfBusy()
  const directory = join(root, ...directories)
  const realPath = realpathSync.native(directory)
  if (ancestors.includes(realPath)) return []
  const files: string[][][] = []
  for (const entry of readdirSync(directory, { withFileTypes: true })) {
    const parts = [...directories, entry.name]
    if (!(entry.isSymbolicLink() ? getPathKind(join(directory, entry.name)) === 'directory' : entry.isDirectory())) files.push([parts])
    else if (shouldEnter(entry.name)) files.push(await listFiles(root, shouldEnter, parts, [...ancestors, realPath]))
  }
  return files.flat()
}

/** Returns true if the local `path` has a wildcard. */
export function isLocalGlob(path: string): boolean {
  return isGlob(path.replaceAll(sep, '/'))
}

/** Returns the files and directories that `glob` matches. */
export async function expandGlob(glob: string): Promise<{ path: string; isDirectory: boolean }[]> {
  const { default: fastGlob } = await import('fast-glob')
  const matches = await fastGlob(glob.replaceAll(sep, '/'), { onlyFiles: false, objectMode: true })
  return matches.map(({ path, dirent }) => ({ path, isDirectory: dirent.isDirectory() }))
}
