import { CsvhiveError, getErrorMessage, throwIfAborted } from '../../error.ts'
import { markCommitStarted } from '../../stopping.ts'
import { MAX_CONCURRENT_REQUESTS, mapConcurrently, type StoredObject } from '../../storage/bucket/bucket.ts'
import { encodeJson, type Objects } from '../../storage/bucket/objects.ts'
import { BucketError } from '../../storage/bucket/request.ts'
import { BucketFile } from '../../storage/bucket/work-file.ts'
import type { FinishedFile } from '../protocol.ts'
import type { Lock } from './lock.ts'

/**
 * The JSON record of the uploads to publish and the objects to delete in one commit. Any process can apply it, repeatedly. It is persisted,
 * so its property names must not change.
 */
interface CommitRecord {
  uploads: [key: string, uploadToken: string][]
  /** The object keys to delete. `versions` has the version of each, except in a record written by csvhive 0.2.0. */
  removes: string[]
  versions?: string[]
  /** The object key of the `_SUCCESS` file that marks a dataset as complete. Undefined if the output is a single file. */
  marker: string | undefined
}

export interface BucketChange extends Pick<CommitRecord, 'marker'> {
  removes: StoredObject[]
  /**
   * The files to publish, each with its object key. A file that is not a `BucketFile` was already uploaded by a task of a distributed job,
   * and its `name` is the token that completes that upload.
   */
  files: [key: string, file: FinishedFile][]
  /**
   * A callback that runs just before the commit is recorded. It may throw to cancel the commit, or add to the list of objects to delete.
   */
  beforeCommit(): Promise<void>
  signal: AbortSignal | undefined
}

/** The state of one job that writes to a bucket: its connection, its output lock, the key prefix of its temporary objects and its name. */
export interface BucketRun {
  objects: Objects
  lock: Lock
  stagingPrefix: string
  name: string
  path: string
  warnings: string[]
}

const MAX_CONCURRENT_FILES = 16
const MAX_KEY_BYTES = 1024
const UPLOADS_LOST = 'its uploads have been removed since'
/** The name prefix of the temporary JSON objects that list the keys to which a job has incomplete uploads. */
export const UPLOAD_LIST_PREFIX = 'uploads-'

/**
 * Atomically records and then applies a change for the job `run`: publishes `files`, deletes `removes` and writes the `_SUCCESS` key
 * `marker`. `beforeCommit` runs after the still invisible uploads, and may throw to cancel.
 */
export async function commitChange(run: BucketRun, { files, removes, marker, beforeCommit, signal }: BucketChange): Promise<void> {
  const {
    objects: { bucket },
    lock,
    stagingPrefix,
    name,
  } = run
  const keys = files.map(([key]) => key)
  await recordPendingUploads(run, 'own', keys)
  const uploads = await mapConcurrently(MAX_CONCURRENT_FILES, files, async ([key, file], i): Promise<[string, string]> => {
    throwIfAborted(signal)
    return [
      key,
      file instanceof BucketFile ? await bucket.upload(key, `${stagingPrefix}draft-${name}-${i}`, file.getUploadParts()) : file.name,
    ]
  })
  await beforeCommit()
  const writtenKeys = new Set(keys)
  const objectsToRemove = removes.filter(({ key }) => !writtenKeys.has(key) && key !== marker)
  const record = {
    uploads,
    removes: objectsToRemove.map(({ key }) => key),
    versions: objectsToRemove.map(({ version }) => version),
    marker,
  }
  const commitKey = `${stagingPrefix}commit-${name}`
  await bucket.create(commitKey, encodeJson(record))
  markCommitStarted(signal)
  let isRecorded = false
  try {
    await lock.write({ commit: commitKey })
    isRecorded = true
    await applyCommitRecord(run, record)
  } catch (error) {
    if (error !== lock.lostError)
      throw new CsvhiveError('NETWORK', `${getErrorMessage(error)} The commit had begun: the next run on ${run.path} finishes it.`)
    if (!isRecorded) throw error
    const cause = `This run lost the lock on ${run.path} during its commit, and has stopped`
    throw new CsvhiveError(
      'LOCKED',
      `${cause}. A run that took the lock over finishes that commit first, so check the dataset before you run again.`,
    )
  }
  // Every object is in its final state, so the commit has succeeded even if the lock cannot be updated.
  await lock.write({ commit: undefined }).catch((error: unknown) => {
    const detail =
      error === lock.lostError
        ? 'another run has taken its lock over, and may have changed it since'
        : `its lock could not be updated (${getErrorMessage(error)})`
    run.warnings.push(`${run.path} is committed, but ${detail}.`)
  })
}

/**
 * Records the object `keys` in the bucket, so that a later cleanup can abort their incomplete uploads. Throws if a key is too long.
 * `uploader` says whether this process (`own`) or the tasks of a distributed job upload them.
 */
export async function recordPendingUploads(
  { objects: { bucket }, stagingPrefix, name }: BucketRun,
  uploader: 'own' | 'tasks',
  keys: string[],
): Promise<void> {
  const oversizedKey = keys.find((key) => Buffer.byteLength(key) > MAX_KEY_BYTES)
  if (oversizedKey)
    throw new CsvhiveError(
      'LIMIT',
      `The key ${oversizedKey} is over ${MAX_KEY_BYTES} bytes. Choose a shorter root, or partitions with shorter values.`,
    )
  if (bucket.abort && keys.length) await bucket.create(`${stagingPrefix}${UPLOAD_LIST_PREFIX}${name}-${uploader}`, encodeJson(keys))
}

/**
 * Makes the job `run` finish an earlier job's interrupted commit, whose record is the object `commitKey`. If the commit can never succeed,
 * leaves it recorded in the lock object and returns the reason.
 */
export async function finishCommit(run: BucketRun, commitKey: string): Promise<string | undefined> {
  const record = (await run.objects.readJson<CommitRecord>(commitKey))?.value
  if (!record) return UPLOADS_LOST
  try {
    await applyCommitRecord(run, record)
  } catch (error) {
    if (!(error instanceof BucketError && isPermanentStatus(error.status))) throw error
    return error.status === 404 ? UPLOADS_LOST : `the server refuses to finish it with status ${error.status}`
  }
  await run.lock.write({ commit: undefined })
  return undefined
}

/** Returns true if the HTTP `status` is a client error that neither a retry nor other credentials would fix. */
function isPermanentStatus(status = 0): boolean {
  return status >= 400 && status < 500 && ![401, 403, 408, 429].includes(status)
}

/**
 * Applies a recorded commit: publishes `uploads`, then deletes the keys `removes` at `versions`, then writes the `_SUCCESS` key `marker`. A
 * paused process may lose its lock, so each request first confirms `lock`, and a delete affects only the recorded version.
 */
async function applyCommitRecord({ objects, lock }: BucketRun, { uploads, removes, versions, marker }: CommitRecord): Promise<void> {
  const { bucket } = objects
  const objectsToRemove = versions ? removes.map((key, i) => ({ key, version: versions[i] })) : await objects.findAll(removes)
  if (marker) await bucket.remove(await objects.findAll([marker]), lock.confirm)
  await mapConcurrently(MAX_CONCURRENT_REQUESTS, uploads, ([key, uploadToken]) => bucket.complete(key, uploadToken, lock.confirm))
  await bucket.remove(objectsToRemove, lock.confirm)
  if (marker) await lock.confirm().then(() => bucket.create(marker, new Uint8Array(0)))
}
