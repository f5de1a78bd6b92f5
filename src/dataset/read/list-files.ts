import { extname, relative, sep } from 'node:path'
import { joinPath } from '../../storage/address.ts'
import { getGlobPrefixes } from '../../storage/glob.ts'
import type { TransactionalStore } from '../../transaction/protocol.ts'

export interface ListedFile {
  path: string
  /** The names of the directories between the listed root directory and the file, outermost first. */
  directories: string[]
  /** A token that changes when the file is replaced, if the directory listing provides one. */
  identity?: string | undefined
}

export const DEFAULT_EXTENSIONS = ['.parquet', '.parq', '.pq']

/** Lists the non-hidden files under `root` in `store`, at any depth, that have one of `extensions`. */
export async function listDirectory(store: TransactionalStore, root: string, extensions: string[]): Promise<ListedFile[]> {
  const files = await store.list(root, (name) => !isHidden(name, true))
  return files
    .filter(({ parts }) => isRequested(parts, extensions))
    .map(({ parts, identity }) => ({ path: joinPath(root, parts), directories: parts.slice(0, -1), identity }))
}

/**
 * Lists the files in `store` that match `glob`, or returns undefined if it has no wildcard. Their root is the directory before the first
 * wildcard. `extensions` applies unless `glob` ends in an extension.
 */
export async function listGlob(store: TransactionalStore, glob: string, extensions: string[]): Promise<ListedFile[] | undefined> {
  const root = getGlobPrefixes(glob.replaceAll(sep, '/')).directoryPrefix || '.'
  const hasExplicitExtension = /\.(\w+|\{[\w,]+\})$/.test(glob)
  return (await store.glob(glob))?.flatMap(({ path, isDirectory, identity }) => {
    const parts = relative(root, path).split(sep)
    return !isDirectory && isRequested(parts, hasExplicitExtension ? undefined : extensions)
      ? [{ path, directories: parts.slice(0, -1), identity }]
      : []
  })
}

function isRequested(parts: string[], extensions: string[] | undefined): boolean {
  const lastIndex = parts.length - 1
  return !parts.some((name, i) => isHidden(name, i < lastIndex)) && (!extensions || hasExtension(parts[lastIndex], extensions))
}

/** Returns true if `name` starts with a dot or an underscore. As in Spark, a directory such as `_id=7` is a partition and is not hidden. */
function isHidden(name: string, isDirectory: boolean): boolean {
  return name.startsWith('.') || (name.startsWith('_') && !(isDirectory && name.includes('=')))
}

function hasExtension(name: string, extensions: string[]): boolean {
  const lowerCaseName = name.toLowerCase()
  return extensions.some((extension) =>
    extension ? lowerCaseName.endsWith(extension.toLowerCase().replace(/^\.?/, '.')) : extname(name) === '',
  )
}
