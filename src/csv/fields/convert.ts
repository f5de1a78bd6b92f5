import { type Column, makeColumn } from '../../columns/column.ts'
import { createScratchBuffer } from '../../columns/memory.ts'
import { type DataType, getByteWidth, isNumber } from '../../columns/types.ts'
import type { FieldSpans } from '../records/fields.ts'
import { trimEnd, trimStart } from '../records/words.ts'
import { getAmountTypeFlags, hasCurrencySymbol, joinCurrencies, NO_CURRENCY, scanAmount, scannedAmount } from './amount.ts'
import { type ColumnBuffer, type FieldReader, getFieldReader, makeColumnBuffer } from './readers.ts'
import { isNullField, type Scanner } from './scanner.ts'
import * as T from './type-flags.ts'

/** The target type of a column, with the settings for parsing its fields. */
export interface Conversion {
  type: DataType
  /**
   * The character code of the decimal separator to assume for a number such as 1,250, which could be 1.25 or 1250. `dayFirst` is true if a
   * date such as 01/02/2024 is read with the day first.
   */
  decimalSeparator: number
  dayFirst: boolean
  /**
   * A mask of type inference bits (see type-flags.ts). A field with any of them is treated as not fitting the type, even if it can be
   * parsed.
   */
  rejectedFlags: number
  /**
   * The only currency symbol that a number may have, packed by `encodeCurrency`, or NO_CURRENCY to allow any. `allowsMissingSymbol` allows
   * a prefix or suffix without a currency symbol, as in (5) and 5%.
   */
  currency: number
  allowsMissingSymbol: boolean
  /** True if the column has only nulls. */
  isAllNull: boolean
}

export interface ConvertedFields {
  /** The parsed values, one row per field. Its buffers are reused, so it is valid only until the next call to `convertFields`. */
  column: Column
  typeFlags: number
  /**
   * The fields' currency symbol, packed by `encodeCurrency`. It is NO_CURRENCY if no field has one, and MIXED_CURRENCIES if they differ.
   */
  currency: number
  /** The indexes of the fields that affected type inference: each was the first to have some bit of `typeFlags`, or changed `currency`. */
  firstFields: number[]
  /** The indexes of the fields that do not fit the type. They are null in `column`. */
  misfits: Int32Array
}

const values = createScratchBuffer(Int32Array)
const slots = createScratchBuffer(Int32Array)
const misfitFields = createScratchBuffer(Int32Array)
const totals = { size: 0, misfits: 0, typeFlags: 0, amountTypeFlags: 0, currency: NO_CURRENCY, firstFields: [0] }

/**
 * Parses `fields` with `scanner` into a column of the non-nested type `conversion.type`. With `stopAtMisfit`, it stops at the first field
 * that does not fit the type or that must stay a string (such as 007), and the returned column is then invalid.
 */
export function convertFields(fields: FieldSpans, conversion: Conversion, scanner: Scanner, stopAtMisfit: boolean): ConvertedFields {
  const { type } = conversion
  const count = fields.starts.length
  const index = slots(count)
  const misfits = misfitFields(count)
  const readField = conversion.isAllNull ? rejectField : getFieldReader(type)
  if (!readField)
    return {
      column: wrapTextFields(fields, type, index),
      typeFlags: 0,
      currency: NO_CURRENCY,
      firstFields: [],
      misfits: misfits.subarray(0, 0),
    }
  const width = getByteWidth(type)
  const words = values(Math.ceil((count * width) / 4))
  scanner.number.assumedDecimal = conversion.decimalSeparator
  scanner.dateTime.dayFirst = conversion.dayFirst
  const buffer = makeColumnBuffer(type, scanner, fields.bytes, words)
  const rejectedFlags = conversion.rejectedFlags | (stopAtMisfit ? T.IRREGULAR : 0)
  readFieldSpans(fields, buffer, readField, conversion, rejectedFlags, index, stopAtMisfit ? misfits.subarray(0, 1) : misfits)
  const { size, typeFlags, currency, firstFields } = totals
  const bytes = new Uint8Array(words.buffer, 0, size * width)
  const column = makeColumn(type, size, { index: size < count ? index : null, nulls: count - size, bytes })
  return { column, typeFlags, currency, firstFields, misfits: misfits.subarray(0, totals.misfits) }
}

