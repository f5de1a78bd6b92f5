import type { DateTimeScan } from './date-time-scan.ts'
import * as T from './type-flags.ts'

const SECONDS_PER_DAY = 86_400

/**
 * Converts the local time in `scan` to UTC, in place. Returns the flag OFFSET_TRANSITION if a change of UTC offset (daylight saving time)
 * skips or repeats that local time, and otherwise 0.
 */
export type UtcConverter = (scan: DateTimeScan) => number

/** Looks up a zone's UTC offset in seconds, at `seconds` since 1970 or at midnight UTC of `day` since 1970. */
interface OffsetLookup {
  getOffset(seconds: number): number
  getMidnightOffset(day: number): number
}

function createOffsetLookup(timeZone: string): OffsetLookup {
  const format = new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' })
  const getOffset = (seconds: number): number => {
    const [, sign, hours = 0, minutes = 0, offsetSeconds = 0] =
      /GMT(?:([+-])(\d+):(\d+)(?::(\d+))?)?/.exec(format.format(seconds * 1000)) ?? []
    return (sign === '-' ? -1 : 1) * (Number(hours) * 3600 + Number(minutes) * 60 + Number(offsetSeconds))
  }
  // An Intl call takes microseconds, so offsets are cached per day. Intl is called per field only near an offset transition.
  const midnightOffsets = new Map<number, number>()
  const getMidnightOffset = (day: number): number => {
    const offset = midnightOffsets.get(day) ?? getOffset(day * SECONDS_PER_DAY)
    midnightOffsets.set(day, offset)
    return offset
  }
  return { getOffset, getMidnightOffset }
}

/** Creates a function that converts UTC `seconds` since 1970 to the local time of `timeZone`, also in seconds since 1970. */
export function createLocalTimeConverter(timeZone: string): (seconds: number) => number {
  const { getOffset, getMidnightOffset } = createOffsetLookup(timeZone)
  return (seconds) => {
    const day = Math.floor(seconds / SECONDS_PER_DAY)
    const offset = getMidnightOffset(day)
    return seconds + (offset === getMidnightOffset(day + 1) ? offset : getOffset(seconds))
  }
}

/** The locales in which Intl is asked for time zone abbreviations, such as CET. Each locale provides only those of its own region. */
const ABBREVIATION_LOCALES =
  'en-US en-GB en-AU en-NZ en-IN en-ZA en-CA en-IE en-HK en-SG de ja id pt-BR pt-PT es-AR es-CO es-CL es-PE'.split(' ')

/**
 * Creates a function that converts the time in `scan` to UTC using the abbreviation `scan.zoneName`. The function returns false if
 * `timeZone` did not use that abbreviation at that time.
 */
export function createZoneNameResolver(timeZone: string): (scan: DateTimeScan) => boolean {
  const { getOffset, getMidnightOffset } = createOffsetLookup(timeZone)
  let formats: Intl.DateTimeFormat[] | undefined
  const nameCache = new Map<string, string[]>()
  const getZoneNames = (seconds: number, offset: number): string[] => {
    formats ??= ABBREVIATION_LOCALES.map((locale) => new Intl.DateTimeFormat(locale, { timeZone, timeZoneName: 'short' }))
    const key = `${offset} ${Math.floor(seconds / SECONDS_PER_DAY / 365)}`
    const formatZoneName = (format: Intl.DateTimeFormat): string =>
      format.formatToParts(seconds * 1000).find(({ type }) => type === 'timeZoneName')?.value ?? ''
    if (!nameCache.has(key)) nameCache.set(key, formats.map(formatZoneName))
    return nameCache.get(key) as string[]
  }
  return (scan) => {
    const localSeconds = scan.days * SECONDS_PER_DAY + scan.seconds
    const [offsetBefore, offsetAfter] = [getMidnightOffset(scan.days - 1), getMidnightOffset(scan.days + 2)]
    const offset = [offsetBefore, offsetAfter].find(
      (offset) =>
        (offsetBefore === offsetAfter || getOffset(localSeconds - offset) === offset) &&
        getZoneNames(localSeconds - offset, offset).includes(scan.zoneName),
    )
    scan.seconds -= offset ?? 0
    return offset !== undefined
  }
}

/** Creates a function that converts local times in `timeZone` to UTC. Throws a RangeError if `timeZone` is unknown. */
export function createUtcConverter(timeZone: string): UtcConverter {
  const { getOffset, getMidnightOffset } = createOffsetLookup(timeZone)
  return (scan) => {
    const offsetBefore = getMidnightOffset(scan.days - 1)
    const offsetAfter = getMidnightOffset(scan.days + 2)
    if (offsetBefore === offsetAfter) {
      scan.seconds -= offsetBefore
      return 0
    }
    const localSeconds = scan.days * SECONDS_PER_DAY + scan.seconds
    const validOffsets = [offsetBefore, offsetAfter].filter((offset) => getOffset(localSeconds - offset) === offset)
    scan.seconds -= validOffsets[0] ?? offsetBefore
    return validOffsets.length === 1 ? 0 : T.OFFSET_TRANSITION
  }
}
