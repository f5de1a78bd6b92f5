import { type Agent, get as getHttp, type IncomingMessage, STATUS_CODES, validateHeaderName, validateHeaderValue } from 'node:http'
import { pipeline } from 'node:stream'
import { createBrotliDecompress } from 'node:zlib'
import { CsvhiveError, quoteForMessage } from '../../error.ts'
import { getProxyAgent } from '../../storage/remote/proxy.ts'
import { FileChangedError, type RemoteFile } from '../../storage/remote/range.ts'
import { PermanentError, ServerBusyError } from '../../storage/remote/retry.ts'
import { isWebPageContentType } from '../formats.ts'
import { type Transfer, type TransferRequest, unescapeUrlPart } from './transfer.ts'

const MAX_REDIRECTS = 10
const REDIRECT_STATUSES = [301, 302, 303, 307, 308]
const TRANSIENT_STATUSES = [408, 425, 429, 500, 502, 503, 504]

/** The HTTP status codes of a response that contains the whole file. Some proxies respond with 203 for content that they forward. */
const COMPLETE_STATUSES = [200, 203]

/** Sends a GET request for `request.url`, with a range if `request.resume` is set, and returns the response's body, size and ETag. */
export async function connectHttp(request: TransferRequest): Promise<Transfer> {
  const { resume } = request
  const range = resume && { range: `bytes=${resume.start}-`, 'if-range': resume.version }
  return createTransfer(await followRedirects(request, range ?? {}, new Map()), request)
}

/**
 * Sends `request` with `rangeHeaders`, and follows redirects. `agents` caches proxy agents by origin, so range requests reuse connections.
 */
async function followRedirects(
  request: TransferRequest,
  rangeHeaders: Record<string, string>,
  agents: Map<string, Agent | undefined>,
): Promise<IncomingMessage> {
  const userHeaders = getUserHeaders(request)
  const isRange = 'if-match' in rangeHeaders
  let url = request.url
  for (let redirectCount = 0; redirectCount <= MAX_REDIRECTS; redirectCount++) {
    if (!agents.has(url.origin)) agents.set(url.origin, await getProxyAgent(url.href, isRange))
    const agent = agents.get(url.origin) ?? (isRange ? undefined : false)
    // Any user header may contain a secret, so none is sent to another host, port or protocol.
    const response = await sendGetRequest(
      url,
      { ...(url.origin === request.url.origin && userHeaders), ...rangeHeaders },
      agent,
      request.signal,
    )
    const { location } = response.headers
    if (!REDIRECT_STATUSES.includes(response.statusCode ?? 0) || !location) return response
    response.destroy()
    url = resolveRedirect(location, url)
  }
  throw new PermanentError(`it redirects more than ${MAX_REDIRECTS} times. Check the URL.`)
}

/**
 * Returns a function that requests a byte range of `request.url`, provided that its ETag is still `version`. `name` is used in errors. Each
 * call starts at the original URL, because a signed redirect may expire.
 */
function createRangeGetter(request: TransferRequest, version: string, name: string): RemoteFile['get'] {
  const agents = new Map<string, Agent | undefined>()
  return async (from, to, signal) => {
    const response = await followRedirects({ ...request, signal }, { range: `bytes=${from}-${to - 1}`, 'if-match': version }, agents)
    const { statusCode = 0, headers } = response
    if (statusCode === 206 || COMPLETE_STATUSES.includes(statusCode))
      return { body: response, range: headers['content-range'], version: headers.etag }
    response.destroy()
    throw statusCode === 412 || statusCode === 416 ? new FileChangedError(name) : createStatusError(response)
  }
}

function getUserHeaders({ url, headers }: TransferRequest): Record<string, string> {
  for (const [name, value] of Object.entries(headers)) {
    try {
      validateHeaderName(name)
      validateHeaderValue(name, value)
    } catch {
      // `name` is truncated, because a whole header line passed as a name would reveal its value.
      throw new CsvhiveError(
        'OPTION',
        `The header ${quoteForMessage(name.split(/[:\s]/)[0])} in \`headers\` has a character that HTTP does not allow.`,
      )
    }
  }
  if (!url.username && !url.password) return headers
  const credentials = Buffer.from(`${unescapeUrlPart(url.username)}:${unescapeUrlPart(url.password)}`)
  return { authorization: `Basic ${credentials.toString('base64')}`, ...headers }
}

