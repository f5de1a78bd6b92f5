import { type FieldKind, getFieldKind, isTypedKind } from './field-kind.ts'
import type { SampleRecord } from './sample.ts'

/** A summary of the data rows of a table. */
export interface TableBody {
  /** The sampled records that have as many fields as the table has columns. */
  rows: SampleRecord[]
  /** The predominant field kind of each column, or 'text' if no kind predominates. */
  kinds: FieldKind[]
  /** Words that denote a missing value, inferred from their occurrence in several numeric columns. */
  nullMarkers: Set<string>
}

const MAX_SAMPLED_ROWS = 12
const MAX_SAMPLED_COLUMNS = 200
/** Matches a year, optionally followed by the digits of a quarter, a month or a date: 2024, 20241, 202401 or 20240131. */
const PERIOD = /^(?:1[6-9]|2[01])\d\d(?:[1-4]|(?:0[1-9]|1[0-2])(?:[0-3]\d)?)?$/
const YEAR = /^(?:19|20)\d\d$/

/** Returns the `records` that have `width` fields, with the field kind of each column and the words that denote missing values. */
export function describeBody(records: SampleRecord[], width: number): TableBody {
  const rows = records.filter((record) => record.width === width)
  // The latter half of the rows has no titles or headers. Trailing notes that are padded to the table's width are excluded.
  const end = rows.findLastIndex(({ fields }) => fields.some((field, i) => i > 0 && field !== '')) + 1 || rows.length
  // A short table may have more titles than rows.
  const latterHalf = rows.slice(Math.max(Math.floor(end / 2), end > MAX_SAMPLED_ROWS ? 0 : end - 3), end)
  const step = Math.ceil(latterHalf.length / MAX_SAMPLED_ROWS)
  const sampledRows = latterHalf.filter((_, i) => i % step === 0)
  const kinds = Array.from({ length: Math.min(width, MAX_SAMPLED_COLUMNS) }, (_, i) => {
    const fieldKinds = sampledRows.map(({ fields }) => getFieldKind(fields[i])).filter((kind) => kind !== 'blank')
    return fieldKinds.find((kind) => fieldKinds.filter((other) => other === kind).length > fieldKinds.length * 0.6) ?? 'text'
  })
  return { rows, kinds, nullMarkers: findNullMarkers(rows.slice(Math.max(Math.ceil(end / 2), end - MAX_SAMPLED_ROWS), end), kinds.length) }
}

/** Returns the indexes of the columns whose entry in `kinds` is a number, an amount or a date. */
export function listTypedColumns({ kinds }: TableBody): number[] {
  return [...kinds.keys()].filter((i) => ['number', 'amount', 'date'].includes(kinds[i]))
}

function findNullMarkers(rows: SampleRecord[], width: number): Set<string> {
  const [words, nullMarkers] = [new Set<string>(), new Set<string>()]
  for (let i = 0; i < width; i++) {
    const fields = new Set(rows.map((row) => row.fields[i]))
    if (![...fields].some((field) => /^-?\d/.test(field))) continue
    for (const field of fields) if (/^\p{L}/u.test(field)) (words.has(field) ? nullMarkers : words).add(field)
  }
  return nullMarkers
}

/**
 * Compares `fields` with the usual value kind (number, date and so on) of each non-text column in `kinds`. Returns the indexes of the
 * columns that match (`alike`) and that differ (`unlike`). Blank fields and `nullMarkers` never count as different.
 */
function compareFieldKinds({ fields }: SampleRecord, { kinds, nullMarkers }: TableBody): { alike: number[]; unlike: number[] } {
  const fieldKinds = kinds.flatMap((kind, i) => (isTypedKind(kind) ? [[i, getFieldKind(fields[i] ?? '')] as const] : []))
  const matching = fieldKinds.filter(([i, kind]) => kind === kinds[i]).map(([i]) => i)
  return {
    alike: matching,
    unlike: fieldKinds.filter(([i, kind]) => kind !== 'blank' && kind !== kinds[i] && !nullMarkers.has(fields[i])).map(([i]) => i),
  }
}

/** Returns true if `record` is clearly a data row rather than a header: it has numbers, dates and so on where the rows of `body` do. */
export function isDataRow(record: SampleRecord, body: TableBody): boolean {
  const { alike: matching, unlike: mismatching } = compareFieldKinds(record, body)
  // A word between values is an irregular value. Before or after the values, it may be a column name next to numeric column names.
  const areMismatchesInterior =
    mismatching.length * 2 <= matching.length && mismatching.every((i) => i > matching[0] && i < matching[matching.length - 1])
  if (isKeyValueLine(record, body)) return false
  if (!areMismatchesInterior) return mismatching.length === 1 && hasConstant(record, body)
  return matching.length > 0
    ? !areNumericNames(record, matching, body)
    : hasNullInTypedColumn(record, body) || hasConstant(record, body) || hasRecurringFields(record, body)
}

