import { setMaxListeners } from 'node:events'
import pLimit from 'p-limit'
import type { ByteRange, ByteSource } from '../../byte-source.ts'
import { copyBytes } from '../../columns/copy.ts'
import { BufferPool, createView } from '../../columns/memory.ts'
import { throwIfAborted } from '../../error.ts'
import { fetchRange, RangeReader, type RemoteFile } from './range.ts'
import type { RetryOptions } from './retry.ts'

const MIN_BLOCK_BYTES = 1 << 17
const MAX_BLOCK_BYTES = 1 << 20
/**
 * The maximum size of one prefetch request. Services store objects in parts of about this size, and some decode a whole part per request.
 */
const REQUEST_BYTES = 8 << 20
/** The number of range requests sent in advance, before buffers are allocated for them. Their data waits in the socket buffers. */
const EARLY_REQUEST_COUNT = 2
/** The number of downloaded bytes kept before the read position, because consecutive reads of the input overlap slightly. */
const LOOKBEHIND_BYTES = 1 << 18

const bufferPool = new BufferPool()

interface Block {
  from: number
  to: number
  bytes: Promise<Uint8Array>
  buffer: Uint8Array
}

/** A random-access reader of a remote file. It prefetches the byte ranges passed to `expect`; any other read sends its own request. */
export class RemoteSource implements ByteSource {
  readonly name: string
  readonly size: number
  readonly identity: string
  readonly #file: RemoteFile
  readonly #retryOptions: RetryOptions
  /** The byte ranges to prefetch that have not been requested yet, in reverse order. */
  #expected: ByteRange[] = []
  #blocks: Block[] = []
  /** The readers that have unread bytes, keyed by the offset of their next byte. */
  readonly #readers = new Map<number, RangeReader>()
  #fetchController = createSharedAbortController()
  readonly #maxReadAheadBytes: number
  /** The number of prefetched bytes read so far. The read-ahead grows with it, so that reading only a file's start fetches little. */
  #consumedBytes = 0
  #closeController = new AbortController()
  readonly #mutex = pLimit(1)

  constructor(file: RemoteFile, retryOptions: RetryOptions) {
    this.name = file.name
    this.size = file.size
    this.identity = `${file.size} ${file.version}`
    this.#file = file
    this.#retryOptions = retryOptions
    this.#maxReadAheadBytes = retryOptions.readAhead ?? REQUEST_BYTES
  }

