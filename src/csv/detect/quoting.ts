import { hasLoneEscape } from '../records/fields.ts'
import { compileSyntax, type RecordDialect } from '../records/syntax.ts'
import { parseTrial, type Trial } from './trial.ts'

type QuotingOptions = Partial<RecordDialect> & Pick<RecordDialect, 'delimiter' | 'comment'>

const OTHER_QUOTES = ["'", '~']
const SPACING_LINES = 40
const QUOTING_ROWS = 5000

/**
 * Returns a dialect for each quoting, escaping and spacing style that `text` suggests, the default first. Properties that are set in
 * `options` are used as given.
 */
export function listQuotingCandidates(text: string, options: QuotingOptions): RecordDialect[] {
  const { delimiter, comment } = options
  // A dump with tabs has no quotes, unless one opens a field.
  if (!options.escape && isTextDump(text, delimiter))
    return listQuotingCandidates(text, {
      ...options,
      escape: 'c-style',
      ...(delimiter === '\t' && !/\t"/.test(text) && { quote: options.quote ?? '' }),
    })
  const delimiterPattern = escapeDelimiter(delimiter)
  const enclosesField = (quoteCharacter: string): boolean =>
    !delimiter.includes(quoteCharacter) &&
    text.includes(quoteCharacter) &&
    new RegExp(`(?:^|${delimiterPattern}) ?${quoteCharacter}`, 'm').test(text) &&
    new RegExp(`${quoteCharacter} ?(?:$|${delimiterPattern})`, 'm').test(text)
  const otherQuotes = OTHER_QUOTES.filter(enclosesField)
  const quotes =
    options.quote === undefined ? ['"', ...otherQuotes, ...(otherQuotes[0] === "'" && enclosesField('"') ? [`"'`] : [])] : [options.quote]
  return quotes.flatMap((quote) => {
    const escapes = options.escape ? [{ escape: options.escape }] : listEscapeCandidates(text, delimiter, quote[0] ?? '')
    const { escapeInQuotes } = options
    const spacings = options.spaceAfter === undefined ? listSpacingCandidates(text, delimiter, quote[0] ?? '') : [options.spaceAfter]
    return escapes.flatMap((style) =>
      spacings.map((spaceAfter) => ({
        delimiter,
        quote,
        ...style,
        ...(escapeInQuotes !== undefined && { escapeInQuotes }),
        spaceAfter,
        comment,
      })),
    )
  })
}

/**
 * Returns true if `text`, split at `delimiter`, looks like a database text dump: it has \N as a field, other escape sequences, and no
 * backslash outside an escape sequence.
 */
function isTextDump(text: string, delimiter: string): boolean {
  if (!delimiter || !text.includes('\\N')) return false
  const rest = text.replace(new RegExp(`(?<=^|${escapeDelimiter(delimiter)})\\\\N(?=$|${escapeDelimiter(delimiter)})`, 'gm'), '')
  return rest.length < text.length && /\\[\\nrt]/.test(rest) && !/\b[A-Z]:\\[^\\]/.test(rest) && !hasLoneBackslash(rest, delimiter)
}

function hasLoneBackslash(text: string, delimiter: string): boolean {
  const bytes = Buffer.from(text)
  return hasLoneEscape(bytes, 0, bytes.length, compileSyntax({ delimiter, quote: '', escape: 'backslash', spaceAfter: false, comment: '' }))
}

/**
 * Returns the escape styles (doubled quotes, backslashes inside quotes, backslashes anywhere) that `text` may use with `delimiter` and
 * `quote`. The style that alters the least text comes first.
 */
function listEscapeCandidates(text: string, delimiter: string, quote: string): Pick<RecordDialect, 'escape' | 'escapeInQuotes'>[] {
  if (![quote, delimiter, '\n'].some((character) => character !== '' && text.includes(`\\${character}`))) return [{ escape: 'double' }]
  const unquoted = quote ? text.replace(createQuotedFieldPattern(quote), '') : text
  const escapesBareQuote = quote !== '' && unquoted.includes(`\\${quote}`)
  return [
    { escape: 'double' },
    ...(quote && !escapesBareQuote ? [{ escape: 'backslash', escapeInQuotes: true } as const] : []),
    ...(escapesBareQuote || !hasLoneBackslash(unquoted, delimiter) ? [{ escape: 'backslash' } as const] : []),
  ]
}

/**
 * Returns the quoting, escaping and spacing style that parses `text` with the fewest malformed rows, as a dialect. Properties that are set
 * in `options` are used as given. The default style wins ties.
 */
export function chooseQuoting(text: string, options: QuotingOptions): RecordDialect {
  const candidates = listQuotingCandidates(text, options)
  if (candidates.length === 1) return candidates[0]
  const faultCounts = candidates.map((candidate) => countFaults(parseTrial(text, candidate, QUOTING_ROWS)))
  return candidates[faultCounts.indexOf(Math.min(...faultCounts))]
}

function countFaults({ rows, width, regularRowCount: regularCount, strayQuoteCount }: Trial): number {
  const countMatchingRows = (pattern: RegExp): number => rows.filter((row) => row.some((field) => pattern.test(field))).length
  // A few values enclosed in ' or ~ may be intentional, so they count only if at least half of the rows have one.
  const otherQuoteCount = countMatchingRows(/^ ?(['~]).*\1$/s)
  const headerPenalty = rows[0]?.length === width ? 0 : 1
  return (
    rows.length -
    regularCount +
    strayQuoteCount +
    headerPenalty +
    countMatchingRows(/^[ \t]*".*"$/s) +
    (otherQuoteCount * 2 >= rows.length ? otherQuoteCount : 0)
  )
}

function listSpacingCandidates(text: string, delimiter: string, quote: string): boolean[] {
  // A substring search stops at each match of its first byte, so check for the rarer tab first.
  const hasTabs = quote && delimiter.trim() && text.includes('\t') && text.includes(`${delimiter}\t${quote}`)
  if (hasTabs && !text.includes(`${delimiter} `)) return [false, true]
  if (delimiter === '' || !(text.includes(`${delimiter} `) || (delimiter === ' ' && text.startsWith(' ')))) return [false]
  const firstLines = text.split('\n', SPACING_LINES).join('\n')
  const unquoted = quote ? firstLines.replace(new RegExp(`\\${quote}[^\\${quote}]*\\${quote}`, 'g'), '\0') : firstLines
  if (delimiter === ' ') return [/ {2}|^ /m.test(unquoted)]
  // Some writers omit the space before a quote, because other parsers would misread it.
  if (isSpaced(unquoted.replaceAll(`${delimiter}\0`, ''), delimiter)) return [true]
  return quote && createPaddedQuotePattern(delimiter, quote).test(text) ? [false, true] : [false]
}

/**
 * Returns true if a space follows nearly every `delimiter` in `unquoted` (text with its quoted fields removed). Only the longest section
 * between blank lines is checked, and delimiters at the end of a line are ignored.
 */
function isSpaced(unquoted: string, delimiter: string): boolean {
  const table = unquoted.split('\n\n').reduce((longest, part) => (part.length > longest.length ? part : longest))
  const lines = table.split('\n').filter((line) => line.slice(0, -1).includes(delimiter))
  const unspacedPattern = new RegExp(`${escapeDelimiter(delimiter)}(?! |$)`)
  const spacedCount = lines.filter((line) => !unspacedPattern.test(line)).length
  return spacedCount > 0 && spacedCount >= lines.length * 0.9 && !unspacedPattern.test(lines[0])
}

/** Returns a pattern for text enclosed in `quote`, with backslash escapes. The end of the sample may truncate the last match. */
function createQuotedFieldPattern(quote: string): RegExp {
  const escapedQuote = `\\${quote}`
  return new RegExp(`(?<![\\w\\\\])${escapedQuote}[^${escapedQuote}\\\\]*(?:\\\\.[^${escapedQuote}\\\\]*)*(?:${escapedQuote}|$)`, 'gs')
}

/** Returns `delimiter` escaped for a regular expression, or the pattern for LF if it is empty. */
function escapeDelimiter(delimiter: string): string {
  return delimiter.replace(/\W/g, '\\$&') || '\\n'
}

/** Returns a pattern for `delimiter` followed by whitespace and `quote`. */
function createPaddedQuotePattern(delimiter: string, quote: string): RegExp {
  return new RegExp(`${escapeDelimiter(delimiter)}${delimiter.includes('\t') ? ' ' : '[ \\t]'}+\\${quote}`)
}
