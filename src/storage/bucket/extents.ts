import pLimit, { type LimitFunction } from 'p-limit'
import { BufferPool } from '../../columns/memory.ts'
import type { LocalDirectory } from '../local/work-file.ts'
import type { WorkFile } from '../store.ts'
import { MAX_CONCURRENT_REQUESTS, mapConcurrently, type StoredObject } from './bucket.ts'
import type { Objects } from './objects.ts'
import { UploadBuffer } from './outgoing.ts'

/** A byte range of an uncommitted output file, stored as a local file, as a temporary object in the bucket, or both. */
export interface Extent {
  file: string
  offset: number
  size: number
  /** The maximum number of bytes that this range of the file can grow to. */
  capacity: number
  local: WorkFile | undefined
  /**
   * The bucket object that stores this byte range, once uploaded. `version` is fetched on the first read. The object's size differs from
   * the range's if the range was appended to or truncated after the upload.
   */
  object: (Omit<StoredObject, 'version'> & { version?: string }) | undefined
  mutex: LimitFunction
}

/**
 * The approximate maximum bytes on the local disk that are queued for upload. The next two constants limit the bytes not yet queued, and
 * the cached copies of uploaded bytes.
 */
const MAX_QUEUED_BYTES = 20 << 20
const MAX_UNSENT_BYTES = 32 << 20
const MAX_CACHED_BYTES = 16 << 20

const buffers = new BufferPool()

/** Transfers extents (byte ranges of uncommitted files) between the local disk and temporary bucket objects, to bound local disk use. */
export class Extents {
  readonly uploadBuffer = new UploadBuffer()
  readonly #objects: Objects
  readonly #localDirectory: LocalDirectory
  readonly #createKey: (extent: Extent) => string
  /**
   * The extents (file byte ranges) that are not full and have bytes to upload. `#cached` has the uploaded ones that are still on the local
   * disk, in order of last use, and `#queued` the full ones that await upload.
   */
  readonly #unsent = new ExtentSet()
  readonly #cached = new ExtentSet()
  readonly #queued = new ExtentSet()
  readonly #pending = new Set<Promise<unknown>>()

  #pendingFlush: Promise<void> | undefined
  #failure: { error: unknown } | undefined

  #localFileCount = 0

  /**
   * `objects` is the bucket, and `local` the directory for local copies. `createKey` returns the object key for a byte range. It must never
   * return the same key twice, so that a delayed request cannot overwrite a newer object.
   */
  constructor(objects: Objects, local: LocalDirectory, createKey: (extent: Extent) => string) {
    this.#objects = objects
    this.#localDirectory = local
    this.#createKey = createKey
  }

  createExtent(file: string, offset: number, capacity: number): Extent {
    return { file, offset, size: 0, capacity, local: this.#createLocalFile(), object: undefined, mutex: pLimit(1) }
  }

  #createLocalFile(): WorkFile {
    return this.#localDirectory.file(`extent-${this.#localFileCount++}`)
  }

  /** Appends `bytes` to `extent` (a byte range of a file), reserving their offset synchronously. Starts its upload once it is full. */
  append(extent: Extent, bytes: Uint8Array): Promise<void> {
    const pendingWrite = (extent.local as WorkFile).append(bytes)
    extent.size += bytes.length
    this.#cached.delete(extent)
    this.#unsent.set(extent)
    if (extent.size === extent.capacity) {
      this.#unsent.delete(extent)
      this.#queued.set(extent)
      this.#track(this.#uploadExtent(extent).finally(() => this.#queued.delete(extent)))
    }
    return pendingWrite
  }

