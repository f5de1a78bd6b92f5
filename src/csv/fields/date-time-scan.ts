import type { MonthNames } from './months.ts'

export const DASH = 45
export const COLON = 58

/** The state of the date and time parser: its settings, and the last parsed value. */
export interface DateTimeScan {
  /** True if a date that is valid in both orders, such as 01/02/2024, is read with the day before the month. */
  dayFirst: boolean
  /** The month names of the `locale` option. English names are always accepted. */
  monthNames: MonthNames | undefined
  /** True if a time zone abbreviation is accepted. It is stored in `zoneName`, and the caller must subtract its UTC offset. */
  acceptsZoneNames: boolean
  zoneName: string
  /** The last parsed date, in days since 1970-01-01, before any UTC offset is applied. */
  days: number
  /** The last parsed time of day, in seconds since midnight of the date in `days`, minus any UTC offset in the text. */
  seconds: number
  nanos: number
  /** The read position of the date parser: the byte offset after the text that it has consumed so far. */
  offset: number
  /**
   * The month of the last parsed date, as year * 16 + month. It is the cache key of `monthStart` and `monthLength`, because the next date
   * is likely to be in the same month.
   */
  month: number
  monthStart: number
  monthLength: number
}

/** Creates the state for parsing dates, accepting `monthNames` besides English, and zone abbreviations if `acceptsZoneNames` is true. */
export function createDateTimeScan(monthNames: MonthNames | undefined, acceptsZoneNames: boolean): DateTimeScan {
  return {
    dayFirst: true,
    monthNames,
    acceptsZoneNames,
    zoneName: '',
    days: 0,
    seconds: 0,
    nanos: 0,
    offset: 0,
    month: -1,
    monthStart: 0,
    monthLength: 0,
  }
}

/** Returns the value of the two digits at `offset`, or -1 if either byte is not a digit. */
export function parseTwoDigits(bytes: Uint8Array, offset: number): number {
  const tens = bytes[offset] - 48
  const ones = bytes[offset + 1] - 48
  return tens >>> 0 <= 9 && ones >>> 0 <= 9 ? tens * 10 + ones : -1
}

/** Returns the value of the one or two digits at `offset`, or -1 if there is no digit. Advances `scan.offset`. */
export function scanOneOrTwoDigits(scan: DateTimeScan, bytes: Uint8Array, offset: number): number {
  const first = bytes[offset] - 48
  const second = bytes[offset + 1] - 48
  const hasTwoDigits = second >>> 0 <= 9
  scan.offset = hasTwoDigits ? offset + 2 : offset + 1
  if (first >>> 0 > 9) return -1
  return hasTwoDigits ? first * 10 + second : first
}
