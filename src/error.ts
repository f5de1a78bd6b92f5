/** The category of an error, for programs to switch on. The API reference lists when each code is thrown. */
export type ErrorCode =
  | 'OPTION'
  | 'INPUT'
  | 'ENCODING'
  | 'ARCHIVE'
  | 'NETWORK'
  | 'LIMIT'
  | 'PROBLEMS'
  | 'SCHEMA'
  | 'HOOK'
  | 'EXISTS'
  | 'LOCKED'
  | 'PARQUET'
  | 'IO'
  | 'THREAD'
  | 'CLUSTER'
  | 'ABORTED'
  | 'INTERNAL'

/** The only error class that the library throws. Messages put option names in backticks, which the CLI replaces with flags. */
export class CsvhiveError extends Error {
  override readonly name = 'CsvhiveError'
  readonly code: ErrorCode

  constructor(code: ErrorCode, message: string, cause?: unknown) {
    super(message, cause === undefined ? undefined : { cause })
    this.code = code
  }
}

export const KEEP_EXTERNAL = 'If csvhive is bundled, keep it external (--external:csvhive), and install it beside the bundle.'

const systemErrorExplanations: Record<string, string> = {
  ENOSPC: 'the disk is full. Free some space, or write to another disk',
  EDQUOT: 'the disk quota is used up. Free some space, or write to another disk',
  EFBIG: 'a file grew past the size that the system allows. Lower `chunkSize`, or write to another disk',
  EACCES: 'permission was denied. Check who may read the input and write the output',
  EPERM: 'permission was denied. Check who may read the input and write the output',
  EROFS: 'the file system is read-only. Write to another directory',
  ENOENT: 'a file or directory does not exist. Check the path',
  ENOTDIR: 'part of the path is a file, not a directory. Check the path',
  ERR_ACCESS_DENIED:
    "Node's permission model forbids it. Allow reading the input, and reading and writing the directory above the output, which must exist, or else TMPDIR",
  EMFILE: 'too many files are open. Raise the limit with ulimit -n',
}

/** Matches the error codes that Node uses for a malformed path or URL, such as a path with a null byte. */
const INVALID_PATH_CODE = /^ERR_INVALID_(?:ARG_VALUE|URL|FILE_URL)/

/** Wraps `error` in a CsvhiveError that reads "Cannot `action`: ...", with a remedy for the system errors that users can fix. */
export function asCsvhiveError(error: unknown, action: string): CsvhiveError {
  if (error instanceof CsvhiveError) return error
  if (/^Dynamic require of /.test(getErrorMessage(error)))
    return new CsvhiveError('OPTION', `Cannot ${action}: ${getErrorMessage(error)}. ${KEEP_EXTERNAL}`, error)
  if (INVALID_PATH_CODE.test(getSystemCode(error) ?? ''))
    return new CsvhiveError('OPTION', `Cannot ${action}: ${getErrorMessage(error)}`, error)
  if (isProgrammingError(error)) return createInternalError(`Cannot ${action}: ${error}`, error)
  const explanation = systemErrorExplanations[getSystemCode(error) ?? '']
  return new CsvhiveError(
    'IO',
    `Cannot ${action}: ${explanation ? `${explanation} (${(error as { resource?: string }).resource || getErrorMessage(error)})` : getErrorMessage(error)}`,
    error,
  )
}

/** Returns true if `error` is of a class that the language throws for a defect in code, and not for a failed system call. */
export function isProgrammingError(error: unknown): boolean {
  return [TypeError, RangeError, ReferenceError, SyntaxError].some((errorClass) => error instanceof errorClass)
}

/** Returns the error for a violated invariant, which `description` states. */
export function createInternalError(description: string, cause?: unknown): CsvhiveError {
  return new CsvhiveError('INTERNAL', `${description}. This is a defect in csvhive: please report it.`, cause)
}

/** Returns the `code` property of `error`, such as ENOENT, if it has one. */
export function getSystemCode(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | null)?.code
}

/** Returns the message of `error`, or its string form if it is not an Error. */
export function getErrorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error)
}

/** Throws an ABORTED error if `signal` has aborted. */
export function throwIfAborted(signal: AbortSignal | undefined): void {
  if (signal?.aborted) throw new CsvhiveError('ABORTED', 'Stopped before the end; nothing was published.', signal.reason)
}

/** Returns the user-supplied `text` quoted, escaped and truncated to 60 characters, for use in a message. */
export function quoteForMessage(text: string): string {
  return JSON.stringify(text.length > 60 ? `${text.slice(0, 57)}...` : text)
}
