import { CsvhiveError, quoteForMessage } from '../error.ts'
import type { Chunks } from './origin.ts'

export const UTF8 = 'utf-8'

/**
 * The maximum number of bytes decoded to a string at a time. It is small, so that the strings are cheap to garbage-collect, and an invalid
 * byte can be located by decoding one byte at a time.
 */
const DECODE_CHUNK_BYTES = 16 * 1024

const loadLibrary = (): Promise<typeof import('@exodus/bytes/encoding.js')> => import('@exodus/bytes/encoding.js')

/** Returns the canonical encoding name for the WHATWG `label`, or UTF-8 if `label` is undefined. Throws if `label` is unknown. */
export async function resolveEncodingLabel(label: string | undefined): Promise<string> {
  if (label === undefined || /^utf-?8$/i.test(label)) return UTF8
  const name = (await loadLibrary()).normalizeEncoding(label)
  if (name && name !== 'replacement') return name
  throw new CsvhiveError(
    'OPTION',
    `\`encoding\` ${quoteForMessage(label)} is not known. Use a WHATWG label, such as utf-8, utf-16le, windows-1252 or shift_jis.`,
  )
}

/**
 * Returns the encoding that the byte order mark in `head` (a file's first bytes) indicates, or else the encoding `declared`. `bomLength` is
 * the mark's length in bytes, or 0.
 */
export function detectByteOrderMark(head: Uint8Array, declared: string): { encoding: string; bomLength: number } {
  if (head[0] === 0xef && head[1] === 0xbb && head[2] === 0xbf) return { encoding: UTF8, bomLength: 3 }
  if (head[0] === 0xff && head[1] === 0xfe) return { encoding: 'utf-16le', bomLength: 2 }
  if (head[0] === 0xfe && head[1] === 0xff) return { encoding: 'utf-16be', bomLength: 2 }
  return { encoding: declared, bomLength: 0 }
}

/** Returns true if `head`, a file's first bytes, starts with a UTF-32 byte order mark, which could otherwise be mistaken for UTF-16. */
export function isUtf32(head: Uint8Array): boolean {
  return ['255,254,0,0', '0,0,254,255'].includes(head.subarray(0, 4).join())
}

/**
 * Transcodes the byte stream `chunks` from `encoding` to UTF-8. Invalid bytes throw an error with the input's `name` and the line number,
 * which is found by reading the input again from `reopen()`.
 */
export async function* transcodeToUtf8(chunks: Chunks, encoding: string, name: string, reopen: () => Chunks): Chunks {
  const decodeChunk = await createStrictDecoder(encoding)
  // One input byte yields at most three UTF-8 bytes. The extra capacity is for a character that began in the previous chunk.
  const output = Buffer.allocUnsafeSlow(DECODE_CHUNK_BYTES * 4)
  let validByteCount = 0
  for await (const bytes of splitChunks(chunks, () => DECODE_CHUNK_BYTES)) {
    const text = decodeChunk(bytes)
    if (text === undefined) break
    yield output.subarray(0, output.write(text))
    if (!bytes) return
    validByteCount += bytes.length
  }
  const line = await findInvalidLine(reopen(), encoding, validByteCount)
  throw new CsvhiveError(
    'ENCODING',
    `Line ${line} of ${name} has bytes that are not valid ${encoding}. Set \`encoding\` to the one that it was saved in.`,
  )
}

/**
 * Returns a function that decodes a stream's next `bytes` from `encoding`, or flushes the decoder if `bytes` is undefined. The function
 * returns undefined for invalid bytes.
 */
async function createStrictDecoder(encoding: string): Promise<(bytes: Uint8Array | undefined) => string | undefined> {
  const decoder = new (await loadLibrary()).TextDecoder(encoding, { fatal: true, ignoreBOM: true })
  return (bytes) => {
    try {
      return decoder.decode(bytes, { stream: bytes !== undefined })
    } catch {
      return undefined
    }
  }
}

/** Splits `chunks` into buffers of at most `getMaxLength(position)` bytes, then yields undefined to signal the end. */
async function* splitChunks(chunks: Chunks, getMaxLength: (position: number) => number): AsyncGenerator<Uint8Array | undefined> {
  let position = 0
  for await (const chunk of chunks) {
    for (let start = 0; start < chunk.length; ) {
      const bytes = chunk.subarray(start, start + getMaxLength(position))
      start += bytes.length
      position += bytes.length
      yield bytes
    }
  }
  yield undefined
}

/** Returns the line number of the first invalid byte in `chunks`, whose first `validByteCount` bytes are known to be valid. */
async function findInvalidLine(chunks: Chunks, encoding: string, validByteCount: number): Promise<number> {
  const decodeChunk = await createStrictDecoder(encoding)
  let line = 1
  // Carriage returns at the end of a buffer may belong to a line break that ends in the next buffer.
  let pendingReturns = ''
  for await (const bytes of splitChunks(chunks, (position) => Math.max(1, Math.min(DECODE_CHUNK_BYTES, validByteCount - position)))) {
    const text = decodeChunk(bytes)
    if (text === undefined) break
    const joined = pendingReturns + text
    pendingReturns = /\r{0,2}$/.exec(joined.slice(-2))?.[0] ?? ''
    line += joined.slice(0, joined.length - pendingReturns.length).match(/\r\r?\n|[\r\n]/g)?.length ?? 0
  }
  return line + pendingReturns.length
}
