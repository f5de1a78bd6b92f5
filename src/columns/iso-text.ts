import { type TimeUnit, unitDigits } from './types.ts'

export const DAY_MS = 86_400_000

/** The days in 400 years. The calendar repeats with this period, so any date can be shifted into the range of a `Date`. */
const CYCLE_DAYS = 146_097

const DATE_PATTERN = /^([+-]\d{6,9}|\d{4})-(\d\d)-(\d\d)$/
const TIME_PATTERN = /^(\d\d):([0-5]\d)(?::([0-5]\d)(?:\.(\d+))?)?$/
const TIMESTAMP_PATTERN = /^([+-]?[\d-]+)(?:[T ]([\d:.]+)(Z|([+-])([01]\d|2[0-3])(?::?([0-5]\d))?)?)?$/

const ticksPerDay: Record<TimeUnit, bigint> = { ms: 86_400_000n, us: 86_400_000_000n, ns: 86_400_000_000_000n }

const padWithZeros = (value: number, digits: number): string => String(value).padStart(digits, '0')

/** Converts `days` since 1970-01-01 to a year, a month (1 to 12) and a day of the month. */
export function toCalendarDate(days: number): { year: number; month: number; day: number } {
  const cycles = Math.floor(days / CYCLE_DAYS)
  const date = new Date((days - cycles * CYCLE_DAYS) * DAY_MS)
  return { year: date.getUTCFullYear() + cycles * 400, month: date.getUTCMonth() + 1, day: date.getUTCDate() }
}

/** Formats `days` since 1970-01-01 as an ISO 8601 date. A year outside 0 to 9999 gets a sign and at least six digits. */
export function formatDate(days: number): string {
  const { year, month, day } = toCalendarDate(days)
  const yearText = year >= 0 && year <= 9999 ? padWithZeros(year, 4) : `${year < 0 ? '-' : '+'}${padWithZeros(Math.abs(year), 6)}`
  return `${yearText}-${padWithZeros(month, 2)}-${padWithZeros(day, 2)}`
}

/** Formats `ticks` of `unit` since midnight as HH:MM:SS, with the fewest of 0, 3, 6 or 9 fraction digits that are exact. */
export function formatTime(ticks: number, unit: TimeUnit): string {
  if (ticks < 0) return `-${formatTime(-ticks, unit)}`
  let digits = unitDigits[unit]
  let fraction = ticks % 10 ** digits
  const seconds = (ticks - fraction) / 10 ** digits
  const timeText = `${padWithZeros(Math.floor(seconds / 3600), 2)}:${padWithZeros(Math.floor(seconds / 60) % 60, 2)}:${padWithZeros(seconds % 60, 2)}`
  if (fraction === 0) return timeText
  for (; fraction % 1000 === 0; digits -= 3) fraction /= 1000
  return `${timeText}.${padWithZeros(fraction, digits)}`
}

/** Formats `ticks` of `unit` since 1970 as an ISO 8601 timestamp, with the suffix Z if `zoned` is true. */
export function formatTimestamp(ticks: bigint, unit: TimeUnit, zoned: boolean): string {
  const dayTicks = ticksPerDay[unit]
  const time = ((ticks % dayTicks) + dayTicks) % dayTicks
  return `${formatDate(Number((ticks - time) / dayTicks))}T${formatTime(Number(time), unit)}${zoned ? 'Z' : ''}`
}

/** Returns the ISO 8601 date in `text` as days since 1970-01-01, or undefined if `text` is not a valid date. */
export function parseDate(text: string): number | undefined {
  const match = DATE_PATTERN.exec(text)
  if (!match) return undefined
  const month = Number(match[2]) - 1
  const cycles = Math.floor((Number(match[1]) - 2000) / 400)
  const date = new Date(Date.UTC(Number(match[1]) - cycles * 400, month, Number(match[3])))
  return date.getUTCMonth() === month ? date.getTime() / DAY_MS + cycles * CYCLE_DAYS : undefined
}

/** Returns the time in `text` as ticks of `unit` since midnight, or undefined if it is invalid or more precise than `unit`. */
export function parseTime(text: string, unit: TimeUnit): number | undefined {
  const match = TIME_PATTERN.exec(text)
  if (!match) return undefined
  const [, hours, minutes, seconds = '0', fraction = ''] = match
  const digits = unitDigits[unit]
  if (Number(fraction.slice(digits)) !== 0) return undefined
  const totalSeconds = Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds)
  const ticks = totalSeconds * 10 ** digits + Number(fraction.slice(0, digits).padEnd(digits, '0'))
  return ticks <= 86_400 * 10 ** digits ? ticks : undefined
}

/**
 * Returns the timestamp in `text` as ticks of `unit` since 1970, or undefined if it is invalid. A time must have a UTC offset if and only
 * if `zoned` is true. A date without a time means midnight in both cases.
 */
export function parseTimestamp(text: string, unit: TimeUnit, zoned: boolean): bigint | undefined {
  const match = TIMESTAMP_PATTERN.exec(text)
  if (!match) return undefined
  const [, date, time, zone, sign, hours = '0', minutes = '0'] = match
  if (time && zoned !== (zone !== undefined)) return undefined
  const days = parseDate(date)
  const ticks = time ? parseTime(time, unit) : 0
  if (days === undefined || ticks === undefined) return undefined
  const offset = (Number(hours) * 3600 + Number(minutes) * 60) * 10 ** unitDigits[unit]
  return BigInt(days) * ticksPerDay[unit] + BigInt(sign === '-' ? ticks + offset : ticks - offset)
}
