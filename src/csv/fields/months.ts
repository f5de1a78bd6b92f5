import { decodeUtf8 } from '../records/fields.ts'

/** Month names in lower case and without a trailing dot, sorted by descending UTF-8 length (`bytes`). */
export type MonthNames = { name: string; bytes: number; month: number }[]

/** Returns the full and abbreviated month names of the locale `localeTag`. Throws a RangeError if Intl does not support the locale. */
export function getMonthNames(localeTag: string): MonthNames {
  const [locale] = Intl.DateTimeFormat.supportedLocalesOf(localeTag.replace('_', '-'))
  if (!locale) throw new RangeError(localeTag)
  const months = new Map<string, number>()
  // Some languages inflect a month name that follows a day number.
  for (const form of [
    { month: 'long' },
    { month: 'short' },
    { month: 'long', day: 'numeric' },
    { month: 'short', day: 'numeric' },
  ] as const) {
    const format = new Intl.DateTimeFormat(locale, { ...form, calendar: 'gregory', timeZone: 'UTC' })
    for (let month = 1; month <= 12; month++) {
      const name = format.formatToParts(Date.UTC(2001, month - 1)).find(({ type }) => type === 'month')?.value ?? ''
      if (/\p{L}/u.test(name)) months.set(name.toLowerCase().replace(/\.$/, ''), month)
    }
  }
  // Some programs truncate names to three letters. Such a prefix is accepted unless two months share it.
  for (const [name, month] of [...months]) {
    const prefix = name.slice(0, 3)
    if ([...months].every(([otherName, otherMonth]) => otherMonth === month || !otherName.startsWith(prefix))) months.set(prefix, month)
  }
  return Array.from(months, ([name, month]) => ({ name, bytes: Buffer.byteLength(name), month })).sort((a, b) => b.bytes - a.bytes)
}

/** Returns the entry of `names` that matches a whole word at the start of `bytes[start, end)`, or undefined. */
export function matchMonthName(names: MonthNames, bytes: Uint8Array, start: number, end: number): MonthNames[number] | undefined {
  const text = decodeUtf8(bytes, start, Math.max(start, Math.min(end, start + 64))).toLowerCase()
  return names.find(({ name }) => text.startsWith(name) && !/^\p{L}/u.test(text.slice(name.length)))
}
