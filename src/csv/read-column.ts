import { type Column, getSlots, makeColumn } from '../columns/column.ts'
import { type DistinctValues, findDistinctValues } from '../columns/distinct.ts'
import { getMaxDistinctCount } from '../columns/intern.ts'
import { createScratchBuffer } from '../columns/memory.ts'
import { CsvhiveError } from '../error.ts'
import type { ColumnDecoder, TextColumnDecoder } from './decode/column-decoder.ts'
import { DictionaryDecoder } from './decode/dictionary.ts'
import { ValueDecoder } from './decode/value-decoder.ts'
import { hasCurrencySymbol, joinCurrencies, NO_CURRENCY } from './fields/amount.ts'
import { type Conversion, type ConvertedFields, convertFields } from './fields/convert.ts'
import { convertDeclared } from './fields/list.ts'
import { classifyField, type Scanner } from './fields/scanner.ts'
import * as T from './fields/type-flags.ts'
import { ALL_NULL, computeConversionId } from './infer/conversion-id.ts'
import { type Example, listIrregularExamples, MAX_IRREGULAR_EXAMPLES, type Profile } from './infer/observations.ts'
import { resolveConversion } from './infer/resolve.ts'
import type { InferenceContext } from './infer/setting.ts'
import { decodeFieldAt, type FieldSpans } from './records/fields.ts'
import { startsWith } from './records/lines.ts'
import { trimEnd, trimStart } from './records/words.ts'

/** The field parser and type inference state of one column, while a batch of rows is read. */
export interface ColumnReader {
  scanner: Scanner
  setting: InferenceContext
  /** The summary of the column's fields seen so far, in earlier batches and in this one, from which its type is inferred. */
  profile: Profile
  /** The column's final type and parsing rules. Undefined while the type is still being inferred. */
  finalConversion: Conversion | undefined
}

export interface ReadColumn {
  /** The converted values. Their buffers are reused, so they are valid only until the next column is read. */
  column: Column
  conversionId: number
  /** The rows whose field does not fit the declared type. */
  misfits: Int32Array
}

type Locate = (row: number) => Pick<Example, 'source' | 'line' | 'row'>

const getMisfitBuffer = createScratchBuffer(Int32Array)

/**
 * Returns a column's type and parsing rules: `finalConversion` if set, or else those inferred from `profile` (the summary of its fields so
 * far) and `setting`. Nonzero `predictedFlags` replace the profile's flags of the value kinds seen.
 */
export function getCurrentConversion({ finalConversion, profile, setting }: ColumnReader, predictedFlags = 0): Conversion {
  return finalConversion ?? resolveConversion(predictedFlags ? { ...profile, typeFlags: predictedFlags } : profile, setting, false)
}

/**
 * Returns bit flags for the kinds of value (number, date and so on) in a column's first 16 fields, so that a decoder can be chosen early.
 * Returns 0 if `profile` already has such flags or `finalConversion` is set. Does not modify `profile`.
 */
export function predictTypeFlags({ scanner, profile, finalConversion }: ColumnReader, { bytes, starts, ends }: FieldSpans): number {
  if (finalConversion || profile.typeFlags) return 0
  return starts.subarray(0, 16).reduce((typeFlags, start, i) => typeFlags | classifyField(scanner, bytes, start, ends[i]), 0)
}

/**
 * Converts the fields in `decoder` to the narrowest type that fits them and the fields that `reader` saw earlier. `locate` maps a row to
 * its input line. If `typesOnly` is set, the result may hold only distinct fields. Returns undefined, with `reader` unchanged, if `decoder`
 * already parsed values with a type or format that no longer applies.
 */
export function readColumn(decoder: ColumnDecoder, reader: ColumnReader, locate: Locate, typesOnly: boolean): ReadColumn | undefined {
  if (decoder instanceof ValueDecoder) return completeDecodedValues(decoder, reader, locate)
  if (decoder instanceof DictionaryDecoder) {
    const { fields, rows } = decoder.getDeferredFields()
    const { converted, conversionId } = readFieldSpans(fields, reader, (i) => locate(rows[i]))
    const result = typesOnly ? { column: converted.column, misfits: getMisfitBuffer(0) } : expandDictionary(converted, decoder, fields)
    return { ...result, conversionId: rows.length ? conversionId : ALL_NULL }
  }
  const { converted, conversionId } = readFieldSpans((decoder as TextColumnDecoder).getFieldSpans(), reader, locate)
  converted.column.repeats = false
  return { column: converted.column, conversionId, misfits: converted.misfits }
}