  expect(ranges: ByteRange[], isCertain = true): void {
    if (this.#blocks[0]?.from === 0 && this.#blocks[0].to === this.size) return
    this.#dropAllBlocks()
    this.#consumedBytes = isCertain ? this.#maxReadAheadBytes : 0
    this.#expected = []
    for (const [from, end] of ranges.toReversed()) {
      const [to, next] = [Math.min(end, this.size), this.#expected.at(-1)]
      if (next?.[0] === to) next[0] = Math.max(0, from)
      else if (from < to) this.#expected.push([Math.max(0, from), to])
    }
  }

  /** Starts prefetching the byte ranges that the caller has announced, without waiting for a read. */
  start(): void {
    if (this.#blocks.length === 0) this.#fetchAhead(0, 1)
  }

  read(target: Uint8Array, offset: number): Promise<Uint8Array> {
    const closeController = this.#closeController
    const stop = this.close
    const { signal } = this.#retryOptions
    return this.#mutex(async () => {
      signal?.addEventListener('abort', stop)
      try {
        throwIfAborted(signal)
        if (offset + target.length > this.size) throw new Error('it is shorter than it says')
        for (let filled = 0; filled < target.length; )
          filled += await this.#readSome(target.subarray(filled), offset + filled, closeController.signal)
        return target
      } catch (error) {
        throwIfAborted(signal)
        throw error
      } finally {
        signal?.removeEventListener('abort', stop)
      }
    })
  }

  async #readSome(target: Uint8Array, offset: number, closeSignal: AbortSignal): Promise<number> {
    closeSignal.throwIfAborted()
    const containsOffset = ({ from, to }: Block): boolean => from <= offset && offset < to
    if (!this.#blocks.some(containsOffset) && this.#skipTo(offset)) this.#fetchAhead(0, target.length)
    const block = this.#blocks.find(containsOffset)
    if (!block) {
      const end = Math.min(
        offset + target.length,
        ...[...this.#blocks.map(({ from }) => from), this.#expected.at(-1)?.[0] ?? 0].filter((from) => from > offset),
      )
      return (await fetchRange(this.#file, target.subarray(0, end - offset), offset, { ...this.#retryOptions, signal: closeSignal })).length
    }
    this.#dropBlocks(
      this.#blocks.findIndex(
        (earlier) => earlier === block || (earlier.to <= offset && offset - earlier.to < LOOKBEHIND_BYTES && earlier.to === block.from),
      ),
    )
    this.#fetchAhead(
      this.#blocks.slice(this.#blocks.indexOf(block)).reduce((sum, { from, to }) => sum + to - from, block.from - offset),
      target.length,
    )
    const bytes = (await block.bytes).subarray(offset - block.from, offset - block.from + target.length)
    closeSignal.throwIfAborted()
    copyBytes(bytes, createView(target), 0)
    this.#consumedBytes += bytes.length
    return bytes.length
  }

  /** Discards the byte ranges queued for prefetching that precede `offset`. Returns false if no queued range contains `offset`. */
  #skipTo(offset: number): boolean {
    const index = this.#expected.findLastIndex(([from, to]) => from <= offset && offset < to)
    if (index < 0) return false
    this.#expected.length = index + 1
    const range = this.#expected[index]
    // A read near the start of a range, such as that of a footer's length, is followed by other reads around it.
    if (offset - range[0] < MIN_BLOCK_BYTES) offset = range[0]
    if (offset > range[0]) this.#consumedBytes = 0
    if (this.#blocks.at(-1)?.to !== offset) this.#dropAllBlocks()
    range[0] = offset
    return true
  }

  /** Prefetches more of the file. `prefetchedBytes` past the read position are already requested; the current read needs `neededBytes`. */
  #fetchAhead(prefetchedBytes: number, neededBytes: number): void {
    const readAheadBytes = Math.min(Math.max(neededBytes, 2 * this.#consumedBytes), this.#maxReadAheadBytes)
    const size = Math.min(MAX_BLOCK_BYTES, Math.max(MIN_BLOCK_BYTES, Math.ceil(readAheadBytes / 4)))
    const maxBlocks = this.#maxReadAheadBytes / MAX_BLOCK_BYTES
    for (
      let range = this.#expected.at(-1);
      range && prefetchedBytes < readAheadBytes && this.#blocks.length < maxBlocks;
      range = this.#expected.at(-1)
    ) {
      const [from, end] = range
      const isStreaming = this.#consumedBytes >= MAX_BLOCK_BYTES
      const reader = this.#getReader(from, isStreaming ? end : Math.min(from + size, end))
      const to = Math.min(from + size, reader.to)
      const buffer = bufferPool.acquire(MAX_BLOCK_BYTES)
      const bytes = reader.fill(buffer.subarray(0, to - from))
      bytes.catch(() => {})
      this.#blocks.push({ from, to, bytes, buffer })
      this.#readers.delete(from)
      if (to < reader.to) this.#readers.set(to, reader)
      for (
        let [earlyCount, lastReader] = [0, reader];
        isStreaming && earlyCount < EARLY_REQUEST_COUNT && lastReader.to < end;
        earlyCount++
      ) {
        lastReader = this.#getReader(lastReader.to, end)
        lastReader.start()
      }
      prefetchedBytes += to - from
      range[0] = to
      if (to === end) this.#expected.pop()
    }
  }

  #getReader(from: number, end: number): RangeReader {
    const to = Math.min(end, from - (from % REQUEST_BYTES) + REQUEST_BYTES)
    const reader =
      this.#readers.get(from) ?? new RangeReader(this.#file, from, to, { ...this.#retryOptions, signal: this.#fetchController.signal })
    this.#readers.set(from, reader)
    return reader
  }

  #dropBlocks(count: number): void {
    for (const { bytes, buffer } of this.#blocks.splice(0, count)) void bytes.catch(() => {}).then(() => bufferPool.release(buffer))
  }

  #dropAllBlocks(): void {
    this.#fetchController.abort()
    this.#fetchController = createSharedAbortController()
    this.#readers.clear()
    this.#dropBlocks(this.#blocks.length)
  }

  /** Aborts all requests and rejects pending reads. The file can still be read afterwards. */
  readonly close = (): void => {
    this.#closeController.abort()
    this.#closeController = new AbortController()
    this.#dropAllBlocks()
    this.#expected = []
  }
}

function createSharedAbortController(): AbortController {
  const controller = new AbortController()
  // Every active request adds a listener.
  setMaxListeners(0, controller.signal)
  return controller
}
