import pLimit from 'p-limit'
import { CsvhiveError } from '../../error.ts'
import type { LocalDirectory } from '../local/work-file.ts'
import type { WorkDirectory, WorkFile } from '../store.ts'
import { MAX_PARTS, MIN_PART_BYTES, type StoredObject, type UploadPart } from './bucket.ts'
import { type Extent, Extents } from './extents.ts'
import type { Objects } from './objects.ts'

// A staged file gets its footer last and may have to be read back, but the parts of an incomplete upload cannot be read. It is therefore
// staged as ordinary objects, called extents, which the service concatenates at the commit.

/**
 * The number of extents (byte ranges of a file, each uploaded as one object) after which their size doubles, so that a file of 300 GB stays
 * within the part limit of a multipart upload.
 */
const EXTENTS_PER_DOUBLING = 2000

/** A directory for a job's uncommitted files, which are uploaded to the bucket as temporary objects while they grow. */
export class BucketDirectory implements WorkDirectory {
  readonly extents: Extents
  readonly #localDirectory: LocalDirectory
  readonly #files = new Map<string, BucketFile>()
  readonly #checkLock: () => void

  /**
   * Creates a directory whose files are buffered in `local` and uploaded through `objects`, with keys built from `prefix` and `runName`.
   * `existingObjects` are the file byte ranges that an earlier job uploaded. `checkLock` throws if this job has lost its output lock.
   */
  constructor(
    objects: Objects,
    local: LocalDirectory,
    prefix: string,
    runName: string,
    existingObjects: StoredObject[],
    checkLock: () => void,
  ) {
    let count = 0
    this.extents = new Extents(objects, local, ({ file, offset: from }) => `${prefix}${file}.${from}.${runName}-${count++}`)
    this.#localDirectory = local
    this.#checkLock = checkLock
    const existingExtents = existingObjects.map((stored) => ({
      stored,
      nameParts: stored.key.slice(stored.key.lastIndexOf('/') + 1).split('.'),
    }))
    for (const { stored, nameParts } of existingExtents.sort(
      (a, b) => Number(a.nameParts[1]) - Number(b.nameParts[1]) || a.stored.size - b.stored.size,
    ))
      this.file(nameParts[0]).addExistingExtent(Number(nameParts[1]), stored)
  }

  file(name: string): BucketFile {
    const file = this.#files.get(name) ?? new BucketFile(name, this.extents, this.#checkLock)
    this.#files.set(name, file)
    return file
  }

  createScratchFile(name: string): WorkFile {
    return this.#localDirectory.file(name)
  }

  async list(): Promise<Map<string, number>> {
    return new Map([...this.#files.values()].filter(({ size }) => size > 0).map(({ name, size }) => [name, size]))
  }

  async remove(name: string): Promise<void> {
    await this.#files.get(name)?.truncate(0)
  }
}

export class BucketFile implements WorkFile {
  readonly name: string
  size = 0
  readonly #store: Extents
  readonly #checkLock: () => void
  readonly #extents: Extent[] = []

  constructor(name: string, store: Extents, checkLock: () => void) {
    this.name = name
    this.#store = store
    this.#checkLock = checkLock
  }

  /**
   * Makes `object`, which an earlier job uploaded, this file's content from byte `offset` on. Does nothing if `offset` is past the end of
   * the file. Checksums verify the content later.
   */
  addExistingExtent(offset: number, object: StoredObject): void {
    if (!(offset <= this.size)) return
    this.#truncateExtents(offset)
    this.#extents.push({
      file: this.name,
      offset,
      size: object.size,
      capacity: object.size,
      local: undefined,
      object,
      mutex: pLimit(1),
    })
    this.size += object.size
  }

  async append(bytes: Uint8Array): Promise<void> {
    this.#checkLock()
    const writes: Promise<void>[] = []
    for (let bytesWritten = 0; bytesWritten < bytes.length; ) {
      const extent = this.#getWritableExtent()
      const part = bytes.subarray(bytesWritten, bytesWritten + extent.capacity - extent.size)
      writes.push(this.#store.append(extent, part))
      bytesWritten += part.length
      this.size += part.length
    }
    await Promise.all(writes)
    await this.#store.ensureCapacity()
  }

  #getWritableExtent(): Extent {
    const { length } = this.#extents
    const last = this.#extents[length - 1]
    if (last && last.size < last.capacity) return last
    if (length === MAX_PARTS)
      throw new CsvhiveError('LIMIT', 'A file in a bucket cannot be over 300 GB. Build a dataset, with a lower `chunkSize`.')
    this.#extents.push(this.#store.createExtent(this.name, this.size, MIN_PART_BYTES << Math.floor(length / EXTENTS_PER_DOUBLING)))
    return this.#extents[length]
  }

  read(target: Uint8Array, offset: number): Promise<Uint8Array> {
    return this.#readRange(target, offset, true)
  }

  async #readRange(target: Uint8Array, offset: number, shouldCache: boolean): Promise<Uint8Array> {
    if (offset + target.length > this.size) throw new Error('it was truncated while it was being read')
    for (let bytesRead = 0, i = this.#extents.findLastIndex(({ offset: from }) => from <= offset); bytesRead < target.length; i++) {
      const extent = this.#extents[i]
      const start = offset + bytesRead - extent.offset
      const part = target.subarray(bytesRead, bytesRead + extent.size - start)
      await this.#store.read(extent, part, start, shouldCache)
      bytesRead += part.length
    }
    return target
  }

  async truncate(size: number): Promise<void> {
    if (size >= this.size) return
    await this.#store.waitUntilIdle()
    await this.#store.discard(this.#truncateExtents(size))
  }

  /** Truncates this file's list of extents (byte ranges, each stored as one object) to `size` bytes, and returns the removed extents. */
  #truncateExtents(size: number): Extent[] {
    const removedExtents = this.#extents.splice(this.#extents.findLastIndex(({ offset: from }) => from < size) + 1)
    const last = this.#extents.at(-1)
    if (last) last.capacity = last.size = size - last.offset
    this.size = size
    return removedExtents
  }

  /** Returns this file as the parts of a multipart upload. A stored byte range below `MIN_PART_BYTES` is merged with the next one. */
  getUploadParts(): UploadPart[] {
    const groups: { from: number; size: number; object: string | undefined }[] = []
    for (const { offset: from, size, object: stored } of this.#extents) {
      const last = groups.at(-1)
      if (last && last.size < MIN_PART_BYTES) Object.assign(last, { size: last.size + size, object: undefined })
      else groups.push({ from, size, object: stored?.size === size ? stored.key : undefined })
    }
    return groups.map(({ from, size, object }) => ({
      size,
      object,
      withBytes: (callback) =>
        this.#store.uploadBuffer.withBuffer(size, async (bytes) => callback(await this.#readRange(bytes, from, false))),
    }))
  }
}
