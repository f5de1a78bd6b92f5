import { setTimeout as sleep } from 'node:timers/promises'
import { CsvhiveError, throwIfAborted } from '../../error.ts'
import type { StoredObject } from '../../storage/bucket/bucket.ts'
import type { Objects } from '../../storage/bucket/objects.ts'
import { ignoreStatuses } from '../../storage/bucket/request.ts'
import { getLockKey, isLockKey, type LockRecord, probeLockState } from './lock.ts'

const MAX_LISTINGS = 20
const POLL_MS = 100

/**
 * Returns the objects under `prefix` whose keys satisfy `isRequested`, at a time when no commit was in progress: two consecutive listings
 * were equal, and no lock recorded a commit between them. With `isShallow`, nested prefixes are not listed.
 */
export async function listConsistentObjects(
  objects: Objects,
  prefix: string,
  isRequested: (key: string) => boolean,
  isShallow = false,
): Promise<StoredObject[]> {
  let previousState: string | undefined
  for (let attempt = 1; attempt <= MAX_LISTINGS; attempt++) {
    const allObjects = await objects.listAll(prefix, isShallow)
    const requestedObjects = allObjects.filter(({ key }) => isRequested(key))
    const state = JSON.stringify(requestedObjects)
    // One listing is enough if no key is in a directory such as chunk=000001, because every data file of a multi-file commit is in one.
    if (
      state === previousState ||
      (previousState === undefined && requestedObjects.length > 0 && !requestedObjects.some(({ key }) => /=\d+\/[^/]*$/.test(key)))
    )
      return requestedObjects
    previousState = state
    for (const key of [...getAncestorLockKeys(prefix), ...allObjects.map(({ key }) => key).filter(isLockKey)])
      if (await waitForCommit(objects, key)) previousState = ''
  }
  throw new CsvhiveError('LOCKED', `The files of ${objects.getUrl(prefix)} keep changing. Read it when nothing writes to it.`)
}

/** Returns the keys of the lock objects of each dataset that may contain the key `prefix`, a dataset or partition directory. */
function getAncestorLockKeys(prefix: string): string[] {
  const parts = prefix.split('/').slice(0, -1)
  const rootIndex = Math.max(
    0,
    parts.findLastIndex((part) => !part.includes('=')),
  )
  return parts.slice(rootIndex).map((_, i) => getLockKey(parts.slice(0, rootIndex + i + 1).join('/')))
}

/** Waits until the lock object at `key` records no commit in progress. Returns true if it had to wait. Throws if the committer has died. */
async function waitForCommit(objects: Objects, key: string): Promise<boolean> {
  const { signal } = objects.connectionOptions
  for (let hasWaited = false; ; hasWaited = true) {
    // A reader may have permission for the root only, and the lock is outside the root.
    const lockObject = await objects.readJson<LockRecord>(key).catch(ignoreStatuses(401, 403))
    if (!lockObject?.value?.commit) return hasWaited
    if ((await probeLockState(objects, lockObject, signal)) === 'dead') {
      const root = objects.getUrl(key.replace(/\.([^/]+)\.csvhive\/lock$/, '$1'))
      throw new CsvhiveError(
        'LOCKED',
        `A run on ${root} was cut short in its commit, so the dataset is not whole. Run any build on it, such as the same one, and that finishes the commit first.`,
      )
    }
    await sleep(POLL_MS)
    throwIfAborted(signal)
  }
}
