import type { DataType } from '../../columns/types.ts'
import { cleanName } from '../detect/names.ts'
import { encodeCurrency, NO_CURRENCY } from '../fields/amount.ts'
import { compileDateFormat } from '../fields/date-format.ts'
import * as T from '../fields/type-flags.ts'
import type { ColumnPlan, TablePlan } from '../plan.ts'

/**
 * Everything besides a column's own fields that affects its inferred type: options, earlier inputs, and the other columns of the files that
 * have the same delimiter.
 */
export interface InferenceContext {
  declared: DataType | undefined
  /** True if the column is declared as a date or time of any kind. Its fields decide between date, timestamp and timestamptz. */
  anyDateTime: boolean
  inherited: boolean
  /** True if the user set the `timeZone` option for the column. */
  hasTimeZone: boolean
  /** The day-month order that the `dateFormat` option specifies: the flag `DAY_FIRST` or `MONTH_FIRST`, or 0 if it specifies none. */
  order: number
  /**
   * The decimal separator, thousands grouping and day-month order that this column had in an earlier input, as bit flags from
   * type-flags.ts.
   */
  rememberedFlags: number
  /** The currency symbol that this column had in an earlier input, encoded as a number, or `NO_CURRENCY`. */
  currency: number
  delimiter: string
  isSemicolonDelimited: boolean
  /**
   * The day-month order (`DAY_FIRST` or `MONTH_FIRST`) seen across all columns of the files with this delimiter, or 0 if none or both were
   * seen.
   */
  fileDateOrder: number
  /** True if the files with this delimiter use decimal commas and have no month-first dates. */
  hasDecimalCommas: boolean
  /** The decimal separators seen in any column of the files with this delimiter, as the flags `DECIMAL_POINT` and `DECIMAL_COMMA`. */
  fileSeparators: number
  /**
   * The flag of the decimal separator of the files with this delimiter, if they use only one and some column also has thousands separators,
   * as in 1,234.5. Otherwise 0.
   */
  groupedFileSeparator: number
  /** True if the column's years may belong to a non-Gregorian calendar. */
  areYearsAmbiguous: boolean
  /** True if evidence outside the column suggests that 1.250 may mean 1250. */
  isPointAmbiguous: boolean
  /** True if the column's name or first fields suggest labels such as version numbers, in which 1.1 and 1.10 are different values. */
  isLabelColumn: boolean
  /**
   * True if a column with a declared type rejects fields that it could store only with a loss, such as 007 as a number. Set when appending.
   */
  exact: boolean
}

const LABEL_COLUMN_NAME =
  /(?:(?:^|(?<!per|by|after|before)_)(?:version|ver|firmware|sdk|code|wbs|id|key|ref|sku)|^(?:release|revision|build|chapter|section|clause|paragraph))s?(?:_(?:no|nr|num|number|id|name|tag))?$/

/**
 * Returns the type inference context of each column of `plan`, for the files with `delimiter`. `observedFlags` holds the bit flags of the
 * decimal separators, thousands grouping and day-month orders seen so far in any column of those files.
 */
export function createInferenceContexts(plan: TablePlan, delimiter: string, observedFlags = 0): InferenceContext[] {
  const isSemicolonDelimited = delimiter === ';'
  const rememberedFlags = plan.columns.map((column) => getRememberedFlags(column, delimiter))
  const combinedFlags = rememberedFlags.reduce((all, typeFlags) => all | typeFlags, observedFlags)
  const prefersDecimalComma = (combinedFlags & T.DECIMAL_COMMA) !== 0 || (isSemicolonDelimited && !(combinedFlags & T.DECIMAL_POINT))
  return plan.columns.map(
    ({ name, declared, anyDateTime = false, inherited = false, fieldOptions: { dateFormat, timeZone, decimal }, remembered, hint }, i) => ({
      declared,
      anyDateTime,
      inherited,
      currency: remembered?.currency ? encodeCurrency(remembered.currency) : NO_CURRENCY,
      fileDateOrder: (combinedFlags & T.ORDERS) === T.ORDERS ? 0 : combinedFlags & T.ORDERS,
      hasDecimalCommas:
        !(combinedFlags & T.MONTH_FIRST) && (decimal ? decimal === ',' : (combinedFlags & T.DECIMAL_SEPARATORS) === T.DECIMAL_COMMA),
      hasTimeZone: timeZone !== undefined,
      order: (dateFormat && compileDateFormat(dateFormat)?.order) || 0,
      rememberedFlags: rememberedFlags[i],
      delimiter,
      isSemicolonDelimited,
      fileSeparators: combinedFlags & T.DECIMAL_SEPARATORS,
      isPointAmbiguous: prefersDecimalComma || remembered?.decimal === ',' || remembered?.unsettled === true,
      groupedFileSeparator:
        observedFlags & T.GROUPED && (combinedFlags & T.DECIMAL_SEPARATORS) !== T.DECIMAL_SEPARATORS
          ? combinedFlags & T.DECIMAL_SEPARATORS
          : 0,
      areYearsAmbiguous: hint === 'calendar' && !declared && !dateFormat,
      isLabelColumn: hint === 'labels' || LABEL_COLUMN_NAME.test(cleanName(name)),
      exact: plan.exact,
    }),
  )
}

function getRememberedFlags({ remembered = {} }: ColumnPlan, delimiter: string): number {
  const { decimal, thousands, dayFirst } = remembered
  if (delimiter && (remembered.delimiter ?? delimiter) !== delimiter) return 0
  return (
    (thousands ? T.GROUPED : 0) |
    (decimal ? (decimal === ',' ? T.DECIMAL_COMMA : T.DECIMAL_POINT) : 0) |
    (dayFirst === undefined ? 0 : dayFirst ? T.DAY_FIRST : T.MONTH_FIRST)
  )
}
