import { decodeUtf8 } from './fields.ts'
import { EQUALS, findLineEnd, findNextLine, isLineBreak, SPACE, startsWith } from './lines.ts'
import { QuoteScope, type RecordCursor, splitRecord } from './split-record.ts'
import type { Syntax } from './syntax.ts'

// Recognizes non-data lines between the rows of a table. Each is skipped and reported.

/** The values of the `keep` option: the kinds of line that are skipped unless listed, and `formula`, which keeps Excel's ="0012" as is. */
export const KEEPABLE = ['subheader', 'repeated-header', 'rule', 'row-count', 'comment', 'padding', 'totals', 'note', 'formula'] as const
export type Keepable = (typeof KEEPABLE)[number]
export type NonDataKind = Exclude<Keepable, 'formula'>

const DESCRIPTIONS: Record<NonDataKind, string> = {
  subheader: 'units or more names under the header',
  'repeated-header': 'a copy of the header',
  rule: 'a rule',
  'row-count': 'a count of rows',
  comment: 'a comment',
  padding: 'NUL or Ctrl-Z bytes after the last row',
  note: 'a note under the table',
  totals: 'a row of the sums of the columns, or a note under it,',
}

/** Returns the `expected` and `actual` text of the problem that reports a skipped line of type `kind`. */
export function describeSkippedLine(kind: NonDataKind): { expected: string; actual: string } {
  return { expected: 'a row', actual: `${DESCRIPTIONS[kind]} and skipped it. To read it as data, list ${kind} in \`keep\`` }
}

/** Returns true if `line` is a horizontal rule, such as "-----" or "--+--". */
export function isRule(line: string): boolean {
  return /^[-=+|:,; \t]*$/.test(line) && /---|===|-\+-/.test(line)
}

/** Returns true if `line` is a comment such as "# a note" or "#Date: today". */
export function isPlainComment(line: string): boolean {
  return /^#(?:[A-Za-z][\w-]*:)?(?: |$)/.test(line)
}

/** Returns true if `line` is a summary that a database client prints after a result, such as "(12 rows)". */
export function isRowCount(line: string): boolean {
  return /^(?:\(\d+ (?:rows?|row\(s\)|Zeilen?|lignes?|filas?)(?: \p{L}+)?\)|\d+ (?:row|record)(?:s|\(s\))? (?:selected|in set|affected|returned|fetched)\b.{0,40}|Completion time: \d.{0,40})\s*$/u.test(
    line,
  )
}

/** The patterns that identify the non-data lines of one file. */
export interface NonDataMatcher {
  /**
   * A lookup table indexed by the first two bytes of a line, big-endian. An entry is 1 if such a line may be blank, be a non-data line (a
   * comment, dashes, a repeated header) or end in an escape character. It is 0 if the line can only be data.
   */
  prefixTable: Uint8Array
  /** The header lines of the file, for detecting repeated headers. */
  headerLines: Uint8Array[]
  /** True if the header is underlined with a line of dashes, as in the output of a database client. */
  hasHeaderRule: boolean
  keep: Keepable[]
}

const HASH = 35
const BOM = Buffer.from('\ufeff')

/**
 * Returns the patterns that identify a file's non-data lines: comments, lines of dashes and copies of `headerLines`. Lines of the kinds
 * listed in `keep` are read as data.
 */
export function createNonDataMatcher(
  headerLines: string[],
  keep: Keepable[],
  { delimiter, comment, unquotedEscape }: Syntax,
): NonDataMatcher {
  const copies = headerLines.map((line) => Buffer.from(line))
  // If escapes apply outside quotes, any line may end in one, so every entry is set.
  const prefixTable = new Uint8Array(1 << 16).fill(1, 0, (unquotedEscape < 0 ? SPACE + 1 : 256) << 8)
  const addPrefixes = (first: number, from = 0, to = 256): unknown => prefixTable.fill(1, (first << 8) + from, (first << 8) + to)
  for (const byte of [...Buffer.from('#=|'), BOM[0], ...delimiter.subarray(0, 1), ...comment.subarray(0, 1)]) addPrefixes(byte)
  // A sign before a digit starts a number.
  for (const sign of Buffer.from('-+')) {
    addPrefixes(sign, 0, 48)
    addPrefixes(sign, 58)
  }
  for (const [first, second] of copies) addPrefixes(first, second ?? 0, (second ?? 255) + 1)
  return { prefixTable, headerLines: copies, hasHeaderRule: headerLines.some(isRule), keep }
}

