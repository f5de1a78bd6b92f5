import { setTimeout as sleep } from 'node:timers/promises'
import pLimit from 'p-limit'
import { CsvhiveError, throwIfAborted } from '../../error.ts'
import type { StoredObject } from '../../storage/bucket/bucket.ts'
import { encodeJson, type Objects } from '../../storage/bucket/objects.ts'
import { createLockedError } from '../guard.ts'
import { isOwnerAliveLocally } from '../local/owner.ts'

// The lock is a single object, and each write to it is conditional on its previous version. A run whose lock has been taken over therefore
// cannot record a commit, however long it was stalled.

/** The JSON content of the bucket object that locks an output. It is persisted, so its property names must not change. */
export interface LockRecord {
  owner: string
  /** A heartbeat counter, which gives each write different content and therefore a different version. */
  beat: number
  /** The key of the object that describes a commit in progress, which the next lock owner must finish if this one does not. */
  commit?: string | undefined
  /** Whether the lock's owner exited with its commit unfinished, so that the next job can take the lock immediately. */
  ended?: boolean
}

type LockObject = StoredObject & { value: LockRecord | undefined }

/** The interval at which a lock's owner rewrites it to show that it is alive. Google Cloud Storage allows one write per second to a key. */
const HEARTBEAT_MS = 2000
const HEARTBEAT_TIMEOUT_MS = 20_000
/** The age since its last write at which a lock counts as abandoned immediately. Clock skew between machines is assumed to be smaller. */
const STALE_MS = 300_000
const POLL_MS = 250
const MAX_ATTEMPTS = 20

/** Returns the key prefix for the lock and the temporary objects of jobs that write the dataset or file at `key`. */
export function getStagingPrefix(key: string): string {
  const nameStart = key.lastIndexOf('/') + 1
  return `${key.slice(0, nameStart)}.${key.slice(nameStart)}.csvhive/`
}

/** Returns the key of the object that locks the dataset or file at `key`. */
export function getLockKey(key: string): string {
  return `${getStagingPrefix(key)}lock`
}

/** Returns true if `key` is the key of a lock object. */
export function isLockKey(key: string): boolean {
  return /(?:^|\/)\.[^/]+\.csvhive\/lock$/.test(key)
}

/** Polls `lockObject` until its owner is known to be alive or dead. Returns 'changed' if it is released or gets another owner. */
export async function probeLockState(
  objects: Objects,
  lockObject: LockObject,
  signal: AbortSignal | undefined,
): Promise<'alive' | 'dead' | 'changed'> {
  const { key, value, version, modified = Date.now() } = lockObject
  if (!value?.owner || value.ended) return 'dead'
  const isAlive = isOwnerAliveLocally(value.owner)
  // An owner in this process may be an earlier run that failed to release the lock, so its heartbeat is checked.
  if (isAlive === false || (isAlive && value.owner.split('-')[2] !== String(process.pid))) return isAlive ? 'alive' : 'dead'
  for (const start = Date.now(); Date.now() - start < HEARTBEAT_TIMEOUT_MS && Date.now() - modified < STALE_MS; ) {
    await sleep(POLL_MS)
    throwIfAborted(signal)
    const current = await objects.readJson<LockRecord>(key)
    if (current?.version !== version) return current?.value?.owner === value.owner && !current.value.ended ? 'alive' : 'changed'
  }
  return 'dead'
}

export class Lock {
  /** The error that reports the loss of this lock. Undefined until the lock is known to have been removed or taken by another job. */
  lostError: CsvhiveError | undefined
  readonly #objects: Objects
  readonly #key: string
  readonly #path: string
  #record: LockRecord
  #version: string | undefined
  readonly #mutex = pLimit(1)
  #lastWriteTime = 0
  #pendingConfirmation: Promise<void> | undefined
  #heartbeatTimer: NodeJS.Timeout | undefined

  constructor(objects: Objects, key: string, owner: string) {
    this.#objects = objects
    this.#key = getLockKey(key)
    this.#path = objects.getUrl(key)
    this.#record = { owner, beat: 0 }
  }

  get commit(): string | undefined {
    return this.#record.commit
  }

