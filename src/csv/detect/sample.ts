import { createCursor } from '../records/create-cursor.ts'
import { decodeFields, decodeUtf8 } from '../records/fields.ts'
import { findLineEnd, findNextLine, isLineBreak, SPACE, skipSeparators, startsWith } from '../records/lines.ts'
import { isPlainComment, isRowCount, isRule } from '../records/non-data-lines.ts'
import { INCOMPLETE, QuoteScope, type RecordCursor, splitRecord } from '../records/split-record.ts'
import { hasSpaceAfterDelimiter } from '../records/suspects.ts'
import type { RecordDialect } from '../records/syntax.ts'
import { countCommentLines, findNamesInComment } from './comments.ts'

/** A record near the top of a file. */
export interface SampleRecord {
  /** The trimmed text of each field. */
  fields: string[]
  /** The number of fields in the record. It exceeds `fields.length` if the record has more than `MAX_COLUMNS` fields. */
  width: number
  start: number
  end: number
  next: number
  /** The zero-based number of the record's first line, counted from the start of the sampled text. */
  line: number
  nextLine: number
  blankBefore: boolean
  /** True if the record is one of the leading comment lines of the file. */
  isComment: boolean
  /**
   * The fields of a leading comment line, read as possible column names. `isLabelled` is true if a label such as "Fields:" precedes them.
   */
  commentNames?: { fields: string[]; isLabelled: boolean } | undefined
  /**
   * The kind of non-data line, or undefined for an ordinary record. 'rule' is a line of dashes, 'row-count' is a line such as "(12 rows)",
   * and 'ignored' is a line that starts with the dialect's `comment` prefix.
   */
  nonDataKind?: 'rule' | 'row-count' | 'comment' | 'ignored' | undefined
  strayQuote: boolean
  /** True if the record starts with a quote. */
  quoted: boolean
  /** True if a space follows a delimiter in the record. */
  spaced: boolean
}

const MAX_NAMED_COMMENTS = 4
const MAX_RECORDS = 250
const MAX_VALUES = 600
/**
 * The minimum number of records to parse for header detection, however many fields they have: enough for a title, a header and some rows.
 */
export const MIN_SAMPLE_RECORDS = 16

/**
 * Parses the first records of the complete `lines` in `dialect`. If `isFinal` is set, no more text follows, so an unclosed quote is literal
 * text. If `keepsFormulas` is set, Excel's ="text" is kept as is, not reduced to text.
 */
export function sampleRecords(lines: Uint8Array, dialect: RecordDialect, isFinal: boolean, keepsFormulas: boolean): SampleRecord[] {
  const cursor = createCursor(lines, dialect, isFinal, keepsFormulas)
  const leadingCommentLines = countCommentLines(decodeUtf8(lines, 0, Math.min(lines.length, 1 << 20)))
  const { bytes, end, syntax } = cursor
  const records: SampleRecord[] = []
  let [offset, line, commentCount, valueCount, blankBefore] = [0, 0, 0, 0, false]
  while (offset < end && records.length - commentCount < (valueCount < MAX_VALUES ? MAX_RECORDS : MIN_SAMPLE_RECORDS)) {
    const isBlank = isLineBreak(bytes[skipSeparators(bytes, offset, syntax.delimiter)])
    const isIgnored = startsWith(bytes, offset, syntax.comment)
    if (isBlank || (isIgnored && commentCount < records.length)) {
      blankBefore ||= isBlank
      offset = findNextLine(bytes, offset, end)
      line++
      continue
    }
    const text = decodeUtf8(bytes, offset, findLineEnd(bytes, offset, Math.min(end, offset + (1 << 16))))
    const isLaterComment = commentCount < records.length && syntax.delimiter[0] === SPACE && isPlainComment(text)
    const nonDataKind = isIgnored
      ? 'ignored'
      : isRule(text)
        ? 'rule'
        : isRowCount(text)
          ? 'row-count'
          : isLaterComment
            ? 'comment'
            : undefined
    const isComment = commentCount === records.length && (isIgnored || line < leadingCommentLines)
    const commentNames =
      isComment && (isIgnored || leadingCommentLines - line <= MAX_NAMED_COMMENTS)
        ? parseCommentNames(cursor, offset, text, dialect)
        : undefined
    const next = isComment ? splitRecord(cursor, offset, QuoteScope.LINE) : splitWithExpectedWidth(cursor, offset, records.at(-1)?.width)
    if (next === INCOMPLETE) break
    const fields = decodeTrimmedFields(cursor)
    const filledCount = fields.filter((field) => field !== '').length
    const isEmptyRecord = filledCount === 0 && !lines.subarray(offset, next).includes(syntax.quote)
    const location = {
      start: offset,
      end: cursor.recordEnd,
      next: Math.min(next, lines.length),
      line,
      nextLine: line + 1 + cursor.innerBreaks,
    }
    const formatting = {
      strayQuote: cursor.strayField >= 0,
      quoted: bytes[offset] === syntax.quote,
      spaced: hasSpaceAfterDelimiter(cursor),
    }
    if (!isEmptyRecord)
      records.push({
        ...location,
        ...formatting,
        fields,
        width: cursor.fieldCount,
        blankBefore,
        isComment,
        commentNames,
        nonDataKind,
      })
    if (isComment) commentCount++
    else valueCount += filledCount
    blankBefore = isEmptyRecord
    line = location.nextLine
    offset = next
  }
  return records
}

/**
 * Splits the record at `offset` into fields in `cursor`, and returns the offset of the next record. If it has more fields than `width` (the
 * previous record's count), it is parsed again as a single line or with lenient quoting, if that gives `width` fields.
 */
function splitWithExpectedWidth(cursor: RecordCursor, offset: number, width: number | undefined): number {
  const next = splitRecord(cursor, offset, QuoteScope.ANY)
  const isJoined = cursor.innerBreaks > 0
  if (next === INCOMPLETE || width === undefined || cursor.fieldCount <= width || (isJoined && cursor.syntax.unquotedEscape < 0))
    return next
  const nextLineOffset = splitRecord(cursor, offset, QuoteScope.LINE, !isJoined)
  return cursor.fieldCount === width ? nextLineOffset : splitRecord(cursor, offset, QuoteScope.ANY)
}

function parseCommentNames(cursor: RecordCursor, offset: number, line: string, { comment }: RecordDialect): SampleRecord['commentNames'] {
  const isSpaceDelimited = cursor.syntax.delimiter[0] === SPACE
  const match = findNamesInComment(line, comment, isSpaceDelimited)
  if (!match) return undefined
  splitRecord(cursor, offset + match.at, QuoteScope.LINE)
  const fields = decodeTrimmedFields(cursor)
  // The names may be aligned with extra spaces, or separated by spaces although the rows use tabs.
  const words = isSpaceDelimited
    ? fields.filter((field) => field !== '')
    : match.isLabelled && fields.length === 1
      ? fields[0].split(/ +/)
      : fields
  return { fields: words, isLabelled: match.isLabelled }
}

function decodeTrimmedFields(cursor: RecordCursor): string[] {
  return decodeFields(cursor).map((field) => field.trim())
}
