import { getItemType, isInteger } from '../../columns/types.ts'
import { hasCurrencySymbol } from '../fields/amount.ts'
import * as T from '../fields/type-flags.ts'
import type { Observations } from './observations.ts'
import type { InferenceContext } from './setting.ts'

/**
 * Why a column of numbers or dates stays text. Unclear are: the decimal separator ('marks'), whether grouped digits are a number or a code
 * ('groups'), a decimal separator unlike that of the other columns ('foreignMark'), the day-month 'order', the 'century' or the 'calendar'.
 */
export type Ambiguity = 'marks' | 'groups' | 'foreignMark' | 'order' | 'century' | 'calendar'

/**
 * Returns a column's decimal separators as bit flags: those seen in its fields (`typeFlags`), or else in an earlier input
 * (`rememberedFlags`), or else, for numbers such as 1.250, that of the file's columns with thousands separators (`groupedFileSeparator`).
 */
export function getDecimalSeparators(
  typeFlags: number,
  { rememberedFlags, groupedFileSeparator: groupingSeparator }: InferenceContext,
): number {
  return (
    typeFlags & T.DECIMAL_SEPARATORS || rememberedFlags & T.DECIMAL_SEPARATORS || (typeFlags & T.AMBIGUOUS_SEPARATORS && groupingSeparator)
  )
}

/**
 * Returns a column's day-month order as bit flags: `order` from the `dateFormat` option, or else the orders seen in its fields
 * (`typeFlags`), or else those of an earlier input (`rememberedFlags`).
 */
export function getColumnDateOrders(typeFlags: number, { order, rememberedFlags }: InferenceContext): number {
  return order || typeFlags & T.ORDERS || rememberedFlags & T.ORDERS
}

/**
 * Returns a column's day-month order as bit flags: its own (from `typeFlags`, an option or an earlier input), or else that of the other
 * columns in `setting`. In a file with decimal commas, dates with dots or dashes default to day first.
 */
export function getDateOrders(typeFlags: number, setting: InferenceContext): number {
  return (
    getColumnDateOrders(typeFlags, setting) ||
    setting.fileDateOrder ||
    (setting.hasDecimalCommas && !(typeFlags & T.SLASHES) ? T.DAY_FIRST : 0)
  )
}

/**
 * Returns the bit flags of the value formats, such as 1.250 or 01/02/2024, whose meaning is determined neither by the fields seen in a
 * column (`observations`) nor by its context (`setting`).
 */
export function getUnresolvedFlags(observations: Observations, setting: InferenceContext): number {
  const orders = getDateOrders(observations.typeFlags, setting)
  const dateFlags =
    T.SHORT_YEAR |
    (setting.areYearsAmbiguous ? T.EXCEEDS_NANOS_RANGE : 0) |
    (orders === T.DAY_FIRST || orders === T.MONTH_FIRST ? 0 : T.AMBIGUOUS_ORDER)
  return getUnresolvedSeparatorFlags(observations, setting) | findInconsistentSeparator(observations, setting) | dateFlags
}

/**
 * Returns the column's decimal separator flag if other columns use the opposite separator, and the fields may be lists (1,3) or clock times
 * (10.30). Otherwise returns 0.
 */
function findInconsistentSeparator(
  { typeFlags, whole: integerDigits, scale, currency }: Observations,
  { declared, rememberedFlags, fileSeparators, delimiter }: InferenceContext,
): number {
  if (
    declared ||
    fileSeparators !== T.DECIMAL_SEPARATORS ||
    (typeFlags & T.DECIMAL_SEPARATORS) === T.DECIMAL_SEPARATORS ||
    typeFlags & (T.GROUPED | rememberedFlags) & (T.GROUPED | T.DECIMAL_SEPARATORS) ||
    hasCurrencySymbol(currency)
  )
    return 0
  const mayBeList = delimiter === ',' || (delimiter !== ';' && integerDigits < 2 && scale === 1)
  const mayBeTime = delimiter !== ',' && integerDigits <= 2 && scale === 2 && (typeFlags & T.TRAILING_ZERO) !== 0
  return typeFlags & ((mayBeList ? T.DECIMAL_COMMA : 0) | (mayBeTime ? T.DECIMAL_POINT : 0))
}