  /**
   * Acquires the lock, or throws if a live job holds it or `signal` aborts. Returns the owner name of the stale lock that it replaced, if
   * any. That owner's unfinished commit stays recorded in the lock.
   */
  async acquire(signal: AbortSignal | undefined): Promise<string | undefined> {
    const { owner } = this.#record
    let staleLock: LockObject | undefined
    for (let attempt = 1; ; attempt++) {
      this.#record = { owner, beat: 0, commit: staleLock?.value?.commit }
      this.#version = await this.#objects.bucket.compareAndSwap(this.#key, encodeJson(this.#record), staleLock?.version)
      const lockObject = this.#version === undefined ? await this.#objects.readJson<LockRecord>(this.#key) : undefined
      // If the response to a successful write was lost, the retry fails its precondition although this run holds the lock.
      if (lockObject?.value?.owner === owner) this.#version = lockObject.version
      if (this.#version !== undefined) break
      const lockState = lockObject && (await probeLockState(this.#objects, lockObject, signal))
      if (lockState === 'alive' || attempt === MAX_ATTEMPTS) throw createLockedError(this.#path, lockObject?.value?.owner ?? '--unknown')
      staleLock = lockState === 'dead' ? lockObject : undefined
    }
    this.#lastWriteTime = Date.now()
    let isHeartbeatPending = false
    this.#heartbeatTimer = setInterval(() => {
      if (isHeartbeatPending || Date.now() - this.#lastWriteTime < HEARTBEAT_MS) return
      isHeartbeatPending = true
      void this.write({})
        .catch(() => {})
        .then(() => {
          isHeartbeatPending = false
        })
    }, HEARTBEAT_MS / 4).unref()
    return staleLock?.value?.owner
  }

  /** Merges `change` into the lock record and writes it. Rejects if this run no longer holds the lock. */
  write(change: Partial<LockRecord>): Promise<void> {
    return this.#mutex(async () => {
      if (this.lostError) throw this.lostError
      this.#record = { ...this.#record, ...change }
      // The stored record is unknown until this write succeeds, so `confirm` must not rely on an earlier write.
      if (Object.keys(change).length) this.#lastWriteTime = 0
      for (let attempt = 1; attempt <= MAX_ATTEMPTS; attempt++) {
        this.#record.beat++
        const sendTime = Date.now()
        const version = await this.#objects.bucket.compareAndSwap(this.#key, encodeJson(this.#record), this.#version)
        const lockObject = version === undefined ? await this.#objects.readJson<LockRecord>(this.#key) : undefined
        if (version === undefined && lockObject?.value?.owner !== this.#record.owner) break
        this.#version = version ?? lockObject?.version
        if (version === undefined) continue
        this.#lastWriteTime = sendTime
        return
      }
      this.lostError = new CsvhiveError(
        'LOCKED',
        `The lock on ${this.#path} was removed, by hand or by a run that took this one for dead. Run again, with one run at a time.`,
      )
      throw this.lostError
    })
  }

  /**
   * Rejects if this run no longer holds the lock. Call it before a request that would damage another owner's data. It skips the write if
   * the lock was written too recently for another run to take it over.
   */
  readonly confirm = async (): Promise<void> => {
    while (this.lostError || Date.now() - this.#lastWriteTime > HEARTBEAT_TIMEOUT_MS / 4) {
      const wasAlreadyPending = this.#pendingConfirmation !== undefined
      this.#pendingConfirmation ??= this.write({}).finally(() => {
        this.#pendingConfirmation = undefined
      })
      await this.#pendingConfirmation
      // A write that another caller started may predate a process pause, so check again. A write that this call started is the best
      // available evidence, even if it was slow.
      if (!wasAlreadyPending) return
    }
  }

  /** Stops the heartbeat and deletes the lock. If it records an unfinished commit, it is kept for readers and the next run. */
  async release(): Promise<void> {
    clearInterval(this.#heartbeatTimer)
    await this.#mutex(() => {})
    if (this.commit) return this.write({ ended: true })
    await this.confirm()
    await this.#objects.bucket.remove([{ key: this.#key, version: this.#version }])
  }
}