function completeDecodedValues(decoder: ValueDecoder, reader: ColumnReader, locate: Locate): ReadColumn | undefined {
  const { profile, setting } = reader
  const previousProfile = { ...profile, examples: [...profile.examples] }
  const { fields, rows } = decoder.getDeferredFields()
  const { conversion, converted, conversionId } = readFieldSpans(fields, reader, (i) => locate(rows[i]))
  const column = isSameConversion(conversion, decoder.conversion, setting) ? decoder.buildColumn(converted.column, rows) : undefined
  if (!column) Object.assign(profile, previousProfile)
  return column && { column, conversionId, misfits: converted.misfits.map((i) => rows[i]) }
}

/** Returns true if conversions `a` and `b` give the same result for every field. */
function isSameConversion(a: Conversion, b: Conversion, { declared }: InferenceContext): boolean {
  return computeConversionId(a, -1, declared !== undefined) === computeConversionId(b, -1, declared !== undefined)
}

function readFieldSpans(
  fields: FieldSpans,
  reader: ColumnReader,
  locate: Locate,
): { conversion: Conversion; converted: ConvertedFields; conversionId: number } {
  const { scanner, setting, profile, finalConversion } = reader
  if (scanner.trim || scanner.nullValues) applyTrimAndNullValues(fields, scanner)
  const [conversion, converted] = finalConversion
    ? [finalConversion, applyConversion(finalConversion, fields, reader)]
    : inferAndConvert(fields, reader, locate)
  if (converted.misfits.length && !setting.declared) {
    const { source, line } = locate(converted.misfits[0])
    throw new CsvhiveError('INPUT', `${source}, line ${line}: the input changed while it was being read. Run again once it is complete.`)
  }
  return { conversion, converted, conversionId: computeConversionId(conversion, profile.typeFlags, !!setting.declared) }
}

function applyConversion(conversion: Conversion, fields: FieldSpans, { scanner, setting }: ColumnReader): ConvertedFields {
  return setting.declared ? convertDeclared(fields, conversion, scanner) : convertFields(fields, conversion, scanner, true)
}

/**
 * Converts `fields` to the type inferred from the fields that `reader` has seen, and repeats with a wider type until all fit. `locate` maps
 * a field's index to its input line.
 */
function inferAndConvert(fields: FieldSpans, reader: ColumnReader, locate: Locate): [Conversion, ConvertedFields] {
  const { scanner, setting, profile } = reader
  const isText = (): boolean => !setting.declared && resolveConversion(profile, setting, false).type.kind === 'string'
  const observeField = createFieldObserver(fields, reader, locate)
  scanner.number.maxIntegerDigits = scanner.number.scale = 0
  for (let conversion = resolveConversion(profile, setting, false); ; ) {
    // Conversion does not parse the fields of a text column, so classify them here until the column gets a type or the profile is closed.
    if (!profile.closed && !setting.declared && conversion.type.kind === 'string') {
      for (let i = 0; i < fields.starts.length && !profile.closed; i++) if (observeField(i) && !isText()) break
      conversion = resolveConversion(profile, setting, false)
    }
    const converted = applyConversion(conversion, fields, reader)
    if (converted.typeFlags & ~profile.typeFlags || converted.currency || hasCurrencySymbol(profile.currency))
      for (const i of converted.firstFields) observeField(i)
    for (const i of converted.misfits) observeField(i)
    if (setting.declared) profile.typeFlags |= converted.typeFlags
    profile.whole = Math.max(profile.whole, scanner.number.maxIntegerDigits)
    profile.scale = Math.max(profile.scale, scanner.number.scale)
    const wider = resolveConversion(profile, setting, false)
    if (isSameConversion(wider, conversion, setting)) return [wider, converted]
    conversion = wider
  }
}

