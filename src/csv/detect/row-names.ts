import { getFieldKind } from './field-kind.ts'
import { cleanName } from './names.ts'
import type { SampleRecord } from './sample.ts'

const LABEL_NAME = /(?:^|_)(?:name|id|key|label|code|title|item)$/

/** Returns true if each of `rows` has one field more than `header`, and that extra field is a leading row label, as R writes a table. */
export function hasRowNames(header: SampleRecord, rows: SampleRecord[]): boolean {
  const labels = rows.map(({ fields }) => fields[0])
  if (!rows.every(({ width }) => width === header.width + 1) || rows.every(({ fields }) => fields.at(-1) === '')) return false
  if (labels.includes('') || new Set(labels).size < labels.length) return false
  // R quotes column names and row labels, even if the labels are row numbers.
  const isQuoted = header.quoted && rows.every(({ quoted }) => quoted)
  const isNumber = (field: string): boolean => /^(?:number|blank)$/.test(getFieldKind(field))
  const isMatrix = !labels.some(isNumber) && rows.every(({ fields }) => fields.slice(1).every(isNumber))
  const mayBeNamed = LABEL_NAME.test(cleanName(header.fields[0]))
  if (isQuoted && labels.every((label, i) => label === String(i + 1))) return !mayBeNamed || rows.every(({ fields }) => isNumber(fields[1]))
  return !mayBeNamed && (isQuoted || isMatrix)
}
