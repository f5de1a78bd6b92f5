import { crc32 } from 'node:zlib'
import { iterateFileRange, type WorkFile } from '../../storage/store.ts'

/** A file's size in bytes at some point, and the CRC-32 of those bytes. */
export type FileCheckpoint = [size: number, checksum: number]

/**
 * A temporary output file with a running CRC-32. It is not flushed to disk before the commit, so a conversion that resumes after a crash
 * reuses only the bytes that match a recorded checksum.
 */
export class ChecksummedFile {
  readonly file: WorkFile
  #checkpoint: FileCheckpoint = [0, 0]

  constructor(file: WorkFile) {
    this.file = file
  }

  get checkpoint(): FileCheckpoint {
    return this.#checkpoint
  }

  append(bytes: Uint8Array): Promise<void> {
    if (bytes.length) this.#checkpoint = [this.#checkpoint[0] + bytes.length, crc32(bytes, this.#checkpoint[1])]
    return this.file.append(bytes)
  }

  /**
   * Adopts `checkpoint`, a file size and CRC-32 saved before an interruption. Returns true if the file's bytes up to that size match it.
   */
  async verify(checkpoint: FileCheckpoint): Promise<boolean> {
    const [size, checksum] = this.#checkpoint
    this.#checkpoint = checkpoint
    return (await computeRangeChecksum(this.file, size, checkpoint[0], checksum)) === checkpoint[1]
  }

  /** Truncates the file to the size in `checkpoint` (by default 0 bytes), and resets the running checksum to that of `checkpoint`. */
  rewind(checkpoint: FileCheckpoint = [0, 0]): Promise<void> {
    this.#checkpoint = checkpoint
    return this.file.truncate(checkpoint[0])
  }
}

/**
 * Returns the CRC-32 of `file` from offset `start` up to `end`, continuing from `checksum`. Returns undefined if the range cannot be read.
 */
export async function computeRangeChecksum(file: WorkFile, start: number, end: number, checksum = 0): Promise<number | undefined> {
  try {
    for await (const bytes of iterateFileRange(file, start, end)) checksum = crc32(bytes, checksum)
    return checksum
  } catch {
    return undefined
  }
}
