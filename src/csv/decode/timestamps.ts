import { storeInt64 } from '../../columns/int64.ts'
import { findFirstSetByte, findZeroBytes, maskIfNoZero, maskThroughZero } from '../../columns/zero-bytes.ts'
import type { Conversion } from '../fields/convert.ts'
import { scanDateTime } from '../fields/date-time.ts'
import { findNonDigits, parseDigitWord } from '../fields/digits.ts'
import type { Scanner } from '../fields/scanner.ts'
import { computeSecondOfDay, getFractionTypeFlags, TO_NANOS } from '../fields/time-of-day.ts'
import * as T from '../fields/type-flags.ts'
import type { PlainRows } from '../records/plain-rows.ts'
import { arenaInt32 } from './arena.ts'
import { cursors, getDelimiterWord, ROW_MASK, skipField, tile, tileBytes, tileView } from './tile.ts'
import { ValueDecoder } from './value-decoder.ts'

const DOT = 46
/** The start and end offsets of HH:MM:SS in a timestamp field, after a date of ten bytes and one separator byte. */
const TIME_START = 11
const TIME_END = 19

/**
 * The base-2 logarithm of the entry count of `parseCache`, which maps a timestamp's date text and zone text to their parsed values. An
 * entry has three 32-bit words of date text, two of zone text, and then the days since 1970, the UTC offset and the type inference bits.
 * The values depend only on that text, so the cache is never cleared.
 */
const CACHE_BITS = 13
const parseCache = new Int32Array(8 << CACHE_BITS)

/**
 * Decodes fields with a date of ten bytes, HH:MM:SS, and an optional fraction and zone. It parses the time of day, and looks up the date
 * and the zone in `parseCache`.
 */
export class TimestampDecoder extends ValueDecoder {
  readonly #scanner: Scanner
  readonly #fractionDigits: number
  #seenTypeFlags = 0

  constructor(source: PlainRows, conversion: Conversion, scanner: Scanner, unit: 'ms' | 'us' | 'ns') {
    super(source, conversion)
    this.#scanner = scanner
    this.#fractionDigits = { ms: 3, us: 6, ns: 9 }[unit]
  }

