import {
  closeSync,
  constants,
  existsSync,
  fdatasync,
  ftruncateSync,
  mkdirSync,
  openSync,
  readdirSync,
  rmSync,
  statSync,
  write,
  writeSync,
} from 'node:fs'
import { join } from 'node:path'
import { getProcessPermissions } from '../../installed.ts'
import type { WorkDirectory, WorkFile } from '../store.ts'
import { readAll } from './open-file.ts'

/** The minimum size of an append that is written asynchronously, to keep the main thread free. Smaller appends are synchronous. */
const MIN_ASYNC_WRITE_BYTES = 1 << 16
/** The number of appended bytes after which a file is flushed to disk in the background, which shortens the final fsync. */
const FLUSH_BYTES = 1 << 24
/**
 * The idle time after which a file is reopened by path before its next use, in case another process has taken its directory over. It is
 * less than the time after which the directory's lock counts as stale.
 */
const IDLE_MS = 3000
const MAX_OPEN_FILES = 8

/** A local directory for a job's uncommitted files. It keeps about `MAX_OPEN_FILES` files open, closing the least recently used. */
export class LocalDirectory implements WorkDirectory {
  readonly path: string
  readonly openFiles = new Set<LocalFile>()
  readonly #pending = new Set<Promise<void>>()
  /** The first error from a write or a flush. It is saved because the operating system reports a flush error only once. */
  #failure: { error: unknown } | undefined

  constructor(path: string) {
    if (!existsSync(path)) mkdirSync(path)
    this.path = path
  }

  file(name: string): WorkFile {
    return new LocalFile(this, name)
  }

  createScratchFile(name: string): WorkFile {
    return this.file(name)
  }

  getPath({ name }: Pick<WorkFile, 'name'>): string {
    return join(this.path, name)
  }

  async list(): Promise<Map<string, number>> {
    return new Map(readdirSync(this.path).map((name) => [name, statSync(join(this.path, name)).size]))
  }

  async remove(name: string): Promise<void> {
    for (const file of this.openFiles) if (file.name === name) file.close()
    rmSync(join(this.path, name), { recursive: true, force: true })
  }

  track(work: Promise<void>): void {
    const tracked = work
      .catch((error: unknown) => {
        this.#failure ??= { error }
      })
      .then(() => void this.#pending.delete(tracked))
    this.#pending.add(tracked)
  }

  throwIfFailed(): void {
    if (this.#failure) throw this.#failure.error
  }

  /** Waits for pending writes and flushes, and closes every file. A file is reopened on its next use. */
  async close(): Promise<void> {
    while (this.#pending.size) await Promise.all(this.#pending)
    for (const file of this.openFiles) file.close()
  }
}

class LocalFile implements WorkFile {
  readonly name: string
  size = 0
  readonly #directory: LocalDirectory
  readonly #pendingWrites = new Set<Promise<void>>()
  #descriptor: number | undefined
  #unflushedBytes = 0
  #lastUseTime = 0

  constructor(directory: LocalDirectory, name: string) {
    this.#directory = directory
    this.name = name
  }

  async append(bytes: Uint8Array): Promise<void> {
    this.#directory.throwIfFailed()
    const offset = this.size
    this.size += bytes.length
    if (bytes.length === 0) return
    const descriptor = this.#getDescriptor()
    if (bytes.length < MIN_ASYNC_WRITE_BYTES) {
      for (let bytesWritten = 0; bytesWritten < bytes.length; )
        bytesWritten += writeSync(descriptor, bytes, bytesWritten, bytes.length - bytesWritten, offset + bytesWritten)
      return
    }
    const pendingWrite: Promise<void> = this.#writeAsync(descriptor, bytes, offset).finally(() => this.#pendingWrites.delete(pendingWrite))
    this.#pendingWrites.add(pendingWrite)
    this.#directory.track(pendingWrite)
    await pendingWrite
  }

  async #writeAsync(descriptor: number, bytes: Uint8Array, offset: number): Promise<void> {
    for (let bytesWritten = 0; bytesWritten < bytes.length; ) {
      bytesWritten += await new Promise<number>((resolve, reject) =>
        write(descriptor, bytes, bytesWritten, Math.min(bytes.length - bytesWritten, 2 ** 30), offset + bytesWritten, (error, count) =>
          error ? reject(error) : resolve(count),
        ),
      )
    }
    this.#unflushedBytes += bytes.length
    if (this.#unflushedBytes < FLUSH_BYTES || getProcessPermissions()) return
    this.#unflushedBytes = 0
    const flushDescriptor = openSync(this.#directory.getPath(this), 'r+')
    const flushed = new Promise<void>((resolve, reject) => fdatasync(flushDescriptor, (error) => (error ? reject(error) : resolve())))
    this.#directory.track(flushed.finally(() => closeSync(flushDescriptor)))
  }

  async read(target: Uint8Array, offset: number): Promise<Uint8Array> {
    if (this.#pendingWrites.size) await Promise.all(this.#pendingWrites)
    return readAll(this.#getDescriptor(), target, offset)
  }

  async truncate(size: number): Promise<void> {
    await Promise.all(this.#pendingWrites)
    if (existsSync(this.#directory.getPath(this))) ftruncateSync(this.#getDescriptor(), size)
    this.size = size
  }

  #getDescriptor(): number {
    // After a stall, another run may have taken the file over. Reopening it by path then fails, whereas writing to the old descriptor would
    // corrupt it.
    if (Date.now() - this.#lastUseTime > IDLE_MS) this.close()
    this.#lastUseTime = Date.now()
    const { openFiles } = this.#directory
    if (this.#descriptor === undefined) for (const file of openFiles) if (openFiles.size >= MAX_OPEN_FILES) file.close()
    this.#descriptor ??= openSync(
      this.#directory.getPath(this),
      constants.O_RDWR | constants.O_CREAT | (getProcessPermissions() ? constants.O_DSYNC : 0),
    )
    // Reinserting keeps the set in order of last use.
    openFiles.delete(this)
    openFiles.add(this)
    return this.#descriptor
  }

  /** Closes the descriptor, unless a write is pending. */
  close(): void {
    if (this.#descriptor === undefined || this.#pendingWrites.size) return
    closeSync(this.#descriptor)
    this.#descriptor = undefined
    this.#directory.openFiles.delete(this)
  }
}
