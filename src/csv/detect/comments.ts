import { isPlainComment, isRule } from '../records/non-data-lines.ts'

const MAX_COMMENT_LINES = 10_000
const COMPARED_ROWS = 10
/** Matches a line that is a comment if its field count differs from that of the rows. */
const COMMENT_PREFIX = /^[#%!;*]/

/** Returns true if `line` starts with an unambiguous comment marker. "#" is not enough: "#id", "# of items" and "#ff0000" are fields. */
function hasCommentMarker(line: string): boolean {
  return /^(?:#(?: (?!of )|[#!=*-]|$)|\/\/(?: |$)|%%|-- )/.test(line)
}

/** Returns true if `line` has several space-separated words, and most are numbers. */
function isSpacedNumbers(line: string): boolean {
  const words = line.trim().split(/ +/)
  return words.length > 1 && words.filter((word) => /^[-+]?\.?\d/.test(word)).length * 2 > words.length
}

/** Returns the number of leading comment lines in `text`, including blank lines and rules between them. */
export function countCommentLines(text: string): number {
  const mayBeComment = (line: string): boolean => line === '' || COMMENT_PREFIX.test(line) || hasCommentMarker(line) || isRule(line)
  const rows: string[] = []
  const leadingLines: string[] = []
  for (const [, line] of text.matchAll(/([^\r\n]*)(?:\r\r?\n|\r|\n|$)/g)) {
    if (rows.length === 0 && mayBeComment(line) ? leadingLines.push(line) > MAX_COMMENT_LINES : rows.push(line) === COMPARED_ROWS) break
  }
  const certainCount = [...leadingLines, '?'].findIndex((line) => line[0] !== undefined && !hasCommentMarker(line) && !isRule(line))
  const [row] = rows
  if (row === undefined) return certainCount
  // The remaining lines are compared with the first rows: a comment has another field count, and lacks the delimiter or has a marker.
  const delimiters = [',', ';', '\t', '|'].filter((delimiter) => row.includes(delimiter))
  const delimiter = delimiters.sort((a, b) => row.split(b).length - row.split(a).length)[0] ?? (rows.some(isSpacedNumbers) ? ' ' : '')
  const hasDifferentWidth = (line: string): boolean =>
    delimiter !== '' && rows.every((row) => !row || line.split(delimiter).length !== row.split(delimiter).length)
  const isComment = (line: string): boolean =>
    (COMMENT_PREFIX.test(line) || hasCommentMarker(line)) &&
    (delimiter === ' ' || (hasDifferentWidth(line) && (!line.includes(delimiter) || hasCommentMarker(line) || isPlainComment(line))))
  return leadingLines.some(isComment)
    ? Math.max(certainCount, leadingLines.findLastIndex((line) => isComment(line) || hasDifferentWidth(line)) + 1)
    : certainCount
}

const LABEL = /^(?:fields|columns)(?::\s*|\t)/i
const PROSE = /\b(?:the|of|by|for|from|with|and|is|are|this|my|on|in)\b|[.:!]$|: /i

/**
 * Returns the byte offset of the column names in the comment `line`, and whether a label such as "Fields:" precedes them, or undefined if
 * it has no names. `comment` is the comment prefix. If `isSpaceDelimited` is set, a line that reads as prose has no names.
 */
export function findNamesInComment(
  line: string,
  comment: string,
  isSpaceDelimited: boolean,
): { at: number; isLabelled: boolean } | undefined {
  const marker = comment && line.startsWith(comment) ? comment : (/^(?:[#%!;*]+|\/\/)/.exec(line)?.[0] ?? '')
  const text = line.slice(marker.length).trimStart()
  const label = LABEL.exec(text)?.[0] ?? ''
  if (!marker || !text || (!label && (isSpaceDelimited ? PROSE.test(text) : /^\w+: /.test(text)))) return undefined
  return { at: Buffer.byteLength(line.slice(0, line.length - text.length) + label), isLabelled: label !== '' }
}
