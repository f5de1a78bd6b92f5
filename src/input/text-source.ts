import { CsvhiveError, throwIfAborted } from '../error.ts'
import { unpackAll } from './archives/unpack.ts'
import { type Digest, extendDigest, NO_BYTES_DIGEST, readDigest } from './digest.ts'
import { detectByteOrderMark, isUtf32, transcodeToUtf8, UTF8 } from './encoding.ts'
import { detectArchiveFormat, rejectNonTextFormats, SIGNATURE_BYTES } from './formats.ts'
import { Lookahead } from './lookahead.ts'
import { type Chunks, fillFrom, type Origin } from './origin.ts'
import { ReadAhead } from './read-ahead.ts'
import type { Source, SourceOptions, TextReader } from './source.ts'

const CHUNK_BYTES = 256 * 1024
/** Matches the placeholder names that messages use for unnamed inputs. */
const PLACEHOLDER_NAME = /^the (?:input \w+|clipboard)$/

/** One file inside a zip: the byte range of its compressed data, and the function that decompresses that range. */
export interface Entry {
  name: string
  start: number
  size: number
  unpack(stored: Chunks): Chunks
}

/** Maps each input file or stream to the open text sources that read it. A zip has one per entry, and is closed with the last of them. */
const openSources = new WeakMap<Origin, Set<Source>>()

/** The state of one sequential read of an input: the number of stored bytes consumed, and whether the reader has been closed. */
interface ReadState {
  consumed: number
  closed: boolean
}

/** The decompressed UTF-8 text of one input file or stream, or of one entry in a zip. It can be read any number of times. */
export class TextSource implements Source {
  readonly name: string
  readonly path: string | undefined
  readonly isRemote: boolean
  readonly compressed: boolean
  skippedPaths: string[] = []
  encoding: string
  readonly #origin: Origin
  readonly #entry: Entry | undefined
  readonly #options: SourceOptions
  readonly #declaredEncoding: string
  /** The byte offset at which the text starts, after any byte order mark. Undefined if the input is streamed, compressed or not UTF-8. */
  readonly #plainStart: number | undefined
  readonly #readers = new Set<TextReader>()
  #digest: Digest | undefined
  #packedDigest: Digest | undefined

  /**
   * Reads text from the raw bytes of `origin`. `content` holds either the first bytes of a whole input (`head`) or the zip `entry` to read.
   * `options.encoding` must be a canonical encoding name.
   */
  constructor(origin: Origin, content: { head: Uint8Array } | { entry: Entry }, options: SourceOptions) {
    openSources.set(origin, (openSources.get(origin) ?? new Set<Source>()).add(this))
    this.#origin = origin
    this.#entry = 'entry' in content ? content.entry : undefined
    this.#options = options
    this.#declaredEncoding = origin.isText ? UTF8 : (options.encoding ?? UTF8)
    this.name = this.#entry?.name ?? origin.name
    this.path = origin.path
    this.isRemote = origin.isRemote ?? false
    this.encoding = this.#declaredEncoding
    this.compressed = 'entry' in content || detectArchiveFormat(content.head) !== undefined
    if ('entry' in content || this.compressed) return
    const bomLength = this.#inspectHead(content.head)
    if (this.encoding === UTF8 && !origin.drain) this.#plainStart = bomLength
  }

  get size(): number | undefined {
    return this.#entry?.size ?? this.#origin.size
  }

  get plainTextOffset(): number | undefined {
    // Virtual files, such as those in /proc, report a size of 0.
    return (this.path !== undefined || this.isRemote) && this.size ? this.#plainStart : undefined
  }

  get identity(): string | undefined {
    const { identity } = this.#origin
    return identity && this.#entry ? `${identity}:${this.#entry.start}` : identity
  }

