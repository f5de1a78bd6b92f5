import { closeSync, openSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { releaseBuffer } from '../columns/garbage.ts'
import { BufferPool } from '../columns/memory.ts'
import { loadSnappy } from '../parquet/snappy.ts'
import { readAll } from '../storage/local/open-file.ts'
import { createTemporaryDirectory } from '../storage/local/temporary.ts'
import { detectArchiveFormat } from './formats.ts'
import { copyFrom } from './origin.ts'

const BLOCK_BYTES = 256 * 1024

const blockPool = new BufferPool()
const readBufferPool = new BufferPool()

/**
 * A block of a buffered stream: its bytes in memory, or its location in a temporary file (`length` bytes at `offset`, which decompress to
 * `size` bytes).
 */
type Block = Uint8Array | { offset: number; length: number; size: number }

/** Stores appended bytes for random access: the first blocks in memory, and the rest in a file of compressed blocks. */
export class Spool {
  size = 0
  readonly #createPath: (() => string) | undefined
  readonly #maxMemoryBytes: number
  /** The stored blocks, in order. All but the last hold `BLOCK_BYTES`, so a block's index is a byte position divided by `BLOCK_BYTES`. */
  readonly #blocks: Block[] = []
  #currentBlock: Uint8Array | undefined
  #cachedBlock: { block: Block; bytes: Uint8Array } | undefined
  /** The pooled buffer that holds the block most recently read from the temporary file, before decompression. */
  #readBuffer: Uint8Array | undefined
  #path: string | undefined
  #descriptor: number | undefined
  #fileSize = 0
  #removed = false
  /**
   * True if blocks are compressed with Snappy in the temporary file. False for data that is already compressed, such as gzip or Parquet.
   */
  #isCompressed = true

  /**
   * Keeps the first `maxMemoryBytes` in memory, and the rest in a temporary file at the path that `createPath` returns. Without
   * `createPath`, the file is unlinked while open, so that it disappears however the process ends.
   */
  constructor(createPath: (() => string) | undefined, maxMemoryBytes: number) {
    this.#createPath = createPath
    this.#maxMemoryBytes = maxMemoryBytes
  }

  append(bytes: Uint8Array): void {
    for (let start = 0; start < bytes.length; ) {
      this.#currentBlock ??= blockPool.acquire(BLOCK_BYTES)
      const count = copyFrom(bytes, start, this.#currentBlock.subarray(this.size % BLOCK_BYTES))
      start += count
      this.size += count
      if (this.size % BLOCK_BYTES === 0) this.#storeBlock(this.#currentBlock)
    }
  }

  /** Ends the appending of bytes, and stores those that did not fill a whole block. `append` must not be called afterwards. */
  finish(): void {
    if (!this.#currentBlock) return
    if (this.size % BLOCK_BYTES > 0) this.#storeBlock(this.#currentBlock.subarray(0, this.size % BLOCK_BYTES))
    blockPool.release(this.#currentBlock)
    this.#currentBlock = undefined
  }

  /** Copies bytes at `position`, which must be less than `size`, into `target`, and returns their count. */
  readAt(target: Uint8Array, position: number): number {
    const block = this.#blocks[Math.floor(position / BLOCK_BYTES)] ?? this.#currentBlock?.subarray(0, this.size % BLOCK_BYTES)
    return copyFrom(block instanceof Uint8Array ? block : this.#loadBlock(block), position % BLOCK_BYTES, target)
  }

  /** Releases the file descriptor and the cached block until they are needed again. */
  releaseResources(): void {
    this.#releaseCachedBlock()
    if (this.#descriptor === undefined || !(this.#path || this.#removed)) return
    closeSync(this.#descriptor)
    this.#descriptor = undefined
  }

  remove(): void {
    this.#removed = true
    this.releaseResources()
    if (this.#path) rmSync(this.#path, { force: true })
  }

  #storeBlock(bytes: Uint8Array): void {
    if (this.#blocks.length === 0) this.#isCompressed = this.#createPath !== undefined && !detectArchiveFormat(bytes)
    if (this.size <= this.#maxMemoryBytes) {
      this.#blocks.push(new Uint8Array(bytes))
      return
    }
    const stored = this.#isCompressed ? loadSnappy().compress(bytes) : bytes
    writeFileSync(this.#getDescriptor(), stored)
    this.#blocks.push({ offset: this.#fileSize, length: stored.length, size: bytes.length })
    this.#fileSize += stored.length
    if (stored !== bytes) releaseBuffer(stored)
  }

  #loadBlock(block: Exclude<Block, Uint8Array>): Uint8Array {
    if (this.#cachedBlock?.block === block) return this.#cachedBlock.bytes
    this.#releaseCachedBlock()
    this.#readBuffer ??= readBufferPool.acquire(2 * BLOCK_BYTES)
    const stored = readAll(this.#getDescriptor(), this.#readBuffer.subarray(0, block.length), block.offset)
    const bytes = this.#isCompressed ? loadSnappy().uncompress(stored, block.size) : stored
    this.#cachedBlock = { block, bytes }
    return bytes
  }

  #releaseCachedBlock(): void {
    if (this.#cachedBlock && this.#isCompressed) releaseBuffer(this.#cachedBlock.bytes)
    if (this.#readBuffer) readBufferPool.release(this.#readBuffer)
    this.#cachedBlock = this.#readBuffer = undefined
  }

  #getDescriptor(): number {
    // A pending read of a closed reader must not recreate the file.
    if (this.#removed) throw new Error('the input was closed')
    this.#path ??= this.#createPath?.()
    this.#descriptor ??= this.#path ? openSync(this.#path, 'a+', 0o600) : openUnlinkedFile()
    return this.#descriptor
  }
}

function openUnlinkedFile(): number {
  const directory = createTemporaryDirectory()
  try {
    return openSync(join(directory, 'spool'), 'wx+', 0o600)
  } finally {
    rmSync(directory, { recursive: true })
  }
}
