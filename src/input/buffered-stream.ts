import type { ByteSource } from '../byte-source.ts'
import { CsvhiveError } from '../error.ts'
import { readStats } from '../storage/local/list.ts'
import { fillFrom } from './origin.ts'
import { ReplayableStream } from './replay.ts'
import { createPipeStream, createStdinStream, wrapCallerStream } from './streams.ts'

const MEMORY_BYTES = 16 << 20

/**
 * Buffers all of the stream `input` for random access, because Parquet is read from its end. A string `input` is `-` (standard input) or
 * the path of a pipe. `name` is used in messages, and `signal` aborts the read.
 */
export async function bufferStream(
  name: string,
  input: string | AsyncIterable<unknown>,
  signal: AbortSignal | undefined,
): Promise<ByteSource> {
  const stream =
    typeof input !== 'string' ? wrapCallerStream(input) : input === '-' ? createStdinStream() : createPipeStream(input, readStats(input))
  stream.name = name
  const replay = new ReplayableStream(stream, { signal }, MEMORY_BYTES)
  try {
    await replay.readAt(new Uint8Array(1), 0)
    if (stream.isText) throw new CsvhiveError('INPUT', `Cannot read ${name}: it gives text, not bytes.`)
    await replay.drain()
  } catch (error) {
    replay.close()
    throw error
  }
  return { name, size: replay.size ?? 0, read: (target, offset) => fillFrom(replay, target, offset), close: () => replay.close() }
}
