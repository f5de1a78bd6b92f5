import { copyBytes } from './copy.ts'
import { PADDING } from './memory.ts'

/** A growable byte buffer. A hot loop calls `reserve` once, writes through `view`, and then updates the write offset `at`. */
export class Sink {
  bytes: Uint8Array
  view: DataView
  at = 0
  readonly #shared: boolean

  /**
   * Creates a buffer with an initial size of `capacity` bytes. If `shared` is true, it is a SharedArrayBuffer, which can be passed to
   * another thread without copying.
   */
  constructor(capacity = 1024, shared = false) {
    this.#shared = shared
    this.bytes = this.#allocate(capacity)
    this.view = new DataView(this.bytes.buffer)
  }

  #allocate(capacity: number): Uint8Array {
    return new Uint8Array(this.#shared ? new SharedArrayBuffer(capacity) : new ArrayBuffer(capacity))
  }

  reserve(length: number): void {
    if (this.at + length + PADDING <= this.bytes.length) return
    const bytes = this.#allocate((this.at + length + PADDING) * 2)
    bytes.set(this.bytes.subarray(0, this.at))
    this.bytes = bytes
    this.view = new DataView(bytes.buffer)
  }

  writeByte(value: number): void {
    this.reserve(1)
    this.bytes[this.at++] = value
  }

  writeInt32(value: number): void {
    this.reserve(4)
    this.view.setInt32(this.at, value, true)
    this.at += 4
  }

  /** Writes `value`, a non-negative safe integer, as unsigned LEB128. */
  writeVarint(value: number): void {
    this.reserve(8)
    for (; value > 127; value = Math.floor(value / 128)) this.bytes[this.at++] = (value & 127) | 128
    this.bytes[this.at++] = value
  }

  append(bytes: Uint8Array): void {
    this.reserve(bytes.length)
    if (bytes.length > 512) copyBytes(bytes, this.view, this.at)
    else this.bytes.set(bytes, this.at)
    this.at += bytes.length
  }

  /** Appends `length` bytes, aligned to 8, and returns them for the caller to fill. They are valid until `reset` is called. */
  readonly allocate = (length: number): Uint8Array => {
    this.reserve(length + 8)
    const start = Math.ceil(this.at / 8) * 8
    this.at = start + length
    return this.getBytesFrom(start)
  }

  /** Returns the bytes written from offset `start` onward. They are valid until `reset` is called. */
  getBytesFrom(start = 0): Uint8Array {
    return new Uint8Array(this.bytes.buffer, start, this.at - start)
  }

  reset(): this {
    this.at = 0
    return this
  }
}
