import { copyBytes } from '../columns/copy.ts'
import { createView } from '../columns/memory.ts'
import { CsvhiveError, quoteForMessage } from '../error.ts'

/** Random access to an input's bytes as they are stored or sent, before decompression and decoding. */
export interface Origin {
  name: string
  path?: string | undefined
  /** True if the input is read from a server by range requests. */
  isRemote?: boolean
  skippedPaths?: string[]
  /** The input's size in bytes before any decompression. For a stream it may be undefined until reading has started or ended. */
  readonly size?: number | undefined
  readonly identity?: string | undefined
  /** True if the input was supplied as strings, so that the `encoding` option does not apply. */
  readonly isText?: boolean | undefined
  /** Reads bytes at `position` into `target`, and returns their count, which is 0 only at the end of the input. */
  readAt(target: Uint8Array, position: number): number | Promise<number>
  /** Reads the rest of the stream into its buffer or temporary file, for later reads. Only streamed input has this method. */
  drain?(): Promise<void>
  /** Returns a reader of the same remote file that uses HTTP range requests, or undefined if they cannot be used. */
  openRangedOrigin?(): Promise<Origin | undefined>
  /** Releases file descriptors, connections and cached bytes. Unlike closing, this allows further reads, which acquire them again. */
  releaseResources(): void
  checkUnchanged?(): void
  close(): void
}

/** A sequence of byte chunks. Each chunk is valid only until the next chunk is requested. */
export type Chunks = AsyncIterableIterator<Uint8Array>

/**
 * Fills `target` with the bytes at `position` of the input `origin`, and returns the filled subarray. Stops early at the end of the input
 * or if `isCancelled` returns true.
 */
export async function fillFrom(origin: Origin, target: Uint8Array, position: number, isCancelled?: () => boolean): Promise<Uint8Array> {
  let filled = 0
  while (filled < target.length && !isCancelled?.()) {
    const count = await origin.readAt(target.subarray(filled), position + filled)
    if (count === 0) break
    filled += count
  }
  return target.subarray(0, filled)
}

/** Copies as many of `bytes` from offset `start` as fit into `target`, and returns their count. */
export function copyFrom(bytes: Uint8Array, start: number, target: Uint8Array): number {
  const part = bytes.subarray(start, start + target.length)
  copyBytes(part, createView(target), 0)
  return part.length
}

/** Returns a random-access reader of `bytes`, called `name` in messages. `isText` is true if `bytes` were encoded from a string. */
export function createMemoryOrigin(name: string, bytes: Uint8Array, isText: boolean): Origin {
  return {
    name,
    size: bytes.length,
    isText,
    readAt: (target, position) => copyFrom(bytes, position, target),
    releaseResources() {},
    close() {},
  }
}

/** Encodes `text` as UTF-8. Throws an error that names the input `sourceName` if `text` has a lone surrogate, which would become U+FFFD. */
export function encodeText(text: string, sourceName: string): Buffer {
  if (text.isWellFormed()) return Buffer.from(text)
  const index = text.search(/\p{Surrogate}/u)
  const context = quoteForMessage(text.slice(Math.max(0, index - 30), index + 1))
  throw new CsvhiveError(
    'ENCODING',
    `${sourceName} has half of a surrogate pair, which UTF-8 cannot hold, at the end of ${context}. Remove it, or call toWellFormed() on the text.`,
  )
}
