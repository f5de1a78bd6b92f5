import { asBuffer } from '../../columns/memory.ts'
import type { Sink } from '../../columns/sink.ts'

const ZERO = 48
const COLON = 58

/** Appends `text` to `sink` one byte at a time, which is faster than a native copy for a few bytes. */
export function appendShort(sink: Sink, text: Uint8Array): void {
  sink.reserve(text.length)
  const { bytes, at: offset } = sink
  for (let i = 0; i < text.length; i++) bytes[offset + i] = text[i]
  sink.at += text.length
}

/** Appends `text`, which must contain only ASCII characters, to `sink`. */
export function writeAscii(sink: Sink, text: string): void {
  sink.reserve(text.length)
  const { bytes, at: offset } = sink
  for (let i = 0; i < text.length; i++) bytes[offset + i] = text.charCodeAt(i)
  sink.at += text.length
}

/** Appends `text` to `sink` as UTF-8. */
export function writeText(sink: Sink, text: string): void {
  sink.reserve(text.length * 3)
  sink.at += asBuffer(sink.bytes).write(text, sink.at)
}

/** Writes the last `count` decimal digits of the 31-bit integer `value`. The caller must have reserved the capacity in `sink`. */
function writeDigits(sink: Sink, value: number, count: number): void {
  const { bytes, at: offset } = sink
  for (let i = count - 1; i >= 0; i--) {
    const quotient = (value / 10) | 0
    bytes[offset + i] = ZERO + value - quotient * 10
    value = quotient
  }
  sink.at = offset + count
}

/** Writes `seconds` since midnight to `sink` as HH:MM:SS. */
export function writeTimeOfDay(sink: Sink, seconds: number): void {
  sink.reserve(8)
  const minutes = (seconds / 60) | 0
  writeDigits(sink, (minutes / 60) | 0, 2)
  sink.bytes[sink.at++] = COLON
  writeDigits(sink, minutes % 60, 2)
  sink.bytes[sink.at++] = COLON
  writeDigits(sink, seconds % 60, 2)
}

/**
 * Writes `value` to `sink` and returns true if it is nonzero, below 1e9 in magnitude and has at most six decimal places. Otherwise writes
 * nothing and returns false. The output equals `String(value)`, in a fifth of the time.
 */
export function writeShortNumber(sink: Sink, value: number): boolean {
  const magnitude = Math.abs(value)
  const millionths = Math.floor(magnitude * 1e6 + 0.5)
  if (!(magnitude > 0 && magnitude < 1e9) || millionths / 1e6 !== magnitude) return false
  const integerPart = magnitude | 0
  let fraction = (millionths - integerPart * 1e6) | 0
  let digitCount = 1
  for (let limit = 10; digitCount < 9 && integerPart >= limit; limit = Math.imul(limit, 10)) digitCount++
  sink.reserve(17)
  if (value < 0) sink.bytes[sink.at++] = 45
  writeDigits(sink, integerPart, digitCount)
  if (fraction === 0) return true
  for (digitCount = 6; fraction % 10 === 0; digitCount--) fraction = (fraction / 10) | 0
  sink.bytes[sink.at++] = 46
  writeDigits(sink, fraction, digitCount)
  return true
}
