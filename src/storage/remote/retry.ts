import { setTimeout as sleep } from 'node:timers/promises'
import { CsvhiveError, getErrorMessage, getSystemCode } from '../../error.ts'

export interface RetryOptions {
  /** The idle timeout: the maximum time in milliseconds to wait for the next data from a server. */
  timeout?: number | undefined
  retries?: number | undefined
  /** The maximum number of bytes to prefetch. */
  readAhead?: number | undefined
  signal?: AbortSignal | undefined
}

const DEFAULT_TIMEOUT_MS = 30_000
const MAX_TIMER_MS = 2 ** 31 - 1
const DEFAULT_RETRIES = 3
const FIRST_DELAY_MS = 200
const MAX_DELAY_MS = 30_000

export const RETRY_REMEDY = 'Try again later, or raise `retries` or `timeout`.'

/** A failure that a retry will not fix. Its message completes "Cannot download X: ". */
export class PermanentError extends Error {}

/** The error for a server that sent nothing within the timeout. */
export class IdleTimeoutError extends Error {}

/** A transient failure. The server asks for a retry after `waitMs` milliseconds, which may be 0. */
export class ServerBusyError extends Error {
  readonly waitMs: number

  constructor(message: string, waitMs: number) {
    super(message)
    this.waitMs = waitMs
  }
}

/**
 * Returns a timer that calls `onTimeout` after the `timeout` option times `multiplier`, in ms. A `multiplier` above 1 is for slow requests
 * such as large uploads.
 */
export function startIdleTimer(
  { timeout = DEFAULT_TIMEOUT_MS }: RetryOptions,
  onTimeout: (error: Error) => void,
  multiplier = 1,
): NodeJS.Timeout {
  const timeoutMs = Math.min(Math.round(timeout * multiplier) || MAX_TIMER_MS, MAX_TIMER_MS)
  // Unreferenced, so that the timer does not keep the process alive after a cancelled connection. An open connection does so itself.
  return setTimeout(() => onTimeout(new IdleTimeoutError(`it timed out after ${timeoutMs} ms of silence`)), timeoutMs).unref()
}

/** Settles as `promise` does, but rejects after `retryOptions.timeout * multiplier` ms, or when `retryOptions.signal` aborts. */
export function awaitWithTimeout<T>(promise: Promise<T>, retryOptions: RetryOptions, multiplier = 1): Promise<T> {
  const { signal } = retryOptions
  return new Promise((resolve, reject) => {
    const cleanUp = (): void => {
      clearTimeout(timer)
      signal?.removeEventListener('abort', onAbort)
    }
    const fail = (error: unknown): void => {
      cleanUp()
      reject(error)
    }
    const onAbort = (): void => fail(signal?.reason)
    const timer = startIdleTimer(retryOptions, fail, multiplier)
    if (signal?.aborted) onAbort()
    else signal?.addEventListener('abort', onAbort)
    promise.then(resolve, reject).finally(cleanUp)
  })
}

/** The retry policy of one operation: up to `retries` tries after the first, with a delay that doubles. */
export class Backoff {
  failureCount = 0
  readonly #options: RetryOptions

  constructor(options: RetryOptions) {
    this.#options = options
  }

  /**
   * Counts `error` as a failed attempt, and waits until the next is due. Returns false if no retry is left. `hasAdvanced` means that the
   * failed attempt made progress, which resets the count.
   */
  async waitToRetry(error: unknown, hasAdvanced = false): Promise<boolean> {
    const { retries = DEFAULT_RETRIES, signal } = this.#options
    this.failureCount = hasAdvanced ? 1 : this.failureCount + 1
    if (this.failureCount > retries) return false
    const delayMs = Math.max(FIRST_DELAY_MS * 2 ** (this.failureCount - 1), error instanceof ServerBusyError ? error.waitMs : 0)
    await sleep(Math.min(delayMs, MAX_DELAY_MS), undefined, { signal })
    return true
  }
}

interface DownloadState {
  name: string
  size: number | undefined
  offset: number
  /** Whether the failed try received new bytes. A long download may be interrupted any number of times. */
  hasAdvanced: boolean
}

/**
 * Waits until `backoff` allows a retry of `download` after `error`. If none is left, throws an error that ends with the advice `remedy`.
 */
export async function waitToResumeDownload(
  backoff: Backoff,
  error: unknown,
  download: DownloadState,
  remedy = RETRY_REMEDY,
): Promise<void> {
  const { name, size, offset, hasAdvanced } = download
  if (error instanceof CsvhiveError) throw error
  const permanentError = getPermanentErrorMessage(error)
  if (permanentError) throw new CsvhiveError('NETWORK', `Cannot download ${name}: ${permanentError}`)
  if (await backoff.waitToRetry(error, hasAdvanced)) return
  const location = offset > 0 ? ` past byte ${offset}${size ? ` of ${size}` : ''}` : ''
  const tries = backoff.failureCount === 1 ? '1 try' : `${backoff.failureCount} tries`
  throw new CsvhiveError('NETWORK', `Cannot download ${name}${location} in ${tries}: ${describeNetworkError(error)}. ${remedy}`)
}

/** Returns the message for `error` if a retry cannot fix it, and otherwise undefined. */
export function getPermanentErrorMessage(error: unknown): string | undefined {
  if (error instanceof PermanentError) return error.message
  const code = String(getSystemCode(error))
  if (code === 'ENOTFOUND') return 'no host has that name. Check the URL.'
  if (!/CERT|UNABLE_TO_/.test(code)) return undefined
  return `its certificate is not trusted (${getErrorMessage(error)}). To trust a private authority, set NODE_EXTRA_CA_CERTS.`
}

/** Returns a description of `error` in which URLs have no query or credentials, as those may contain secrets. */
export function describeNetworkError(error: unknown): string {
  if (getSystemCode(error) === 'ECONNRESET') return 'the connection was closed before the end'
  // A connection that fails on all of a host's addresses gives an error with no message.
  return getErrorMessage(error).replace(/(?<=:\/\/)[^\s/]*@|(?<=:\/\/[^\s?]*)\?\S*/g, '') || String(getSystemCode(error))
}
