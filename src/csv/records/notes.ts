import { decodeFields, decodeUtf8 } from './fields.ts'
import { SPACE, skipSeparators } from './lines.ts'
import { isRule, type NonDataLine } from './non-data-lines.ts'
import { QuoteScope, type RecordCursor, splitRecord } from './split-record.ts'
import { classifyFieldStart, splitLines } from './suspects.ts'

// Recognizes the notes under a table: sources, footnotes and end markers.

/** The number of bytes at the end of a file within which the notes under a table (sources, footnotes) must start to be recognized. */
export const MAX_NOTES_BYTES = 1 << 14

/** Matches text that reads like a note rather than a value: a label with a colon, a footnote marker, three words or a sentence. */
const PROSE = /:(?: |$)|[：。]|^[*†#(©]| \S+ \S| .*[.!]$/
/** Matches an end-of-table marker: a line of punctuation such as underscores or asterisks, or the `\.` that ends PostgreSQL's data. */
const MARKER = /^(?:[^\p{L}\p{N}\s]{4,}|\\\.)\s*$/u
/** Matches a date that starts with a weekday or month name, such as "March 5, 2024", which would otherwise be taken for prose. */
const SPELLED_DATE = /^\s*(?:\p{L}{3,}\.?,? ){1,2}\d[^:]*(?:\d:\d.*)?$/u

/** Returns true if the record that `cursor` last parsed is a single text value that reads like a sentence, a label or a footnote. */
function isProse(fields: string[], cursor: RecordCursor): boolean {
  return isSingleText(fields, cursor) && /\p{L}/u.test(fields[0]) && PROSE.test(fields[0].trim())
}

function canStartNotes(fields: string[], cursor: RecordCursor): boolean {
  const [text = ''] = fields
  if (cursor.fieldCount === 1 && MARKER.test(text)) return true
  return classifyFieldStart(cursor, 0) !== 'digit' && isProse(fields, cursor) && !SPELLED_DATE.test(text)
}

/** Returns true if the record at `offset`, which `cursor` last split into `fields`, may follow the first line of the notes. */
function canContinueNotes(fields: string[], cursor: RecordCursor, offset: number): boolean {
  if (cursor.fieldCount > cursor.width) return false
  if (fields.length === 0 || isFootnote(fields, cursor)) return true
  const text = decodeUtf8(cursor.bytes, offset, cursor.recordEnd)
  return isRule(text) || MARKER.test(text) || (isSingleText(fields, cursor) && /\p{L}/u.test(text))
}

/**
 * Returns the lines from `start` to `cursor.end` if all are notes under the table, and otherwise undefined. The first must be prose or an
 * end marker such as "****". Later lines may also be blank, dashes, single words or footnotes. Overwrites the current record of `cursor`.
 */
export function matchNotes(cursor: RecordCursor, start: number): NonDataLine[] | undefined {
  const notes: NonDataLine[] = []
  for (let offset = start; offset < cursor.end; ) {
    const next = splitRecord(cursor, offset, QuoteScope.ANY)
    // A quote is unterminated. The caller retries with more text.
    if (next < 0) return notes.length > 0 ? notes : undefined
    const fields = decodeUnpaddedFields(cursor)
    if (!(offset === start ? canStartNotes(fields, cursor) : canContinueNotes(fields, cursor, offset))) return undefined
    const previous = notes.at(-1) as NonDataLine
    if (fields.length > 0) notes.push({ kind: 'note', end: cursor.recordEnd, next, lines: 1 + cursor.innerBreaks })
    else Object.assign(previous, { next, lines: previous.lines + 1 })
    offset = next
  }
  return notes
}

/**
 * Returns true if the record that `cursor` last parsed may be a note under the table: its only value is in the first field and is prose, or
 * a word in a number or date column (`typedColumns`), and no line from offset `next` on has a second value.
 */
export function isClosingNote(cursor: RecordCursor, next: number, typedColumns: number[]): boolean {
  const { bytes, bounds, syntax, recordEnd, fieldCount } = cursor
  if (fieldCount < 2 || typedColumns.length === 0 || skipSeparators(bytes, bounds[1] >> 2, syntax.delimiter) < recordEnd) return false
  if (!isProse(decodeUnpaddedFields(cursor), cursor) && !(typedColumns[0] === 0 && classifyFieldStart(cursor, 0) === 'word')) return false
  return splitLines(cursor, next).every((fields) => fields.slice(1).join('').trim() === '')
}

/** Returns the fields of the record that `cursor` last split, without trailing blank fields. */
function decodeUnpaddedFields(cursor: RecordCursor): string[] {
  const fields = decodeFields(cursor)
  return fields.slice(0, fields.findLastIndex((field) => field.trim() !== '') + 1)
}

/**
 * Returns true if `fields` are a single text: one field, or an unquoted sentence that its punctuation split into fewer than `width` fields.
 */
function isSingleText(fields: string[], { width, fieldCount }: RecordCursor): boolean {
  if (fields.length === 1) return fieldCount <= width
  return fields.length > 1 && fields.length < width && fields.slice(1).every((field) => field.charCodeAt(0) === SPACE)
}

function isFootnote([marker, text, ...rest]: string[], { width }: RecordCursor): boolean {
  return width > 2 && rest.length === 0 && marker.length <= 3 && /\p{L} \S+ \p{L}/u.test(text ?? '')
}
