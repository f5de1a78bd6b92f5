/** The number of extra bytes after a buffer's content, so that word-sized loads and stores may run past the content's end. */
export const PADDING = 64

/**
 * Creates a function that returns an `arrayType` of a requested length from a reused buffer, so that hot paths create no garbage. The array
 * is not cleared, and is valid until the next call to the same function.
 */
export function createScratchBuffer<T extends Uint8Array | Int32Array>(arrayType: {
  new (buffer: ArrayBuffer, offset: number, length: number): T
  BYTES_PER_ELEMENT: number
}): (length: number) => T {
  let buffer = new ArrayBuffer(0)
  return (length) => {
    const requiredBytes = length * arrayType.BYTES_PER_ELEMENT + PADDING
    // Untouched pages use no physical memory, so doubling is cheap and avoids discarding many smaller buffers.
    if (buffer.byteLength < requiredBytes) buffer = new ArrayBuffer(requiredBytes * 2)
    return new arrayType(buffer, 0, length)
  }
}

/** Returns a view from the start of `bytes` to the end of the underlying buffer. */
export function createView(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset)
}

const paddedCopy = createScratchBuffer(Uint8Array)

/**
 * Returns a DataView of `bytes` that allows an 8-byte read at any offset of `bytes`. If fewer than 8 bytes follow `bytes` in its buffer,
 * the view is of a copy, which is valid until the next call.
 */
export function createPaddedView(bytes: Uint8Array): DataView {
  if (bytes.buffer.byteLength - bytes.byteOffset - bytes.length >= 8) return createView(bytes)
  const copy = paddedCopy(bytes.length)
  copy.set(bytes)
  return createView(copy)
}

/** Returns `length` bytes, aligned to 8 and not necessarily cleared. The 8 bytes after them may be overwritten until the next call. */
export type Allocator = (length: number) => Uint8Array

/** Returns an Int32Array of `length` elements in memory from `allocate`. */
export function allocateWords(length: number, allocate: Allocator): Int32Array {
  const { buffer, byteOffset } = allocate(length * 4)
  return new Int32Array(buffer, byteOffset, length)
}

/** Returns `length` zeroed bytes in a new buffer with 8 bytes of padding. This is the default `Allocator`. */
export function allocateBytes(length: number): Uint8Array {
  return new Uint8Array(new ArrayBuffer(length + 8), 0, length)
}

/**
 * Returns the size to allocate for a mostly unused buffer of `length` bytes. The C library serves 32 MB or more with a new memory mapping,
 * whose untouched pages use no memory. A smaller allocation may be zeroed in full, and retained after it is freed.
 */
export function getMappedSize(length: number): number {
  return Math.max(length + PADDING, 2 ** 25)
}

/** Returns a Uint8Array over the memory of `array`, without copying. */
export function asBytes(array: ArrayBufferView): Uint8Array {
  return new Uint8Array(array.buffer, array.byteOffset, array.byteLength)
}

/** Returns a Buffer over the memory of `bytes`, without copying. */
export function asBuffer(bytes: Uint8Array): Buffer {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length)
}

/** A pool of buffers for asynchronous code, which cannot use `createScratchBuffer`. Idle buffers may be garbage collected. */
export class BufferPool {
  readonly #idle: WeakRef<Uint8Array>[] = []

  readonly #allocate: (length: number) => Uint8Array

  constructor(allocate = allocatePowerOfTwo) {
    this.#allocate = allocate
  }

  /** Returns a buffer of at least `length` bytes, followed by padding. The buffer is not cleared. */
  acquire(length: number): Uint8Array {
    while (this.#idle.length) {
      const buffer = this.#idle.pop()?.deref()
      if (buffer && buffer.length >= length) return buffer
    }
    return this.#allocate(length)
  }

  release(buffer: Uint8Array): void {
    this.#idle.push(new WeakRef(buffer))
  }
}

function allocatePowerOfTwo(length: number): Uint8Array {
  const size = 2 ** Math.ceil(Math.log2(length))
  return new Uint8Array(new ArrayBuffer(size + PADDING), 0, size)
}
