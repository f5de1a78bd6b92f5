import type { ConnectionOptions } from '../storage/store.ts'
import type { Digest } from './digest.ts'

/** An input that can be read as a table. A string is a path, a glob, a URL, or `-` for standard input. */
export type Input =
  | string
  | URL
  | Uint8Array
  | ArrayBuffer
  | AsyncIterable<Uint8Array | string>
  | ReadableStream<Uint8Array>
  | Blob
  | Request
  | Response
  | { stream: AsyncIterable<Uint8Array | string> | ReadableStream<Uint8Array> | Request | Response; name?: string }
  | { text: string; name?: string }
  | { clipboard: true }

export interface SourceOptions extends ConnectionOptions {
  /** The input's text encoding, as a WHATWG label such as `windows-1252`. A byte order mark overrides it. */
  encoding?: string | undefined
  /** Names or globs of the entries to read from a zip. */
  entry?: string[] | undefined
  headers?: Record<string, string> | undefined
  /** Returns true if the job itself writes `path`. Such files are excluded from directories and globs. */
  isSideFile?: ((path: string) => boolean) | undefined
  /**
   * Returns a new path for a temporary copy of a streamed input, in a directory that the caller removes. Called only when a copy is needed.
   */
  spoolPath: () => string
}

/** The delimited text of one input (a file, zip entry, download or stream), which can be read from its start any number of times. */
export interface Source {
  /**
   * The input's name, as shown in messages, in reports and in the column that the `sourceColumn` option adds. It never contains
   * credentials.
   */
  name: string
  /** The paths of the files that were skipped in the directory, glob or zip that this input came from. Only its first input lists them. */
  skippedPaths: string[]
  /** The input file's local path with symbolic links resolved, or its URL in a storage bucket. Undefined for other inputs. */
  path?: string | undefined
  /** True if the source is read from a server by range requests. */
  isRemote: boolean
  /** The input's size in bytes before any decompression, if known. */
  size?: number | undefined
  /** True if the input is a compressed file or a zip entry, so that its stored size differs from the size of its text. */
  compressed: boolean
  /** A token that changes whenever the content changes. Undefined if a change cannot be detected without reading the content. */
  identity?: string | undefined
  /** The name of the source's text encoding. Known after the first read. */
  encoding: string
  /**
   * The file offset at which the text starts, after any byte order mark. Defined only for an uncompressed UTF-8 file with random access.
   */
  plainTextOffset?: number | undefined
  /**
   * The input's file name without its directory, by which a later append recognizes an input that the dataset already contains. Undefined
   * for unnamed in-memory input.
   */
  baseName: string | undefined
  open(): Promise<TextReader>
  /**
   * Fills `target` from byte `offset` of an uncompressed file, and returns the number of bytes read, which is less only at the file's end.
   */
  readStored(target: Uint8Array, offset: number): Promise<number>
  /** Releases the memory of the bytes that were prefetched from a remote file for random-access reads. */
  releaseResources(): void
  /**
   * Returns the length and CRC-32 of the text from byte offset `from` to `to` (by default, all of it). The whole text's result is cached.
   */
  computeDigest(from?: number, to?: number): Promise<Digest>
  /** Returns the length and CRC-32 of the input's compressed bytes, which is much faster than checksumming the decompressed text. */
  computeCompressedDigest(): Promise<Digest>
  /** Throws if the input is a local file whose size or modification time has changed since the input was resolved. */
  checkUnchanged(): void
  /** Releases connections, streams and file descriptors. */
  close(): Promise<void>
}

/** Reads UTF-8 bytes, decompressed, transcoded and without a byte order mark. UTF-8 input is not validated. */
export interface TextReader {
  /** Reads the next bytes into `target`, and returns their count, which is 0 only at the end of the text. */
  read(target: Uint8Array): Promise<number>
  skip(bytes: number): Promise<void>
  /** Returns the number of stored bytes (before decompression) that have been read from the input so far. */
  getConsumedBytes(): number
  close(): Promise<void>
}

/** Fills `target` from `reader`, unless the text ends first, and returns the number of bytes read. */
export async function readFully(reader: Pick<TextReader, 'read'>, target: Uint8Array): Promise<number> {
  let filled = 0
  for (let count = -1; count !== 0 && filled < target.length; filled += count) count = await reader.read(target.subarray(filled))
  return filled
}

/** Returns the distinct real paths of the `sources` that are files. */
export function listSourcePaths(sources: Source[]): string[] {
  return [...new Set(sources.flatMap(({ path }) => path ?? []))]
}