/**
 * Returns true if the line at `offset` in `bytes` may be a comment, a line of dashes or a copy of one of `headerLines`. This quick filter
 * usually reads only a few bytes, because it may run on every line.
 */
export function mayBeNonDataLine({ headerLines }: NonDataMatcher, bytes: Uint8Array, offset: number): boolean {
  // "#" before a digit, as in #1001, starts an identifier and not a comment.
  if (bytes[offset] === HASH && (bytes[offset + 1] - 48) >>> 0 > 9) return true
  if (isRuleCharacter(bytes[offset + 2]) && (isRuleCharacter(bytes[offset + 1]) || isRuleCharacter(bytes[offset + 3]))) return true
  for (let i = 0; i < headerLines.length; i++) if (startsWith(bytes, offset, headerLines[i])) return true
  return startsWith(bytes, offset, BOM)
}

function isRuleCharacter(byte: number): boolean {
  return byte === 45 || byte === EQUALS
}

export interface NonDataLine {
  kind: NonDataKind
  end: number
  next: number
  lines: number
}

/**
 * Returns the comment, line of dashes or repeated header that `matcher` finds at `offset`, or undefined if the line is data. `minFields` is
 * the minimum field count of a row. Overwrites the current record of `cursor`.
 */
export function matchNonDataLine(
  matcher: NonDataMatcher,
  cursor: RecordCursor,
  offset: number,
  minFields: number,
): NonDataLine | undefined {
  const { bytes } = cursor
  if (matcher.prefixTable[(bytes[offset] << 8) | bytes[offset + 1]] === 0 || !mayBeNonDataLine(matcher, bytes, offset)) return undefined
  const start = startsWith(bytes, offset, BOM) ? offset + BOM.length : offset
  const copy = matcher.headerLines.find(
    (copy) => start + copy.length < cursor.end && startsWith(bytes, start, copy) && isLineBreak(bytes[start + copy.length]),
  )
  const end = copy ? start + copy.length : findLineEnd(bytes, offset, cursor.end)
  const text = decodeUtf8(bytes, start, end)
  const kind = copy ? (isRule(text) ? 'rule' : 'repeated-header') : classifyLine(text, cursor, offset, minFields)
  if (!kind || matcher.keep.includes(kind)) return undefined
  let [next, lineCount] = [offset, 0]
  for (; next <= end; lineCount++) next = findNextLine(bytes, next, cursor.end)
  return { kind, end, next, lines: lineCount }
}

/**
 * Returns 'comment' or 'rule' (a line of dashes) for the `line` at `offset` in `cursor`, or undefined if it is data. Dashes with a valid
 * field count (`minFields` to `cursor.width`) are data: ---,--- may denote missing values.
 */
function classifyLine(line: string, cursor: RecordCursor, offset: number, minFields: number): NonDataKind | undefined {
  if (cursor.width === 1) return undefined
  splitRecord(cursor, offset, QuoteScope.LINE)
  if (isRule(line)) return cursor.fieldCount < minFields || cursor.fieldCount > cursor.width ? 'rule' : undefined
  // With a space delimiter, the words of a comment would be split into fields, so the field count proves nothing.
  if (cursor.syntax.delimiter[0] === SPACE) return isPlainComment(line) ? 'comment' : undefined
  return cursor.fieldCount === 1 && /^#(?!\w+$)/.test(line) ? 'comment' : undefined
}

/**
 * Returns the line at `offset` if it is a row count such as "(12 rows)" and `keep` does not list 'row-count'. In a single-column file it
 * could be a value, so it matches only if the header is underlined with dashes (`hasHeaderRule`).
 */
export function matchRowCountLine(
  { hasHeaderRule, keep }: NonDataMatcher,
  { bytes, width, end, syntax }: RecordCursor,
  offset: number,
): NonDataLine | undefined {
  const lineEnd = findLineEnd(bytes, offset, end)
  const [delimiter] = syntax.delimiter
  const hasFields = delimiter !== SPACE && bytes.subarray(offset, lineEnd).includes(delimiter)
  if (hasFields || (width === 1 && !hasHeaderRule) || keep.includes('row-count') || !isRowCount(decodeUtf8(bytes, offset, lineEnd)))
    return undefined
  return { kind: 'row-count', end: lineEnd, next: findNextLine(bytes, offset, end), lines: 1 }
}
