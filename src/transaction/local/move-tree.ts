import { mkdirSync, readdirSync, renameSync, rmdirSync } from 'node:fs'
import { join } from 'node:path'
import { applyAccess, readAccess } from '../../storage/local/access.ts'

/** The suffix added to uncommitted data files that may be inside the dataset directory, so that a reader's `*.parquet` skips them. */
export const STAGED_SUFFIX = '.csvhive-staged'

/**
 * Moves the entries `names` (by default all) of the directory `from` into `to`, one file at a time. `STAGED_SUFFIX` is added to each file
 * name if `isStaging`, and removed otherwise. It can be interrupted and repeated. Returns the subdirectories of `to` that it moved files
 * into.
 */
export function moveTree(from: string, to: string, isStaging: boolean, names?: string[]): string[] {
  const included = names && new Set(names)
  const entries = readdirSync(from, { withFileTypes: true }).filter(({ name }) => included?.has(name) ?? true)
  return entries.flatMap((entry) => {
    const source = join(from, entry.name)
    if (!entry.isDirectory()) {
      const plainName = entry.name.endsWith(STAGED_SUFFIX) ? entry.name.slice(0, -STAGED_SUFFIX.length) : entry.name
      renameSync(source, join(to, isStaging ? plainName + STAGED_SUFFIX : plainName))
      return []
    }
    const target = join(to, entry.name)
    mkdirSync(target, { recursive: true })
    applyAccess(target, readAccess(source))
    const directories = moveTree(source, target, isStaging)
    rmdirSync(source)
    return [target, ...directories]
  })
}
