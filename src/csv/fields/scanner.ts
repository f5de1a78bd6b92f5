import { decodeUtf8 } from '../records/fields.ts'
import { isNullWord, scanBoolean, trimEnd, trimStart } from '../records/words.ts'
import { getAmountTypeFlags, hasCurrencySymbol, NO_CURRENCY, NO_CURRENCY_SYMBOL, scanAmount, scannedAmount } from './amount.ts'
import { compileDateFormat, type DateFormat, scanFormatted } from './date-format.ts'
import { scanDateTime } from './date-time.ts'
import { createDateTimeScan, type DateTimeScan } from './date-time-scan.ts'
import { getMonthNames } from './months.ts'
import { makeNumberScan, scanNumber } from './number.ts'
import type { NumberScan } from './number-scan.ts'
import * as T from './type-flags.ts'
import { createUtcConverter, createZoneNameResolver, type UtcConverter } from './zone.ts'

/** The options that determine how fields are parsed. */
export interface FieldOptions {
  decimal?: string | undefined
  thousands?: string | undefined
  dateFormat?: string | undefined
  /** True if `dateFormat` was supplied for all columns and this column's type is not declared. */
  isFormatForAllColumns?: boolean | undefined
  timeZone?: string | undefined
  locale?: string | undefined
  trueValues?: string[] | undefined
  falseValues?: string[] | undefined
  nullValues?: string[] | undefined
  trim?: boolean | undefined
}

/** The settings and reusable state for parsing CSV fields as numbers, dates, booleans and nulls, created from one `FieldOptions`. */
export interface Scanner {
  number: NumberScan
  dateTime: DateTimeScan
  format: DateFormat | undefined
  toUtc: UtcConverter | undefined
  resolveZoneName: ((scan: DateTimeScan) => boolean) | undefined
  /** Maps the user-supplied `trueValues` and `falseValues`, in lower case, to 1 and 0. */
  booleans: Map<string, number>
  /** The user-supplied strings that mean null, as UTF-8. They replace the default ones, such as NULL. */
  nullValues: Uint8Array[] | undefined
  trim: boolean
  /**
   * The currency symbol of the field last passed to `classifyField`, packed into an integer by `encodeCurrency`. It is NO_CURRENCY_SYMBOL
   * for a number without a symbol, and NO_CURRENCY if the field is not a number.
   */
  currency: number
}

/** Creates the parsers for `options`. Throws a RangeError if the locale or the time zone is unknown. */
export function makeScanner(options: FieldOptions): Scanner {
  const { decimal, thousands, dateFormat, timeZone, locale, trueValues = [], falseValues = [], nullValues, trim = false } = options
  return {
    number: makeNumberScan(decimal, thousands),
    dateTime: createDateTimeScan(locale === undefined ? undefined : getMonthNames(locale), timeZone !== undefined),
    format: dateFormat === undefined ? undefined : compileDateFormat(dateFormat, options.isFormatForAllColumns),
    toUtc: timeZone === undefined ? undefined : createUtcConverter(timeZone),
    resolveZoneName: timeZone === undefined ? undefined : createZoneNameResolver(timeZone),
    booleans: new Map([falseValues, trueValues].flatMap((words, value) => words.map((word) => [word.toLowerCase(), value] as const))),
    currency: NO_CURRENCY,
    nullValues: nullValues?.map((value) => new TextEncoder().encode(value)),
    trim,
  }
}

/**
 * Parses the date or timestamp in `bytes[start, end)` into `dateTime`. Returns its type inference bits, or 0 on failure. It tries the
 * user-supplied `format` first and then the built-in formats, which other columns may use.
 */
export function scanDate({ dateTime, format, resolveZoneName }: Scanner, bytes: Uint8Array, start: number, end: number): number {
  dateTime.zoneName = ''
  let typeFlags = format ? scanFormatted(dateTime, format, bytes, start, end) : 0
  if (!typeFlags && !format?.isYearDayMonth) {
    dateTime.zoneName = ''
    typeFlags = scanDateTime(dateTime, bytes, start, end)
  }
  return typeFlags && dateTime.zoneName !== '' && !resolveZoneName?.(dateTime) ? 0 : typeFlags
}

/** Returns 1 if `bytes[start, end)` is `true` or one of `trueValues`, 0 if it is `false` or one of `falseValues`, and otherwise -1. */
export function parseBoolean({ booleans }: Scanner, bytes: Uint8Array, start: number, end: number): number {
  return (booleans.size ? booleans.get(decodeUtf8(bytes, start, end).toLowerCase()) : undefined) ?? scanBoolean(bytes, start, end)
}

/** Returns true if the trimmed field `bytes[start, end)` is null in every column type except string. */
export function isNullField({ nullValues }: Scanner, bytes: Uint8Array, start: number, end: number): boolean {
  return start === end || (!nullValues && isNullWord(bytes, start, end))
}

/**
 * Returns the type inference bits (number, date, boolean and so on) of the non-null field `bytes[start, end)`, regardless of its column's
 * type. Sets `scanner.currency` to the field's currency symbol.
 */
export function classifyField(scanner: Scanner, bytes: Uint8Array, start: number, end: number): number {
  scanner.currency = NO_CURRENCY
  if (start === end) return 0
  start = trimStart(bytes, start, end)
  end = trimEnd(bytes, start, end)
  if (isNullField(scanner, bytes, start, end)) return T.NULL_WORD
  const numberFlags = scanner.format ? 0 : classifyNumber(scanner, bytes, start, end)
  if (numberFlags) return numberFlags
  const dateFlags = scanDate(scanner, bytes, start, end)
  if (dateFlags) return dateFlags & T.LOCAL && scanner.toUtc ? dateFlags | scanner.toUtc(scanner.dateTime) : dateFlags
  const otherFlags = classifyNumber(scanner, bytes, start, end) || (parseBoolean(scanner, bytes, start, end) < 0 ? 0 : T.BOOLEAN)
  return otherFlags || classifyAmount(scanner, bytes, start, end) || T.IRREGULAR
}

function classifyNumber(scanner: Scanner, bytes: Uint8Array, start: number, end: number): number {
  const typeFlags = scanNumber(scanner.number, bytes, start, end)
  if (typeFlags) scanner.currency = NO_CURRENCY_SYMBOL
  return typeFlags
}

/**
 * Returns the type inference bits of `bytes[start, end)` as a number with a prefix or suffix, such as $5, or 0 if it is not one. Without a
 * currency symbol they include IRREGULAR (infer a string column), because (5) and 5- need not be numbers.
 */
function classifyAmount(scanner: Scanner, bytes: Uint8Array, start: number, end: number): number {
  const { number } = scanner
  const typeFlags = scanAmount(number, bytes, start, end)
    ? getAmountTypeFlags(scanNumber(number, scannedAmount.bytes, 0, scannedAmount.length))
    : 0
  if (typeFlags) scanner.currency = scannedAmount.currency
  return typeFlags && (hasCurrencySymbol(scannedAmount.currency) ? typeFlags : typeFlags | T.IRREGULAR)
}
