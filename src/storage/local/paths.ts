import { accessSync, constants, existsSync, realpathSync } from 'node:fs'
import { dirname, join, relative } from 'node:path'
import { CsvhiveError } from '../../error.ts'
import { ignoreFailure } from './ignore-failure.ts'

/** Returns the absolute `path` if it exists, and otherwise its nearest existing ancestor. */
export function findExistingAncestor(path: string): string {
  return existsSync(path) || path === dirname(path) ? path : findExistingAncestor(dirname(path))
}

/** Resolves the symbolic links in `path`, so that it can be compared with the paths of input files. The path need not exist. */
export function resolveRealPath(path: string): string {
  const existing = findExistingAncestor(path)
  return join(ignoreFailure(() => realpathSync.native(existing)) ?? existing, relative(existing, path))
}

/** Returns true if this process has write permission for `directory`. */
export function isWritable(directory: string): boolean {
  try {
    accessSync(directory, constants.W_OK)
    return true
  } catch {
    return false
  }
}

/** Throws unless this process has write permission for `directory`. */
export function checkWritable(directory: string): void {
  if (isWritable(directory)) return
  throw new CsvhiveError(
    'IO',
    `Cannot write to ${directory}: permission was denied, or it is read-only. Make it writable, or choose another path.`,
  )
}
