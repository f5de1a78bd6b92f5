import { mkdirSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { parseAddress } from '../../storage/address.ts'
import type { StoredObject } from '../../storage/bucket/bucket.ts'
import { connectToBucket } from '../../storage/bucket/objects.ts'
import { BucketDirectory } from '../../storage/bucket/work-file.ts'
import { ignoreFailure } from '../../storage/local/ignore-failure.ts'
import { getTemporaryRoot } from '../../storage/local/temporary.ts'
import { LocalDirectory } from '../../storage/local/work-file.ts'
import type { ConnectionOptions } from '../../storage/store.ts'
import { isResumableError } from '../guard.ts'
import { createOwnerName, isOwnerAliveLocally } from '../local/owner.ts'
import { type BucketRun, finishCommit, UPLOAD_LIST_PREFIX } from './commit.ts'
import { getLockKey, getStagingPrefix, Lock } from './lock.ts'

export interface LockedRun extends BucketRun {
  stage: BucketDirectory
  /** A private directory on the local disk. */
  directory: string
  /** The reason why an earlier job's interrupted commit to this output can never be finished. Undefined if there is no such commit. */
  commitFailureReason: string | undefined
  /** Stops the periodic upload of the job's uncommitted files, and waits for the pending uploads. */
  stopFlushing(): Promise<void>
}

/** The interval between uploads of newly written bytes, which bounds the work lost in a crash. It is shorter with the `resume` option. */
const FLUSH_INTERVAL_MS = { normal: 30_000, resuming: 1000 }

/**
 * Locks the output `path`, finishes a dead job's commit, removes that job's temporary objects and runs `work`. Afterwards it removes its
 * own, except those of an unfinished commit or, with `resume`, the uncommitted files that a later job can reuse.
 */
export async function withBucketRun<Result>(
  path: string,
  connectionOptions: ConnectionOptions,
  resume: boolean,
  work: (run: LockedRun) => Promise<Result>,
): Promise<Result> {
  // The abort signal must not cancel the requests that commit or clean up.
  const objects = await connectToBucket(path, { ...connectionOptions, signal: undefined })
  const { key } = parseAddress(path)
  const owner = createOwnerName()
  const lock = new Lock(objects, key, owner)
  const run = { objects, lock, stagingPrefix: getStagingPrefix(key), name: owner.split('-').slice(1, 5).join('-'), path, warnings: [] }
  const staleOwner = await lock.acquire(connectionOptions.signal)
  const localPath = getLocalDirectory(owner)
  let [shouldKeepStage, hasFailed] = [true, true]
  let closeStage = async (): Promise<void> => {}
  try {
    if (staleOwner && /^[\w-]+$/.test(staleOwner) && isOwnerAliveLocally(staleOwner) === false)
      ignoreFailure(() => rmSync(getLocalDirectory(staleOwner), { recursive: true }))
    const unfinishedCommitKey = lock.commit
    const commitFailureReason = unfinishedCommitKey && (await finishCommit(run, unfinishedCommitKey))
    // The stage of a finished commit is removed, so that a delayed request of its run has no source to copy over newer files.
    const resumedObjects = commitFailureReason ? [] : await cleanUpStaging(run, resume && !unfinishedCommitKey, true)
    mkdirSync(localPath, { mode: 0o700 })
    const localDirectory = new LocalDirectory(localPath)
    const stage = new BucketDirectory(objects, localDirectory, getStagePrefix(run), run.name, resumedObjects, () => {
      if (lock.lostError) throw lock.lostError
    })
    const timer = setInterval(() => stage.extents.flush(), FLUSH_INTERVAL_MS[resume ? 'resuming' : 'normal']).unref()
    const stopFlushing = async (): Promise<void> => {
      clearInterval(timer)
      await stage.extents.waitUntilIdle()
    }
    closeStage = async () => {
      await stopFlushing()
      if (shouldKeepStage) await stage.extents.flush().then(stopFlushing)
      await localDirectory.close()
    }
    const result = await work({ ...run, stage, directory: localPath, commitFailureReason, stopFlushing })
    shouldKeepStage = hasFailed = false
    return result
  } catch (error) {
    shouldKeepStage = resume && isResumableError(error)
    throw error
  } finally {
    // Cleanup errors must not mask the job's result. The next run repeats the cleanup.
    await closeStage().catch(() => {})
    ignoreFailure(() => rmSync(localPath, { recursive: true, force: true }))
    if (!lock.commit) await cleanUpStaging(run, shouldKeepStage, hasFailed).catch(() => {})
    await lock.release().catch(() => {})
  }

  /**
   * Aborts incomplete uploads and deletes the temporary objects under `stagingPrefix`, except the lock. With `keepsStage`, keeps and
   * returns those of the uncommitted files. `expectsUploads` enables a slower search for incomplete uploads.
   */
  async function cleanUpStaging({ stagingPrefix }: BucketRun, keepsStage: boolean, expectsUploads: boolean): Promise<StoredObject[]> {
    const stagingObjects = (await objects.listAll(stagingPrefix)).filter((object) => object.key !== getLockKey(key))
    for (const object of stagingObjects.filter(({ key }) => key.startsWith(stagingPrefix + UPLOAD_LIST_PREFIX))) {
      const keys = (await objects.readJson<string[]>(object.key))?.value
      await lock.confirm()
      if (keys) await objects.bucket.abort?.(keys, expectsUploads)
    }
    const isRetained = ({ key }: StoredObject): boolean => keepsStage && key.startsWith(getStagePrefix(run))
    await objects.bucket.remove(
      stagingObjects.filter((object) => !isRetained(object)),
      lock.confirm,
    )
    return stagingObjects.filter(isRetained)
  }
}

function getStagePrefix({ stagingPrefix }: BucketRun): string {
  return `${stagingPrefix}stage/`
}

/** Returns the local temporary directory of the job named `owner`. It depends only on `owner`, so a later job can find and remove it. */
function getLocalDirectory(owner: string): string {
  return join(getTemporaryRoot(), `csvhive-${owner}`)
}
