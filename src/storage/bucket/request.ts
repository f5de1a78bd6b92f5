import { STATUS_CODES } from 'node:http'
import { CsvhiveError, getErrorMessage, getSystemCode, throwIfAborted } from '../../error.ts'
import { type Address, formatObjectUrl } from '../address.ts'
import {
  awaitWithTimeout,
  Backoff,
  describeNetworkError,
  getPermanentErrorMessage,
  IdleTimeoutError,
  RETRY_REMEDY,
  type RetryOptions,
} from '../remote/retry.ts'

/** The error for a failed bucket request. It has no `cause`, because an SDK's error contains the request and its credentials. */
export class BucketError extends CsvhiveError {
  /** The HTTP status, or undefined if there was no response. */
  readonly status: number | undefined
  readonly isBucketMissing: boolean

  constructor(message: string, status: number | undefined, isBucketMissing = false) {
    super('NETWORK', message)
    this.status = status
    this.isBucketMissing = isBucketMissing
  }
}

/**
 * Returns a `catch` handler that returns undefined for a `BucketError` with one of `statuses`, unless the bucket does not exist. It
 * rethrows other errors.
 */
export function ignoreStatuses(...statuses: number[]): (error: unknown) => undefined {
  return (error) => {
    if (error instanceof BucketError && !error.isBucketMissing && statuses.includes(error.status ?? 0)) return undefined
    throw error
  }
}

/** The details of the server's response, extracted from an SDK's error. */
export interface ErrorResponse {
  status: unknown
  code: unknown
  isBucketMissing?: boolean
}

export type RequestAction = 'read' | 'list' | 'write' | 'delete'

export interface Requester {
  /**
   * Runs `request`, and retries it after a timeout or a broken connection; the SDK retries other failures. The timeout grows with `bytes`,
   * the size of the transfer. `action` and `key` are for error messages.
   */
  send<T>(action: RequestAction, key: string, request: (signal: AbortSignal) => Promise<T>, bytes?: number): Promise<T>
  /** Returns a function that sends a bucket request with retries, and calls `beforeAttempt` before each attempt. */
  createGuardedSend(beforeAttempt: (() => Promise<void>) | undefined): Requester['send']
  /** Returns a `catch` handler that converts an SDK's error for a read of `key`. The caller handles timeouts and retries. */
  createReadErrorHandler(key: string): (error: unknown) => never
}

/** The number of transferred bytes for which a request is allowed one additional timeout period. */
const BYTES_PER_TIMEOUT = 2 ** 20

/**
 * Returns the functions that send requests to the bucket at `address`. `parseErrorResponse` reads an SDK's error, and `credentialsHint`
 * ends the message for missing credentials.
 */
export function createRequester(
  address: Address,
  retryOptions: RetryOptions,
  parseErrorResponse: (error: never) => ErrorResponse,
  credentialsHint: string,
): Requester {
  const toBucketError = (action: RequestAction, key: string, error: unknown): BucketError => {
    const { status: rawStatus, code, isBucketMissing } = parseErrorResponse(Object(error) as never)
    const status = typeof rawStatus === 'number' && rawStatus >= 300 ? rawStatus : undefined
    const messagePrefix = `Cannot ${action} ${formatObjectUrl(address, key)}`
    if (isBucketMissing)
      return new BucketError(`${messagePrefix}: there is no bucket ${address.bucket}. Check its name, and the endpoint.`, status, true)
    // The original message is omitted, because a parser's error quotes its input, which here is a credentials file.
    if (
      status === undefined &&
      (error instanceof SyntaxError || /credential|token/i.test(`${(error as Error).name} ${getErrorMessage(error)}`))
    )
      return new BucketError(`${messagePrefix}: no credentials were found that could be used. ${credentialsHint}`, status)
    if (status === undefined)
      return new BucketError(
        `${messagePrefix}: ${getPermanentErrorMessage(error) ?? `${describeNetworkError(error)}. ${RETRY_REMEDY}`}`,
        status,
      )
    // The server's message is omitted, because it may repeat the request.
    const name = typeof code === 'string' && /^[A-Za-z]{4,50}$/.test(code) && !/^Unknown/.test(code) ? code : STATUS_CODES[status]
    const isTransient = status >= 500 || status === 429 || status === 408
    const remedy =
      status === 401 || status === 403
        ? `Check that the credentials are right, and may ${action} there.`
        : isTransient
          ? RETRY_REMEDY
          : 'Check the path, the region and the endpoint.'
    return new BucketError(`${messagePrefix}: the server answered ${status} ${name}. ${remedy}`, status)
  }
  const createGuardedSend: Requester['createGuardedSend'] =
    (beforeAttempt) =>
    async (action, key, request, bytes = 0) => {
      for (const backoff = new Backoff(retryOptions); ; ) {
        const controller = new AbortController()
        if (beforeAttempt) await beforeAttempt()
        try {
          throwIfAborted(retryOptions.signal)
          return await awaitWithTimeout(request(controller.signal), retryOptions, 1 + bytes / BYTES_PER_TIMEOUT)
        } catch (error) {
          controller.abort()
          throwIfAborted(retryOptions.signal)
          if (error instanceof CsvhiveError) throw error
          if (!isConnectionInterrupted(error) || !(await backoff.waitToRetry(error))) throw toBucketError(action, key, error)
        }
      }
    }
  return {
    send: createGuardedSend(undefined),
    createGuardedSend,
    createReadErrorHandler: (key) => (error) => {
      throw isConnectionInterrupted(error) ? error : toBucketError('read', key, error)
    },
  }
}

/**
 * Returns true if `error` is a timeout or a broken connection. The SDKs have no response timeout, and not all of them retry a truncated
 * body.
 */
function isConnectionInterrupted(error: unknown): boolean {
  return (
    error instanceof IdleTimeoutError || /^(?:ECONNRESET|EPIPE|ERR_STREAM_PREMATURE_CLOSE|PARSE_ERROR)$/.test(String(getSystemCode(error)))
  )
}
