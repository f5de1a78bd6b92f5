import { existsSync, mkdirSync, readdirSync, renameSync, rmdirSync, rmSync, utimes } from 'node:fs'
import { dirname, join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { CsvhiveError, getSystemCode } from '../../error.ts'
import { yieldIfBusy } from '../../event-loop.ts'
import { OWNER_ONLY, readAccess } from '../../storage/local/access.ts'
import { ignoreFailure } from '../../storage/local/ignore-failure.ts'
import { createLockedError, isResumableError } from '../guard.ts'
import { JOURNAL_FILE_NAME } from '../protocol.ts'
import { createOwnerName, createReleasedName, HEARTBEAT_MS, isOwnerAlive } from './owner.ts'
import { finishReport } from './report.ts'
import { getNewOutputPath, restoreRoot } from './swap.ts'
import { getStagingDirectories, type Target } from './target.ts'

/** The name of the subdirectory of a job's temporary directory that holds its uncommitted files, from which a later job can resume. */
export const STAGE = 'stage'

/**
 * One job's output `target` and temporary `directory`. The directory is also the lock: while it exists and its owner is alive, no other job
 * may write the target.
 */
export interface Run {
  directory: string
  target: Target
}

/**
 * Locks the output `target`, cleans up after dead jobs and runs `work`. Afterwards it removes the job's temporary directory. With `resume`,
 * an interrupted job's uncommitted files are reused, and this job's are kept after a resumable error.
 */
export async function withRun<Result>(target: Target, resume: boolean, work: (run: Run) => Promise<Result>): Promise<Result> {
  const directory = join(getStagingDirectories(target)[0], createOwnerName())
  const heartbeat = setInterval(() => utimes(directory, new Date(), new Date(), () => {}), HEARTBEAT_MS).unref()
  let [isLocked, keepsStage] = [false, false]
  try {
    const staleDirectories = await acquireLock(directory, target)
    isLocked = true
    for (const staleDirectory of staleDirectories) await recoverStaleRun(staleDirectory, target, resume ? directory : undefined)
    return await work({ directory, target })
  } catch (error) {
    if (isLocked && !existsSync(directory)) throw createLockLostError(directory, target, error)
    keepsStage = resume && isResumableError(error)
    throw error
  } finally {
    await releaseRun(directory, target, keepsStage)
    clearInterval(heartbeat)
  }
}

/**
 * Rolls back the commit from the job's temporary `directory` to `target` if the new output is still in `directory`. Otherwise completes the
 * commit, including the problems report.
 */
function completeOrRollBack({ directory, target }: Run): void {
  const isCommitted = !existsSync(getNewOutputPath(directory))
  restoreRoot(directory, target.realPath, isCommitted)
  finishReport(directory, isCommitted)
}

/**
 * Creates the lock `directory`, then looks for other jobs that write `target`, so that of two concurrent jobs at least one detects the
 * other. Throws if another job is alive. Returns the directories of dead jobs.
 */
async function acquireLock(directory: string, target: Target): Promise<string[]> {
  for (let attempt = 1; ; attempt++) {
    mkdirSync(dirname(directory), { recursive: true })
    mkdirSync(directory, { recursive: true, mode: getStagingMode(target) })
    const otherRuns = getStagingDirectories(target)
      .flatMap((stagingParent) => listEntryNames(stagingParent).map((name) => ({ name, path: join(stagingParent, name) })))
      .filter(({ path }) => path !== directory)
    const aliveFlags = await Promise.all(otherRuns.map(({ name, path }) => isOwnerAlive(name, path)))
    if (!aliveFlags.includes(true)) return otherRuns.map(({ path }) => path)
    rmdirSync(directory)
    if (attempt === 3) throw createLockedError(target.path, otherRuns[aliveFlags.indexOf(true)].name)
    // Two runs that started simultaneously both back off, and the random delay lets one of them retry first.
    await setTimeout(Math.random() * 30)
  }
}

/**
 * Returns the permission bits for a job's temporary directory: owner-only, plus group access if the dataset directory `realPath` is
 * group-writable, so that the group's members can remove it.
 */
function getStagingMode({ realPath }: Target): number {
  const { mode } = readAccess(realPath) ?? { mode: 0 }
  return (mode & 0o030) === 0o030 ? 0o770 : OWNER_ONLY
}

function listEntryNames(stagingParent: string): string[] {
  try {
    return readdirSync(stagingParent)
  } catch (error) {
    if (['ENOENT', 'ENOTDIR'].includes(getSystemCode(error) ?? '')) return []
    throw error
  }
}

function createLockLostError(directory: string, { path }: Target, cause: unknown): CsvhiveError {
  const explanation = 'by hand, or by a run in another container that took this one for dead'
  return new CsvhiveError(
    'LOCKED',
    `The staging directory ${directory} was removed, ${explanation}. Run again, with one run at a time on ${path}.`,
    cause,
  )
}

/**
 * Completes or rolls back a dead job's commit to `target`, and removes its temporary directory `staleDirectory`. If `resumeDirectory` is
 * set, the job's reusable uncommitted files are moved there first.
 */
async function recoverStaleRun(staleDirectory: string, target: Target, resumeDirectory: string | undefined): Promise<void> {
  // The rename invalidates all of the owner's paths, in case the owner is only stalled.
  const runDirectory = markReleased(staleDirectory)
  completeOrRollBack({ directory: runDirectory, target })
  if (resumeDirectory && dirname(runDirectory) === dirname(resumeDirectory) && isResumable(runDirectory) && !isResumable(resumeDirectory))
    renameSync(join(runDirectory, STAGE), join(resumeDirectory, STAGE))
  await removeTree(runDirectory).catch(() => {})
  ignoreFailure(() => rmdirSync(dirname(runDirectory)))
}

/**
 * Unlocks the output `target` and removes the job's temporary `directory`. With `keepsStage`, the uncommitted files that a later job can
 * resume from are kept. Errors are ignored so that they do not mask the job's result; the next job removes what remains.
 */
async function releaseRun(directory: string, target: Target, keepsStage: boolean): Promise<void> {
  try {
    completeOrRollBack({ directory, target })
    if (!keepsStage || !isResumable(directory)) await removeTree(directory)
    else for (const name of readdirSync(directory)) if (name !== STAGE) await removeTree(join(directory, name))
  } catch {}
  markReleased(directory)
  ignoreFailure(() => rmdirSync(dirname(directory)))
  for (
    let parent = dirname(target.realPath);
    target.createdParent && parent.length >= target.createdParent.length;
    parent = dirname(parent)
  )
    ignoreFailure(() => rmdirSync(parent))
}

/** Renames `runDirectory` so that it no longer acts as a lock. Returns its new path, or the old path if the rename failed. */
function markReleased(runDirectory: string): string {
  const releasedPath = join(dirname(runDirectory), createReleasedName())
  ignoreFailure(() => renameSync(runDirectory, releasedPath))
  return existsSync(releasedPath) ? releasedPath : runDirectory
}

function isResumable(runDirectory: string): boolean {
  return existsSync(join(runDirectory, STAGE, JOURNAL_FILE_NAME))
}

/** Removes the directory at `path`, yielding to the event loop between entries, because it may contain thousands of partitions. */
async function removeTree(path: string): Promise<void> {
  for (const entry of ignoreFailure(() => readdirSync(path, { withFileTypes: true })) ?? []) {
    await yieldIfBusy()
    if (entry.isDirectory()) await removeTree(join(path, entry.name))
    else rmSync(join(path, entry.name), { force: true })
  }
  rmSync(path, { recursive: true, force: true })
}
