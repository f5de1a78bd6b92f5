import { PassThrough } from 'node:stream'
import { Client, FTPError } from 'basic-ftp'
import { getSystemCode } from '../../error.ts'
import { PermanentError } from '../../storage/remote/retry.ts'
import { stripFtpType, type Transfer, type TransferRequest, unescapeUrlPart } from './transfer.ts'

const DEFAULT_PORT = 21
const IMPLICIT_TLS_PORT = 990
const NOT_LOGGED_IN = 530
const MIN_FILE_AGE_MS = 60_000

/** Logs in to the FTP server of `request.url`, and starts the download, at `request.resume.start` if the server can resume. */
export async function connectFtp(request: TransferRequest): Promise<Transfer> {
  const { url, resume } = request
  // As in RFC 1738, the path starts from the login directory; a second slash makes it absolute.
  const path = unescapeUrlPart(stripFtpType(url).slice(1))
  if (/[\r\n\0]/.test(path + unescapeUrlPart(url.username + url.password)))
    throw new PermanentError('the URL has a control character in it.')
  try {
    const client = await (url.protocol === 'ftps:' ? logInSecurely(request) : logIn(request, false))
    const size = await client.size(path).catch(ignoreUnsupportedCommand)
    const version = getVersion(await client.lastMod(path).catch(ignoreUnsupportedCommand))
    const canResume = resume && resume.version === version && (await client.send('REST 0').catch(ignoreUnsupportedCommand))
    const start = canResume ? resume.start : 0
    return { start, size, version, hasWebPageContentType: false, body: retrieveFile(client, path, start) }
  } catch (error) {
    throw translateError(error)
  }
}

/**
 * Returns the file's modification time `modified` as a token for detecting changes. Returns undefined if the time is unknown or under a
 * minute old, because a second change within the same second would be undetectable.
 */
function getVersion(modified: Date | undefined): string | undefined {
  return modified && Date.now() - modified.getTime() > MIN_FILE_AGE_MS ? modified.toISOString() : undefined
}

/** Logs in to the FTP server of `request.url`. Tries implicit TLS, then explicit TLS (AUTH TLS), because an ftps URL may mean either. */
async function logInSecurely(request: TransferRequest): Promise<Client> {
  try {
    return await logIn(request, 'implicit')
  } catch (error) {
    const code = getSystemCode(error)
    const isPlaintextReply = code === 'ERR_SSL_WRONG_VERSION_NUMBER' || code === 'EPROTO'
    if (isPlaintextReply || (code === 'ECONNREFUSED' && !request.url.port)) return logIn(request, true)
    throw error
  }
}

async function logIn({ url, signal }: TransferRequest, secure: boolean | 'implicit'): Promise<Client> {
  signal.throwIfAborted()
  // The client's own timeout is disabled, because the caller applies one.
  const client = new Client(0, { allowSeparateTransferHost: false })
  signal.addEventListener('abort', () => client.close())
  await client.access({
    host: url.hostname.replace(/^\[|\]$/g, ''),
    port: Number(url.port) || (secure === 'implicit' ? IMPLICIT_TLS_PORT : DEFAULT_PORT),
    user: unescapeUrlPart(url.username) || undefined,
    password: unescapeUrlPart(url.password) || undefined,
    secure,
  })
  return client
}

/**
 * Returns a stream of the file `path` from offset `start`, downloaded by the FTP `client`. The stream ends only once the server confirms
 * the transfer, because an interrupted data connection closes just as a complete one does.
 */
function retrieveFile(client: Client, path: string, start: number): PassThrough {
  const data = new PassThrough()
  const body = new PassThrough()
  data.pipe(body, { end: false })
  const drained = new Promise((resolve) => data.on('end', resolve).on('error', () => {}))
  body.on('error', () => {})
  client
    .downloadTo(data, path, start)
    .then(() => drained)
    .then(
      () => body.end(),
      (error: unknown) => body.destroy(translateError(error) as Error),
    )
  return body
}

function ignoreUnsupportedCommand(error: unknown): undefined {
  if (error instanceof FTPError && error.code >= 500) return undefined
  throw error
}

/**
 * Converts an FTP `error` to a retryable error or, for a 5xx reply, a permanent one. The server's text is omitted, because it may repeat
 * the user name or password.
 */
function translateError(error: unknown): unknown {
  if (!(error instanceof FTPError)) return error
  const statusMessage = `the server answered ${error.code}`
  if (error.code < 500) return new Error(statusMessage)
  if (error.code === NOT_LOGGED_IN)
    return new PermanentError(`${statusMessage}: the login was refused. Check the user name and password in the URL.`)
  return new PermanentError(
    `${statusMessage}: ${error.code === 550 ? 'the file does not exist or may not be read' : 'it refused a command'}. Check the URL.`,
  )
}
