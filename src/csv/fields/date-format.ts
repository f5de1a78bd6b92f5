import { scanMonthName, setDate } from './date.ts'
import type { DateTimeScan } from './date-time-scan.ts'
import { DOT } from './number.ts'
import { applyMeridiem, getFractionTypeFlags, scanFraction, scanUtcOffset, setTimeOfDay } from './time-of-day.ts'
import * as T from './type-flags.ts'

/** A compiled strftime pattern. Each step is the letter of a directive, or a literal byte to match. */
export interface DateFormat {
  steps: (string | number)[]
  /** The order of day and month in the date pattern, as the flag DAY_FIRST or MONTH_FIRST, if the year follows both. Otherwise 0. */
  order: number
  /** True if the date pattern matches only digits, as %Y%m%d does, so that a matching field could also be an integer. */
  digitsOnly: boolean
  /** True if the order is year, day, month, so that parsing a field without the pattern would swap the day and the month. */
  isYearDayMonth: boolean
  /** The number of units per second if the date pattern is a Unix time (1 for %s, 1000 for %Q), and otherwise 0. */
  unitsPerSecond: number
}

const DIRECTIVE_ALIASES: Record<string, string> = {
  F: '%Y-%m-%d',
  T: '%H:%M:%S',
  D: '%m/%d/%y',
  R: '%H:%M',
  e: '%d',
  B: '%b',
  h: '%b',
  A: '%a',
  I: '%H',
  Z: '%z',
}
const DIRECTIVE_WIDTHS: Record<string, number> = { Y: 4, y: 2, m: 2, d: 2, j: 3, H: 2, M: 2, S: 2 }

/**
 * Compiles the strftime `pattern`. Returns undefined if a directive is unknown, the year is missing, or %I has no %p.
 * Set `appliesToAllColumns` if the pattern is not for a specific column, so that a Unix time pattern does not match every number.
 */
export function compileDateFormat(pattern: string, appliesToAllColumns = false): DateFormat | undefined {
  if (/^%(?:s(?:\.%f)?|Q)$/.test(pattern))
    return { steps: [], order: 0, digitsOnly: appliesToAllColumns, isYearDayMonth: false, unitsPerSecond: pattern === '%Q' ? 1000 : 1 }
  const expanded = pattern.replace(/%-?(.)/g, (_, letter: string) => DIRECTIVE_ALIASES[letter] ?? `%${letter}`)
  const steps = Array.from(expanded.matchAll(/%(.?)|./gsu)).flatMap(([text, letter]): (string | number)[] =>
    letter === undefined || letter === '%' ? [...Buffer.from(letter ?? text)] : [letter],
  )
  const letters = steps.filter((step) => typeof step === 'string')
  const joined = letters.join('')
  const lacksMeridiem = /%-?I/.test(pattern) && !joined.includes('p')
  if (!/y/i.test(joined) || lacksMeridiem || !letters.every((letter) => /^[YymdjHMSfpbaz]$/.test(letter))) return undefined
  const order = /dm.*y/i.test(joined) ? T.DAY_FIRST : /md.*y/i.test(joined) ? T.MONTH_FIRST : 0
  return {
    steps,
    order,
    digitsOnly: steps.every((step) => Object.hasOwn(DIRECTIVE_WIDTHS, step)) && steps.length <= 6,
    isYearDayMonth: /^ydm/i.test(joined),
    unitsPerSecond: 0,
  }
}

/**
 * Parses the date in `bytes[start, end)` with the strftime `format` into `scan`. Returns its type inference bits, or 0 if it does not
 * match.
 */
export function scanFormatted(scan: DateTimeScan, format: DateFormat, bytes: Uint8Array, start: number, end: number): number {
  if (format.unitsPerSecond) return scanUnixTime(scan, format, bytes, start, end)
  const parts: Record<string, number> = { Y: 0, y: -1, m: 1, d: 1, j: -1, H: 0, M: 0, S: 0 }
  let typeFlags = format.order
  let meridiemOffset = -1
  scan.offset = start
  scan.seconds = scan.nanos = 0
  for (const [i, step] of format.steps.entries()) {
    const { offset } = scan
    if (offset >= end) return 0
    if (typeof step === 'number') {
      if (bytes[scan.offset++] !== step) return 0
      if (step === 32) while (scan.offset < end && bytes[scan.offset] === 32) scan.offset++
    } else if (step === 'b') parts.m = scanMonthName(scan, bytes, offset, end)
    else if (step === 'a') while (scan.offset < end && bytes[scan.offset] > 64) scan.offset++
    else if (step === 'p') {
      meridiemOffset = offset
      if (applyMeridiem(scan, bytes, offset, end, -2) === -2) return 0
    } else {
      const partFlags = scanDirective(scan, step, parts, bytes, end, format.digitsOnly)
      if (!partFlags) return 0
      typeFlags |= partFlags
    }
    // An abbreviated month or weekday name may end in a dot.
    if ((step === 'b' || step === 'a') && scan.offset < end && bytes[scan.offset] === DOT && format.steps[i + 1] !== DOT) scan.offset++
  }
  if (scan.offset !== end) return 0
  const zoneAdjustment = scan.seconds
  const hour = meridiemOffset < 0 ? parts.H : applyMeridiem(scan, bytes, meridiemOffset, end, parts.H)
  const dateFlags = setDateFromParts(scan, parts)
  if (!dateFlags || !setTimeOfDay(scan, hour, parts.M, parts.S)) return 0
  scan.seconds += zoneAdjustment
  typeFlags |= dateFlags | (typeFlags & T.ZONED ? T.TIME : T.LOCAL)
  return format.digitsOnly && bytes[start] !== 48 ? (typeFlags & ~T.DATE) | T.DIGIT_DATE : typeFlags
}

