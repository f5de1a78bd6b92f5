import { getItemType } from '../../columns/types.ts'
import { MIXED_CURRENCIES } from '../fields/amount.ts'
import type { Conversion } from '../fields/convert.ts'
import { DOT } from '../fields/number.ts'
import * as T from '../fields/type-flags.ts'

/**
 * The conversion id of a column that has only nulls in a row group. A conversion id encodes a column's type and parsing rules in 16 bits.
 * Each row group stores one per column, so that when a late value changes the type, only the affected row groups are converted again.
 */
export const ALL_NULL = 0
const ALL_EMPTY = 1
const TEXT = 2
const TYPE_KINDS = ['boolean', 'int64', 'float64', 'decimal', 'date', 'timestamp']
const REJECTABLE_FLAGS = [
  T.DECIMAL_POINT,
  T.DECIMAL_COMMA,
  T.AMBIGUOUS_POINT,
  T.AMBIGUOUS_COMMA,
  T.AMBIGUOUS_ORDER,
  T.DAY_FIRST,
  T.MONTH_FIRST,
]

/**
 * Returns a 16-bit id for `conversion`, a column's type and parsing rules. `typeFlags` are the value formats seen in the column: a decimal
 * separator or day-month order that no field depends on is left out of the id. `isDeclared` is true if the column has a declared type.
 */
export function computeConversionId(conversion: Conversion, typeFlags: number, isDeclared: boolean): number {
  const { decimalSeparator, dayFirst, rejectedFlags, isAllNull } = conversion
  const type = getItemType(conversion.type)
  if (isAllNull) return ALL_EMPTY
  if (type.kind === 'string' || type.kind === 'binary') return TEXT
  const kind = 4 + TYPE_KINDS.indexOf(type.kind)
  let detail = type.kind === 'decimal' ? type.scale : type.kind === 'timestamp' ? (type.unit === 'ns' ? 1 : 0) | (type.zone ? 2 : 0) : 0
  // A declared type cannot change, except for its time zone, but the set of rejected fields can.
  const flag = 'zone' in type || conversion.currency === MIXED_CURRENCIES ? 1 : 0
  if (isDeclared) detail = REJECTABLE_FLAGS.reduce((bits, typeFlag, i) => bits | (rejectedFlags & typeFlags & typeFlag ? 2 << i : 0), flag)
  const separatorBits = typeFlags & T.AMBIGUOUS_SEPARATORS ? (decimalSeparator === DOT ? 1 : 2) : 0
  const orderBits = typeFlags & T.AMBIGUOUS_ORDER ? (dayFirst ? 1 : 2) : 0
  return kind | (detail << 4) | (separatorBits << 12) | (orderBits << 14)
}

/**
 * Returns true if fields converted with the type and parsing rules encoded in `conversionId` already have the values that the column's
 * final rules, `finalId`, would give.
 */
export function isConversionCompatible(conversionId: number, finalId: number): boolean {
  if (conversionId === ALL_NULL) return true
  if (conversionId === ALL_EMPTY) return finalId !== TEXT
  const matchesBits = (mask: number): boolean => (conversionId & mask) === 0 || (conversionId & mask) === (finalId & mask)
  return (conversionId & 0xfff) === (finalId & 0xfff) && matchesBits(0x3000) && matchesBits(0xc000)
}
