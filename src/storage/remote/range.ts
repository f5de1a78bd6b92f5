import type { Readable } from 'node:stream'
import pLimit from 'p-limit'
import { countStreamGarbage } from '../../columns/garbage.ts'
import { CsvhiveError } from '../../error.ts'
import {
  awaitWithTimeout,
  Backoff,
  getPermanentErrorMessage,
  PermanentError,
  type RetryOptions,
  startIdleTimer,
  waitToResumeDownload,
} from './retry.ts'

/** One version of a file on a server that supports range requests. */
export interface RemoteFile {
  name: string
  size: number
  version: string
  get(from: number, to: number, signal: AbortSignal): Promise<RangeResponse>
}

export interface RangeResponse {
  body: Readable
  /** The Content-Range header. */
  range: string | undefined
  /** The file version (such as an ETag) in the response, to detect a change on servers that ignore conditional headers. */
  version: string | undefined
}

export class FileChangedError extends CsvhiveError {
  constructor(name: string) {
    super('INPUT', `${name} changed while it was being read. Run again when nothing writes to it.`)
  }
}

/** Fills `target` with the bytes of `file` at `offset`, retrying as `retryOptions` allows, and returns `target`. */
export async function fetchRange(file: RemoteFile, target: Uint8Array, offset: number, retryOptions: RetryOptions): Promise<Uint8Array> {
  return new RangeReader(file, offset, offset + target.length, retryOptions).fill(target)
}

interface Connection {
  body: Promise<Readable>
  close(): void
}

/** Reads a byte range sequentially, reconnecting after failures. Between reads the response is paused, which applies backpressure. */
export class RangeReader {
  readonly to: number
  readonly #file: RemoteFile
  readonly #retryOptions: RetryOptions
  #offset: number
  #connection: Connection | undefined
  readonly #mutex = pLimit(1)
  /** The read in progress. A failed one is kept so that every later read fails too, since the stream position is then unknown. */
  #currentRead: Promise<Uint8Array> | undefined

  /** Creates a reader for the bytes of `file` from offset `from` up to `to`. Aborting `retryOptions.signal` closes the reader. */
  constructor(file: RemoteFile, from: number, to: number, retryOptions: RetryOptions) {
    this.#file = file
    this.#retryOptions = retryOptions
    this.#offset = from
    this.to = to
  }

  /** Sends the HTTP range request now, instead of at the first read. */
  start(): void {
    this.#connection ??= openConnection(this.#file, this.#offset, this.to, this.#retryOptions)
  }

  /** Fills all of `target` with the next bytes. Nothing is written to `target` after the promise settles. */
  fill(target: Uint8Array): Promise<Uint8Array> {
    return this.#mutex(async () => {
      this.#currentRead ??= this.#fill(target)
      await this.#currentRead
      this.#currentRead = undefined
      return target
    })
  }

  async #fill(target: Uint8Array): Promise<Uint8Array> {
    const [{ name, size }, retryOptions, from] = [this.#file, this.#retryOptions, this.#offset]
    const consumeBytes = (bytes: Uint8Array): number => {
      const count = Math.min(bytes.length, from + target.length - this.#offset)
      target.set(bytes.subarray(0, count), this.#offset - from)
      this.#offset += count
      return count
    }
    const backoff = new Backoff(retryOptions)
    while (this.#offset < from + target.length) {
      const [startOffset, wasIdle] = [this.#offset, this.#connection !== undefined]
      this.start()
      const connection = this.#connection as Connection
      try {
        await receiveBytes(
          await connection.body,
          from + target.length - startOffset,
          consumeBytes,
          this.to === from + target.length,
          retryOptions,
        )
        if (this.#offset === this.to) connection.close()
      } catch (error) {
        connection.close()
        this.#connection = undefined
        retryOptions.signal?.throwIfAborted()
        // A server may close a connection that was idle, so this failure does not count as a try.
        if (wasIdle && !(error instanceof CsvhiveError) && !getPermanentErrorMessage(error)) continue
        await waitToResumeDownload(backoff, error, { name, size, offset: this.#offset, hasAdvanced: this.#offset > startOffset })
      }
    }
    return target
  }
}

function openConnection(file: RemoteFile, from: number, to: number, retryOptions: RetryOptions): Connection {
  const controller = new AbortController()
  let stream: Readable | undefined
  const pendingResponse = file.get(from, to, controller.signal).then((response) => {
    stream = response.body.on('error', () => {})
    if (controller.signal.aborted) stream.destroy()
    return response
  })
  const close = (): void => {
    retryOptions.signal?.removeEventListener('abort', close)
    // A connection whose response has ended can be reused, so it stays open.
    if (stream?.readableEnded) return
    controller.abort()
    stream?.destroy()
  }
  retryOptions.signal?.addEventListener('abort', close)
  const body = awaitWithTimeout(pendingResponse, retryOptions).then(({ body, range, version = file.version }) => {
    const [, firstOffset = 0, size = file.size] = /^bytes (\d+)-\d+\/(\d+)?/.exec(range ?? '') ?? []
    if (version !== file.version || Number(size) !== file.size) throw new FileChangedError(file.name)
    if (Number(firstOffset) !== from || (!range && to < file.size))
      throw new PermanentError('the server sent other bytes than were asked for. Download it first.')
    return body
  })
  body.catch(() => {})
  return { body, close }
}

/** Passes the next `remainingBytes` bytes of `body` to `consumeBytes`. If `isLast`, also waits for the end of `body`. */
function receiveBytes(
  body: Readable,
  remainingBytes: number,
  consumeBytes: (bytes: Uint8Array) => number,
  isLast: boolean,
  retryOptions: RetryOptions,
): Promise<void> {
  return new Promise((resolve, reject) => {
    const finish = (error?: unknown): void => {
      clearTimeout(timer)
      body.pause().off('data', onData).off('end', finish).off('close', finish).off('error', finish)
      if (remainingBytes === 0) resolve()
      else reject(error instanceof Error ? error : new Error('the body was cut short'))
    }
    const onData = (bytes: Uint8Array): void => {
      const count = consumeBytes(bytes)
      remainingBytes -= count
      timer.refresh()
      if (remainingBytes === 0 && !isLast) finish()
      if (count < bytes.length && !isLast) body.unshift(bytes.subarray(count))
      countStreamGarbage(count)
    }
    const timer = startIdleTimer(retryOptions, finish)
    if (body.destroyed) finish(body.errored)
    else body.on('data', onData).on('end', finish).on('close', finish).on('error', finish).resume()
  })
}
