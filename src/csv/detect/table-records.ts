import type { Keepable } from '../records/non-data-lines.ts'
import { findCommentedHeader } from './commented-header.ts'
import type { SampleRecord } from './sample.ts'

interface TableRecords {
  /** All sampled records except those that start with the prefix in the `comment` option. Each is either read as data or reported. */
  visible: SampleRecord[]
  /** The records used to detect the table's column count and header. Non-data lines, such as lines of dashes, are normally excluded. */
  records: SampleRecord[]
  /** The header record, if the column names were found in a comment line such as "#Fields: a,b". Otherwise undefined. */
  commentedHeader: SampleRecord | undefined
}

/**
 * Separates the table's records in `sampled` from comments, lines of dashes and lines such as "(12 rows)". `header` is the user's header
 * option, and `keep` lists the kinds of line to read as data anyway.
 */
export function selectTableRecords(sampled: SampleRecord[], header: boolean | string[] | undefined, keep: Keepable[]): TableRecords {
  const commentedHeader = header === undefined || header === true ? findCommentedHeader(sampled, header === true) : undefined
  const visible = sampled.flatMap((record) =>
    record.start === commentedHeader?.start ? [commentedHeader] : record.nonDataKind === 'ignored' ? [] : [record],
  )
  const dataRecords = visible.filter(
    ({ nonDataKind, isComment, start }) => !nonDataKind && !(isComment && commentedHeader && start > commentedHeader.start),
  )
  // Dashes are data in a single column without a header, or if `keep` lists 'rule'.
  const keepsRules =
    dataRecords.length === 0 || keep.includes('rule') || (header === false && dataRecords.every(({ width }) => width === 1))
  return { visible, records: keepsRules ? visible : dataRecords, commentedHeader }
}