/** Returns true if `fields` is a key-value line such as "From:,2024-01-01", and the last of `rows` has no such key. */
export function isKeyValueLine({ fields }: SampleRecord, { rows }: TableBody): boolean {
  return fields[0].endsWith(':') && fields.some((field) => /^\d/.test(field)) && !rows.at(-1)?.fields[0].endsWith(':')
}

/** Returns true if a field of `record` is repeated in its column in every later row of `body`. A column name would not be. */
function hasConstant(record: SampleRecord, body: TableBody): boolean {
  const rowsBelow = listRowsBelow(record, body)
  return rowsBelow.length > 4 && record.fields.some((field, i) => field !== '' && rowsBelow.every((row) => row[i] === field))
}

/**
 * Returns true if `fields` has a word such as NULL, an unlikely column name, in a column that `kinds` gives as non-text. "Na" (sodium) is
 * exempt.
 */
function hasNullInTypedColumn({ fields }: SampleRecord, { kinds }: TableBody): boolean {
  return kinds.some((kind, i) => isTypedKind(kind) && fields[i] && fields[i] !== 'Na' && getFieldKind(fields[i]) === 'blank')
}

/** Returns true if `record` has column names in the columns where the rows of `body` have typed values. */
export function hasNamesInTypedColumns(record: SampleRecord, body: TableBody): boolean {
  const { alike: matching, unlike: mismatching } = compareFieldKinds(record, body)
  return matching.length > 0 ? areNumericNames(record, matching, body) : mismatching.length * 2 > body.kinds.filter(isTypedKind).length
}

function listRowsBelow(record: SampleRecord, { rows }: TableBody): string[][] {
  return rows.filter(({ start }) => start > record.start).map(({ fields }) => fields)
}

/** Returns true if fields of `record` recur in their columns in later rows of `body`, which suggests that it is data and not a header. */
function hasRecurringFields(record: SampleRecord, body: TableBody): boolean {
  const { fields } = record
  const otherRows = listRowsBelow(record, body).filter((row) => row.some((field, i) => field !== fields[i]))
  const repeats = fields.map((field, i) => {
    const matchingRows = field === '' ? [] : otherRows.filter((row) => row[i] === field)
    // Survey exports mark a selected option with the column's name, and leave the column empty otherwise.
    return matchingRows.length && otherRows.some((row) => row[i] !== field && row[i] !== '') ? matchingRows : []
  })
  if (repeats.some(({ length }) => length > Math.max(1, otherRows.length / 5))) return true
  // A name may recur by chance in a column of many distinct words, and a single row, such as a second header, may repeat several.
  const categories = repeats.filter(
    ({ length }, i) => length > 0 && new Set(otherRows.map((row) => row[i])).size <= Math.max(2, otherRows.length / 3),
  )
  return categories.length > 1 && new Set(categories.flat()).size > 1
}

/**
 * Returns true if the numbers of `record` at `indexes` are column names, such as years, wavelengths or positions: a series that differs
 * from the values below it in `body`.
 */
function areNumericNames(record: SampleRecord, indexes: number[], body: TableBody): boolean {
  const selectFields = (row: string[]): string[] => indexes.map((i) => row[i])
  const candidates = selectFields(record.fields)
  const rowsBelow = listRowsBelow(record, body).slice(0, 20).map(selectFields)
  const values = rowsBelow.flat().filter((field) => field !== '')
  const steps = listSteps(candidates)
  const trend = Math.abs(steps.reduce((sum, step) => sum + Math.sign(step), 0))
  const isEvenlySpaced = hasEvenSteps(candidates) && !rowsBelow.some(hasEvenSteps)
  // The periods may repeat for a second measure. A period in the first field of a row of text is the row's key.
  if (candidates.every((field) => (steps.length ? PERIOD : YEAR).test(field))) {
    const isKey = indexes[0] === 0 && candidates.length < record.fields.length
    return (
      isEvenlySpaced || (trend * 3 >= steps.length && !isKey && values.filter((field) => PERIOD.test(field)).length <= values.length * 0.8)
    )
  }
  if (!candidates.every((field) => /^\d+$/.test(field)) || trend < Math.max(1, steps.length)) return false
  // pandas writes positions from 0 for a table without names, after an unnamed index.
  if (steps[0] === 1 && ((isEvenlySpaced && candidates.length > 7) || `${record.fields[0]} ${candidates[0]}` === ' 0')) return true
  const maxMagnitude = Math.max(...values.map((field) => Math.abs(Number(field.replace(',', '.')))))
  const isLarger = Math.min(...candidates.map(Number)) > maxMagnitude * (steps.length > 1 ? 2 : 20)
  return (
    values.length > 0 &&
    values.every((field) => /[.,]/.test(field)) &&
    (isLarger || (isEvenlySpaced && (candidates.length > 3 || candidates[0] === '0')))
  )
}

function listSteps(fields: string[]): number[] {
  return fields.slice(1).map((field, i) => Number(field) - Number(fields[i]))
}

function hasEvenSteps(fields: string[]): boolean {
  const steps = listSteps(fields)
  return steps.length > 1 && steps.every((step) => step === steps[0] && step > 0) && /^\d+$/.test(fields[0])
}