function rejectField(): number {
  return 0
}

/**
 * Parses the trimmed field at the byte range [`start`, `end`), a number with a prefix or suffix such as $5, into the output value at index
 * `slot`. `fieldIndex` identifies the field in `totals`. Returns its type inference bits, or 0 on failure.
 */
type AmountReader = (start: number, end: number, slot: number, fieldIndex: number) => number

function createAmountReader(
  buffer: ColumnBuffer,
  readField: FieldReader,
  { type, currency, allowsMissingSymbol }: Conversion,
  rejectedFlags: number,
): AmountReader {
  if (!isNumber(type)) return rejectField
  let normalizedBuffer: ColumnBuffer | undefined
  return (start, end, slot, fieldIndex) => {
    if (!scanAmount(buffer.scanner.number, buffer.bytes, start, end)) return 0
    const hasSymbol = hasCurrencySymbol(scannedAmount.currency)
    if (hasSymbol ? currency !== NO_CURRENCY && currency !== scannedAmount.currency : !allowsMissingSymbol) return 0
    normalizedBuffer ??= { ...buffer, bytes: scannedAmount.bytes }
    const typeFlags = getAmountTypeFlags(readField(normalizedBuffer, 0, scannedAmount.length, slot))
    if (typeFlags === 0 || typeFlags & rejectedFlags) return 0
    const joinedCurrency = hasSymbol ? joinCurrencies(totals.currency, scannedAmount.currency) : totals.currency
    if (typeFlags & ~totals.amountTypeFlags || joinedCurrency !== totals.currency) totals.firstFields.push(fieldIndex)
    totals.amountTypeFlags |= typeFlags
    totals.currency = joinedCurrency
    return typeFlags
  }
}

function readFieldSpans(
  { bytes, starts, ends }: FieldSpans,
  buffer: ColumnBuffer,
  readField: FieldReader,
  conversion: Conversion,
  rejectedFlags: number,
  index: Int32Array,
  misfits: Int32Array,
): void {
  let size = 0
  let misfitCount = 0
  let seenTypeFlags = 0
  let readAmount: AmountReader | undefined
  totals.firstFields = []
  totals.amountTypeFlags = 0
  totals.currency = NO_CURRENCY
  for (let i = 0; i < starts.length; i++) {
    let start = starts[i]
    let end = ends[i]
    index[i] = -1
    if (end <= start) continue
    let typeFlags = readField(buffer, start, end, size)
    // No parser accepts surrounding whitespace, so a field is trimmed only after parsing fails.
    if (typeFlags === 0) {
      start = trimStart(bytes, start, end)
      end = trimEnd(bytes, start, end)
      if (start < end && end - start < ends[i] - starts[i]) typeFlags = readField(buffer, start, end, size)
      readAmount ??= createAmountReader(buffer, readField, conversion, rejectedFlags)
      if (typeFlags === 0 && readAmount(start, end, size, i) !== 0) {
        index[i] = size++
        continue
      }
    }
    if (typeFlags !== 0 && (typeFlags & rejectedFlags) === 0) index[i] = size++
    else if (isNullField(buffer.scanner, bytes, start, end)) typeFlags = T.NULL_WORD
    else {
      misfits[misfitCount++] = i
      if (misfitCount === misfits.length) break
      continue
    }
    if (typeFlags & ~seenTypeFlags) totals.firstFields.push(i)
    seenTypeFlags |= typeFlags
  }
  totals.size = size
  totals.misfits = misfitCount
  totals.typeFlags = seenTypeFlags | totals.amountTypeFlags
}

/** Returns a text column of `type` whose values point into `bytes`, without copying. `index` is overwritten to mark the null rows. */
function wrapTextFields({ bytes, starts, ends }: FieldSpans, type: DataType, index: Int32Array): Column {
  const nulls = fillTextIndex(starts, ends, index)
  return makeColumn(type, starts.length, { index: nulls ? index : null, nulls, bytes, starts, ends })
}

function fillTextIndex(starts: Int32Array, ends: Int32Array, index: Int32Array): number {
  let nulls = 0
  for (let i = 0; i < starts.length; i++) {
    const isNull = (ends[i] - starts[i]) >> 31
    index[i] = i | isNull
    nulls = (nulls - isNull) | 0
  }
  return nulls
}
