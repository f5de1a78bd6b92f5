import { COMMA, SPACE } from '../records/lines.ts'
import { isWord } from '../records/words.ts'
import { DASH, type DateTimeScan, parseTwoDigits, scanOneOrTwoDigits } from './date-time-scan.ts'
import { matchMonthName } from './months.ts'
import { DOT } from './number.ts'
import * as T from './type-flags.ts'

const SLASH = 47
const ENGLISH_MONTHS = 'january february march april may june july august september october november december'.split(' ')

/**
 * Parses the date at the start of `bytes[start, end)` into `scan`, and advances `scan.offset`. Returns its type inference bits, or 0 on
 * failure.
 */
export function scanDatePart(scan: DateTimeScan, bytes: Uint8Array, start: number, end: number): number {
  const century = parseTwoDigits(bytes, start)
  const yearOfCentury = parseTwoDigits(bytes, start + 2)
  return (century | yearOfCentury) >= 0
    ? scanYearFirst(scan, bytes, start + 4, end, century * 100 + yearOfCentury)
    : scanYearLast(scan, bytes, start, end)
}

function scanYearFirst(scan: DateTimeScan, bytes: Uint8Array, offset: number, end: number, year: number): number {
  const separator = bytes[offset]
  if (separator < DASH || separator > SLASH) return 0
  const separatorLength = separator === DOT && bytes[offset + 1] === SPACE ? 2 : 1
  const month =
    bytes[offset + 1] > 64 ? scanMonthName(scan, bytes, offset + 1, end) : scanOneOrTwoDigits(scan, bytes, offset + separatorLength)
  if (bytes[scan.offset] !== separator || (separatorLength === 2 && bytes[scan.offset + 1] !== SPACE)) return 0
  const day = scanOneOrTwoDigits(scan, bytes, scan.offset + separatorLength)
  // 2024.1.5 is more often a version than a date, and 4711-1-5 a part number.
  return scan.offset !== offset + 6 && separatorLength === 1 && (separator === DOT || (separator === DASH && (year < 1678 || year > 2261)))
    ? 0
    : setDate(scan, year, month, day)
}

function scanYearLast(scan: DateTimeScan, bytes: Uint8Array, start: number, end: number): number {
  const startsWithMonthName = bytes[start] > 64
  const first = startsWithMonthName ? scanMonthName(scan, bytes, start, end) : scanOneOrTwoDigits(scan, bytes, start)
  // Next to a month name, a dot may mark an ordinal or an abbreviation, as in 5. Jan. 2024.
  if (bytes[scan.offset] === DOT && bytes[scan.offset + 1] === SPACE && (startsWithMonthName || bytes[scan.offset + 2] > 64)) scan.offset++
  const separator = bytes[scan.offset]
  const hasMonthName = startsWithMonthName || bytes[scan.offset + 1] > 64
  if (first < 1 || !((separator >= DASH && separator <= SLASH) || (hasMonthName && separator === SPACE))) return 0
  const second =
    hasMonthName && !startsWithMonthName
      ? scanMonthName(scan, bytes, scan.offset + 1, end)
      : scanOneOrTwoDigits(scan, bytes, scan.offset + 1)
  let offset =
    hasMonthName && (bytes[scan.offset] === COMMA || (bytes[scan.offset] === DOT && separator !== DOT)) ? scan.offset + 1 : scan.offset
  if (bytes[offset++] !== separator) return 0
  const century = parseTwoDigits(bytes, offset)
  const yearOfCentury = parseTwoDigits(bytes, offset + 2)
  // A two-digit year is accepted only if the field cannot be a version number.
  if (century < 0 || (yearOfCentury < 0 && !hasMonthName && separator !== SLASH && offset - start !== 6)) return 0
  scan.offset = yearOfCentury < 0 ? offset + 2 : offset + 4
  const year = yearOfCentury < 0 ? 2000 + century : century * 100 + yearOfCentury
  let typeFlags = yearOfCentury < 0 ? T.SHORT_YEAR : 0
  let dayFirst = !startsWithMonthName
  if (!hasMonthName) {
    const order = first > 12 ? T.DAY_FIRST : second > 12 ? T.MONTH_FIRST : first === second ? 0 : T.AMBIGUOUS_ORDER
    dayFirst = order === T.AMBIGUOUS_ORDER ? scan.dayFirst : order === T.DAY_FIRST
    typeFlags |= order | (separator === SLASH ? T.SLASHES : 0)
  }
  const dateFlags = dayFirst ? setDate(scan, year, second, first) : setDate(scan, year, first, second)
  return dateFlags && dateFlags | typeFlags
}

/**
 * Parses the month name at `start` in `bytes`, and advances `scan.offset`. Returns 1 to 12, or 0 if there is no match. It accepts the
 * locale's names and the English names, in full or abbreviated.
 */
export function scanMonthName(scan: DateTimeScan, bytes: Uint8Array, start: number, end: number): number {
  const localeMatch = scan.monthNames && matchMonthName(scan.monthNames, bytes, start, end)
  if (localeMatch) {
    scan.offset = start + localeMatch.bytes
    return localeMatch.month
  }
  let offset = start
  while (offset < end && bytes[offset] > 64) offset++
  scan.offset = offset
  const isAbbreviated = offset - start === 3 || isWord(bytes, start, offset, 'sept')
  return ENGLISH_MONTHS.findIndex((name) => isWord(bytes, start, offset, isAbbreviated ? name.slice(0, offset - start) : name)) + 1
}

/**
 * Sets `scan.days` to the days from 1970-01-01 to `year`, `month` and `day`. Returns type inference bits, or 0 if the date does not exist.
 */
export function setDate(scan: DateTimeScan, year: number, month: number, day: number): number {
  if (year < 1 || month < 1 || month > 12) return 0
  if (scan.month !== year * 16 + month) {
    scan.month = year * 16 + month
    scan.monthStart = computeMonthStart(year, month)
    scan.monthLength = (month === 12 ? computeMonthStart(year + 1, 1) : computeMonthStart(year, month + 1)) - scan.monthStart
  }
  if (day < 1 || day > scan.monthLength) return 0
  scan.days = scan.monthStart + day - 1
  return year < 1678 || year > 2261 ? T.DATE | T.EXCEEDS_NANOS_RANGE : T.DATE
}

/** Returns the days from 1970-01-01 to the first day of `month` in `year`. Years are counted from March, which puts the leap day last. */
function computeMonthStart(year: number, month: number): number {
  const marchYear = month < 3 ? year - 1 : year
  const centuries = (marchYear / 100) | 0
  return (
    marchYear * 365 +
    (marchYear >> 2) -
    centuries +
    (centuries >> 2) +
    (((153 * (month < 3 ? month + 9 : month - 3) + 2) / 5) | 0) -
    719_468
  )
}