/**
 * The range of Unix times, in seconds, that is accepted: the years 1 to 9999. `PLAUSIBLE_UNIX_RANGE` (the years 2001 to 2099) applies
 * instead if the number may not be a time at all.
 */
const VALID_UNIX_RANGE = [-62_135_596_800, 253_402_300_800]
const PLAUSIBLE_UNIX_RANGE = [1e9, 4_102_444_800]

function scanUnixTime(
  scan: DateTimeScan,
  { unitsPerSecond, digitsOnly }: DateFormat,
  bytes: Uint8Array,
  start: number,
  end: number,
): number {
  const sign = bytes[start] === 45 ? -1 : 1
  const digitsStart = sign < 0 ? start + 1 : start
  let units = 0
  for (scan.offset = digitsStart; scan.offset < end && (bytes[scan.offset] - 48) >>> 0 <= 9; scan.offset++)
    units = units * 10 + bytes[scan.offset] - 48
  scan.nanos = 0
  if (scan.offset === digitsStart || (digitsOnly && bytes[digitsStart] === 48)) return 0
  if (scan.offset < end && (digitsOnly || bytes[scan.offset] !== DOT || !scanFraction(scan, bytes, scan.offset + 1, end))) return 0
  const nanos = (sign * ((units % unitsPerSecond) * 1e9 + scan.nanos)) / unitsPerSecond
  const seconds = sign * Math.floor(units / unitsPerSecond) - (nanos < 0 ? 1 : 0)
  const range = digitsOnly ? PLAUSIBLE_UNIX_RANGE : VALID_UNIX_RANGE
  if (scan.offset !== end || !Number.isInteger(nanos) || seconds < range[0] || seconds >= range[1]) return 0
  scan.nanos = (nanos < 0 ? nanos + 1e9 : nanos) | 0
  scan.days = Math.floor(seconds / 86_400) | 0
  scan.seconds = (seconds - scan.days * 86_400) | 0
  return (
    (digitsOnly ? T.DIGIT_DATE : T.DATE) |
    T.TIME |
    T.ZONED |
    getFractionTypeFlags(scan.nanos) |
    (Math.abs(seconds) > 9.2e9 ? T.EXCEEDS_NANOS_RANGE : 0)
  )
}

function scanDirective(
  scan: DateTimeScan,
  step: string,
  parts: Record<string, number>,
  bytes: Uint8Array,
  end: number,
  requiresPadding: boolean,
): number {
  const { offset } = scan
  if (step === 'f') return scanFraction(scan, bytes, offset, end)
  if (step === 'z') return scanUtcOffset(scan, bytes, offset, end) ? T.ZONED : 0
  let value = 0
  const maxEnd = Math.min(end, offset + DIRECTIVE_WIDTHS[step])
  for (; scan.offset < maxEnd && (bytes[scan.offset] - 48) >>> 0 <= 9; scan.offset++) value = value * 10 + bytes[scan.offset] - 48
  parts[step] = value
  if (scan.offset - offset < (requiresPadding || step === 'Y' || step === 'y' ? DIRECTIVE_WIDTHS[step] : 1)) return 0
  return step === 'H' || step === 'M' || step === 'S' ? T.TIME : T.DATE
}

function setDateFromParts(scan: DateTimeScan, { Y, y, m, d, j }: Record<string, number>): number {
  // POSIX maps the two-digit years 69 to 99 to 1969 to 1999.
  const year = y < 0 ? Y : y + (y < 69 ? 2000 : 1900)
  if (j < 0) return setDate(scan, year, m, d)
  const days = setDate(scan, year, 2, 29) ? 366 : 365
  const typeFlags = setDate(scan, year, 1, 1)
  scan.days += j - 1
  return j >= 1 && j <= days ? typeFlags : 0
}
