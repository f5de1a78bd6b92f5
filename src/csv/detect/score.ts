import { getFieldKind, isTypedKind } from './field-kind.ts'
import type { Trial } from './trial.ts'

const SCORED_FIELD_COUNT = 300
/**
 * The factor by which each candidate delimiter's detection score is multiplied. Unlisted delimiters, such as tabs, rarely occur in text and
 * get slightly more than 1.
 */
const DELIMITER_PRIORS: Record<string, number> = { ',': 1, ';': 1, '|': 1, ':': 0.7, '^': 0.9, '~': 0.9 }

/**
 * For comma and colon, a pattern that matches lines in which the character is part of a value (1,000, 12:30, a URL) and not a delimiter.
 */
const INNER_DELIMITERS: Record<string, RegExp | undefined> = { ',': /^[^,]*(?:\d,\d{3}\b[^,]*)+$/, ':': /\d[T :]\d\d?:\d\d|[a-z]:\/\// }

/**
 * Patterns that suggest a text field was split with the wrong dialect, each with a score from 0 to 1 (lower is more suspect). The first
 * match applies.
 */
const FIELD_SCORES: [RegExp, number][] = [
  // The field still contains quotes or a tab after parsing.
  [/^\s*(?:"|(['~]).*\1\s*$)|\S\t+\S|["'\d] "|" \d/, 0.3],
  // JSON, or several lines, may hold anything.
  [/^[[{]|\n/, 0.9],
  [/^[\d,.:/-]+ [\d,.:/ -]+$/, 0.3],
  // The field contains another delimiter, without the following space that prose would have.
  [/[;|^]\S|[,;|^\\]$/, 0.5],
  [/,\S/, 0.65],
  [/^ |[,;|]/, 0.8],
]

/** Scores from 0 to about 1 how consistent the field counts are in `trial`, the start of a file parsed with one candidate dialect. */
export function scoreShape(trial: Trial): number {
  const { dialect, rows, width, from, regularRowCount: regularCount, strayQuoteCount } = trial
  const raggedCount = rows.slice(from).filter(({ length }) => length > 1 && length !== width).length
  // Lines above a run of typed values are most likely titles, so they barely reduce the score.
  const weightedRowCount = rows.length - (hasTypedColumn(getBody(trial)) ? from * 0.85 : 0)
  const consistency = Math.min(1, Math.max(0, regularCount + 0.3 * raggedCount - 0.5 * strayQuoteCount) / (weightedRowCount || 1))
  const headerFactor = rows[0]?.length === width ? 1 : 0.8
  // Spaces are common in text, but a large and constant count per line is unlikely to be chance.
  const prior = dialect.delimiter === ' ' ? Math.min(0.64 + 0.04 * width, 0.9) : (DELIMITER_PRIORS[dialect.delimiter] ?? 1.03)
  return consistency * headerFactor * prior * (width > 1 ? 1 - 0.15 / width : 0.1)
}

/** Scores how much the fields of rows `from` to `to` look like complete values, from 0 to 1. */
export function scoreFields({ rows: allRows, width, from, to }: Trial): number {
  const rows = allRows.slice(from, to)
  const step = Math.ceil((rows.length * Math.min(width, 30)) / SCORED_FIELD_COUNT)
  const fields = rows.filter((_, i) => i % step === 0).flatMap((row) => row.slice(0, 30))
  return fields.reduce((sum, field) => sum + scoreField(field), 0) / (fields.length || 1)
}

/** Scores the field `raw` from 0 to 1. The score is low if it looks like a fragment of a value, or like several values. */
function scoreField(raw: string): number {
  const field = raw.trim()
  if (getFieldKind(field) !== 'text') return 1
  const countMatches = (pattern: RegExp): number => field.match(pattern)?.length ?? 0
  if (countMatches(/[[{(]/g) !== countMatches(/[\]})]/g)) return 0.4
  return FIELD_SCORES.find(([pattern]) => pattern.test(raw))?.[1] ?? 0.9
}

/** Returns the latter half of the `rows` between `from` and `to` that have `width` fields. That half has no titles or headers. */
function getBody({ rows, width, from, to }: Trial): string[][] {
  const fullRows = rows.slice(from, to).filter(({ length }) => length === width)
  return fullRows.slice(Math.ceil(fullRows.length / 2))
}

/**
 * Returns true if `trial` (the start of a file parsed with a candidate delimiter) is more plausible than one value per line. A delimiter
 * that is common in prose, such as a space, requires more evidence.
 */
export function isTable(trial: Trial): boolean {
  const { dialect, rows, width, from, to, regularRowCount: regularCount } = trial
  const isCommonInText = ' :^~'.includes(dialect.delimiter)
  if (!isCommonInText && rows[0]?.length > 1) return true
  if (width < 2 || areLinesSingleValues(trial) || scoreFields(trial) < 0.55) return false
  const agreement = regularCount / (rows.length - from)
  const isTyped = hasTypedColumn(getBody(trial))
  // A header above typed values indicates a table, even if the surrounding lines are ragged.
  const hasHeader = rows.slice(Math.max(0, from - 2), to).some((row) => row.length >= Math.max(2, width - 1) && isHeaderRow(row))
  if (isTyped && hasHeader && agreement >= (isCommonInText ? 0.6 : 0)) return true
  // A single lower-case word in the first line is the name of one column of lists or prose.
  if (!isCommonInText)
    return regularCount > 1 && (isTyped ? agreement >= 0.3 : agreement >= 0.8 && !dialect.spaceAfter && !/^[a-z]\w*$/.test(rows[0][0]))
  if (isLog(trial)) return true
  // A street address also contains a number, so below a title each line must have several values.
  if (from > 0) return agreement >= 0.85 && getBody(trial).every(hasSeveralValues)
  const hasQuotedField = rows.some((row) => row.some((field) => field.includes(dialect.delimiter)))
  return (
    agreement >= 0.85 &&
    regularCount > 1 &&
    (isTyped || hasQuotedField || (width > 2 && regularCount > 4) || '^~'.includes(dialect.delimiter))
  )
}

/** Returns true if the candidate delimiter of `trial` splits many lines into several values, and so is worth suggesting to the user. */
export function isPlausibleSplit(trial: Trial): boolean {
  const { dialect, rows, width, from, to } = trial
  if (areLinesSingleValues(trial)) return false
  const isRun = to - from >= Math.max(3, rows.length / 2) && width > 2 && !' :'.includes(dialect.delimiter) && !dialect.spaceAfter
  return isRun || rows.filter(hasSeveralValues).length >= Math.max(3, rows.length / 4)
}

function hasSeveralValues(row: string[]): boolean {
  return row.filter((field) => /number|date/.test(getFieldKind(field.trim()))).length > 1
}

/**
 * Returns true if `rows` look like a log: each has a time or a network address among other values, and has `width` fields unless one of its
 * fields contains a space.
 */
function isLog({ rows, width }: Trial): boolean {
  const isTimeOrAddress = (field: string): boolean => getFieldKind(field) === 'address' || /^[\d/-]*T?\d\d:\d\d/.test(field)
  return rows.every(
    (row) => row.length > 3 && row.some(isTimeOrAddress) && (row.length === width || row.some((field) => field.includes(' '))),
  )
}

function isHeaderRow(row: string[]): boolean {
  return row.every((field) => !isTypedKind(getFieldKind(field.trim())))
}

/** Returns true if `dialect.delimiter` is part of a number, date, time or address in each of `rows` after the first. */
function areLinesSingleValues({ dialect, rows }: Trial): boolean {
  const innerPattern = INNER_DELIMITERS[dialect.delimiter]
  const isSplitValue = (line: string): boolean => getFieldKind(line) !== 'text' || innerPattern?.test(line) === true
  return rows.length > 1 && rows.slice(1).every((row) => isSplitValue(row.join(dialect.delimiter).trim()))
}

function hasTypedColumn(rows: string[][]): boolean {
  const isTyped = (i: number): boolean => {
    const kinds = rows.slice(0, 20).map((row) => getFieldKind(row[i].trim()))
    // Up to one field in eight may be text, such as a unit or a malformed value.
    return kinds.some(isTypedKind) && kinds.filter((kind) => kind === 'text').length <= kinds.length / 8
  }
  return rows.length > 0 && rows[0].some((_, i) => isTyped(i))
}
