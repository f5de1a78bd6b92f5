import { type DataType, getItemType, replaceItemType, STRING } from '../../columns/types.ts'
import { type ObservedType, widenType } from '../../columns/widen.ts'
import { hasCurrencySymbol, joinCurrencies, MIXED_CURRENCIES, NO_CURRENCY } from '../fields/amount.ts'
import type { Conversion } from '../fields/convert.ts'
import { COMMA_SEPARATOR, DOT } from '../fields/number.ts'
import * as T from '../fields/type-flags.ts'
import { getAmbiguity, getColumnDateOrders, getDateOrders, getDecimalSeparators, getUnresolvedFlags } from './ambiguity.ts'
import type { Observations } from './observations.ts'
import type { InferenceContext } from './setting.ts'

/** The summary of one column's fields, and its type inference context, for all input files that have the same delimiter. */
export interface DelimiterObservations<E extends Observations = Observations> {
  observations: E
  setting: InferenceContext
}

/** A summary of a column's fields, adjusted for the decimal separator and day-month order chosen for the column. */
type ResolvedObservations = Omit<Observations, 'closed'>

/** The types that the fields of a column require. An undefined entry denotes fields that no type represents exactly. */
type RequiredTypes = (ObservedType | undefined)[]

/**
 * Returns the type and parsing rules that fit all the fields summarized in `observations`, in the column's context `setting`. While
 * `isInputComplete` is false, a value with two readings, such as 01/02/2024, takes the more likely one.
 */
export function resolveConversion(observations: Observations, setting: InferenceContext, isInputComplete: boolean): Conversion {
  return buildConversion({ observations, setting }, resolveObservations(observations, setting, isInputComplete), isInputComplete)
}

/**
 * Returns the final type and parsing rules for each of `parts`, the summaries of one column's fields per input delimiter. All have the same
 * type, but each has its own decimal separator and day-month order.
 */
export function resolveFinalConversions(parts: DelimiterObservations[]): Conversion[] {
  const merged = parts
    .map(({ observations, setting }) => resolveObservations(observations, setting, true))
    .reduce((a, b) => ({
      typeFlags: a.typeFlags | b.typeFlags,
      whole: Math.max(a.whole, b.whole),
      scale: Math.max(a.scale, b.scale),
      currency: joinCurrencies(a.currency, b.currency),
    }))
  return parts.map((part) => buildConversion(part, merged, true))
}

function buildConversion(
  { observations, setting }: DelimiterObservations,
  merged: ResolvedObservations,
  isInputComplete: boolean,
): Conversion {
  const { typeFlags } = observations
  const decimalSeparator = getDecimalSeparator(typeFlags, setting)
  const orders = getDateOrders(typeFlags, setting)
  const dayFirst = orders ? (orders & T.DAY_FIRST) !== 0 : setting.isSemicolonDelimited || !(typeFlags & T.SLASHES)
  const { declared, anyDateTime } = setting
  if (!declared) {
    const type = merged.currency === MIXED_CURRENCIES ? STRING : findNarrowestType(merged, setting)
    return {
      type,
      decimalSeparator,
      dayFirst,
      rejectedFlags: 0,
      currency: NO_CURRENCY,
      allowsMissingSymbol: false,
      isAllNull: merged.typeFlags === 0,
    }
  }
  const type = anyDateTime
    ? replaceItemType(declared, widenTypes(listTemporalTypes(merged.typeFlags & (T.TIME | T.ZONED), setting)) as DataType)
    : declared
  // Removing different currency symbols would make distinct amounts equal, so none is removed. A symbol that the existing rows did not have
  // is not removed either.
  const currency = setting.currency || (setting.inherited || merged.currency === MIXED_CURRENCIES ? MIXED_CURRENCIES : NO_CURRENCY)
  return {
    type,
    decimalSeparator,
    dayFirst,
    rejectedFlags: getRejectedFlags(observations, setting, isInputComplete),
    currency,
    allowsMissingSymbol: !setting.inherited,
    isAllNull: false,
  }
}

function getDecimalSeparator(typeFlags: number, setting: InferenceContext): number {
  return getDecimalSeparators(typeFlags, setting) === T.DECIMAL_COMMA ? COMMA_SEPARATOR : DOT
}

/**
 * Returns `observations` (a summary of a column's fields) adjusted for the decimal separator chosen with `setting`. Sets `IRREGULAR`, which
 * makes the column text, if separators or day-month orders conflict, or are still undetermined when `isInputComplete`.
 */
function resolveObservations(observations: Observations, setting: InferenceContext, isInputComplete: boolean): ResolvedObservations {
  const { typeFlags, whole: integerDigits, scale } = observations
  const isFraction = typeFlags & (getDecimalSeparator(typeFlags, setting) === DOT ? T.AMBIGUOUS_POINT : T.AMBIGUOUS_COMMA)
  const hasConflict = (typeFlags & T.DECIMAL_SEPARATORS) === T.DECIMAL_SEPARATORS || ((typeFlags | setting.order) & T.ORDERS) === T.ORDERS
  const hasNoDigit = (typeFlags & (T.NOT_FINITE | T.NUMBER)) === T.NOT_FINITE
  const isIrregular =
    hasConflict ||
    (setting.isLabelColumn && typeFlags & T.TRAILING_ZERO) ||
    (isInputComplete && (hasNoDigit || getAmbiguity(observations, setting)))
  return {
    typeFlags: typeFlags | (isFraction ? T.FRACTION : 0) | (isIrregular ? T.IRREGULAR : 0),
    // The digit counts exclude fields whose digits depend on the conversion.
    whole: Math.max(integerDigits, typeFlags & T.DIGIT_DATE ? 14 : typeFlags & T.AMBIGUOUS_SEPARATORS ? 6 : 0),
    scale: Math.max(scale, isFraction ? 3 : 0),
    currency: hasCurrencySymbol(observations.currency) ? joinCurrencies(observations.currency, setting.currency) : observations.currency,
  }
}

