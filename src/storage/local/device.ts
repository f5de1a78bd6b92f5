import { createWriteStream } from 'node:fs'
import type { Writable } from 'node:stream'

/** Opens the pipe or device at `path` for writing. It must be written directly, because a rename would replace it. */
export function openDevice(path: string): Writable {
  return createWriteStream(path)
}
