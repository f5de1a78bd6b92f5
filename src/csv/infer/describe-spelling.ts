import { type DataType, getItemType, isNumber } from '../../columns/types.ts'
import { decodeCurrency, hasCurrencySymbol, joinCurrencies } from '../fields/amount.ts'
import { COMMA_SEPARATOR, makeNumberScan } from '../fields/number.ts'
import * as T from '../fields/type-flags.ts'
import type { ColumnPlan } from '../plan.ts'
import type { Spelling } from '../spelling.ts'
import { getDateOrders, getDecimalSeparators, getUnresolvedFlags } from './ambiguity.ts'
import type { DelimiterObservations } from './resolve.ts'

type FormatProperties = Pick<Spelling, 'decimal' | 'thousands' | 'unsettled' | 'dayFirst' | 'delimiter'>

/**
 * Returns the format details (decimal separator, date order and so on) with which `column` was read as `type`, for reuse on later inputs,
 * or undefined if there are none. `parts` summarizes the column's fields, with one entry for the files of each of `delimiters`.
 */
export function describeSpelling(
  column: ColumnPlan,
  type: DataType,
  parts: DelimiterObservations[],
  delimiters: string[],
): Spelling | undefined {
  if (column.role !== 'data') return undefined
  const { dateFormat, timeZone, locale, trueValues, falseValues, nullValues, trim } = column.fieldOptions
  const itemType = getItemType(type)
  const isAllNull = !column.declared && parts.every(({ observations }) => observations.typeFlags === 0)
  const isTemporal = isAllNull || itemType.kind === 'date' || itemType.kind === 'timestamp'
  const isNumeric = isAllNull || isNumber(itemType)
  const format = isTemporal || isNumeric ? inferFormatProperties(column, isNumeric, parts, delimiters) : {}
  const currency = parts.map(({ observations }) => observations.currency).reduce(joinCurrencies)
  const spelling = {
    ...format,
    ...(isNumeric && { currency: column.remembered?.currency ?? (hasCurrencySymbol(currency) ? decodeCurrency(currency) : undefined) }),
    ...(isTemporal && { dateFormat, timeZone, locale }),
    ...((isAllNull || itemType.kind === 'boolean') && { trueValues, falseValues }),
    nullValues,
    trim: trim || undefined,
  }
  const entries = Object.entries(spelling).filter(([, value]) => value !== undefined)
  return entries.length ? Object.fromEntries(entries) : undefined
}

function inferFormatProperties(
  { fieldOptions, remembered = {} }: ColumnPlan,
  isNumeric: boolean,
  parts: DelimiterObservations[],
  delimiters: string[],
): FormatProperties {
  const suppliedSeparator = isNumeric && makeNumberScan(fieldOptions.decimal, fieldOptions.thousands).decimal
  if (suppliedSeparator) return suppliedSeparator === COMMA_SEPARATOR ? { decimal: ',', thousands: '.' } : { decimal: '.', thousands: ',' }
  const flagMask = isNumeric ? T.DECIMAL_SEPARATORS : T.ORDERS
  const lastIndex = parts.findLastIndex((part) => getEffectiveFlags(part) & flagMask)
  const { decimal, thousands, unsettled, dayFirst } = remembered
  if (lastIndex < 0) return { decimal, thousands, unsettled, dayFirst, delimiter: remembered.delimiter }
  const { rememberedFlags, order } = parts[lastIndex].setting
  const typeFlags = getEffectiveFlags(parts[lastIndex]) | (order ? 0 : rememberedFlags)
  // Conflicting files with the same delimiter determine nothing for later inputs.
  if ((typeFlags & flagMask) === flagMask) return { unsettled: isNumeric || undefined }
  const delimiter = rememberedFlags & flagMask ? remembered.delimiter : delimiters[lastIndex] || undefined
  if (!isNumeric) return { dayFirst: (typeFlags & T.DAY_FIRST) !== 0, delimiter }
  const [decimalSeparator, thousandsSeparator] = typeFlags & T.DECIMAL_COMMA ? ([',', '.'] as const) : (['.', ','] as const)
  return { decimal: decimalSeparator, thousands: typeFlags & T.GROUPED ? thousandsSeparator : undefined, delimiter }
}

/**
 * Returns the bit flags of the value formats seen in a column (`observations`), plus those assumed from its context (`setting`): the
 * decimal separator if 1.250 was read as a fraction by default, and the day-month order if it was taken from another column.
 */
function getEffectiveFlags({ observations, setting }: DelimiterObservations): number {
  const { typeFlags } = observations
  const isSeparatorAssumed =
    typeFlags & T.AMBIGUOUS_SEPARATORS & ~getUnresolvedFlags(observations, setting) &&
    !((typeFlags | setting.rememberedFlags) & T.DECIMAL_SEPARATORS)
  const inheritedOrder =
    typeFlags & T.AMBIGUOUS_ORDER && !setting.order && !(setting.rememberedFlags & T.ORDERS) ? getDateOrders(typeFlags, setting) : 0
  return typeFlags | inheritedOrder | (isSeparatorAssumed ? getDecimalSeparators(typeFlags, setting) || T.DECIMAL_POINT : 0)
}
