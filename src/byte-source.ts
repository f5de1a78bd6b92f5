export type ByteRange = [from: number, to: number]

/** Random access to the bytes of one file, in any storage. */
export interface ByteSource {
  /** The name used in messages. */
  name: string
  size: number
  /** A token that changes whenever the content changes. Absent for immutable bytes. */
  identity?: string
  /** Fills all of `target` with the bytes at `offset`, and returns `target`. */
  read(target: Uint8Array, offset: number): Promise<Uint8Array>
  /** Declares the `ranges` that will be read next, in order, for prefetching. Only remote sources have this method. */
  expect?(ranges: ByteRange[]): void
  close(): void
}

/** Returns a random-access reader of `bytes`, called `name` in messages. */
export function createMemorySource(name: string, bytes: Uint8Array): ByteSource {
  return {
    name,
    size: bytes.length,
    async read(target, offset) {
      target.set(bytes.subarray(offset, offset + target.length))
      return target
    },
    close() {},
  }
}
