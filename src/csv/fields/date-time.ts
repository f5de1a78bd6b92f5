import { COMMA, SPACE } from '../records/lines.ts'
import { scanDatePart } from './date.ts'
import type { DateTimeScan } from './date-time-scan.ts'
import { DOT } from './number.ts'
import { scanTimeOfDay, scanUtcOffset } from './time-of-day.ts'
import * as T from './type-flags.ts'

/**
 * Parses `bytes[start, end)` into `scan` as a date with an optional time, in any built-in format. Returns its type inference bits (see
 * type-flags.ts), or 0 on failure.
 */
export function scanDateTime(scan: DateTimeScan, bytes: Uint8Array, start: number, end: number): number {
  if (end - start < 6) return 0
  let typeFlags = scanDatePart(scan, bytes, start, end)
  let { offset } = scan
  scan.seconds = scan.nanos = 0
  if (!typeFlags || offset > end) return 0
  // Hungarian and Croatian dates end in a dot.
  if (offset < end && bytes[offset] === DOT && (bytes[start + 4] === DOT || bytes[offset - 5] === DOT)) offset++
  if (offset === end) return typeFlags | T.LOCAL
  if (bytes[offset] === COMMA) offset++
  if (bytes[offset] !== SPACE && bytes[offset] !== 84) return 0
  const timeFlags = scanTimeOfDay(scan, bytes, offset + 1, end)
  if (!timeFlags) return 0
  typeFlags |= timeFlags
  if (scan.offset === end) return typeFlags | T.LOCAL
  return scanUtcOffset(scan, bytes, bytes[scan.offset] === SPACE ? scan.offset + 1 : scan.offset, end) && scan.offset === end
    ? typeFlags | T.ZONED
    : 0
}
