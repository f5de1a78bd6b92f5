import { describeBody, hasNamesInTypedColumns, isDataRow, isKeyValueLine, listTypedColumns, type TableBody } from './data-row.ts'
import { getFieldKind, isTypedKind } from './field-kind.ts'
import { findLongestRun } from './longest-run.ts'
import type { SampleRecord } from './sample.ts'
import { isUnit } from './subheader.ts'

interface TableStart {
  /** The index of the table's first record; those before it are titles. */
  first: number
  header: boolean
}

interface Table extends TableBody {
  width: number
  /** The number of columns, excluding trailing columns that are empty in every record. */
  usedWidth: number
  /** True if blank lines are rare enough to mark section boundaries. False if the file has a blank line after most lines. */
  sectioned: boolean
}

/**
 * The minimum score (1 is a name in every column) for a line to be taken as the header: `adjacent` for a line directly above the first data
 * row, and `apart` for a line further up.
 */
const MIN_SCORE = { adjacent: 0.3, apart: 0.65 }
const MAX_SCORED_FIELDS = 200

/** Returns the table's column count: the field count of the longest sequence of `records` that mostly have the same field count. */
export function findTableWidth(records: SampleRecord[]): number {
  const uncommented = records.filter(({ isComment }) => !isComment)
  const candidates = uncommented.length ? uncommented : records
  // Notes under the table may be padded to a different width than the table.
  const end = candidates.findLastIndex((record) => getUsedWidth(record) > 1) + 1
  const widths = candidates.slice(0, end * 2 >= candidates.length ? end : undefined).map(({ width }) => width)
  // The delimiter is already chosen, so single-field lines are titles and notes, unless nearly all lines have a single field.
  const multiFieldWidths = widths.filter((width) => width > 1)
  const tableWidths = multiFieldWidths.length > 1 && multiFieldWidths.length * 4 >= widths.length ? multiFieldWidths : widths
  const commonWidth = findLongestRun(tableWidths.slice(Math.floor(tableWidths.length / 3))).width
  // A short table may come after a longer list of settings.
  const lastSection = records.slice(records.findLastIndex(({ blankBefore }) => blankBefore))
  return lastSection.length > 1 && lastSection.every(({ width }) => width === lastSection[0].width)
    ? Math.max(commonWidth, lastSection[0].width)
    : commonWidth
}

function isSectioned(records: SampleRecord[]): boolean {
  return records.length < 4 || records.filter(({ blankBefore }) => blankBefore).length * 2 <= records.length
}

/**
 * Returns the indexes of the number and date columns in the `rows` before the first blank line, or else in all `rows`. Only rows of `width`
 * fields count. Returns undefined if blank lines follow most rows.
 */
export function findTypedColumns(rows: SampleRecord[], width: number): number[] | undefined {
  if (!isSectioned(rows)) return undefined
  const gapIndex = rows.findIndex(({ blankBefore }, i) => blankBefore && i > 0)
  const inspectSection = (section: SampleRecord[]): number[] => listTypedColumns(describeBody(section, width))
  const firstSectionColumns = gapIndex < 0 ? [] : inspectSection(rows.slice(0, gapIndex))
  return firstSectionColumns.length ? firstSectionColumns : inspectSection(rows)
}

/**
 * Returns the index in `records` at which the table starts, and whether that record is a header. Scans upward from the first data row: each
 * line replaces the current header candidate unless it scores clearly lower. If `allowsTitles` is false, the index is 0.
 */
export function findTable(records: SampleRecord[], allowsTitles: boolean): TableStart {
  const width = findTableWidth(records)
  const body = describeBody(records, width)
  const table = { ...body, width, usedWidth: Math.max(1, ...body.rows.map(getUsedWidth)), sectioned: isSectioned(records) }
  const firstRow = allowsTitles ? findFirstRow(records, table) : 0
  let [startIndex, headerScore] = [firstRow, 0]
  for (let i = firstRow - 1; i >= 0; i--) {
    const score = scoreHeader(records[i], table)
    const minScore =
      startIndex < firstRow
        ? headerScore * getMinScoreRatio(records.slice(i + 1, startIndex + 1), table)
        : MIN_SCORE[startIndex > i + 1 ? 'apart' : 'adjacent']
    if (score >= minScore) [startIndex, headerScore] = [i, score]
  }
  return {
    first: Math.min(startIndex, records.length - 1),
    header: startIndex === records.length || !isDataRow(records[startIndex], table),
  }
}

