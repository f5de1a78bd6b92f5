import { isPlainComment, isRowCount, isRule } from '../records/non-data-lines.ts'
import type { RecordDialect } from '../records/syntax.ts'
import { countCommentLines } from './comments.ts'
import { chooseQuoting, listQuotingCandidates } from './quoting.ts'
import { isPlausibleSplit, isTable, scoreFields, scoreShape } from './score.ts'
import { parseTrial, splitRecords, type Trial } from './trial.ts'

/** The common field delimiters that detection tries. If two score equally, the earlier one wins. */
const DELIMITERS = [',', '\t', ';', '|', ' ']
/** The uncommon field delimiters that detection also tries. ':' and '::' are tried only if the first line contains them. */
const RARE_DELIMITERS = ['\x01', '\x1f', '::', ':', '^', '~']
const FAST_PATH_LINES = 20
const TRIAL_ROWS = 250

type Options = Partial<RecordDialect> & Pick<RecordDialect, 'comment'>

/**
 * Detects the delimiter, quoting and spacing by parsing `sample` with each candidate dialect. Properties set in `overrides` are not
 * detected.
 */
export function detectDialect(sample: string, overrides: Partial<RecordDialect>): RecordDialect {
  const options = { ...overrides, comment: overrides.comment ?? '' }
  const text = removeNonDataLines(prepareTrialText(sample, options.comment), /^\s*#/.test(sample))
  const delimiter = overrides.delimiter ?? findObviousDelimiter(text, options) ?? chooseBestDelimiter(text, options)
  return chooseQuoting(text, { ...options, delimiter })
}

/** Returns true if `sample` suggests no quoting or spacing other than that of `dialect`. `overrides` holds the user's options. */
export function isOnlyCandidateDialect(sample: string, dialect: RecordDialect, overrides: Partial<RecordDialect>): boolean {
  const { delimiter, comment } = dialect
  const candidates = listQuotingCandidates(prepareTrialText(sample, comment), { ...overrides, delimiter, comment })
  return candidates.every(
    (candidate) => candidate.quote === dialect.quote && candidate.escape === dialect.escape && candidate.spaceAfter === dialect.spaceAfter,
  )
}

/** Returns `sample` with LF line endings, and without repeated blank lines, leading comments or lines that start with `comment`. */
function prepareTrialText(sample: string, comment: string): string {
  let text = sample.replace(/\r\r?\n|\r/g, '\n').replace(/\n{3,}/g, '\n\n')
  if (comment) text = text.replace(/.*\n?/g, (line) => (line.startsWith(comment) ? '' : line))
  let offset = 0
  for (let remaining = countCommentLines(text); remaining > 0; remaining--) offset = text.indexOf('\n', offset) + 1 || text.length
  return text.slice(offset) || text
}

/**
 * Returns `text` without lines of dashes, lines such as "(12 rows)" and, if `hasComments` is set, comments after the first line. They would
 * distort delimiter detection in a short table.
 */
function removeNonDataLines(text: string, hasComments: boolean): string {
  const isNonData = (line: string): boolean => isRule(line) || isRowCount(line) || (hasComments && isPlainComment(line))
  return (
    text.replace(/^(?:[-=+| ][-=+|:,; \t]{2}|\(?\d+ [rZlf]|(?<=\n)#).*\n?/gm, (line) => (isNonData(line.trimEnd()) ? '' : line)) || text
  )
}

/**
 * Returns the delimiter if the first line of `text` contains only one candidate, it is a common one, and the first rows all have the same
 * field count when parsed with it and the user's `options`. This fast path handles most files.
 */
function findObviousDelimiter(text: string, options: Options): string | undefined {
  const lines = text.split('\n', 2)
  const candidates = listCandidateDelimiters(lines[0]).filter((delimiter) => delimiter !== ' ')
  if (candidates.length !== 1 || !DELIMITERS.includes(candidates[0])) return undefined
  // Decimal commas in tab- or semicolon-delimited rows may match the comma count of a title.
  if (candidates[0] === ',' && /[\t;]/.test(lines[1]?.replace(/"[^"]*"?/g, '') ?? '')) return undefined
  const dialect = { quote: '"', escape: 'double', spaceAfter: false, ...options, delimiter: candidates[0] } as const
  const [width, ...otherWidths] = new Set(Array.from(splitRecords(text, dialect, FAST_PATH_LINES), ({ fieldCount }) => fieldCount))
  // Decimal commas in space-delimited rows also give a constant width, but then the first row starts with a number.
  const mayBeHeader = !/^[-\d]/.test(lines[0]) || !lines[0].includes(' ')
  return width > 1 && otherWidths.length === 0 && mayBeHeader ? candidates[0] : undefined
}

function listCandidateDelimiters(text: string): string[] {
  const firstLine = text.split('\n', 1)[0]
  // Pipes that occur only in pairs are the delimiter "||".
  const common = DELIMITERS.filter((delimiter) => text.includes(delimiter))
  const hasPairedPipes = common.includes('|') && !text.replaceAll('||', '').includes('|') && !/^\||\|\|\||\|$/.test(firstLine)
  return [
    ...common.map((candidate) => (candidate === '|' && hasPairedPipes ? '||' : candidate)),
    ...RARE_DELIMITERS.filter((candidate) => (candidate[0] === ':' ? firstLine : text).includes(candidate)),
  ]
}

function tryDelimiters(text: string, options: Options): Trial[] {
  return listCandidateDelimiters(text)
    .filter((delimiter) => !options.quote?.includes(delimiter[0]))
    .flatMap((delimiter) => listQuotingCandidates(text, { ...options, delimiter }))
    .map((candidate) => parseTrial(text, candidate, TRIAL_ROWS))
}

/** Returns a delimiter that may split `sample`, which was detected as a single column. Lines that start with `comment` are ignored. */
export function findAlternativeDelimiter(sample: string, comment: string): string | undefined {
  return tryDelimiters(prepareTrialText(sample, comment), { comment }).find(isPlausibleSplit)?.dialect.delimiter
}

function chooseBestDelimiter(text: string, options: Options): string {
  const trials = tryDelimiters(text, options)
  const best = trials
    .filter(isTable)
    .map((trial): [Trial, number] => [trial, scoreShape(trial) * scoreFields(trial)])
    .sort(([, a], [, b]) => b - a)[0]
  if (best) return best[0].dialect.delimiter
  // The file has a single column. If a value contains an unquoted comma, use no delimiter.
  const commaTrials = trials.filter(({ dialect }) => dialect.delimiter === ',')
  return commaTrials.length && commaTrials.every(({ rows }) => rows.some(({ length }) => length > 1)) ? '' : ','
}
