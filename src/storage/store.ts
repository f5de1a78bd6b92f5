import type { ByteSource } from '../byte-source.ts'
import type { RetryOptions } from './remote/retry.ts'

/** User-supplied cloud storage SDK clients, keyed by URL scheme (`s3`, `gs` or `az`). */
export interface BucketClients {
  /** An `S3Client` of `@aws-sdk/client-s3`. */
  s3?: object | undefined
  /** A `Storage` of `@google-cloud/storage`. */
  gs?: object | undefined
  /** A `BlobServiceClient` of `@azure/storage-blob`. */
  az?: object | undefined
}

/** The options for connecting to cloud storage or an HTTP server. */
export interface ConnectionOptions extends RetryOptions {
  clients?: BucketClients | undefined
}

/** Read access to the local file system or a cloud storage bucket, for reading byte ranges of Parquet and text files. */
export interface Store {
  /** Whether each file operation is a network request, which only the thread that created this object can send. */
  isRemote: boolean
  /** Returns the kind of entry at `path`, or undefined if it does not exist. A pipe or a device is a 'stream'. */
  getKind(path: string): Promise<'file' | 'directory' | 'stream' | undefined>
  /** Opens the file at `path` for range reads. Passing `identity` (its size and version, from a directory listing) can save a request. */
  open(path: string, identity?: string): Promise<ByteSource>
}

/** An append-only file that a job writes, invisible to readers until it is committed. It is created on the first write. */
export interface WorkFile {
  readonly name: string
  /** The size in bytes, including pending appends. */
  readonly size: number
  /** Appends `bytes`. The offset is reserved synchronously, so calls may overlap. Do not modify `bytes` until the promise resolves. */
  append(bytes: Uint8Array): Promise<void>
  /** Fills `target` with the bytes at `offset`. Rejects if the file is too short. */
  read(target: Uint8Array, offset: number): Promise<Uint8Array>
  /** Truncates the file to `size` bytes. This also works on a file that an interrupted run wrote. */
  truncate(size: number): Promise<void>
}

export interface WorkDirectory {
  /** Returns a handle for writing and reading the file `name` in this directory. Call it at most once for each name. */
  file(name: string): WorkFile
  /** Returns a handle for the temporary file `name`, which is never uploaded and is not needed to resume an interrupted job. */
  createScratchFile(name: string): WorkFile
  /** Returns the size in bytes of each file, by name. */
  list(): Promise<Map<string, number>>
  remove(name: string): Promise<void>
}

const COPY_BYTES = 1 << 20

/** Yields the bytes of `file` from offset `start` up to `end`. The buffer is reused, so each one is valid only until the next iteration. */
export async function* iterateFileRange(file: WorkFile, start: number, end: number): AsyncGenerator<Uint8Array> {
  const buffer = Buffer.allocUnsafeSlow(Math.min(COPY_BYTES, end - start))
  for (let offset = start; offset < end; offset += COPY_BYTES) yield await file.read(buffer.subarray(0, end - offset), offset)
}

/** Yields the first `size` bytes of `file` in buffers that each end with a line feed. An unfinished last line is left out. */
export async function* iterateWholeLines(file: WorkFile, size: number): AsyncGenerator<Buffer> {
  let remainder: Buffer = Buffer.alloc(0)
  for await (const bytes of iterateFileRange(file, 0, size)) {
    const text = Buffer.concat([remainder, bytes])
    const end = text.lastIndexOf('\n') + 1
    yield text.subarray(0, end)
    remainder = text.subarray(end)
  }
}