function getUnresolvedSeparatorFlags(observations: Observations, setting: InferenceContext): number {
  const { typeFlags } = observations
  const separators = getDecimalSeparators(typeFlags, setting)
  if (separators === T.DECIMAL_SEPARATORS) return setting.declared ? T.AMBIGUOUS_SEPARATORS : 0
  if (!separators) return T.AMBIGUOUS_COMMA | T.AMBIGUOUS_GROUPS | (canPointGroupThousands(observations, setting) ? T.AMBIGUOUS_POINT : 0)
  const rememberedSeparators = setting.rememberedFlags & T.DECIMAL_SEPARATORS
  if (
    typeFlags & T.GROUPED ||
    (separators === rememberedSeparators && setting.rememberedFlags & T.GROUPED) ||
    separators === setting.groupedFileSeparator
  )
    return 0
  // A separator that is unusual for the file may be a typo, which must not multiply the other fields by 1,000.
  if (
    separators === (setting.isSemicolonDelimited ? T.DECIMAL_COMMA : T.DECIMAL_POINT) &&
    !((rememberedSeparators | setting.fileSeparators) & ~separators)
  )
    return 0
  return separators === T.DECIMAL_COMMA ? T.AMBIGUOUS_POINT : T.AMBIGUOUS_COMMA
}

/** Returns true if 1.250 may mean 1250, in a column where no field determines the decimal separator. */
function canPointGroupThousands(
  { typeFlags, whole: integerDigits, currency }: Observations,
  { declared, isPointAmbiguous }: InferenceContext,
): boolean {
  // Few prices have three decimals.
  if (isPointAmbiguous || hasCurrencySymbol(currency) || typeFlags & T.AMBIGUOUS_COMMA) return true
  if (declared) return isInteger(getItemType(declared))
  // A writer that prints 1.000 with three decimals would not print 980 with none.
  return integerDigits === 3 || (integerDigits > 0 && integerDigits < 3 && (typeFlags & T.TRAILING_ZERO) !== 0)
}

/**
 * Returns the bit flags of the value formats seen in a column (`observations`) that still have two readings, such as 01/02/2024, in its
 * context (`setting`). Returns 0 if the column is text for another reason.
 */
export function getAmbiguousFlags(observations: Observations, setting: InferenceContext): number {
  const { typeFlags } = observations
  const hasSingleKind = !(typeFlags & (T.IRREGULAR | T.BOOLEAN)) && !(typeFlags & T.NUMBER && typeFlags & T.DATE)
  return hasSingleKind ? typeFlags & getUnresolvedFlags(observations, setting) : 0
}

/**
 * Returns what is unclear about a column's numbers or dates, such as the day-month order, so that it stays text, or else undefined.
 * `observations` summarizes the column's fields, and `setting` is its context.
 */
export function getAmbiguity(observations: Observations, setting: InferenceContext): Ambiguity | undefined {
  const unresolvedFlags = getAmbiguousFlags(observations, setting)
  if (!unresolvedFlags) return undefined
  if (unresolvedFlags & (T.EXCEEDS_NANOS_RANGE | T.DECIMAL_SEPARATORS))
    return unresolvedFlags & T.EXCEEDS_NANOS_RANGE ? 'calendar' : 'foreignMark'
  return unresolvedFlags & T.SHORT_YEAR
    ? 'century'
    : unresolvedFlags & T.AMBIGUOUS_ORDER
      ? 'order'
      : unresolvedFlags === T.AMBIGUOUS_GROUPS
        ? 'groups'
        : 'marks'
}

/**
 * Returns true if later input may change how fields of a column with a declared type are read, such as 1.250, 01/02/2024 or $5.
 * `observations` summarizes the column's fields so far, and `setting` is its context.
 */
export function dependsOnLaterInput(observations: Observations, setting: InferenceContext): boolean {
  if (hasCurrencySymbol(observations.currency)) return true
  const unresolvedFlags = getUnresolvedFlags(observations, {
    ...setting,
    fileDateOrder: 0,
    groupedFileSeparator: 0,
    hasDecimalCommas: false,
  })
  const isFractional = /^(?:float|decimal)/.test(setting.declared?.kind ?? '')
  return (unresolvedFlags & (observations.typeFlags | (isFractional ? T.AMBIGUOUS_POINT : 0)) & ~(T.SHORT_YEAR | T.AMBIGUOUS_GROUPS)) !== 0
}
