import type { Keepable, NonDataKind } from '../records/non-data-lines.ts'
import { PLACEHOLDER } from '../records/words.ts'
import { describeBody, listTypedColumns } from './data-row.ts'
import { getFieldKind } from './field-kind.ts'
import { cleanName } from './names.ts'
import type { SampleRecord } from './sample.ts'

const MAX_LINES = 5

const UNIT =
  /^(?:[[({].*[\])}]|[%‰°$€£].{0,8}|[kMGmµμu]?(?:m|g|l|L|s|V|A|W|Wh|Hz|Pa|J|bar|mol)[23²³]?(?:[/*· ][^\s/*·]{1,6})*|cm|nm|hPa|min|sec|ft|lbs?|ppm|ppb|psi|rpm|dB|mph|EUR|USD|GBP|(?:deg|degree|meter|metre|second|percent|volt)s?(?:[ _]?\w+)?|UTC|[YMDyhmsd]{2,4}(?:[-/.: ][YMDyhmsdH]{2,4})+)$/

/** Matches a field that describes a column: a survey question, a format code such as 15s, or a word such as "units". */
const DESCRIPTION = /\?$|^\d+[sdn]$|^(?:units?|text|string)$/i

/** Matches a number with a qualifier, such as <0.5, 1.2*, 10-20 or 5 kg. Does not match units that start with a digit, such as 1/s. */
export const QUALIFIED_NUMBER = /^(?:[<>≤≥~≈±(]=?|ca?\.|approx\.?)? ?[-+]?(?!1\/[a-z]|1[.,]?000 |10\^)[.,]?\d/i

/** Returns true if `field` looks like a unit or a format, such as kg, (m/s) or YYYY-MM-DD. */
export function isUnit(field: string): boolean {
  return UNIT.test(field)
}

/**
 * Returns the kind (comment, line of dashes, or line of units or names) of each consecutive non-data line directly under `header`. `below`
 * holds all records after `header`. Stops at the first kind that `keep` lists, which is read as data.
 */
export function classifyLinesUnderHeader(header: SampleRecord, below: SampleRecord[], keep: Keepable[]): NonDataKind[] {
  const rows = below.filter(({ nonDataKind }) => !nonDataKind)
  const body = describeBody(rows.slice(Math.min(MAX_LINES, rows.length - 1)), header.width)
  const typedColumns = listTypedColumns(body)
  const kinds: NonDataKind[] = []
  for (const record of below.slice(0, MAX_LINES)) {
    const laterRows = rows.filter(({ start }) => start > record.start)
    const isSubheader = (): boolean => describesColumns(record, header, typedColumns, laterRows, kinds.includes('subheader'))
    const kind = record.isComment ? 'comment' : isHeaderUnderline(record, header) ? 'rule' : isSubheader() ? 'subheader' : undefined
    if (!kind || keep.includes(kind)) break
    kinds.push(kind)
  }
  return kinds
}

/**
 * Returns true if the record is a line of dashes or equals signs that underlines `header`. Dashes may also denote missing values, so each
 * field must have at least three characters, or the length of its column's name.
 */
function isHeaderUnderline({ fields, width, nonDataKind }: SampleRecord, header: SampleRecord): boolean {
  if (width !== header.width) return nonDataKind === 'rule'
  return (
    fields.every((field, i) => /^[-=:+]*$/.test(field) && field.length >= Math.min(3, header.fields[i].length)) &&
    fields.some(({ length }) => length > 1)
  )
}

/**
 * Returns true if `fields` is a subheader: a line of units or further names under `header`. `typedColumns` lists the number and date
 * columns, `laterRows` holds the rows after the line, and `followsSubheader` is true if another subheader precedes it.
 */
function describesColumns(
  { fields }: SampleRecord,
  header: SampleRecord,
  typedColumns: number[],
  laterRows: SampleRecord[],
  followsSubheader: boolean,
): boolean {
  const normalizeName = (name = ''): string => cleanName(name).replaceAll('_', '') || name
  const describesColumn = (i: number): boolean =>
    isUnit(fields[i]) || DESCRIPTION.test(fields[i]) || normalizeName(fields[i]) === normalizeName(header.fields[i])
  const filledIndexes = [...fields.keys()].filter((i) => fields[i] !== '')
  const indexes = filledIndexes.filter((i) => typedColumns.includes(i) && !PLACEHOLDER.test(fields[i]))
  const isValueAt = (i: number): boolean =>
    !/text|code|blank/.test(getFieldKind(fields[i])) || (QUALIFIED_NUMBER.test(fields[i]) && !describesColumn(i))
  if (indexes.length === 0 || laterRows.length === 0 || filledIndexes.some(isValueAt)) return false
  // A second header level leaves the key column empty, which no data row does.
  if (fields[0] === '' && laterRows.every((row) => row.fields[0] !== '')) return true
  const distinctWordCount = new Set(indexes.map((i) => fields[i].toLowerCase())).size
  // More evidence is required if the record also has ordinary text: Bob,A and Bob,(absent),(absent) are rows.
  const hasText = filledIndexes.some((i) => !typedColumns.includes(i) && !describesColumn(i))
  const isDescribed = indexes.filter(describesColumn).length * 2 >= indexes.length
  return hasText ? distinctWordCount > (isDescribed ? 1 : 3) : isDescribed || followsSubheader || distinctWordCount > 1
}
