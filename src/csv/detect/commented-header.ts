import { describeBody, isDataRow } from './data-row.ts'
import { getFieldKind } from './field-kind.ts'
import { findTableWidth } from './header.ts'
import type { SampleRecord } from './sample.ts'
import { isUnit } from './subheader.ts'

/**
 * Returns the comment in `records` that names the columns, converted to a header record: a labelled comment ("#Fields:"), or else the last
 * comment if data follows it. `isHeaderFirst` is true if the user set `header: true`.
 */
export function findCommentedHeader(records: SampleRecord[], isHeaderFirst: boolean): SampleRecord | undefined {
  const rows = records.filter(({ isComment, nonDataKind }) => !isComment && !nonDataKind)
  const comments = records.filter(({ isComment, nonDataKind, fields }) => isComment && nonDataKind !== 'rule' && /\w/.test(fields.join('')))
  const record = comments.findLast(({ commentNames }) => commentNames?.isLabelled) ?? comments.at(endsWithUnits(comments) ? -2 : -1)
  if (!record?.commentNames || rows.length === 0) return undefined
  const { fields, isLabelled } = record.commentNames
  const width = findTableWidth(rows)
  if (fields.length !== width || fields.some((field) => /^(?:number|date)$/.test(getFieldKind(field)))) return undefined
  const isRepeated = rows[0].fields.join().toLowerCase() === fields.join().toLowerCase()
  // In "# Employees,Revenue" the "#" is part of the first name. One word above a single column may equally be a title.
  const isAmbiguous =
    width === 1 || (comments.length === 1 && record.nonDataKind !== 'ignored' && record.width === width && /^\p{Lu}/u.test(fields[0]))
  const isHeader = isLabelled
    ? !isRepeated
    : !isAmbiguous && (isHeaderFirst ? record === records[0] : isDataRow(rows[0], describeBody(rows, width)))
  return isHeader ? { ...record, fields, width, isComment: false, nonDataKind: undefined, strayQuote: false } : undefined
}

function endsWithUnits(comments: SampleRecord[]): boolean {
  const [names, units] = comments.slice(-2).map(({ commentNames }) => commentNames?.fields ?? [])
  return units !== undefined && names.length === units.length && units.some((field) => field.length > 1 && isUnit(field))
}
