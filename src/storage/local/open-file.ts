import { closeSync, fstatSync, openSync, readSync, type Stats, statSync } from 'node:fs'
import type { ByteSource } from '../../byte-source.ts'
import { asCsvhiveError } from '../../error.ts'
import { ignoreFailure } from './ignore-failure.ts'

/** Opens the file at `path` for range reads. Reads are synchronous, because reading from disk takes less time than parsing the bytes. */
export function openFile(path: string): ByteSource {
  let descriptor: number | undefined
  try {
    descriptor = openSync(path, 'r')
  } catch (error) {
    throw asCsvhiveError(error, `read ${path}`)
  }
  const stats = fstatSync(descriptor)
  return {
    name: path,
    size: stats.size,
    identity: formatIdentity(stats),
    async read(target, offset) {
      if (descriptor === undefined) throw new Error('it has been closed')
      return readAll(descriptor, target, offset)
    },
    close() {
      if (descriptor !== undefined) closeSync(descriptor)
      descriptor = undefined
    },
  }
}

/** Returns the inode, size and modification time of `path` as one string, to detect changes. Undefined if `path` is not a file. */
export function getFileIdentity(path: string): string | undefined {
  const stats = ignoreFailure(() => statSync(path))
  return stats?.isFile() ? formatIdentity(stats) : undefined
}

function formatIdentity({ ino, size, mtimeMs }: Stats): string {
  return `${ino} ${size} ${mtimeMs}`
}

/** Fills `target` with the bytes at `offset` in the file `descriptor`, and returns it. Throws if the file is too short. */
export function readAll(descriptor: number, target: Uint8Array, offset: number): Uint8Array {
  for (let bytesRead = 0; bytesRead < target.length; ) {
    const count = readSync(descriptor, target, bytesRead, Math.min(target.length - bytesRead, 2 ** 30), offset + bytesRead)
    if (count === 0) throw new Error('it was truncated while it was being read')
    bytesRead += count
  }
  return target
}
