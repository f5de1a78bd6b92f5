import { copyFrom } from '../../input/origin.ts'
import { readFully, type Source, type TextReader } from '../../input/source.ts'
import { createEndingTrimmer } from '../plan/ending.ts'
import type { Plan } from '../plan/plan.ts'

/**
 * Reads the sources that workers cannot read directly: remote files by offset, and archives, transcoded text, pipes and downloads
 * sequentially.
 */
export class StreamReader {
  readonly #sources: Source[]
  readonly #plan: Plan
  #isClosed = false
  #sourceIndex = -1
  #reader: TextReader | undefined
  /** The offset of the reader's next byte. */
  #position = 0
  /** The number of most recently read bytes that are kept in a buffer, so that they can be read again. */
  #retainedBytes = 0
  #buffer = new Uint8Array(0)

  constructor(sources: Source[], plan: Plan) {
    this.#sources = sources
    this.#plan = plan
  }

  /** The number of stored bytes, before decompression, that have been read from the open source. */
  get consumedBytes(): number {
    return this.#reader?.getConsumedBytes() ?? 0
  }

  /**
   * Fills `target` from offset `from` of the source at index `source`, and returns the byte count, which is smaller at the source's end. In
   * a stream, `from` may precede the current position only within the bytes passed to `retainBytes`.
   */
  async read(source: number, from: number, target: Uint8Array): Promise<number> {
    const { file } = this.#plan.sources[source]
    if (file) return this.#sources[source].readStored(target, file.textAt + from)
    const reader = source === this.#sourceIndex && this.#reader ? this.#reader : await this.#open(source, from)
    if (from > this.#position) {
      await reader.skip(from - this.#position)
      this.#position = from
    }
    const copied = copyFrom(this.#buffer.subarray(0, this.#retainedBytes), this.#retainedBytes - (this.#position - from), target)
    const count = await readFully(reader, target.subarray(copied))
    this.#position += count
    return copied + count
  }

  /** Keeps a copy of `bytes`, the stream's text at offset `from`, so that the next `read` can return it again without seeking back. */
  retainBytes(from: number, bytes: Uint8Array): void {
    // If `bytes` ends before `#position`, the split was read from the retained bytes, which extend further.
    if (from + bytes.length < this.#position) return
    if (this.#buffer.length < bytes.length) this.#buffer = new Uint8Array(bytes.length * 2)
    this.#buffer.set(bytes)
    this.#retainedBytes = bytes.length
  }

  async #open(source: number, from: number): Promise<TextReader> {
    await this.#reader?.close()
    const reader = await this.#sources[source].open()
    this.#reader = createEndingTrimmer(reader, this.#sources[source], this.#plan.sources[source], from)
    // `close` ran before this reader existed, and a read from an idle pipe would block the end of the pass.
    if (this.#isClosed) await reader.close()
    this.#sourceIndex = source
    this.#position = from
    this.#retainedBytes = 0
    await reader.skip(from)
    return this.#reader
  }

  async close(): Promise<void> {
    this.#isClosed = true
    for (const source of this.#sources) source.releaseResources()
    await this.#reader?.close()
  }
}