  /** Applies backpressure: waits while the local disk holds too many bytes that are not yet uploaded. */
  async ensureCapacity(): Promise<void> {
    if (this.#unsent.bytes > MAX_UNSENT_BYTES) await this.flush()
    while (this.#queued.bytes > MAX_QUEUED_BYTES) await Promise.race(this.#pending)
    this.throwIfFailed()
  }

  /** Uploads each extent (a file byte range stored as one object) that is not full yet and has grown since its last upload. */
  flush(): Promise<void> {
    this.#pendingFlush ??= this.#track(
      mapConcurrently(MAX_CONCURRENT_REQUESTS, this.#unsent.extents, (extent) => this.#uploadExtent(extent)),
    ).finally(() => {
      this.#pendingFlush = undefined
    })
    return this.#pendingFlush
  }

  #uploadExtent(extent: Extent): Promise<void> {
    return extent.mutex(async () => {
      const { size, local, object: stored } = extent
      this.throwIfFailed()
      if (local && (stored?.size ?? 0) < size) {
        const key = this.#createKey(extent)
        await this.uploadBuffer.withBuffer(size, async (bytes) => this.#objects.bucket.create(key, await local.read(bytes, 0)))
        extent.object = { key, size }
        if (stored) await this.#objects.bucket.remove([{ key: stored.key }])
      }
      if (extent.size <= size) this.#markUploaded(extent)
    })
  }

  /** Marks the file byte range `extent` as fully uploaded, and evicts the least recently used local copies beyond `MAX_CACHED_BYTES`. */
  #markUploaded(extent: Extent): void {
    this.#unsent.delete(extent)
    if (extent.local) this.#cached.set(extent)
    while (this.#cached.bytes > MAX_CACHED_BYTES && this.#cached.oldest !== extent) this.#evictLocalCopy(this.#cached.oldest)
  }

  #evictLocalCopy(extent: Extent): void {
    const { local } = extent
    this.#cached.delete(extent)
    extent.local = undefined
    extent.capacity = extent.size
    if (local) this.#track(extent.mutex(() => this.#localDirectory.remove(local.name)))
  }

  /**
   * Fills `target` from `offset` in `extent` (a byte range of a file). With `shouldCache`, the whole range is saved locally for later
   * reads.
   */
  read(extent: Extent, target: Uint8Array, offset: number, shouldCache: boolean): Promise<unknown> {
    return extent.mutex(async () => {
      if (!extent.local && shouldCache) {
        const local = this.#createLocalFile()
        const buffer = buffers.acquire(extent.size)
        await local.append(await this.#downloadRange(extent, buffer.subarray(0, extent.size), 0))
        buffers.release(buffer)
        extent.local = local
      }
      const { local, object: stored, size } = extent
      if (local && stored && stored.size >= size) this.#markUploaded(extent)
      return local ? local.read(target, offset) : this.#downloadRange(extent, target, offset)
    })
  }

  async #downloadRange({ object: stored }: Extent, target: Uint8Array, offset: number): Promise<Uint8Array> {
    const object = stored as NonNullable<Extent['object']>
    object.version ??= (await this.#objects.bucket.stat(object.key))?.version ?? 'gone'
    return this.#objects.read(object as StoredObject, target, offset)
  }

  /** Deletes `extents` (byte ranges of a file) from the local disk and the bucket. Call it only while no upload is pending. */
  async discard(extents: Extent[]): Promise<void> {
    for (const extent of extents) {
      this.#unsent.delete(extent)
      this.#evictLocalCopy(extent)
    }
    await this.#objects.bucket.remove(extents.flatMap(({ object: stored }) => (stored ? [{ key: stored.key }] : [])))
  }

  /** Tracks the background operation `work`, and saves the first error for `throwIfFailed`. */
  #track(work: Promise<unknown>): Promise<void> {
    const tracked: Promise<void> = work
      .then(
        () => {},
        (error: unknown) => {
          this.#failure ??= { error }
        },
      )
      .then(() => void this.#pending.delete(tracked))
    this.#pending.add(tracked)
    return tracked
  }

  async waitUntilIdle(): Promise<void> {
    while (this.#pending.size) await Promise.all(this.#pending)
  }

  throwIfFailed(): void {
    if (this.#failure) throw this.#failure.error
  }
}

/** An insertion-ordered set of extents (byte ranges of files) that tracks their total size. Adding one again updates its size and order. */
class ExtentSet {
  bytes = 0
  readonly #sizes = new Map<Extent, number>()

  get extents(): Extent[] {
    return [...this.#sizes.keys()]
  }

  get oldest(): Extent {
    return this.#sizes.keys().next().value as Extent
  }

  set(extent: Extent): void {
    this.delete(extent)
    this.#sizes.set(extent, extent.size)
    this.bytes += extent.size
  }

  delete(extent: Extent): void {
    this.bytes -= this.#sizes.get(extent) ?? 0
    this.#sizes.delete(extent)
  }
}
