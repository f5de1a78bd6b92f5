import type { Keepable } from '../records/non-data-lines.ts'
import { PLACEHOLDER } from '../records/words.ts'
import { describeBody, listTypedColumns } from './data-row.ts'
import { getFieldKind } from './field-kind.ts'
import { findTableWidth } from './header.ts'
import type { SampleRecord } from './sample.ts'
import { QUALIFIED_NUMBER } from './subheader.ts'

interface HeaderMismatch {
  record: SampleRecord
  expected: string
  actual: string
}

/**
 * Returns the evidence, if any, that the detected `header` is not the real header of `rows`: it looks like a title, or the first rows look
 * like names or settings. A first row of names is not reported if the `keep` option lists 'subheader'.
 */
export function findHeaderMismatch(header: SampleRecord, rows: SampleRecord[], keep: Keepable[]): HeaderMismatch | undefined {
  if (rows.length < 3) return undefined
  const typedColumns = listTypedColumns(describeBody(rows.slice(1), findTableWidth(rows)))
  // With a single typed column, two rows are required, because one word may denote a missing value.
  const words = rows.slice(0, typedColumns.length > 1 ? 1 : 2).flatMap(({ fields }) => typedColumns.map((i) => fields[i] ?? ''))
  const isName = (word: string): boolean => getFieldKind(word) === 'text' && !PLACEHOLDER.test(word) && !QUALIFIED_NUMBER.test(word)
  if (words.length > 1 && words.every(isName) && new Set(words).size === words.length && !keep.includes('subheader'))
    return { record: rows[0], expected: 'values', actual: 'what may be names, and kept them as a row' }
  const hasNumericKey = ({ fields }: SampleRecord): boolean => /^\d/.test(fields[0])
  if (rows.findIndex(hasNumericKey) > 1 && rows.slice(Math.floor(rows.length / 2)).every(hasNumericKey))
    return {
      record: rows[0],
      expected: 'a row with a number or a date first',
      actual: 'what may be lines of settings, and kept them as rows',
    }
  const { fields } = header
  const lastNamed = fields.findLastIndex((field) => field !== '')
  const isSentence = header.spaced && !rows[0].spaced && fields.some((field) => field.includes(' '))
  const isPadded = lastNamed < fields.length - 1 && rows.filter((row) => row.fields[lastNamed + 1]).length * 3 > rows.length
  return isSentence || isPadded
    ? { record: header, expected: 'a name for each column', actual: 'what may be a title, and took it for the header' }
    : undefined
}