async function sendGetRequest(
  url: URL,
  extraHeaders: Record<string, string>,
  agent: Agent | false | undefined,
  signal: AbortSignal,
): Promise<IncomingMessage> {
  const send = url.protocol === 'https:' ? (await import('node:https')).get : getHttp
  const headers = { 'user-agent': 'csvhive', accept: '*/*', 'accept-encoding': 'identity', ...extraHeaders }
  return new Promise((resolve, reject) => {
    send(url.origin + url.pathname + url.search, { headers, signal, agent }, resolve).on('error', reject)
  })
}

function resolveRedirect(header: string, baseUrl: URL): URL {
  // Node decodes headers as Latin-1. Percent-encoding each byte preserves the original bytes, whatever their encoding.
  const location = header.replace(/[\x80-\xff]/g, (char) => `%${char.charCodeAt(0).toString(16).toUpperCase()}`)
  const target = URL.canParse(location, baseUrl.href) ? new URL(location, baseUrl) : undefined
  if (target?.protocol === 'http:' || target?.protocol === 'https:') return target
  throw new PermanentError('it redirects to something that is not an http or https URL.')
}

function createTransfer(response: IncomingMessage, request: TransferRequest): Transfer {
  const { url, resume } = request
  const { headers } = response
  const resumed = resume !== undefined && response.statusCode === 206
  if (!COMPLETE_STATUSES.includes(response.statusCode ?? 0) && !resumed) throw createStatusError(response)
  const hasWebPageContentType = isWebPageContentType(headers['content-type'])
  // Brotli has no signature, so it is decompressed here. Its end marker reveals truncation, after which the download restarts from offset
  // 0.
  if (/^br$/i.test(headers['content-encoding'] ?? '') && !resumed)
    return {
      start: 0,
      size: undefined,
      version: undefined,
      hasWebPageContentType,
      body: pipeline(response, createBrotliDecompress(), () => {}),
    }
  // gzip and zstd are detected later by their signatures, as in any file.
  if (!/^(identity|(x-)?gzip|zstd|utf-?8|aws-chunked)?$/i.test(headers['content-encoding'] ?? '')) {
    throw new PermanentError(
      `it was sent as ${quoteForMessage(headers['content-encoding'] ?? '')}. Leave Accept-Encoding out of \`headers\`.`,
    )
  }
  const [, start = '0', size] = resumed ? parseContentRange(response) : [undefined, undefined, headers['content-length']]
  // Neither a weak ETag nor a date guarantees identical bytes (RFC 9110, 8.8.1 and 13.1.5).
  const version = headers.etag && !/^W\//i.test(headers.etag) ? headers.etag : undefined
  return {
    start: Number(start),
    size: size === undefined ? undefined : Number(size),
    version,
    getRange: version && headers['accept-ranges'] === 'bytes' ? createRangeGetter(request, version, url.origin + url.pathname) : undefined,
    endsByClosing: size === undefined && !headers['content-length'] && !/chunked$/i.test(headers['transfer-encoding'] ?? ''),
    hasWebPageContentType,
    body: response,
  }
}

function parseContentRange(response: IncomingMessage): (string | undefined)[] {
  const range = /^bytes (\d+)-\d+\/(?:(\d+)|\*)$/.exec(response.headers['content-range'] ?? '')
  if (!range) throw new PermanentError('the server sent a part of the file without saying which. Download it first.')
  return range
}

function createStatusError({ statusCode = 0, headers }: IncomingMessage): Error {
  // The server's own status message is omitted, because it may repeat the request.
  const statusMessage = `the server answered ${statusCode} ${STATUS_CODES[statusCode] ?? ''}`.trim()
  if (TRANSIENT_STATUSES.includes(statusCode)) return new ServerBusyError(statusMessage, parseRetryAfter(headers))
  if (statusCode === 407) return new PermanentError(`${statusMessage}. Give the proxy's user name and password in its variable.`)
  const needsLogin = statusCode === 401 || statusCode === 403
  return new PermanentError(`${statusMessage}. ${needsLogin ? 'Give credentials in the URL or in `headers`.' : 'Check the URL.'}`)
}

/** Returns the Retry-After delay in milliseconds, or 0. The header holds seconds, or a date by the server's clock. */
function parseRetryAfter({ 'retry-after': retryAfter = '', date = '' }: IncomingMessage['headers']): number {
  return (/^[\d.]+$/.test(retryAfter) ? Number(retryAfter) * 1000 : Date.parse(retryAfter) - (Date.parse(date) || Date.now())) || 0
}
