import type { Column } from '../../columns/column.ts'
import { releaseBuffer } from '../../columns/garbage.ts'
import { allocateBytes } from '../../columns/memory.ts'
import { createFixedWidthPool, createVariableWidthPool } from './values.ts'

/** The maximum total size of variable-width values, whose offsets are 32-bit. */
const MAX_VARIABLE_WIDTH_BYTES = 2 ** 31 - 1

/**
 * The largest size estimate, in bytes, for which a buffer is preallocated. Estimates come from the Parquet footer, which may be corrupt.
 */
const MAX_HINT_BYTES = 2 ** 30

/**
 * Accumulates the decoded values of a Parquet column chunk in one buffer, page by page. Concatenating the pages at the end would need twice
 * the memory.
 */
export class PoolBuilder {
  size = 0
  readonly #width: number
  #bytes: Uint8Array = new Uint8Array(0)
  #usedBytes = 0
  #offsets: Int32Array = new Int32Array(1)

  constructor(width: number) {
    this.#width = width
  }

  /**
   * Appends the values of `page` and takes ownership of its buffer. `expectedBytes` is the estimated total size of the values of all pages.
   */
  add(page: Column, expectedBytes: number): void {
    const usedBytes = this.#usedBytes + page.bytes.length
    if (!this.#width && usedBytes > MAX_VARIABLE_WIDTH_BYTES)
      throw new Error('it holds over 2 GB in one row group, which csvhive does not support')
    if (!this.#width) this.#addOffsets(page.ends)
    if (this.#usedBytes === 0) this.#bytes = page.bytes
    else {
      if (usedBytes > this.#bytes.length)
        this.#grow(expectedBytes >= usedBytes && expectedBytes <= MAX_HINT_BYTES ? expectedBytes : Math.ceil(usedBytes * 1.5))
      this.#bytes.set(page.bytes, this.#usedBytes)
      releaseBuffer(page.bytes)
    }
    this.#usedBytes = usedBytes
    this.size += page.size
  }

  finish(): Column {
    const bytes = this.#bytes.subarray(0, this.#usedBytes)
    return this.#width ? createFixedWidthPool(bytes, this.#width) : createVariableWidthPool(bytes, this.#offsets.subarray(0, this.size + 1))
  }

  #grow(length: number): void {
    const bytes = allocateBytes(length)
    bytes.set(this.#bytes.subarray(0, this.#usedBytes))
    releaseBuffer(this.#bytes)
    this.#bytes = bytes
  }

  #addOffsets(ends: Int32Array): void {
    const firstIndex = this.size + 1
    if (firstIndex + ends.length > this.#offsets.length) {
      const grownOffsets = new Int32Array(firstIndex * 2 + ends.length)
      grownOffsets.set(this.#offsets)
      this.#offsets = grownOffsets
    }
    for (let i = 0; i < ends.length; i++) this.#offsets[firstIndex + i] = this.#usedBytes + ends[i]
  }
}
