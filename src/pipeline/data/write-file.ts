import { pipeline } from 'node:stream/promises'
import { asCsvhiveError, CsvhiveError, throwIfAborted } from '../../error.ts'
import { isInBucket } from '../../storage/address.ts'
import { openDevice } from '../../storage/local/device.ts'
import { resolveOutputPath } from '../../storage/locate.ts'
import type { ConnectionOptions } from '../../storage/store.ts'
import { resolveStore } from '../../transaction/workspace.ts'
import { encodeFileInDirectory, encodeFileToStream, type FileContent } from './encode-file.ts'

/** A path, a file or bucket URL, a Node stream or a web stream. */
export type ParquetOutput = string | URL | NodeJS.WritableStream | WritableStream<Uint8Array>

/** Returns true if `to` is a non-empty path, a file or bucket URL, or a writable stream. */
export function isParquetOutput(to: unknown): to is ParquetOutput {
  if (typeof to === 'string') return to !== ''
  if (to instanceof URL) return to.protocol === 'file:' || isInBucket(to)
  const stream = to as Partial<NodeJS.WritableStream> | null
  return to instanceof WritableStream || (typeof stream?.write === 'function' && typeof stream.on === 'function')
}

/** Writes `content` as one Parquet file to the path or stream `to`. A regular file is replaced atomically. */
export async function writeToOutput(to: ParquetOutput, content: FileContent, connectionOptions: ConnectionOptions): Promise<void> {
  const target = to instanceof URL || typeof to === 'string' ? resolveOutputPath(to, '`to`') : to
  try {
    await (typeof target === 'string' ? writePath(target, content, connectionOptions) : writeStream(target, content))
  } catch (error) {
    throwIfAborted(content.signal)
    throw asCsvhiveError(error, `write ${typeof target === 'string' ? target : 'to the stream'}`)
  }
}

async function writePath(path: string, content: FileContent, connectionOptions: ConnectionOptions): Promise<void> {
  const store = await resolveStore(path, connectionOptions)
  const kind = await store.getKind(path)
  if (kind === 'directory') throw new CsvhiveError('OPTION', `\`to\` must name a file, but ${path} is a directory.`)
  return kind === 'stream'
    ? writeStream(openDevice(path), content)
    : store.replace(path, (directory) => encodeFileInDirectory(content, directory))
}

/** Writes `content` to `stream`. Ends the stream on success and destroys it on failure, so that a consumer can detect a partial file. */
function writeStream(stream: Exclude<ParquetOutput, string | URL>, content: FileContent): Promise<void> {
  return pipeline(encodeFileToStream(content), stream as NodeJS.WritableStream, { signal: content.signal })
}
