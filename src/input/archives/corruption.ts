import { CsvhiveError, getErrorMessage } from '../../error.ts'
import type { Chunks } from '../origin.ts'

/** Yields `chunks`, a decompressor's output, and rethrows its errors as "the file `name` is a corrupt `format` file". */
export async function* wrapCorruptionErrors(chunks: Chunks, name: string, format: string): Chunks {
  try {
    yield* chunks
  } catch (error) {
    throw createCorruptArchiveError(error, name, format)
  }
}

/**
 * Wraps `error` in an error that says that the file `name` is a corrupt `format` (such as gzip) file. A CsvhiveError is returned unchanged.
 */
export function createCorruptArchiveError(error: unknown, name: string, format: string): CsvhiveError {
  if (error instanceof CsvhiveError) return error
  const message = `${name} is a truncated or corrupt ${format} file (${getErrorMessage(error)}). Download or copy it again.`
  return new CsvhiveError('ARCHIVE', message, error)
}

/** Returns the error for the `format` archive `name`, whose compression window exceeds the decoder's memory limit. */
export function createWindowLimitError(name: string, format: string): CsvhiveError {
  const message = `${name} was compressed with a larger window than can be held in memory. Unpack it with ${format} and pipe that in.`
  return new CsvhiveError('LIMIT', message)
}