  readTile(): void {
    const view = tileView
    const bytes = tileBytes
    const cursor = cursors
    const entries = parseCache
    const arena = arenaInt32
    const toNanos = TO_NANOS
    const rows = tile.rows | 0
    const quote = tile.quote | 0
    const delimiters = getDelimiterWord()
    const outputOffset = (this.valuesOffset + tile.first) | 0
    const maxDigits = this.#fractionDigits | 0
    const ticksPerSecond = TO_NANOS[9 - maxDigits] | 0
    const order = this.conversion.dayFirst ? 1 : 2
    const { dateTime } = this.#scanner
    const toUtc = 'zone' in this.conversion.type && this.conversion.type.zone ? this.#scanner.toUtc : undefined
    for (let row = 0; row < rows; row++) {
      const offset = cursor[row & ROW_MASK]
      const quoteLength = bytes[offset] === quote ? 1 : 0
      const start = (offset + quoteLength) | 0
      const secondOfDay = parseTimeOfDay((start + TIME_START) | 0)
      let end = (start + TIME_END) | 0
      let digits = 0
      let ticks = 0
      let typeFlags = 0
      if (bytes[end] === DOT) {
        let fraction = 0
        for (let nonDigits = 0; nonDigits === 0 && digits < 12; ) {
          const word = view.getInt32((end + 1 + digits) | 0, true)
          nonDigits = findNonDigits(word)
          const count = nonDigits === 0 ? 4 : findFirstSetByte(nonDigits)
          fraction = (Math.imul(fraction, toNanos[9 - count]) + parseDigitWord(word, count)) | 0
          digits = (digits + count) | 0
        }
        if (digits > 0 && digits <= maxDigits) {
          end = (end + 1 + digits) | 0
          ticks = Math.imul(fraction, toNanos[9 - maxDigits + digits])
          if (digits > 3) typeFlags = getFractionTypeFlags(Math.imul(fraction, toNanos[digits]))
        } else digits = -1
      }
      const date0 = view.getInt32(start, true)
      const date1 = view.getInt32((start + 4) | 0, true)
      const date2 = (view.getInt32((start + 8) | 0, true) << 8) | order | (quoteLength << 2) | (digits > 0 ? 8 : 0)
      let zone0 = view.getInt32(end, true)
      let zone1 = view.getInt32((end + 4) | 0, true)
      const delimiterBits0 = findZeroBytes(zone0 ^ delimiters)
      const delimiterBits1 = findZeroBytes(zone1 ^ delimiters)
      const zoneMask0 = maskThroughZero(delimiterBits0)
      const zoneMask1 = maskThroughZero(delimiterBits1) & maskIfNoZero(delimiterBits0)
      zone0 &= zoneMask0
      zone1 &= zoneMask1
      const nextOffset = (end + 8 - ((Math.clz32(zoneMask0) + Math.clz32(zoneMask1)) >> 3)) | 0
      const hash = (Math.imul(date0, 0x61c88647) + Math.imul(date1 ^ zone0, 0x2c1b3c6d) + Math.imul(date2 ^ (zone1 << 3), 0x297a2d39)) | 0
      const entry = (Math.imul(hash ^ (hash >>> 15), 0x2c1b3c6d) >>> (32 - CACHE_BITS)) << 3
      const difference =
        (entries[entry] ^ date0) |
        (entries[entry | 1] ^ date1) |
        (entries[entry | 2] ^ date2) |
        (entries[entry | 3] ^ zone0) |
        (entries[entry | 4] ^ zone1)
      if (
        (secondOfDay | digits) < 0 ||
        (difference !== 0 && !this.#fillCacheEntry(row, nextOffset, secondOfDay, digits, entry, date0, date1, date2, zone0, zone1))
      ) {
        this.skipUndecodedField(row, offset)
        continue
      }
      let days = entries[entry | 5]
      let seconds = (secondOfDay + entries[entry | 6]) | 0
      typeFlags |= entries[entry | 7]
      if (toUtc !== undefined && typeFlags & T.LOCAL) {
        dateTime.days = days
        dateTime.seconds = seconds
        typeFlags |= toUtc(dateTime)
        ;({ days, seconds } = dateTime)
      }
      if (!storeInt64(arena, (outputOffset + row) | 0, days * 86_400 + seconds, ticksPerSecond, ticks)) {
        this.skipUndecodedField(row, offset)
        continue
      }
      cursor[row & ROW_MASK] = nextOffset
      if (typeFlags & ~this.#seenTypeFlags) {
        this.#seenTypeFlags |= typeFlags
        this.skipAndDefer(row, offset)
      }
    }
  }

  /**
   * Parses the timestamp field of `row` with `scanDateTime`, and caches its date and UTC offset at index `entry` of `parseCache`. Returns
   * false, and stores nothing, unless the field is a ten-byte date, a 24-hour HH:MM:SS, and an optional fraction and zone.
   */
  #fillCacheEntry(
    row: number,
    nextOffset: number,
    secondOfDay: number,
    digits: number,
    entry: number,
    date0: number,
    date1: number,
    date2: number,
    zone0: number,
    zone1: number,
  ): boolean {
    const offset = cursors[row & ROW_MASK]
    const quoteLength = (date2 >> 2) & 1
    const isCompleteField = skipField(row) + 1 === nextOffset
    cursors[row & ROW_MASK] = offset
    const end = nextOffset - 1 - quoteLength
    // A field that ends in AM or PM is rejected, because the suffix changes the meaning of the hour.
    if (!isCompleteField || (tileBytes[end - 1] | 32) === 109) return false
    const { dateTime } = this.#scanner
    dateTime.dayFirst = this.conversion.dayFirst
    const typeFlags = scanDateTime(dateTime, tileBytes, offset + quoteLength, end)
    if (!typeFlags || (digits === 0 && dateTime.nanos !== 0)) return false
    parseCache[entry] = date0
    parseCache[entry | 1] = date1
    parseCache[entry | 2] = date2
    parseCache[entry | 3] = zone0
    parseCache[entry | 4] = zone1
    parseCache[entry | 5] = dateTime.days
    parseCache[entry | 6] = dateTime.seconds - secondOfDay
    parseCache[entry | 7] = typeFlags & ~(T.MICROS | T.NANOS)
    return true
  }
}

/**
 * Returns the seconds since midnight for the text HH:MM:SS at `offset` in `tileBytes` (the CSV rows being decoded), or -1 if it is invalid.
 * After an XOR with "00:00:00", each digit must be 0 to 9 and each colon must be 0.
 */
function parseTimeOfDay(offset: number): number {
  const firstWord = tileView.getInt32(offset, true) ^ 0x303a3030
  const lastWord = tileView.getInt32((offset + 4) | 0, true) ^ 0x30303a30
  if ((firstWord | lastWord | ((firstWord + 0x060f0606) | 0) | ((lastWord + 0x06060f06) | 0)) & 0xf0f0f0f0) return -1
  const hour = Math.imul(firstWord & 15, 10) + ((firstWord >> 8) & 15)
  return computeSecondOfDay(hour, Math.imul(firstWord >> 24, 10) + (lastWord & 15), Math.imul((lastWord >> 16) & 15, 10) + (lastWord >> 24))
}
