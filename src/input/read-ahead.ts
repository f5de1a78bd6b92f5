import { setImmediate } from 'node:timers/promises'
import { BufferPool } from '../columns/memory.ts'
import { throwIfAborted } from '../error.ts'
import { type Chunks, copyFrom } from './origin.ts'

const RING_BYTES = 6 * 1024 * 1024
/**
 * The number of bytes prefetched before the first read. The limit grows as bytes are consumed, so that reading only the first lines of a
 * file does not decompress megabytes.
 */
const INITIAL_READ_AHEAD_BYTES = 64 * 1024
/** The maximum time for which synchronous decoders may block the event loop. */
const MAX_BLOCKING_MS = 2

const ringPool = new BufferPool()

/** Prefetches a byte stream into a ring buffer between reads, so that decompression continues while worker threads parse earlier bytes. */
export class ReadAhead {
  readonly #ring = ringPool.acquire(RING_BYTES)
  readonly #signal: AbortSignal | undefined
  /** The total number of bytes written to the ring buffer, which is the input offset of the next byte to write. */
  #writeOffset = 0
  #readOffset = 0
  #ended = false
  #closed = false
  /** The error that the input stream threw, if any. It is rethrown only after the reader has consumed all earlier bytes. */
  #failure: { error: unknown } | undefined
  #wakeReader: (() => void) | undefined
  #wakeWriter: (() => void) | undefined

  constructor(chunks: Chunks, signal: AbortSignal | undefined) {
    this.#signal = signal
    void this.#pumpChunks(chunks)
  }

  async read(target: Uint8Array): Promise<number> {
    const count = copyFrom(await this.#waitForBytes(), 0, target)
    this.#consumeBytes(count)
    return count
  }

  async skip(bytes: number): Promise<void> {
    for (let remaining = bytes; remaining > 0; ) {
      const count = Math.min(remaining, (await this.#waitForBytes()).length)
      if (count === 0) return
      this.#consumeBytes(count)
      remaining -= count
    }
  }

  /** Releases the ring buffer without waiting for `#pumpChunks`, which may be blocked on an idle pipe. */
  close(): void {
    if (this.#closed) return
    this.#closed = true
    this.#wakeWriter?.()
    this.#wakeReader?.()
    ringPool.release(this.#ring)
  }

  /** Waits for unread bytes, and returns those that are contiguous in the ring buffer. The result is empty only at the end. */
  async #waitForBytes(): Promise<Uint8Array> {
    while (this.#readOffset === this.#writeOffset && !this.#ended && !this.#closed) {
      await new Promise<void>((resolve) => {
        this.#wakeReader = resolve
      })
    }
    throwIfAborted(this.#signal)
    if (this.#closed) return new Uint8Array(0)
    if (this.#readOffset === this.#writeOffset && this.#failure) throw this.#failure.error
    const start = this.#readOffset % RING_BYTES
    return this.#ring.subarray(start, Math.min(start + this.#writeOffset - this.#readOffset, RING_BYTES))
  }

  #consumeBytes(count: number): void {
    this.#readOffset += count
    this.#wakeWriter?.()
  }

  async #pumpChunks(chunks: Chunks): Promise<void> {
    try {
      let lastYieldTime = performance.now()
      for await (const chunk of chunks) {
        await this.#write(chunk)
        if (performance.now() - lastYieldTime > MAX_BLOCKING_MS) {
          await setImmediate()
          lastYieldTime = performance.now()
        }
        if (this.#closed) break
      }
    } catch (error) {
      this.#failure = { error }
    }
    this.#ended = true
    this.#wakeReader?.()
  }

  async #write(chunk: Uint8Array): Promise<void> {
    for (let offset = 0; offset < chunk.length && !this.#closed; ) {
      const freeBytes = Math.min(RING_BYTES, INITIAL_READ_AHEAD_BYTES + 2 * this.#readOffset) - (this.#writeOffset - this.#readOffset)
      if (freeBytes === 0) {
        await new Promise<void>((resolve) => {
          this.#wakeWriter = resolve
        })
        continue
      }
      const start = this.#writeOffset % RING_BYTES
      const count = copyFrom(chunk, offset, this.#ring.subarray(start, Math.min(start + freeBytes, RING_BYTES)))
      offset += count
      this.#writeOffset += count
      this.#wakeReader?.()
    }
  }
}