/**
 * Returns the narrowest type that fits all the fields summarized in `observations`, in the column's context `setting`. For numbers it tries
 * int64 and float64, then decimal. Falls back to string.
 */
function findNarrowestType(observations: ResolvedObservations, setting: InferenceContext): DataType {
  const type =
    widenTypes(listRequiredTypes(observations, setting, listBinaryNumberTypes)) ??
    widenTypes(listRequiredTypes(observations, setting, listDecimalTypes))
  if (type?.kind === 'decimal') return type.precision > 38 ? STRING : { ...type, precision: 38 }
  return type?.kind === 'int64' ? { kind: 'int64' } : (type ?? STRING)
}

function widenTypes([first, ...rest]: RequiredTypes): ObservedType | undefined {
  return rest.reduce((a, b) => a && b && widenType(a, b), first)
}

function listRequiredTypes(
  observations: ResolvedObservations,
  setting: InferenceContext,
  listNumberTypes: (observations: ResolvedObservations) => RequiredTypes,
): RequiredTypes {
  const { typeFlags } = observations
  // 48213e2 is more often a code than a number.
  if (typeFlags & T.IRREGULAR || (typeFlags & T.BARE_EXPONENT && !(typeFlags & T.FRACTION))) return [STRING]
  const types = typeFlags & T.NUMBER ? listNumberTypes(observations) : []
  if (typeFlags & T.NOT_FINITE) types.push({ kind: 'float64' })
  if (typeFlags & T.BOOLEAN) types.push({ kind: 'boolean' })
  if (typeFlags & T.DATE || (typeFlags & T.DIGIT_DATE && !(typeFlags & T.NUMBER))) types.push(...listTemporalTypes(typeFlags, setting))
  return types
}

function listBinaryNumberTypes({ typeFlags }: ResolvedObservations): RequiredTypes {
  if (typeFlags & (T.EXCEEDS_INT64 | T.INEXACT | T.EXCEEDS_17_DIGITS)) return [undefined]
  const integerType: ObservedType = typeFlags & T.UNSAFE_INTEGER ? { kind: 'int64', inexact: true } : { kind: 'int64' }
  return typeFlags & T.FRACTION ? [integerType, { kind: 'float64' }] : [integerType]
}

function listDecimalTypes({ whole: integerDigits, scale }: ResolvedObservations): RequiredTypes {
  return [{ kind: 'decimal', precision: integerDigits + scale, scale }]
}

function listTemporalTypes(typeFlags: number, { hasTimeZone }: InferenceContext): RequiredTypes {
  if ((typeFlags & T.NANOS && typeFlags & T.EXCEEDS_NANOS_RANGE) || typeFlags & T.SHORT_YEAR) return [undefined]
  const types: RequiredTypes = [{ kind: 'date' }]
  const unit = typeFlags & T.NANOS ? 'ns' : 'us'
  if (typeFlags & T.TIME && (hasTimeZone || typeFlags & T.ZONED)) types.push({ kind: 'timestamp', unit, zone: 'UTC' })
  if (typeFlags & T.TIME && !hasTimeZone && (typeFlags & T.LOCAL || !(typeFlags & T.ZONED))) types.push({ kind: 'timestamp', unit })
  return types
}

/**
 * Returns the bit flags of the value formats that a column with a declared type rejects: those that conflict with its other fields
 * (`observations`) or its context (`setting`) and, if `isInputComplete`, those that still have two readings.
 */
function getRejectedFlags(observations: Observations, setting: InferenceContext, isInputComplete: boolean): number {
  const otherSeparator = getDecimalSeparators(observations.typeFlags, setting) === T.DECIMAL_COMMA ? T.DECIMAL_POINT : T.DECIMAL_COMMA
  const orders = getColumnDateOrders(observations.typeFlags, setting)
  const otherOrder = orders === T.ORDERS || !orders ? 0 : orders ^ T.ORDERS
  const { kind } = getItemType(setting.declared as DataType)
  const roundedFlags = kind === 'float64' ? T.EXCEEDS_17_DIGITS | (setting.isLabelColumn ? T.TRAILING_ZERO : 0) : 0
  const lossyFlags = setting.exact && kind !== 'uuid' && kind !== 'boolean' ? T.IRREGULAR | roundedFlags : 0
  // The declared type implies that grouped digits are a number.
  return (
    otherSeparator |
    otherOrder |
    lossyFlags |
    (isInputComplete ? getUnresolvedFlags(observations, setting) & ~T.AMBIGUOUS_GROUPS : T.SHORT_YEAR)
  )
}
