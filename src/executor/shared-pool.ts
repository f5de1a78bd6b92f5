/** A flag in shared memory that is 1 while a pooled buffer is in use. The thread that reads the buffer clears it to free the buffer. */
export type Lease = Int32Array

/** A pool of shared buffers that one thread fills and another reads and releases, with no copy, transfer or message. */
export class SharedPool<Item> {
  readonly #createItem: () => Item
  readonly #entries: { item: Item; lease: Lease }[] = []

  constructor(createItem: () => Item) {
    this.#createItem = createItem
  }

  /** Marks the first free pool item, or a new one, as in use. Returns it with `lease`, the shared flag that is cleared to free it. */
  acquire(): { item: Item; lease: Lease } {
    let free = this.#entries.find(({ lease }) => Atomics.load(lease, 0) === 0)
    if (!free) {
      free = { item: this.#createItem(), lease: new Int32Array(new SharedArrayBuffer(4)) }
      this.#entries.push(free)
    }
    Atomics.store(free.lease, 0, 1)
    return free
  }

  /** Marks every pool item as free. Each gets a new in-use flag, so that a late release by a previous user has no effect. */
  reclaim(): void {
    for (const entry of this.#entries) entry.lease = new Int32Array(new SharedArrayBuffer(4))
  }
}

/** Clears the in-use flag `lease`, which returns its buffer to the pool. Any thread may call it. */
export function releaseLease(lease: Lease): void {
  Atomics.store(lease, 0, 0)
}
