import { existsSync, mkdirSync, renameSync, rmSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { CsvhiveError, getErrorMessage } from '../../error.ts'
import { markCommitStarted } from '../../stopping.ts'
import { type Access, applyAccess, readAccess, toFileAccessLimit } from '../../storage/local/access.ts'
import { ignoreFailure } from '../../storage/local/ignore-failure.ts'
import { syncAll } from '../../storage/local/sync.ts'
import type { LocalDirectory } from '../../storage/local/work-file.ts'
import { checkFileReplaceable, createConcurrentChangeError } from '../guard.ts'
import type { CommitBase } from '../protocol.ts'
import { type DatasetCommit, type FileCommit, JOURNAL_FILE_NAME } from '../protocol.ts'
import { replaceFile } from './draft.ts'
import { checkRoot, getTargetSize } from './existing.ts'
import { STAGED_SUFFIX } from './move-tree.ts'
import { finishReport, prepareReport } from './report.ts'
import type { Run } from './run.ts'
import {
  getNewOutputPath,
  listRootContent,
  moveDirectoriesIntoRoot,
  recordDirectoryMoves,
  recordFileMoves,
  replaceRoot,
  restoreRoot,
} from './swap.ts'
import type { Target } from './target.ts'
import { DatasetTree, readExistingAccess } from './tree.ts'

/**
 * The maximum number of new directories that a commit renames into an existing dataset, which is absent during those renames. With more,
 * the whole dataset directory is replaced.
 */
const MAX_NEW_DIRECTORIES = 500

/**
 * Assembles the dataset version that `commit` describes in the temporary directory of `run`, from the new files in `stage` and the retained
 * ones of `existingFiles`, then syncs and publishes it. Adds failures after publishing to `warnings`. Returns the problems report's path,
 * or null.
 */
export async function commitLocalDataset(
  run: Run,
  stage: LocalDirectory,
  commit: DatasetCommit,
  existingFiles: string[][],
  warnings: string[],
): Promise<string | null> {
  const { kept, added, snapshotFileCount, rules } = commit
  const { directory, target } = run
  await stage.close()
  stage.throwIfFailed()
  const existingAccess = await readExistingAccess(target.realPath, existingFiles)
  const newDirectories = findNewDirectories(target, commit)
  const singleDirectory = newDirectories.length === 1 ? newDirectories[0] : []
  const isSingleFileCommit = singleDirectory.length > 0 && target.isUnrenamable
  const tree = new DatasetTree(
    getNewOutputPath(directory),
    existingAccess,
    singleDirectory.length ? existingAccess.directory : undefined,
    target.isUnrenamable ? STAGED_SUFFIX : '',
  )
  const addKeptFiles = async (): Promise<void> => {
    for (const { from, to } of kept) await tree.keep(target.realPath, from, to)
    await syncAll(tree.added, [...tree.directories])
    await recordFileMoves(directory, tree.moves)
  }
  for (const { file, to } of added) await tree.add(stage.getPath(file), to.slice(singleDirectory.length))
  await (newDirectories.length ? syncAll(tree.added, [...tree.directories]) : addKeptFiles())
  if (isSingleFileCommit) {
    // The file itself becomes the new output, whose rename is the commit point.
    renameSync(tree.added[0], join(directory, 'only-file'))
    rmSync(getNewOutputPath(directory), { recursive: true })
    renameSync(join(directory, 'only-file'), getNewOutputPath(directory))
  }
  const newDirectoryPaths = newDirectories.map((parts) => join(...parts))
  if (newDirectories.length > 1) await recordDirectoryMoves(directory, newDirectoryPaths)
  const accessLimits = [toFileAccessLimit(readAccess(target.realPath)), toFileAccessLimit(existingAccess.directory), existingAccess.file]
  const reportPath = await prepareSideFiles(directory, stage, commit, accessLimits, snapshotFileCount > 0)
  // Another program may have changed the root while the job ran.
  if ((await checkRoot(target, rules)).length !== snapshotFileCount && rules.ifExists !== 'overwrite')
    throw createConcurrentChangeError(target.path)
  markCommitStarted(rules.signal)
  // From here on the staged files belong to the committed dataset, so no run may resume from them.
  await stage.remove(JOURNAL_FILE_NAME)
  const changedDirectories: string[] = []
  try {
    if (isSingleFileCommit) {
      changedDirectories.push(...makeDirectories(target.realPath, added[0].to.slice(0, -1), existingAccess.directory))
      renameSync(getNewOutputPath(directory), join(target.realPath, ...added[0].to))
    } else if (singleDirectory.length) renameSync(getNewOutputPath(directory), join(target.realPath, ...singleDirectory))
    else if (!newDirectories.length || !moveDirectoriesIntoRoot(directory, target.realPath, newDirectoryPaths)) {
      if (newDirectories.length) await addKeptFiles()
      changedDirectories.push(...replaceRoot(directory, target, tree.moves))
    }
  } catch (error) {
    // If the new output path no longer exists, the failed step came after the commit point, and `completeRoot` repeats it.
    if (!existsSync(directory) || existsSync(getNewOutputPath(directory))) throw error
  }
  completeRoot(run)
  changedDirectories.push(...[...tree.moves.map(([, to]) => to), ...newDirectoryPaths].map((to) => dirname(`${target.realPath}/${to}`)))
  await finishCommit(run, [...changedDirectories, target.realPath, ...(target.isUnrenamable ? [] : [dirname(target.realPath)])], warnings)
  return reportPath
}

/** Creates each missing directory of the path `parts` under `root`, with `access`. Returns all the directories of that path. */
function makeDirectories(root: string, parts: string[], access: Access | undefined): string[] {
  const directories = parts.map((_, i) => join(root, ...parts.slice(0, i + 1)))
  for (const directory of directories) if (mkdirSync(directory, { recursive: true })) applyAccess(directory, access)
  return directories
}

/** Finishes the renames of a commit that can no longer be rolled back, from the job's `directory` to the dataset `target`. Retries once. */
function completeRoot({ directory, target }: Run): void {
  ignoreFailure(() => restoreRoot(directory, target.realPath, true))
  try {
    restoreRoot(directory, target.realPath, true)
  } catch (error) {
    const outcome = `The commit to ${target.path} is decided, and could not be completed (${getErrorMessage(error)})`
    throw new CsvhiveError('IO', `${outcome}. The next run on that root completes it.`, error)
  }
}

/**
 * Syncs `directories` and renames the auxiliary files (such as the problems report) to their final paths. The output is already committed,
 * so failures go to `warnings`.
 */
async function finishCommit({ directory, target }: Run, directories: string[], warnings: string[]): Promise<void> {
  await syncAll([], [...new Set(directories)]).catch((error: unknown) =>
    warnings.push(`The commit to ${target.path} could not be synced (${getErrorMessage(error)}), so a power cut may undo it.`),
  )
  try {
    finishReport(directory, true)
  } catch (error) {
    warnings.push(
      `The report or the rejects could not be moved into place (${getErrorMessage(error)}). The next run on ${target.path} does that.`,
    )
  }
}

/**
 * Returns the directories that a commit adds to a dataset, as arrays of path segments, if it changes nothing else. Returns an empty array
 * if the whole dataset directory must be replaced, or if replacing it costs no more.
 */
function findNewDirectories({ realPath, isUnrenamable }: Target, { kept, added, snapshotFileCount }: DatasetCommit): string[][] {
  const keepsAllPaths =
    snapshotFileCount > 0 && kept.length === snapshotFileCount && kept.every(({ from, to }) => from.join('/') === to.join('/'))
  // Marker files such as `_metadata` describe the old dataset, and are removed by replacing the whole root.
  if (!keepsAllPaths || !listRootContent(realPath).every((name) => name.includes('='))) return []
  const existingDirectories = new Set(kept.flatMap(({ to }) => to.slice(1).map((_, i) => to.slice(0, i + 1).join('/'))))
  const findFirstNewDirectory = (parts: string[]): string[] =>
    parts.slice(0, parts.findIndex((_, i) => !existingDirectories.has(parts.slice(0, i + 1).join('/'))) + 1)
  const newDirectories = [...new Map(added.map(({ to }) => findFirstNewDirectory(to)).map((parts) => [parts.join('/'), parts])).values()]
  // In a root that cannot be renamed, each file needs its own rename to remove `STAGED_SUFFIX`, so only one file can be added atomically.
  if (isUnrenamable ? added.length > 1 : newDirectories.length > Math.min(MAX_NEW_DIRECTORIES, kept.length)) return []
  // The path may already exist as an empty directory, or as a directory whose name differs only in letter case.
  return newDirectories.some((parts) => existsSync(join(realPath, ...parts))) ? [] : newDirectories
}

/**
 * Moves `commit.file` from the temporary directory `stage` to the output path of `run`, and publishes auxiliary files such as the problems
 * report. Adds failures after the move to `warnings`. Returns the report's path, or null if there are no problems.
 */
export async function commitLocalFile(run: Run, stage: LocalDirectory, commit: FileCommit, warnings: string[]): Promise<string | null> {
  const { file, rules } = commit
  const { directory, target } = run
  await stage.close()
  stage.throwIfFailed()
  if (file) renameSync(stage.getPath(file), getNewOutputPath(directory))
  const reportPath = await prepareSideFiles(directory, stage, commit, [readAccess(target.realPath)], false)
  if (file) {
    await replaceFile(getNewOutputPath(directory), target.realPath, () => {
      checkFileReplaceable(target.path, getTargetSize(target), false, rules)
      markCommitStarted(rules.signal)
    })
  }
  await finishCommit(run, file ? [dirname(target.realPath)] : [], warnings)
  return reportPath
}

async function prepareSideFiles(
  directory: string,
  stage: LocalDirectory,
  { report, sideFiles }: CommitBase,
  accessLimits: (Access | undefined)[],
  append: boolean,
): Promise<string | null> {
  for (const { file, path, isAppended } of sideFiles)
    await prepareReport(directory, file ? stage.getPath(file) : '', { ...report, file, path }, accessLimits, isAppended)
  return prepareReport(directory, stage.getPath(report.file), report, accessLimits, append)
}