  async open(): Promise<TextReader> {
    throwIfAborted(this.#options.signal)
    const inner = this.#plainStart === undefined ? this.#createStreamReader() : this.#createPlainReader(this.#plainStart)
    const reader: TextReader = {
      ...inner,
      close: async () => {
        if (!this.#readers.delete(reader)) return
        await inner.close()
        this.#origin.releaseResources()
      },
    }
    this.#readers.add(reader)
    return reader
  }

  async readStored(target: Uint8Array, offset: number): Promise<number> {
    return (await fillFrom(this.#origin, target, offset)).length
  }

  releaseResources(): void {
    if (this.isRemote && this.plainTextOffset !== undefined) this.#origin.releaseResources()
  }

  get baseName(): string | undefined {
    if (!this.#entry && PLACEHOLDER_NAME.test(this.name) && this.path === undefined) return undefined
    return this.name.split(this.path === undefined ? '/' : /[\\/]/).at(-1)
  }

  async computeDigest(from = 0, to = Number.POSITIVE_INFINITY): Promise<Digest> {
    const isWhole = from === 0 && to === Number.POSITIVE_INFINITY
    if (isWhole && this.#digest) return this.#digest
    const reader = await this.open()
    try {
      await reader.skip(from)
      const digest = await readDigest(reader.read, from, to)
      if (isWhole) this.#digest = digest
      return digest
    } finally {
      await reader.close()
    }
  }

  async computeCompressedDigest(): Promise<Digest> {
    if (this.#packedDigest) return this.#packedDigest
    const { start = 0, size = Number.POSITIVE_INFINITY } = this.#entry ?? {}
    const read = (target: Uint8Array, offset: number): number | Promise<number> => {
      throwIfAborted(this.#options.signal)
      return this.#origin.readAt(target, offset)
    }
    return readDigest(read, start, start + size).finally(() => this.#origin.releaseResources())
  }

  checkUnchanged(): void {
    this.#origin.checkUnchanged?.()
  }

  async close(): Promise<void> {
    for (const reader of this.#readers) await reader.close()
    const sources = openSources.get(this.#origin)
    if (sources?.delete(this) && sources.size === 0) this.#origin.close()
  }

  #createPlainReader(start: number): TextReader {
    let position = start
    return {
      read: async (target) => {
        throwIfAborted(this.#options.signal)
        const count = await this.#origin.readAt(target, position)
        position += count
        return count
      },
      skip: async (bytes) => {
        position += bytes
      },
      getConsumedBytes: () => position,
      close: async () => {},
    }
  }

  #createStreamReader(): TextReader {
    const state: ReadState = { consumed: 0, closed: false }
    const readAhead = new ReadAhead(this.#readText(state), this.#options.signal)
    return {
      read: (target) => readAhead.read(target),
      skip: (bytes) => readAhead.skip(bytes),
      getConsumedBytes: () => state.consumed,
      close: async () => {
        state.closed = true
        readAhead.close()
      },
    }
  }

  async *#readText(state: ReadState): Chunks {
    const content = new Lookahead(this.#readContent(state))
    // Reading the first bytes sets `this.encoding`.
    await content.peek()
    const text =
      this.encoding === UTF8
        ? content.readRemaining()
        : transcodeToUtf8(content.readRemaining(), this.encoding, this.name, () => this.#readContent(state))
    let digest = NO_BYTES_DIGEST
    for await (const bytes of text) {
      if (!this.#digest) digest = extendDigest(digest, bytes)
      yield bytes
    }
    this.#digest ??= digest
  }

  /** Yields the input's decompressed bytes, without the byte order mark, and records the read progress in `state`. */
  async *#readContent(state: ReadState): Chunks {
    const stored = this.#readStoredChunks(state)
    const content = new Lookahead(unpackAll(this.#entry?.unpack(stored) ?? stored, this.name))
    try {
      content.drop(this.#inspectHead(await content.peek(SIGNATURE_BYTES)))
      yield* content.readRemaining()
    } finally {
      await content.close()
    }
  }

  /**
   * Detects `this.encoding` from `head`, the input's first bytes, and returns the byte order mark's length. Throws for unsupported formats.
   */
  #inspectHead(head: Uint8Array): number {
    rejectNonTextFormats(this.name, head)
    if (isUtf32(head)) throw new CsvhiveError('ENCODING', `${this.name} is in UTF-32, which cannot be read. Save it as UTF-8.`)
    const { encoding, bomLength } = detectByteOrderMark(head, this.#declaredEncoding)
    this.encoding = encoding
    return bomLength
  }

  async *#readStoredChunks(state: ReadState): Chunks {
    const { start = 0, size = Number.POSITIVE_INFINITY } = this.#entry ?? {}
    const buffer = Buffer.allocUnsafeSlow(Math.min(CHUNK_BYTES, this.size || CHUNK_BYTES))
    let digest = NO_BYTES_DIGEST
    for (state.consumed = 0; state.consumed < size; ) {
      throwIfAborted(this.#options.signal)
      const chunk = await fillFrom(this.#origin, buffer.subarray(0, size - state.consumed), start + state.consumed, () => state.closed)
      if (state.closed) throw new CsvhiveError('ABORTED', `The reader of ${this.name} was closed.`)
      if (chunk.length === 0) break
      state.consumed += chunk.length
      if (this.compressed && !this.#packedDigest) digest = extendDigest(digest, chunk)
      if (this.compressed && digest[0] === this.size) this.#packedDigest = digest
      yield chunk
    }
  }
}
