import { type BigIntStats, constants, createReadStream, openSync } from 'node:fs'
import { PassThrough, pipeline, Readable } from 'node:stream'
import { countStreamGarbage, releaseBuffer } from '../columns/garbage.ts'
import { CsvhiveError } from '../error.ts'
import { type Chunks, encodeText, type Origin } from './origin.ts'

/** An input that can be read only once, as a sequence of byte buffers. Nothing is opened until the first buffer is requested. */
export interface ByteStream {
  name: string
  size?: number | undefined
  identity?: string | undefined
  isText?: boolean
  chunks: Chunks
  /**
   * Returns a reader of the same remote file that uses HTTP range requests, or undefined if they cannot be used. Called after the first
   * bytes have arrived.
   */
  openRangedOrigin?(): Promise<Origin | undefined>
  /** Stops the stream, even while a read is pending. */
  cancel(): void
}

/** Returns a stream of the process's standard input. */
export function createStdinStream(): ByteStream {
  return createLazyStream('standard input', async () => process.stdin)
}

/** Returns a stream of the named pipe or device at `path`. `stats` identifies a FIFO, which is opened non-blocking on Linux. */
export function createPipeStream(path: string, stats: BigIntStats | undefined): ByteStream {
  return createLazyStream(path, async () => {
    if (!stats?.isFIFO() || process.platform !== 'linux') return createReadStream(path)
    // A file stream would block a libuv thread while the writer is idle, and the process could not exit.
    const { Socket } = await import('node:net')
    return new Socket({ fd: openSync(path, constants.O_RDONLY | constants.O_NONBLOCK), writable: false })
  })
}

function createLazyStream(name: string, open: () => Promise<Readable>): ByteStream {
  let stream: Readable | undefined
  async function* readChunks(): Chunks {
    stream = await open()
    yield* iterateChunks(stream)
  }
  return createEncodedStream(name, readChunks(), () => stream?.destroy())
}

/** Yields the buffers of `stream`, and adds their sizes to the byte count that triggers garbage collection. */
export async function* iterateChunks(stream: Readable): Chunks {
  // Reading a byte stream concatenates its buffered chunks, which copies them. Object mode keeps them separate.
  for await (const chunk of pipeline(stream, new PassThrough({ objectMode: true, highWaterMark: 1 }), () => {})) {
    yield chunk
    countStreamGarbage(chunk.length)
  }
}

/**
 * Wraps `input`, a caller's Node stream, web stream or async iterable, as a byte stream called `name`. If `isRequest` (an incoming HTTP
 * request), cancelling discards the remaining bytes, because destroying it would reset the connection before the caller responds.
 */
export function wrapCallerStream(
  input: AsyncIterable<unknown> | ReadableStream<unknown>,
  name = 'the input stream',
  isRequest = isNodeRequest(input),
): ByteStream {
  // `input` may fail before it is read. The listener prevents an uncaught error, and the first read throws the same error.
  if (input instanceof Readable) input.on('error', () => {})
  const iterator = 'getReader' in input ? createReaderIterator(input.getReader()) : input[Symbol.asyncIterator]()
  async function cancelInput(): Promise<void> {
    if (isRequest) while (!(await iterator.next()).done);
    else if (input instanceof Readable) input.destroy()
    else await iterator.return?.()
  }
  // Not awaited, because `return()` on a generator does not settle while the generator is suspended at an `await`.
  return createEncodedStream(
    name,
    { [Symbol.asyncIterator]: () => ({ next: () => iterator.next() }) },
    () => void cancelInput().catch(() => {}),
  )
}

/** Returns true if `input` is an HTTP request received by a Node server. A client's response has the same class, but no `method`. */
function isNodeRequest(input: object): boolean {
  return 'httpVersion' in input && 'method' in input && Boolean(input.method)
}

/** Returns an iterator over `reader` that, unlike a web stream's own iterator, can be ended while a read is pending. */
function createReaderIterator(reader: ReadableStreamDefaultReader<unknown>): AsyncIterator<unknown> {
  return {
    next: () => reader.read() as Promise<IteratorResult<unknown>>,
    return: async () => ({ done: true, value: await reader.cancel() }),
  }
}

function createEncodedStream(name: string, items: AsyncIterable<unknown>, cancel: () => void): ByteStream {
  const stream: ByteStream = { name, chunks: encodeChunks(), cancel }

  async function* encodeChunks(): Chunks {
    // A string chunk may end between the two halves of a surrogate pair.
    let highSurrogate = ''
    for await (const item of items) {
      if (typeof item === 'string') {
        stream.isText = true
        const text = highSurrogate + item
        highSurrogate = /[\uD800-\uDBFF]/.test(text.slice(-1)) ? text.slice(-1) : ''
        const bytes = encodeText(highSurrogate ? text.slice(0, -1) : text, name)
        yield bytes
        releaseBuffer(bytes)
      } else if (item instanceof Uint8Array) yield item
      else throw new CsvhiveError('INPUT', `A chunk of ${name} is neither bytes nor a string. To write rows, use writeDataset.`)
    }
    if (highSurrogate) yield encodeText(highSurrogate, name)
  }

  return stream
}
