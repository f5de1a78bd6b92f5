import { closeSync, openSync, readdirSync, readSync, statSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { yieldIfBusy } from '../../event-loop.ts'
import { MAGIC } from '../../parquet/format.ts'
import { ignoreFailure } from '../../storage/local/ignore-failure.ts'
import { checkWritable, resolveRealPath } from '../../storage/local/paths.ts'
import {
  checkOverwriteAllowed,
  createNotDatasetError,
  createProtectedPathError,
  createRootIsFileError,
  hasDataFileName,
  isMarkerFile,
} from '../guard.ts'
import type { OverwriteRules } from '../protocol.ts'
import { listRootContent } from './swap.ts'
import type { Target } from './target.ts'

/** Throws if `rules` forbid changing the dataset directory at `realPath`. Returns its data files, each as an array of path segments. */
export async function checkRoot({ path, realPath }: Target, rules: OverwriteRules): Promise<string[][]> {
  const stats = statSync(realPath, { throwIfNoEntry: false })
  if (stats && !stats.isDirectory()) throw createRootIsFileError(path)
  if (stats) checkWritable(realPath)
  const rootEntries = new Set(listRootContent(realPath))
  if (rootEntries.size === 0) return []
  checkOverwriteAllowed(path, rules)
  if (realPath === ignoreFailure(() => resolveRealPath(homedir()))) throw createProtectedPathError(path, rules, 'it is your home directory')
  const files: string[][] = []
  const visitDirectory = async (parts: string[]): Promise<void> => {
    await yieldIfBusy()
    // Renaming an ancestor would bypass a read-only directory's permissions, and leave an old dataset that cannot be removed.
    checkWritable(join(realPath, ...parts))
    for (const entry of readdirSync(join(realPath, ...parts), { withFileTypes: true })) {
      const { name } = entry
      if ((parts.length === 0 && !rootEntries.has(name)) || (entry.isFile() && isMarkerFile(name))) continue
      if (entry.isDirectory() && name.includes('=')) await visitDirectory([...parts, name])
      else if (entry.isFile() && parts.length > 0 && (hasDataFileName(name, rules) || isParquet(join(realPath, ...parts, name))))
        files.push([...parts, name])
      else throw createNotDatasetError(path, rules, join(...parts, name))
    }
  }
  await visitDirectory([])
  return files
}

/** Returns the size of the file at `target`, or undefined if there is none. */
export function getTargetSize(target: Target): number | undefined {
  return statSync(target.path, { throwIfNoEntry: false })?.size
}

/** Returns true if the file at `path` starts with the Parquet magic bytes. The `fileName` option allows any extension. */
function isParquet(path: string): boolean {
  const header = Buffer.alloc(MAGIC.length)
  const descriptor = openSync(path, 'r')
  try {
    readSync(descriptor, header)
  } finally {
    closeSync(descriptor)
  }
  return header.equals(MAGIC)
}
