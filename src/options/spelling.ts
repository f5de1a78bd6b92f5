import * as z from 'zod/mini'
import { CURRENCY_SYMBOL_PATTERN } from '../csv/fields/amount.ts'
import { compileDateFormat } from '../csv/fields/date-format.ts'
import { getMonthNames } from '../csv/fields/months.ts'
import { createUtcConverter } from '../csv/fields/zone.ts'

/** Returns true if `pattern` is a supported strftime pattern. */
export const isDateFormat = (pattern: string): boolean => compileDateFormat(pattern) !== undefined

/** Returns true if `name` is a known time zone. */
export const isTimeZone = (name: string): boolean => canLookUp(createUtcConverter, name)
/** Returns true if month names are available for the locale `name`. */
export const isLocale = (name: string): boolean => canLookUp(getMonthNames, name)

function canLookUp(lookUp: (name: string) => unknown, name: string): boolean {
  try {
    return Boolean(lookUp(name))
  } catch {
    return false
  }
}

const separatorSchema = z.optional(z.enum(['.', ',']))

/** The zod schema of a column's text format (decimal mark, date pattern, etc.), as stored in a schema file or a Parquet footer. */
export const spellingSchema = z.object({
  decimal: separatorSchema,
  thousands: separatorSchema,
  unsettled: z.optional(z.boolean()),
  dayFirst: z.optional(z.boolean()),
  delimiter: z.optional(z.string()),
  dateFormat: z.optional(z.string().check(z.refine(isDateFormat))),
  timeZone: z.optional(z.string().check(z.refine(isTimeZone))),
  locale: z.optional(z.string().check(z.refine(isLocale))),
  currency: z.optional(z.string().check(z.regex(CURRENCY_SYMBOL_PATTERN))),
  trueValues: z.optional(z.array(z.string())),
  falseValues: z.optional(z.array(z.string())),
  nullValues: z.optional(z.array(z.string())),
  trim: z.optional(z.boolean()),
})
