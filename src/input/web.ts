import type { IncomingMessage } from 'node:http'
import { CsvhiveError } from '../error.ts'
import { createNotTextError, isWebPageContentType, isWebPageStart } from './formats.ts'
import type { Chunks, Origin } from './origin.ts'
import { copyFrom } from './origin.ts'
import type { ByteStream } from './streams.ts'
import { wrapCallerStream } from './streams.ts'

// Web types are detected by their properties and not by `instanceof`, because frameworks provide their own classes.

type StreamInput = AsyncIterable<unknown> | ReadableStream<unknown> | Request | Response

const BLOB_READ_BYTES = 1 << 20

/** Returns true if `input` is a Blob or a File. */
export function isBlob(input: object): input is Blob {
  return /^(?:Blob|File)$/.test(String((input as Blob & { [Symbol.toStringTag]?: string })[Symbol.toStringTag]))
}

/** Returns true if `input` is an async iterable, a Request or a Response. */
export function isStream(input: unknown): input is StreamInput {
  return typeof input === 'object' && input !== null && (Symbol.asyncIterator in input || 'bodyUsed' in input)
}

/** Returns a random-access reader of the bytes of `blob`. Unlike a stream, a Blob can be reread without a temporary copy. */
export function createBlobOrigin(blob: Blob & { name?: string }): Origin {
  async function readAt(target: Uint8Array, offset: number): Promise<number> {
    const part = blob.slice(offset, offset + Math.min(target.length, BLOB_READ_BYTES))
    return copyFrom(new Uint8Array(await part.arrayBuffer()), 0, target)
  }
  return { name: blob.name || 'the input blob', size: blob.size, readAt, releaseResources() {}, close() {} }
}

/** Wraps `input` as a byte stream called `name`. If it is an HTTP request or response, multipart forms and error pages are rejected. */
export function toByteStream(input: StreamInput, name?: string): ByteStream {
  const stream = 'bodyUsed' in input ? wrapBody(input, name) : wrapCallerStream(input, name)
  const { headers, readableDidRead, readableEnded } = input as Partial<IncomingMessage>
  if (readableEnded && readableDidRead) throw createBodyUsedError(stream.name)
  const contentType = 'bodyUsed' in input ? input.headers.get('content-type') : headers?.['content-type']
  if (/^multipart\//i.test(contentType ?? '')) {
    stream.cancel()
    throw createNotTextError(stream.name, 'a form', 'Parse the form, and give its file.')
  }
  if (isWebPageContentType(contentType)) stream.chunks = rejectWebPage(stream.chunks, stream.name)
  return stream
}

async function* rejectWebPage(chunks: Chunks, name: string): Chunks {
  const first = await chunks.next()
  if (first.done) return
  if (isWebPageStart(first.value))
    throw createNotTextError(name, 'HTML, XML or JSON', 'It may be an error page that was sent instead of the data.')
  yield first.value
  yield* chunks
}

/**
 * Returns the error for the HTTP request or response `name`, whose body was already consumed. The code is OPTION, since the caller is at
 * fault.
 */
function createBodyUsedError(name: string): CsvhiveError {
  return new CsvhiveError('OPTION', `The body of ${name} has been read already. Give it before anything reads it, such as a body parser.`)
}

function wrapBody(input: Request | Response, name: string | undefined): ByteStream {
  const isResponse = 'status' in input
  // The query is omitted from the name, because it may contain secrets.
  const streamName = name ?? ((isResponse && input.url.split(/[?#]/)[0]) || `the input ${isResponse ? 'response' : 'request'}`)
  if (input.bodyUsed) throw createBodyUsedError(streamName)
  const stream = wrapCallerStream(input.body ?? new Blob([]).stream(), streamName, !isResponse)
  if (!isResponse || (input.ok && input.status !== 206)) return stream
  stream.cancel()
  throw new CsvhiveError('NETWORK', `Cannot read ${streamName}: its status is ${input.status}, so it is not the whole file.`)
}
