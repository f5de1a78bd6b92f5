import type { Readable } from 'node:stream'
import type { RemoteFile } from '../../storage/remote/range.ts'

export interface TransferRequest {
  url: URL
  headers: Record<string, string>
  /**
   * The point from which to resume a download: byte offset `start`, provided that the file's ETag or modification time is still `version`.
   */
  resume?: { start: number; version: string } | undefined
  /** The signal that closes the connection and rejects its pending operations when it aborts. */
  signal: AbortSignal
}

/** An HTTP or FTP server's response to a download request: the body stream and the file's metadata. */
export interface Transfer {
  /** The file offset at which `body` starts: 0 if the server did not resume. */
  start: number
  /** The size of the whole file in bytes. */
  size: number | undefined
  /** A token that changes whenever the file's bytes change. Undefined if the server gives no such guarantee. */
  version: string | undefined
  /** True if only closing the connection ends `body`, so that a truncated body looks like a complete one. */
  endsByClosing?: boolean
  /** True if the content type is HTML, JSON or XML, as it is for error pages. */
  hasWebPageContentType: boolean
  body: Readable
  /**
   * A function that requests a byte range of the same file, and fails if it has changed. Defined if the server advertises range support.
   */
  getRange?: RemoteFile['get'] | undefined
}

export type Connect = (request: TransferRequest) => Promise<Transfer>

/** Percent-decodes a URL component. An invalid percent sign is kept literally. */
export { unescape as unescapeUrlPart } from 'node:querystring'

/** Returns `pathname` without FTP's `;type=` suffix. Transfers are always binary, because every kind of line break can be parsed. */
export function stripFtpType({ protocol, pathname }: URL): string {
  return protocol.startsWith('ftp') ? pathname.replace(/;type=[ai]$/i, '') : pathname
}
