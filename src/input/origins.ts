import { fileURLToPath } from 'node:url'
import { asBytes } from '../columns/memory.ts'
import { CsvhiveError, getErrorMessage } from '../error.ts'
import { isInBucket, normalizeBucketUrl } from '../storage/address.ts'
import { createFileOrigin } from './file.ts'
import { createExclusionFilter } from './names.ts'
import { createMemoryOrigin, encodeText, type Origin } from './origin.ts'
import { findFiles } from './paths.ts'
import type { Input, SourceOptions } from './source.ts'
import { type ByteStream, createPipeStream, createStdinStream } from './streams.ts'
import { createBlobOrigin, isBlob, isStream, toByteStream } from './web.ts'

const URL_START = /^([a-z][a-z\d+.-]+:\/\/|file:\/)/i
// Opening these paths fails if standard input is a socket, as it is under many parent processes.
const STANDARD_INPUT = ['-', '/dev/stdin', '/dev/fd/0']

/**
 * Resolves `input` to one byte reader for each file or stream that it refers to: random-access (`Origin`) or read-once (`ByteStream`).
 * Storage buckets are listed, but no content is read yet, except the clipboard's.
 */
export async function resolveOrigins(input: Input, options: SourceOptions): Promise<(Origin | ByteStream)[]> {
  if ((typeof input === 'string' || input instanceof URL) && isInBucket(input))
    return (await import('./network/objects.ts')).listObjectOrigins(normalizeBucketUrl(input), options)
  if (typeof input === 'string')
    return URL_START.test(input) ? resolveUrlOrigins(parseUrl(input), options) : resolvePathOrigins(input, options)
  if (input instanceof URL) return resolveUrlOrigins(input, options)
  if (input instanceof ArrayBuffer) return [createMemoryOrigin('the input bytes', new Uint8Array(input), false)]
  if (ArrayBuffer.isView(input)) return [createMemoryOrigin('the input bytes', asBytes(input), false)]
  if (typeof input === 'object' && input !== null) {
    if (isBlob(input)) return [createBlobOrigin(input)]
    if (isStream(input)) return [toByteStream(input)]
    const name = 'name' in input && typeof input.name === 'string' && input.name
    if ('stream' in input && isStream(input.stream)) return [toByteStream(input.stream, name || undefined)]
    if ('text' in input && typeof input.text === 'string')
      return [createMemoryOrigin(name || 'the input text', encodeText(input.text, name || 'the input text'), true)]
    if ('clipboard' in input && input.clipboard) return [createMemoryOrigin('the clipboard', Buffer.from(await readClipboard()), true)]
  }
  throw new CsvhiveError(
    'INPUT',
    'The input must be a path, a glob, a URL, bytes, a Blob, a Request, a Response, a stream, { stream, name }, { text } or { clipboard: true }.',
  )
}

/** Returns true if `input` is `-` or a device path of standard input. */
export function isStandardInput(input: Input): boolean {
  return typeof input === 'string' && STANDARD_INPUT.includes(input)
}

async function resolvePathOrigins(path: string, { isSideFile }: SourceOptions): Promise<(Origin | ByteStream)[]> {
  if (isStandardInput(path)) return [createStdinStream()]
  const { files, skippedPaths } = await findFiles(path, createExclusionFilter(path, isSideFile))
  return files.map(({ path, stats }, i) =>
    stats.isFile() ? { ...createFileOrigin(path, stats), ...(i === 0 && { skippedPaths }) } : createPipeStream(path, stats),
  )
}

async function resolveUrlOrigins(url: URL, options: SourceOptions): Promise<(Origin | ByteStream)[]> {
  if (url.protocol === 'file:') return resolvePathOrigins(fileURLToPath(url), options)
  const { downloadStream } = await import('./network/download.ts')
  return [downloadStream(url, options)]
}

function parseUrl(text: string): URL {
  if (URL.canParse(text)) return new URL(text)
  // The message omits `text`, because any part of an invalid URL may be a password.
  throw new CsvhiveError('INPUT', 'An input is not a valid URL. Percent-encode any special characters in its user name and password.')
}

async function readClipboard(): Promise<string> {
  const { default: clipboard } = await import('clipboardy').catch((error: unknown) => {
    throw new CsvhiveError('INPUT', 'Reading the clipboard needs the package clipboardy. Run npm install clipboardy.', error)
  })
  return clipboard.read().catch((error: unknown) => {
    throw new CsvhiveError('INPUT', `Cannot read the clipboard: ${getErrorMessage(error)}`, error)
  })
}
