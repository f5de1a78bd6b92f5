import { decodeUtf8 } from '../records/fields.ts'
import { COMMA, SPACE } from '../records/lines.ts'
import { isWord } from '../records/words.ts'
import { COLON, DASH, type DateTimeScan, parseTwoDigits, scanOneOrTwoDigits } from './date-time-scan.ts'
import { DOT } from './number.ts'
import * as T from './type-flags.ts'

/**
 * Parses H:MM, with optional seconds, fraction and AM or PM, at the start of `bytes[start, end)` into `scan`. Returns its type inference
 * bits, or 0 on failure.
 */
export function scanTimeOfDay(scan: DateTimeScan, bytes: Uint8Array, start: number, end: number): number {
  let hour = scanOneOrTwoDigits(scan, bytes, start)
  let { offset } = scan
  const minute = parseTwoDigits(bytes, offset + 1)
  if (bytes[offset] !== COLON) return 0
  offset += 3
  let second = 0
  let typeFlags = T.TIME
  scan.nanos = 0
  if (offset < end && bytes[offset] === COLON) {
    second = parseTwoDigits(bytes, offset + 1)
    offset += 3
    if (offset < end && (bytes[offset] === DOT || bytes[offset] === COMMA)) {
      typeFlags = scanFraction(scan, bytes, offset + 1, end)
      offset = scan.offset
    }
  }
  scan.offset = offset
  if (offset + 2 <= end) hour = applyMeridiem(scan, bytes, skipSpace(bytes, offset), end, hour)
  return scan.offset <= end && setTimeOfDay(scan, hour, minute, second) ? typeFlags : 0
}

/** Returns the offset after any space at `offset`. That includes U+202F, which current locale data puts before AM and PM. */
function skipSpace(bytes: Uint8Array, offset: number): number {
  if (bytes[offset] === SPACE) return offset + 1
  return bytes[offset] === 0xe2 && bytes[offset + 1] === 0x80 && bytes[offset + 2] === 0xaf ? offset + 3 : offset
}

/** Sets `scan.seconds` from `hour`, `minute` and `second`. Returns false if any of them is out of range. */
export function setTimeOfDay(scan: DateTimeScan, hour: number, minute: number, second: number): boolean {
  scan.seconds = computeSecondOfDay(hour, minute, second)
  return scan.seconds >= 0
}

/** Returns the seconds since midnight for `hour`, `minute` and `second`, or -1 if any of them is out of range. */
export function computeSecondOfDay(hour: number, minute: number, second: number): number {
  return hour >>> 0 < 24 && minute >>> 0 < 60 && second >>> 0 < 60 ? (Math.imul(hour, 3600) + Math.imul(minute, 60) + second) | 0 : -1
}

/**
 * Converts `hour` to the 24-hour clock if AM or PM is at `offset` in `bytes`, and advances `scan.offset`. Returns `hour` unchanged if there
 * is no such suffix, and -1 if there is one but `hour` is not 1 to 12.
 */
export function applyMeridiem(scan: DateTimeScan, bytes: Uint8Array, offset: number, end: number, hour: number): number {
  const firstLetter = bytes[offset] | 32
  if ((firstLetter !== 97 && firstLetter !== 112) || offset + 2 > end || (bytes[offset + 1] | 32) !== 109) return hour
  scan.offset = offset + 2
  return hour < 1 || hour > 12 ? -1 : (hour % 12) + (firstLetter === 112 ? 12 : 0)
}

/** `TO_NANOS[n]` is the factor that converts a fraction of n digits to nanoseconds. */
export const TO_NANOS = Int32Array.from({ length: 32 }, (_, digits) => 10 ** (9 - digits))

/**
 * Parses the fractional-second digits at the start of `bytes[start, end)` into `scan.nanos`. Returns type inference bits, or 0 if there is
 * no digit or the fraction is more precise than nanoseconds.
 */
export function scanFraction(scan: DateTimeScan, bytes: Uint8Array, start: number, end: number): number {
  let value = 0
  let offset = start
  for (; offset < end && (bytes[offset] - 48) >>> 0 <= 9; offset++) {
    if (offset - start < 9) value = value * 10 + bytes[offset] - 48
    else if (bytes[offset] !== 48) return 0
  }
  scan.offset = offset
  scan.nanos = value * TO_NANOS[Math.min(offset - start, 9)]
  return offset === start ? 0 : T.TIME | getFractionTypeFlags(scan.nanos)
}

/**
 * Returns the type inference bits for the time unit that `nanos` nanoseconds need: 0 for whole milliseconds, MICROS for whole microseconds,
 * and otherwise both MICROS and NANOS.
 */
export function getFractionTypeFlags(nanos: number): number {
  return (nanos % 1e6 ? T.MICROS : 0) | (nanos % 1000 ? T.NANOS : 0)
}

/**
 * Parses Z, UTC, GMT, +HH, +HHMM or +HH:MM at `offset` in `bytes`, and subtracts the UTC offset from `scan.seconds`. A zone abbreviation is
 * stored in `scan.zoneName` instead. Returns false on failure.
 */
export function scanUtcOffset(scan: DateTimeScan, bytes: Uint8Array, offset: number, end: number): boolean {
  const sign = bytes[offset]
  if (sign !== 43 && sign !== DASH) {
    scan.offset = sign === 90 ? offset + 1 : offset + 3
    return (
      sign === 90 ||
      isWord(bytes, offset, offset + 3, 'utc') ||
      isWord(bytes, offset, offset + 3, 'gmt') ||
      scanZoneName(scan, bytes, offset, end)
    )
  }
  const hours = parseTwoDigits(bytes, offset + 1)
  const minutesStart = bytes[offset + 3] === COLON ? offset + 4 : offset + 3
  const minutes = minutesStart + 2 <= end ? parseTwoDigits(bytes, minutesStart) : -1
  scan.offset = minutes < 0 ? offset + 3 : minutesStart + 2
  const utcOffsetSeconds = hours * 3600 + Math.max(minutes, 0) * 60
  scan.seconds += sign === DASH ? utcOffsetSeconds : 0 - utcOffsetSeconds
  return hours >>> 0 < 24 && minutes < 60
}

function scanZoneName(scan: DateTimeScan, bytes: Uint8Array, start: number, end: number): boolean {
  if (!scan.acceptsZoneNames) return false
  for (scan.offset = start; scan.offset < end && bytes[scan.offset] > 64 && bytes[scan.offset] < 123; ) scan.offset++
  scan.zoneName = decodeUtf8(bytes, start, scan.offset)
  return scan.offset > start
}
