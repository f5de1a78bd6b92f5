import { crc32 } from 'node:zlib'
import { asBuffer } from '../../columns/memory.ts'
import { CsvhiveError, getErrorMessage } from '../../error.ts'
import { fetchRange } from '../../storage/remote/range.ts'
import { awaitWithTimeout, Backoff, PermanentError, waitToResumeDownload } from '../../storage/remote/retry.ts'
import { detectArchiveFormat, isWebPageStart, SIGNATURE_BYTES } from '../formats.ts'
import type { Chunks, Origin } from '../origin.ts'
import type { SourceOptions } from '../source.ts'
import { type ByteStream, iterateChunks } from '../streams.ts'
import { createRangedOrigins } from './ranged.ts'
import { type Connect, stripFtpType, type Transfer } from './transfer.ts'

/** The minimum file size for range requests. A smaller file does not justify a second request. */
const MIN_RANGED_BYTES = 1 << 20
const FILE_CHANGED_MESSAGE = 'the file changed on the server during the download. Run again.'
const QUOTE = 34
const UNTERMINATED_BODY_MESSAGE = 'the body has no stated length and ends inside a row, so it may have been cut short'

const loadHttp = async (): Promise<Connect> => (await import('./http.ts')).connectHttp
const loadFtp = async (): Promise<Connect> => (await import('./ftp.ts')).connectFtp
const protocolLoaders: Record<string, (() => Promise<Connect>) | undefined> = {
  'http:': loadHttp,
  'https:': loadHttp,
  'ftp:': loadFtp,
  'ftps:': loadFtp,
}

/** Returns a stream that downloads `url`, with the headers and retry settings in `options`. Throws if the protocol is unsupported. */
export function downloadStream(url: URL, options: SourceOptions): ByteStream {
  const loadProtocol = protocolLoaders[url.protocol]
  if (loadProtocol) return new Download(url, options, loadProtocol)
  throw new CsvhiveError(
    'INPUT',
    `${url.protocol}// URLs cannot be read. Use http, https, ftp, ftps, file, s3, gs or az, or pipe the content in.`,
  )
}

/** Streams a remote file as one contiguous byte sequence, reconnecting after failures. */
class Download implements ByteStream {
  readonly name: string
  size: number | undefined
  readonly chunks: Chunks
  readonly #url: URL
  readonly #options: SourceOptions
  readonly #cancelController = new AbortController()
  #connectionController = new AbortController()
  #version: string | undefined
  #getRange: Transfer['getRange']
  #receivedBytes = 0
  /** The CRC-32 of all received bytes, to verify that a server that restarts from offset 0 sends the same bytes again. */
  #checksum = 0
  /** The first bytes of the download, kept to detect whether the file is compressed. */
  #head: Uint8Array = new Uint8Array(0)
  #tail = ''
  #inQuotes = false

  constructor(url: URL, options: SourceOptions, loadProtocol: () => Promise<Connect>) {
    // The name omits both the credentials and the query, because signed URLs keep their secrets in the query.
    this.name = `${url.protocol}//${url.host}${stripFtpType(url)}`
    this.#url = url
    this.#options = options
    this.chunks = this.#downloadWithRetries(loadProtocol)
  }

  get identity(): string | undefined {
    return this.#version && `${this.size}:${this.#version}`
  }

