/** The size of the buffer that all uploads share: slightly more than two minimum-size (5 MiB) parts of a multipart upload. */
const BUFFER_BYTES = 11 << 20

/** Allocates memory for uploads from a single buffer. In a pool, every buffer would grow to the largest requested size. */
export class UploadBuffer {
  #buffer: Buffer | undefined
  /** The allocated ranges of the buffer, by ascending offset. */
  readonly #allocations: { start: number; end: number }[] = []
  readonly #waiters: (() => void)[] = []

  /** Waits until `size` contiguous bytes are free, and allocates them for the duration of `callback`. */
  async withBuffer<T>(size: number, callback: (bytes: Uint8Array) => Promise<T>): Promise<T> {
    const allocations = this.#allocations
    const reservedBytes = Math.min(size, BUFFER_BYTES)
    const getPreviousEnd = (i: number): number => allocations[i - 1]?.end ?? 0
    const findFreeIndex = (): number =>
      [...allocations, { start: BUFFER_BYTES }].findIndex(({ start }, i) => start - getPreviousEnd(i) >= reservedBytes)
    while (findFreeIndex() < 0) await new Promise<void>((resolve) => this.#waiters.push(resolve))
    const index = findFreeIndex()
    const allocation = { start: getPreviousEnd(index), end: getPreviousEnd(index) + reservedBytes }
    allocations.splice(index, 0, allocation)
    if (!this.#buffer || size > this.#buffer.length) this.#buffer = Buffer.allocUnsafeSlow(Math.max(size, BUFFER_BYTES))
    try {
      return await callback(this.#buffer.subarray(allocation.start, allocation.start + size))
    } finally {
      allocations.splice(allocations.indexOf(allocation), 1)
      for (const notify of this.#waiters.splice(0)) notify()
    }
  }
}
