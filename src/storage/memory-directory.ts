import type { WorkDirectory, WorkFile } from './store.ts'

/** Returns a directory for a job's uncommitted files that keeps them in memory, for output that is returned as bytes. */
export function createMemoryDirectory(): WorkDirectory {
  const files = new Map<string, WorkFile>()
  return {
    file: (name) => files.set(name, new MemoryFile(name)).get(name) as WorkFile,
    createScratchFile: (name) => new MemoryFile(name),
    list: async () => new Map(Array.from(files, ([name, { size }]) => [name, size])),
    remove: async (name) => void files.delete(name),
  }
}

class MemoryFile implements WorkFile {
  readonly name: string
  size = 0
  /** The appended buffers, by ascending offset. After a truncation, a later buffer overrides the tail of an earlier one. */
  #writes: { offset: number; bytes: Uint8Array }[] = []

  constructor(name: string) {
    this.name = name
  }

  async append(bytes: Uint8Array): Promise<void> {
    this.#writes.push({ offset: this.size, bytes: Buffer.allocUnsafe(bytes.length).fill(bytes.length ? bytes : 0) })
    this.size += bytes.length
  }

  async read(target: Uint8Array, start: number): Promise<Uint8Array> {
    if (start + target.length > this.size) throw new Error('it was truncated while it was being read')
    const writes = this.#writes
    let [low, high] = [0, writes.length]
    while (high - low > 1) {
      const middle = (low + high) >> 1
      if (writes[middle].offset <= start) low = middle
      else high = middle
    }
    for (let i = low; writes[i]?.offset < start + target.length; i++) {
      const { offset, bytes } = writes[i]
      target.set(bytes.subarray(Math.max(0, start - offset), start + target.length - offset), Math.max(0, offset - start))
    }
    return target
  }

  async truncate(size: number): Promise<void> {
    this.#writes = this.#writes.filter(({ offset }) => offset < size)
    this.size = size
  }
}
