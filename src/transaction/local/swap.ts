import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmdirSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { CsvhiveError, getSystemCode } from '../../error.ts'
import { applyAccess, readAccess } from '../../storage/local/access.ts'
import { syncAll } from '../../storage/local/sync.ts'
import { moveTree, STAGED_SUFFIX } from './move-tree.ts'
import { COMMIT_MARKER, INNER_STAGING, type Target } from './target.ts'

// During a commit the old dataset is moved into the run's directory. Its name there records the commit's progress, so that any later run
// can roll the commit back. These names are stored on disk and must not change.

/** The name that the old dataset directory gets when a commit moves it, as a whole, into the job's temporary directory. */
const OLD_ROOT = 'old-root'
/** The name of the temporary directory that holds the old dataset's files while they are being moved out of the dataset or back. */
const OLD_CONTENT_PARTIAL = 'old-leaving'
/** The name of the temporary directory that holds the old dataset's files once all of them have been moved out of the dataset. */
const OLD_CONTENT_COMPLETE = 'old-left'
/** The name that the dataset directory has inside the job's temporary directory while a commit adds new subdirectories to it. */
const OLD_ROOT_APPENDING = 'old-growing'
/** The name of the JSON file that lists the files that a commit moves from the old dataset version to the new one, for rollback. */
const FILE_MOVES_LOG = 'moves'
/** The name of the JSON file that lists the directories that a commit adds to the dataset, for rollback. */
const NEW_DIRECTORIES_LOG = 'branches'

/**
 * The error codes for a directory that cannot be renamed: it is part of a container image, in use, or another user's in a sticky directory.
 */
const RENAME_DENIED_CODES = ['EXDEV', 'EBUSY', 'EPERM', 'EACCES']

/**
 * Returns the path in the job's temporary `runDirectory` at which the new output is assembled. Once the output has been moved away from
 * this path, it counts as committed.
 */
export function getNewOutputPath(runDirectory: string): string {
  return join(runDirectory, 'new')
}

/** Returns the entry names of the dataset directory `root`, except csvhive's own temporary directories and `lost+found`. */
export function listRootContent(root: string): string[] {
  return existsSync(root) ? readdirSync(root).filter((name) => ![INNER_STAGING, COMMIT_MARKER, 'lost+found'].includes(name)) : []
}

/** A file's relative paths in the old dataset and in the new dataset. */
export type Move = [from: string, to: string]

/** Records `moves` in `runDirectory` before `replaceRoot` performs them, so that recovery can undo an interrupted commit. */
export async function recordFileMoves(runDirectory: string, moves: Move[]): Promise<void> {
  if (moves.length === 0) return
  writeFileSync(join(runDirectory, FILE_MOVES_LOG), JSON.stringify(moves))
  await syncAll([join(runDirectory, FILE_MOVES_LOG)], [runDirectory])
}

/**
 * Replaces the dataset directory `realPath` with the new output in `runDirectory`, after transferring the existing files in `moves` to that
 * output. If `isUnrenamable`, files are moved one by one. Returns the directories that it created in the dataset.
 */
export function replaceRoot(runDirectory: string, { realPath, isUnrenamable }: Target, moves: Move[]): string[] {
  const newOutputPath = getNewOutputPath(runDirectory)
  const applyMoves = (oldName: string, suffix = ''): void => {
    for (const [from, to] of moves) renameSync(join(runDirectory, oldName, from + suffix), join(newOutputPath, to + suffix))
  }
  if (!isUnrenamable) applyAccess(newOutputPath, readAccess(realPath))
  if (!existsSync(realPath) || (!isUnrenamable && tryRenameRoot(realPath, runDirectory))) {
    applyMoves(OLD_ROOT)
    renameSync(newOutputPath, realPath)
    return []
  }
  // All old files are moved out before any new file is moved in, so that the root never contains a mix of both versions.
  mkdirSync(join(runDirectory, OLD_CONTENT_PARTIAL))
  mkdirSync(join(realPath, COMMIT_MARKER), { recursive: true })
  moveTree(realPath, join(runDirectory, OLD_CONTENT_PARTIAL), true, listRootContent(realPath))
  renameSync(join(runDirectory, OLD_CONTENT_PARTIAL), join(runDirectory, OLD_CONTENT_COMPLETE))
  applyMoves(OLD_CONTENT_COMPLETE, STAGED_SUFFIX)
  const directories = moveTree(newOutputPath, realPath, false)
  rmdirSync(newOutputPath)
  return directories
}

/**
 * Records `newDirectories` in `runDirectory` before `moveDirectoriesIntoRoot` moves them, so that recovery can undo an interrupted commit.
 */
export async function recordDirectoryMoves(runDirectory: string, newDirectories: string[]): Promise<void> {
  writeFileSync(join(runDirectory, NEW_DIRECTORIES_LOG), JSON.stringify(newDirectories))
  await syncAll([join(runDirectory, NEW_DIRECTORIES_LOG)], [runDirectory])
}