function applyTrimAndNullValues(fields: FieldSpans, { trim, nullValues = [] }: Scanner): void {
  const { bytes, starts, ends } = fields
  fields.verbatim = false
  for (let i = 0; i < starts.length; i++) {
    if (ends[i] < starts[i]) continue
    const start = trimStart(bytes, starts[i], ends[i])
    const end = trimEnd(bytes, start, ends[i])
    let isNull = trim && start === end && ends[i] > starts[i]
    for (const value of nullValues) isNull ||= value.length === end - start && (start === end || startsWith(bytes, start, value))
    if (trim) starts[i] = start
    if (trim || isNull) ends[i] = isNull ? starts[i] - 1 : end
  }
}

/**
 * Returns a function that tests which types field `i` of `fields` can be parsed as. If that shows something new about the column, the
 * function records it in `profile` (the summary of the column's fields), with the line from `locate`, and returns true.
 */
function createFieldObserver(fields: FieldSpans, { scanner, profile, setting }: ColumnReader, locate: Locate): (i: number) => boolean {
  const { bytes, starts, ends } = fields
  return (i) => {
    if (ends[i] < starts[i]) return false
    const typeFlags = classifyField(scanner, bytes, starts[i], ends[i]) & (setting.declared ? ~T.IRREGULAR : -1)
    // A declared column may have a currency symbol on only some of its numbers.
    const currency = setting.declared && !hasCurrencySymbol(scanner.currency) ? NO_CURRENCY : scanner.currency
    if (!(typeFlags & (~profile.typeFlags | T.IRREGULAR)) && joinCurrencies(profile.currency, currency) === profile.currency) return false
    const value = decodeFieldAt(fields, i).slice(0, 200)
    const irregular = listIrregularExamples(profile)
    if (irregular.some((example) => example.value === value)) return false
    profile.closed = (typeFlags & T.IRREGULAR) !== 0 && irregular.length === MAX_IRREGULAR_EXAMPLES
    profile.typeFlags |= typeFlags
    profile.currency = joinCurrencies(profile.currency, currency)
    profile.examples.push({ typeFlags, currency, value, ...locate(i) })
    return true
  }
}

/** Expands `converted`, which has one value per distinct field, to one value per row using the index of `decoder`. */
function expandDictionary(
  converted: ConvertedFields,
  decoder: DictionaryDecoder,
  { verbatim }: FieldSpans,
): Omit<ReadColumn, 'conversionId'> {
  let { index, nulls: nullCount } = decoder.getRowCodes()
  const valueCount = index.length - nullCount
  const { misfits } = converted
  const column = verbatim ? converted.column : removeDuplicates(converted.column)
  const slots = column.index
  const misfitRows = getMisfitBuffer(misfits.length ? index.length : 0)
  let misfitCount = 0
  if (slots) {
    for (const field of misfits) slots[field] = -2
    for (let row = 0; row < index.length; row++) {
      if (index[row] < 0) continue
      const slot = slots[index[row]]
      if (slot === -2) misfitRows[misfitCount++] = row
      nullCount += slot >>> 31
      index[row] = slot | (slot >> 31)
    }
  }
  const { type, size, bytes, starts, ends, children } = column
  const repeats = children.length ? undefined : size <= getMaxDistinctCount(valueCount) * 1.25
  return {
    column: makeColumn(type, size, { index, nulls: nullCount, bytes, starts, ends, children, repeats }),
    misfits: misfitRows.subarray(0, misfitCount),
  }
}

/**
 * Returns `column` without duplicate values. Fields that differ only in quotes or padding have the same text, and Arrow's reader requires
 * unique dictionary entries. Entries that an option made null are removed.
 */
function removeDuplicates(column: Column): Column {
  if (column.starts.length === 0 || column.children.length) return column
  const { values: valueCount, index } = findDistinctValues(column, getSlots(column), true) as DistinctValues
  if (valueCount.length === column.length) return column
  const [starts, ends] = [column.starts, column.ends].map((bounds) => (valueCount.index as Int32Array).map((slot) => bounds[slot]))
  return makeColumn(column.type, valueCount.length, { index, bytes: column.bytes, starts, ends })
}
