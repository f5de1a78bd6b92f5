import { isAscii, isUtf8 } from 'node:buffer'
import type { Column } from '../columns/column.ts'
import { asBuffer } from '../columns/memory.ts'
import { CsvhiveError, quoteForMessage } from '../error.ts'

/**
 * The number of bytes of ASCII text that are decoded at once and then sliced into values. It is small because a substring that the caller
 * retains prevents garbage collection of the whole decoded string.
 */
const WINDOW_BYTES = 8192

/**
 * Returns a function that decodes the column's stored string at index `slot`. A decoder call costs more than decoding a short value, so
 * ASCII is decoded `WINDOW_BYTES` at a time and then sliced.
 */
export function createStringReader({ bytes, starts, ends }: Column): (slot: number) => string {
  const buffer = asBuffer(bytes)
  let windowStart = 0
  let windowEnd = 0
  let window: string | undefined
  return (slot) => {
    const start = starts[slot]
    const end = ends[slot]
    if (end > windowEnd) {
      windowStart = start
      windowEnd = Math.max(end, Math.min(start + WINDOW_BYTES, buffer.length))
      window = isAscii(bytes.subarray(windowStart, windowEnd)) ? buffer.toString('latin1', windowStart, windowEnd) : undefined
    }
    return window !== undefined && start >= windowStart
      ? window.slice(start - windowStart, end - windowStart)
      : decodeUtf8(buffer, start, end)
  }
}

/** Decodes `buffer` from `start` to `end`, and throws on invalid UTF-8. Unlike TextDecoder, Buffer preserves a leading U+FEFF. */
function decodeUtf8(buffer: Buffer, start: number, end: number): string {
  const text = buffer.toString('utf8', start, end)
  if (text.includes('\ufffd') && !isUtf8(buffer.subarray(start, end))) {
    throw new CsvhiveError('ENCODING', `The string ${quoteForMessage(text)} is not valid UTF-8, so it cannot be read exactly.`)
  }
  return text
}
