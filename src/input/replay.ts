import { asCsvhiveError, CsvhiveError, getErrorMessage, throwIfAborted } from '../error.ts'
import { copyFrom, type Origin } from './origin.ts'
import type { SourceOptions } from './source.ts'
import { Spool } from './spool.ts'
import type { ByteStream } from './streams.ts'

/** Makes a stream readable repeatedly, by keeping a copy of the bytes received so far in memory and in a temporary file. */
export class ReplayableStream implements Origin {
  readonly name: string
  readonly #stream: ByteStream
  readonly #spool: Spool
  readonly #signal: AbortSignal | undefined
  /** The buffer most recently received from the stream. It ends at stream offset `#receivedBytes`. */
  #latestChunk: Uint8Array = new Uint8Array(0)
  #receivedBytes = 0
  #ended = false
  /** The pending read of the stream's next buffer, shared by all readers so that no bytes are lost. After a failure it stays rejected. */
  #pendingReceive: Promise<void> | undefined
  #interrupt: ((reason: Error) => void) | undefined

  constructor(stream: ByteStream, options: Partial<Pick<SourceOptions, 'spoolPath' | 'signal'>>, maxMemoryBytes: number) {
    this.name = stream.name
    this.#stream = stream
    this.#spool = new Spool(options.spoolPath, maxMemoryBytes)
    this.#signal = options.signal
  }

  get size(): number | undefined {
    return this.#ended ? this.#receivedBytes : this.#stream.size
  }

  get identity(): string | undefined {
    return this.#stream.identity
  }

  get isText(): boolean | undefined {
    return this.#stream.isText
  }

  async readAt(target: Uint8Array, position: number): Promise<number> {
    while (position >= this.#receivedBytes) {
      if (this.#ended) return 0
      await this.#receiveChunk()
    }
    const latestStart = this.#receivedBytes - this.#latestChunk.length
    if (position >= latestStart) return copyFrom(this.#latestChunk, position - latestStart, target)
    return this.#withSpool((spool) => spool.readAt(target, position))
  }

  async openRangedOrigin(): Promise<Origin | undefined> {
    if (!this.#stream.openRangedOrigin) return undefined
    await this.readAt(new Uint8Array(1), 0)
    const rangedOrigin = await this.#stream.openRangedOrigin()
    if (rangedOrigin) this.close()
    return rangedOrigin
  }

  async drain(): Promise<void> {
    while (!this.#ended) await this.#receiveChunk()
  }

  releaseResources(): void {
    this.#spool.releaseResources()
  }

  close(): void {
    this.#stopStream()
    this.#spool.remove()
  }

  readonly #stopStream = (): void => {
    this.#signal?.removeEventListener('abort', this.#stopStream)
    if (this.#ended) return
    const abortError = new CsvhiveError('ABORTED', `Reading ${this.name} was stopped.`)
    this.#interrupt?.(abortError)
    this.#pendingReceive = Promise.reject(abortError)
    this.#pendingReceive.catch(() => {})
    this.#stream.cancel()
  }

  #receiveChunk(): Promise<void> {
    throwIfAborted(this.#signal)
    this.#pendingReceive ??= this.#readNextChunk().then((next) => this.#storeChunk(next))
    return this.#pendingReceive
  }

  async #readNextChunk(): Promise<IteratorResult<Uint8Array>> {
    if (!this.#interrupt) this.#signal?.addEventListener('abort', this.#stopStream)
    // The stream may reuse its chunk's memory when the next chunk is requested.
    this.#latestChunk = new Uint8Array(0)
    try {
      return await new Promise((resolve, reject) => {
        this.#interrupt = reject
        this.#stream.chunks.next().then(resolve, reject)
      })
    } catch (error) {
      throwIfAborted(this.#signal)
      if (error instanceof CsvhiveError) throw error
      throw new CsvhiveError('INPUT', `Cannot read ${this.name} past byte ${this.#receivedBytes}: ${getErrorMessage(error)}`, error)
    }
  }

  #storeChunk(next: IteratorResult<Uint8Array>): void {
    if (next.done) {
      this.#withSpool((spool) => spool.finish())
      this.#ended = true
      this.#stopStream()
    } else {
      this.#withSpool((spool) => spool.append(next.value))
      this.#latestChunk = next.value
      this.#receivedBytes += next.value.length
    }
    this.#pendingReceive = undefined
  }

  #withSpool<T>(action: (spool: Spool) => T): T {
    try {
      return action(this.#spool)
    } catch (error) {
      throw asCsvhiveError(error, `keep a copy of ${this.name}`)
    }
  }
}