/**
 * Returns the index of the first of `records` that is clearly a data row of `table`. If all columns are text, returns the index of the
 * second record in the longest sequence of records that have the table's field count.
 */
function findFirstRow(records: SampleRecord[], table: Table): number {
  const namesIndex = records.findIndex((record) => scoreHeader(record, table) > 0.5 && hasNamesInTypedColumns(record, table))
  const namesRecord = records[namesIndex]
  // "Serial,4711" looks like data, but is not if the header below it has another width or follows a blank line.
  const isAboveNames = (record: SampleRecord, i: number): boolean =>
    i < namesIndex &&
    !isTypedKind(getFieldKind(record.fields[0])) &&
    (getUsedWidth(record) !== getUsedWidth(namesRecord) || namesRecord.blankBefore)
  const isRow = (record: SampleRecord, i: number): boolean => !record.isComment && isDataRow(record, table) && !isAboveNames(record, i)
  const fullRowIndex = table.kinds.some(isTypedKind)
    ? records.findIndex((record, i) => getUsedWidth(record) * 2 > table.width && isRow(record, i))
    : -1
  if (fullRowIndex < 0)
    return (
      findLongestRun(
        records.map((record) => (record.isComment || getUsedWidth(record) < 2 ? 1 : record.width)),
        table.width,
      ).from + 1
    )
  // A short record directly above the first full row is also a row if its values match the columns.
  return fullRowIndex > 0 && !records[fullRowIndex].blankBefore && isRow(records[fullRowIndex - 1], fullRowIndex - 1)
    ? fullRowIndex - 1
    : fullRowIndex
}

/** Scores `record` as the header of `table`: 1 for a word in every column, and less for empty fields, values, units and prose. */
function scoreHeader(record: SampleRecord, table: Table): number {
  const isUnsplit = record.fields[0].includes(' ')
    ? getUsedWidth(record) === 1 && table.usedWidth > 1
    : record.width === 1 && table.width > 2
  // A comment marker is not a column name.
  if (isUnsplit || isKeyValueLine(record, table) || (record.isComment && !/[\p{L}\d]/u.test(record.fields[0]))) return 0
  const fields = record.fields.slice(0, Math.min(getUsedWidth(record), MAX_SCORED_FIELDS))
  const width = Math.min(table.usedWidth, MAX_SCORED_FIELDS)
  const kinds = fields.map((field) =>
    field === '' ? 'gap' : /^(?:number|date)$/.test(getFieldKind(field)) ? 'value' : isUnit(field) ? 'unit' : 'word',
  )
  // Numbers are column names, such as years or wavelengths, if they make up most of the fields.
  const isSeries =
    kinds.filter((kind) => kind === 'value').length * 2 > fields.length || (hasNamesInTypedColumns(record, table) && fields.length < 4)
  const scores = { word: 1, unit: 0.8, gap: 0.4, value: isSeries ? 0.8 : -0.5 }
  // A leading index column may be unnamed.
  const total = kinds.reduce((sum, kind, i) => sum + (i === 0 && kind === 'gap' && fields[1] ? scores.word : scores[kind]), 0)
  const proseFactor = record.isComment ? 0.4 : record.spaced && !table.rows.at(-1)?.spaced ? 0.6 : 1
  return (Math.min(total, width) / (width + Math.max(0, fields.length - table.width))) * proseFactor
}

/**
 * Returns the fraction of the current header candidate's score that an earlier line needs to replace it as the header of `table`. `below`
 * holds the records after that line, up to and including the current candidate.
 */
function getMinScoreRatio(below: SampleRecord[], table: Table): number {
  const header = below[below.length - 1]
  const isSeparated = below.some((record) => (table.sectioned && record.blankBefore) || (record !== header && record.width !== table.width))
  if (hasNamesInTypedColumns(header, table)) return isSeparated ? 1.3 : 0.9
  return isSeparated ? 0.9 : 0.65
}

/** Returns the number of `fields`, excluding trailing empty fields. */
function getUsedWidth({ fields }: SampleRecord): number {
  return fields.findLastIndex((field) => field !== '') + 1
}
