import { type Chunks, copyFrom } from './origin.ts'

/** A reader that can peek ahead in a sequence of byte buffers. Returned bytes are valid only until the next call that reads. */
export class Lookahead {
  readonly #chunks: Chunks
  #buffered: Uint8Array = new Uint8Array(0)
  /** The scratch buffer in which unread bytes are concatenated with the stream's next bytes, when a peek spans both. */
  #joinBuffer = new Uint8Array(0)

  constructor(chunks: Chunks) {
    this.#chunks = chunks
  }

  /** Returns at least `length` unread bytes, or fewer if the input ends first, without consuming them. */
  async peek(length = 1): Promise<Uint8Array> {
    while (this.#buffered.length < length) {
      // The next chunk may overwrite the buffered bytes, so they are copied first.
      if (this.#buffered.length > 0) this.#appendChunk(new Uint8Array(0))
      const next = await this.#chunks.next()
      if (next.done) break
      if (this.#buffered.length === 0) this.#buffered = next.value
      else this.#appendChunk(next.value)
    }
    return this.#buffered
  }

  drop(length: number): void {
    this.#buffered = this.#buffered.subarray(length)
  }

  /** Consumes and returns exactly `length` bytes. Throws if the input ends first. */
  async take(length: number): Promise<Uint8Array> {
    const bytes = await this.peek(length)
    if (bytes.length < length) throw new Error('unexpected end of file')
    this.drop(length)
    return bytes.subarray(0, length)
  }

  /** Skips the zero bytes that pad an archive. Returns true if more input follows. */
  async skipPadding(): Promise<boolean> {
    for (let bytes = await this.peek(); bytes.length > 0; bytes = await this.peek()) {
      const nonZeroIndex = bytes.findIndex((byte) => byte !== 0)
      this.drop(nonZeroIndex < 0 ? bytes.length : nonZeroIndex)
      if (nonZeroIndex >= 0) return true
    }
    return false
  }

  async *readRemaining(): Chunks {
    try {
      for (let bytes = await this.peek(); bytes.length > 0; bytes = await this.peek()) {
        this.drop(bytes.length)
        yield bytes
      }
    } finally {
      await this.close()
    }
  }

  async close(): Promise<void> {
    await this.#chunks.return?.()
  }

  #appendChunk(chunk: Uint8Array): void {
    const length = this.#buffered.length + chunk.length
    if (this.#joinBuffer.length < length) this.#joinBuffer = new Uint8Array(length * 2)
    if (this.#buffered.buffer !== this.#joinBuffer.buffer || this.#buffered.byteOffset > 0) copyFrom(this.#buffered, 0, this.#joinBuffer)
    this.#joinBuffer.set(chunk, this.#buffered.length)
    this.#buffered = this.#joinBuffer.subarray(0, length)
  }
}