  /**
   * Returns a reader of the file that uses HTTP range requests, or undefined if the file is small or the server lacks support. One range
   * request is tested first, because many servers advertise ranges without supporting them.
   */
  async openRangedOrigin(): Promise<Origin | undefined> {
    const [{ name, size = 0 }, version, get] = [this, this.#version, this.#getRange]
    if (!get || version === undefined || size < MIN_RANGED_BYTES) return undefined
    const file = { name, size, version, get }
    const probe = fetchRange(file, new Uint8Array(1), 1, { ...this.#options, retries: 0 })
    return probe.then(
      () => createRangedOrigins([file], this.#options, false)[0],
      () => undefined,
    )
  }

  cancel(): void {
    this.#cancelController.abort()
    this.#connectionController.abort()
  }

  async *#downloadWithRetries(loadProtocol: () => Promise<Connect>): Chunks {
    const connect = await loadProtocol()
    const backoff = new Backoff({ ...this.#options, signal: this.#cancelController.signal })
    for (;;) {
      const startOffset = this.#receivedBytes
      try {
        return yield* this.#downloadOnce(connect)
      } catch (error) {
        const state = { name: this.name, size: this.size, offset: this.#receivedBytes, hasAdvanced: this.#receivedBytes > startOffset }
        const remedy =
          getErrorMessage(error) === UNTERMINATED_BODY_MESSAGE ? 'If it is whole, download it first, or pipe it in.' : undefined
        await waitToResumeDownload(backoff, error, state, remedy)
      }
    }
  }

  async *#downloadOnce(connect: Connect): Chunks {
    this.#cancelController.signal.throwIfAborted()
    this.#connectionController = new AbortController()
    try {
      // If every byte has arrived but the end is unconfirmed, no range is left to request.
      const canResume = this.#receivedBytes > 0 && this.#receivedBytes !== this.size
      const resume = canResume && this.#version ? { start: this.#receivedBytes, version: this.#version } : undefined
      const headers = this.#options.headers ?? {}
      const transfer = await this.#awaitWithTimeout(connect({ url: this.#url, headers, resume, signal: this.#connectionController.signal }))
      this.#checkSameFile(transfer)
      this.#getRange = transfer.getRange
      yield* this.#readNewBytes(transfer)
    } finally {
      this.#connectionController.abort()
    }
  }

  #checkSameFile({ start, size, version }: Transfer): void {
    if (this.#receivedBytes === 0) {
      this.size = size
    }
    if (start !== 0 && start !== this.#receivedBytes) throw new PermanentError('the server resumed at the wrong offset. Download it first.')
    // After a restart from offset 0 the bytes are compared instead, which also works for pages whose version changes with each request.
    const hasVersionChanged = start > 0 && version !== this.#version
    if (hasVersionChanged || (size !== undefined && this.size !== undefined && size !== this.size))
      throw new PermanentError(FILE_CHANGED_MESSAGE)
    this.size ??= size
    // Until a restarted transfer has caught up, the received bytes belong to the previous version.
    if (this.#receivedBytes === 0) this.#version = version
  }

  async *#readNewBytes(transfer: Transfer): Chunks {
    const body = iterateChunks(transfer.body)
    let position = transfer.start
    let repeatedChecksum = 0
    for (let next = await this.#awaitWithTimeout(body.next()); !next.done; next = await this.#awaitWithTimeout(body.next())) {
      if (position === 0 && transfer.hasWebPageContentType) rejectWebPage(next.value)
      const repeatedLength = Math.min(next.value.length, this.#receivedBytes - position)
      if (repeatedLength > 0) repeatedChecksum = crc32(next.value.subarray(0, repeatedLength), repeatedChecksum)
      if (repeatedLength > 0 && position + repeatedLength === this.#receivedBytes && repeatedChecksum !== this.#checksum)
        throw new PermanentError(FILE_CHANGED_MESSAGE)
      position += next.value.length
      if (position <= this.#receivedBytes) continue
      const newBytes = next.value.subarray(repeatedLength)
      this.#checksum = crc32(newBytes, this.#checksum)
      this.#recordHeadAndTail(newBytes)
      if (transfer.endsByClosing)
        for (let index = newBytes.indexOf(QUOTE); index >= 0; index = newBytes.indexOf(QUOTE, index + 1)) this.#inQuotes = !this.#inQuotes
      this.#receivedBytes = position
      yield newBytes
    }
    if (position < (this.size ?? this.#receivedBytes)) throw new Error('the body was cut short')
    if (position > (this.size ?? position)) throw new PermanentError(FILE_CHANGED_MESSAGE)
    // An archive is exempt, because its decoder detects truncation.
    if (
      transfer.endsByClosing &&
      this.size === undefined &&
      !detectArchiveFormat(this.#head) &&
      (this.#inQuotes || !/[\r\n]\0?$|^$/.test(this.#tail))
    )
      throw new Error(UNTERMINATED_BODY_MESSAGE)
  }

  #recordHeadAndTail(newBytes: Uint8Array): void {
    if (this.#head.length < SIGNATURE_BYTES) this.#head = Buffer.concat([this.#head, newBytes.subarray(0, SIGNATURE_BYTES)])
    this.#tail = (this.#tail + asBuffer(newBytes.subarray(-2)).toString('latin1')).slice(-2)
  }

  /**
   * Awaits `promise`, one network operation, and rejects after the `timeout` option. Time between reads does not count toward the timeout.
   */
  #awaitWithTimeout<T>(promise: Promise<T>): Promise<T> {
    return awaitWithTimeout(promise, { timeout: this.#options.timeout })
  }
}

function rejectWebPage(head: Uint8Array): void {
  if (!isWebPageStart(head)) return
  throw new PermanentError(
    'the server sent an HTML, XML or JSON page, not delimited text. Check the URL, and any credentials in `headers`.',
  )
}
