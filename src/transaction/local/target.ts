import { existsSync, lstatSync, mkdirSync, readFileSync, readlinkSync, realpathSync, statSync } from 'node:fs'
import { basename, dirname, join, resolve } from 'node:path'
import { ignoreFailure } from '../../storage/local/ignore-failure.ts'
import { checkWritable, findExistingAncestor, isWritable, resolveRealPath } from '../../storage/local/paths.ts'

/** The name of the directory for temporary files and locks, when it must be inside the dataset directory instead of beside it. */
export const INNER_STAGING = '.csvhive'

/**
 * The name of an empty directory that exists in a dataset while a commit moves files one by one, because the dataset directory cannot be
 * renamed. csvhive's readers wait until it is removed.
 */
export const COMMIT_MARKER = '.csvhive-commit'

/** The location of the output on the local disk. */
export interface Target {
  /** The user-supplied path, made absolute. */
  path: string
  /** The path with symbolic links resolved, so that a commit replaces a link's target and not the link. */
  realPath: string
  /** Whether the output directory cannot be renamed (a mount point, for example), so that only its content can be replaced. */
  isUnrenamable: boolean
  /** The outermost of the output's parent directories that this job had to create, if any. */
  createdParent: string | undefined
}

/** Resolves the absolute output `path` to a `Target`, and creates its missing parent directories. */
export function locateTarget(path: string): Target {
  let resolvedPath = path
  // A link may point to a directory that does not exist yet.
  for (let linkCount = 0; linkCount < 40 && lstatSync(resolvedPath, { throwIfNoEntry: false })?.isSymbolicLink(); linkCount++)
    resolvedPath = resolve(realpathSync(dirname(resolvedPath)), readlinkSync(resolvedPath))
  if (!existsSync(resolvedPath)) checkWritable(findExistingAncestor(resolvedPath))
  const createdParent = existsSync(dirname(resolvedPath)) ? undefined : mkdirSync(dirname(resolvedPath), { recursive: true })
  const realPath = resolveRealPath(resolvedPath)
  const isDirectory = statSync(realPath, { throwIfNoEntry: false })?.isDirectory() ?? false
  const isUnrenamable =
    isDirectory && (!isWritable(dirname(realPath)) || isMountPoint(realPath) || realPath === ignoreFailure(() => realpathSync.native('.')))
  return { path, realPath, isUnrenamable, createdParent: createdParent && resolveRealPath(createdParent) }
}

function isMountPoint(directory: string): boolean {
  if (directory === dirname(directory) || statSync(directory).dev !== statSync(dirname(directory)).dev) return true
  // A bind mount can have the same device number as its parent, so check the mount table too.
  const mounts = ignoreFailure(() => readFileSync('/proc/self/mountinfo', 'utf8').split('\n')) ?? []
  return mounts.some(
    (line) => line.split(' ')[4]?.replace(/\\(\d{3})/g, (_, octal: string) => String.fromCharCode(Number.parseInt(octal, 8))) === directory,
  )
}

/**
 * Returns the two possible directories for the temporary files of the output `realPath`: beside it and inside it. The one to use comes
 * first, which is the inner one if `isUnrenamable`.
 */
export function getStagingDirectories({ realPath, isUnrenamable }: Target): [string, string] {
  const siblingPath = join(dirname(realPath), `.${basename(realPath)}.csvhive`)
  const innerPath = join(realPath, INNER_STAGING)
  return isUnrenamable ? [innerPath, siblingPath] : [siblingPath, innerPath]
}