/**
 * Renames `root` into `runDirectory`, moves `newDirectories` into it and renames it back, so that readers see all of them or none. Returns
 * false, with no change made, if `root` cannot be renamed.
 */
export function moveDirectoriesIntoRoot(runDirectory: string, root: string, newDirectories: string[]): boolean {
  if (!tryRenameRoot(root, runDirectory, OLD_ROOT_APPENDING)) return false
  for (const directory of newDirectories)
    renameSync(join(getNewOutputPath(runDirectory), directory), join(runDirectory, OLD_ROOT_APPENDING, directory))
  renameSync(getNewOutputPath(runDirectory), join(runDirectory, 'emptied'))
  renameSync(join(runDirectory, OLD_ROOT_APPENDING), root)
  return true
}

function tryRenameRoot(root: string, runDirectory: string, name = OLD_ROOT): boolean {
  try {
    renameSync(root, join(runDirectory, name))
    return true
  } catch (error) {
    if (RENAME_DENIED_CODES.includes(getSystemCode(error) ?? '')) return false
    throw error
  }
}

/**
 * Restores a complete dataset at `root` from `runDirectory`: the new version if `isCommitted`, otherwise the old version. It can be
 * interrupted and repeated at any point.
 */
export function restoreRoot(runDirectory: string, root: string, isCommitted: boolean): void {
  if (!isCommitted) rollBack(runDirectory, root)
  if (existsSync(join(runDirectory, OLD_ROOT_APPENDING))) restoreRenamedRoot(runDirectory, OLD_ROOT_APPENDING, root)
  if (existsSync(join(runDirectory, OLD_CONTENT_PARTIAL))) moveTree(join(runDirectory, OLD_CONTENT_PARTIAL), root, false)
  if ([OLD_CONTENT_PARTIAL, OLD_CONTENT_COMPLETE].some((name) => existsSync(join(runDirectory, name))))
    rmSync(join(root, COMMIT_MARKER), { recursive: true, force: true })
}

function rollBack(runDirectory: string, root: string): void {
  const newDirectories: string[] = existsSync(join(runDirectory, OLD_ROOT_APPENDING))
    ? JSON.parse(readFileSync(join(runDirectory, NEW_DIRECTORIES_LOG), 'utf8'))
    : []
  for (const directory of newDirectories) rmSync(join(runDirectory, OLD_ROOT_APPENDING, directory), { recursive: true, force: true })
  if (existsSync(join(runDirectory, OLD_ROOT))) {
    undoMoves(runDirectory, OLD_ROOT, [getNewOutputPath(runDirectory)])
    restoreRenamedRoot(runDirectory, OLD_ROOT, root)
  }
  if (existsSync(join(runDirectory, OLD_CONTENT_COMPLETE))) {
    undoMoves(runDirectory, OLD_CONTENT_COMPLETE, [getNewOutputPath(runDirectory), root])
    for (const name of listRootContent(root)) if (name.includes('=')) rmSync(join(root, name), { recursive: true })
    renameSync(join(runDirectory, OLD_CONTENT_COMPLETE), join(runDirectory, OLD_CONTENT_PARTIAL))
  }
}

/**
 * Moves the old dataset, saved as the entry `name` of `runDirectory`, back to `root`. If `root` has been recreated, only marks the dataset
 * to be moved back file by file. Throws if `root` is not empty.
 */
function restoreRenamedRoot(runDirectory: string, name: string, root: string): void {
  const oldRootPath = join(runDirectory, name)
  if (listRootContent(root).length) {
    const cause = `A killed run left the dataset of ${root} in ${oldRootPath}, and the root has been filled since`
    throw new CsvhiveError('EXISTS', `${cause}. Remove the one that you do not want.`)
  }
  renameSync(oldRootPath, existsSync(root) ? join(runDirectory, OLD_CONTENT_PARTIAL) : root)
}

/**
 * Moves each file that an interrupted commit took from the old dataset back to it. The old dataset is the entry `oldName` of
 * `runDirectory`, and `parents` are the directories in which the files may be now.
 */
function undoMoves(runDirectory: string, oldName: string, parents: string[]): void {
  const moves: Move[] = existsSync(join(runDirectory, FILE_MOVES_LOG))
    ? JSON.parse(readFileSync(join(runDirectory, FILE_MOVES_LOG), 'utf8'))
    : []
  for (const [from, to] of moves) {
    const findFile = (path: string): string | undefined => [path, path + STAGED_SUFFIX].find(existsSync)
    const movedPath = parents.map((parent) => findFile(join(parent, to))).find(Boolean)
    if (movedPath && !findFile(join(runDirectory, oldName, from)))
      renameSync(movedPath, join(runDirectory, oldName, from + (oldName === OLD_CONTENT_COMPLETE ? STAGED_SUFFIX : '')))
  }
}
