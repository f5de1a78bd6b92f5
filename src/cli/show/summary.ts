import { isAbsolute, relative } from 'node:path'
import type { Dialect } from '../../csv/dialect.ts'
import { describeProblem } from '../../pipeline/problems/log.ts'
import type { BuildResult, ColumnInfo, ProblemSummary, SniffResult } from '../../pipeline/result.ts'
import { isInBucket } from '../../storage/address.ts'
import { replaceOptionsWithFlags } from '../flags.ts'
import { escapeControlCharacters, formatBytes, formatCount, formatCountWithNoun, wrapLine } from '../terminal.ts'
import { writeOutput } from './output.ts'

interface PrintOptions {
  json?: boolean
  quiet?: boolean
  dryRun?: boolean
}

const MAX_COLUMNS = 30
const MAX_PROBLEMS = 6
const MAX_PROBLEMS_PER_KIND = 2

/** Maps kinds of input problem (such as a row with too few fields) to advice printed below them: the effect on the data, and the remedy. */
const ADVICE: Record<string, string> = {
  'short-row': 'Missing fields are null. For notes under the table, set `skipFooter`.',
  'long-row': 'Extra fields are left out. Quote the fields that hold the delimiter, or check `delimiter` and `quote`.',
  'stray-quote': 'If the file quotes in another way, set `quote` or `escape`.',
  'suspect-quote': 'If they are rows, remove the quotes, or set `quote` to none.',
  'second-table': 'Split the file, or read the first table alone with `limit`.',
  'totals-row': 'To leave it out, set `skipFooter`.',
  'closing-note': 'To leave it out, set `skipFooter`.',
  misfit:
    'Such fields are null. Declare a wider type with `types`, or say how they are spelled with `decimal`, `dateFormat` or `timeZone`.',
  'left-out': 'To choose the files yourself, give a glob, or `entry` for a zip.',
  'missing-column': 'Choose the columns that all inputs have with `columns`.',
  schema: 'Such rows are left out. Fix them, or loosen the schema.',
}

/**
 * Prints `result` of a build that wrote `output` in `milliseconds`: a summary on standard error, or JSON on standard output if `json` is
 * set.
 */
export async function printBuildResult(
  result: BuildResult,
  output: string,
  milliseconds: number,
  { json, quiet, dryRun }: PrintOptions,
): Promise<void> {
  if (json) await printJson(result)
  const { rows, chunks, columns, problems, rowCounts, warnings } = result
  const bytes = chunks.reduce((sum, chunk) => sum + chunk.bytes, 0)
  const total = `${dryRun ? 'Would write' : 'Wrote'} ${formatCountWithNoun(rows, 'row')} to ${output}: ${formatCountWithNoun(chunks.length, 'file')}, ${formatBytes(bytes)}, in ${(milliseconds / 1000).toFixed(1)} s.`
  const removal = `${dryRun ? 'Would remove' : 'Removed'} ${formatCountWithNoun(rowCounts.deleted, 'row')} of the ${formatCount(rowCounts.deleted + rowCounts.unchanged)} that ${output} held.`
  // Even a quiet run reports that there were problems.
  const isUnchanged = chunks.length === 0 && result.skipped.length > 0
  const table = isUnchanged ? [] : [...formatColumnLines(columns, MAX_COLUMNS), '']
  const lines =
    quiet || json
      ? formatProblemLines(problems, 0)
      : [
          ...table,
          ...formatProblemLines(problems, MAX_PROBLEMS),
          ...formatChangeLines(result),
          ...(rowCounts.deleted ? [removal] : []),
          isUnchanged ? `Nothing is new, and ${output} is unchanged.` : total,
          ...(dryRun ? ['This was a dry run: nothing was changed.'] : []),
        ]
  process.stderr.write(formatForStream(process.stderr, [...lines, ...warnings.map((warning) => `Warning: ${warning}`)]))
}

const MAX_LISTED_INPUTS = 5

function formatChangeLines({ skipped, grown, changes, rejected }: BuildResult): string[] {
  const omittedNote = skipped.length > MAX_LISTED_INPUTS ? `, and ${formatCount(skipped.length - MAX_LISTED_INPUTS)} more` : ''
  const remedy = `, which can be fixed in ${rejected.files.map(shortenPath).join(' and ')} and then appended`
  return [
    ...(skipped.length
      ? [
          `Skipped ${formatCountWithNoun(skipped.length, 'input')} that the dataset already holds: ${skipped.slice(0, MAX_LISTED_INPUTS).join(', ')}${omittedNote}.`,
        ]
      : []),
    ...grown
      .slice(0, MAX_LISTED_INPUTS)
      .map(({ source, line }) => `${source} has grown since it was loaded, and was read from line ${formatCount(line)}.`),
    ...(grown.length > MAX_LISTED_INPUTS
      ? [
          `So ${grown.length - MAX_LISTED_INPUTS === 1 ? 'has' : 'have'} ${formatCountWithNoun(grown.length - MAX_LISTED_INPUTS, 'more input')}.`,
        ]
      : []),
    ...changes.map(({ column, from, to }) =>
      from ? `Changed the column ${column} from ${from} to ${to}.` : `Added the column ${column}, as ${to}.`,
    ),
    ...(rejected.rows ? [`Rejected ${formatCountWithNoun(rejected.rows, 'row')}${rejected.files.length ? remedy : ''}.`] : []),
  ]
}

/**
 * Prints the detected CSV `dialect`, `columns`, row count and input `problems` as text. If `json` is set, prints the dialect and columns as
 * JSON that `--schema` accepts.
 */
export async function printSniffResult({ dialect, columns, rows, problems }: SniffResult, { json }: PrintOptions): Promise<void> {
  if (json) {
    process.stderr.write(formatForStream(process.stderr, formatProblemLines(problems, 0)))
    return printJson({ dialect, columns })
  }
  const total = `${formatCountWithNoun(rows, 'row')}; ${formatDialect(dialect)}.`
  return writeOutput([
    formatForStream(process.stdout, [
      ...formatColumnLines(columns, columns.length),
      '',
      ...formatProblemLines(problems, MAX_PROBLEMS),
      total,
    ]),
  ])
}

function printJson(value: object): Promise<void> {
  // `JSON.stringify` leaves some control characters unescaped, and a terminal would interpret them.
  return writeOutput([`${JSON.stringify(value, null, 2).split('\n').map(escapeControlCharacters).join('\n')}\n`])
}

function formatForStream(stream: NodeJS.WriteStream, lines: string[]): string {
  return lines
    .map((line) => `${wrapLine(escapeControlCharacters(replaceOptionsWithFlags(line)), stream.columns || 80).join('\n')}\n`)
    .join('')
}

function formatDialect({ delimiter, quote, escape: style, header, skip, encoding }: Dialect): string {
  const settings = [
    `delimiter ${delimiter ? JSON.stringify(delimiter) : 'none'}`,
    `quote ${quote || 'none'}`,
    ...(style === 'double' ? [] : [`${style} escapes`]),
  ]
  return [...settings, header ? `header on line ${skip + 1}` : 'no header', encoding].join(', ')
}

/**
 * Formats the names, types and null counts of `columns` as table lines. If there are more than `maxColumns`, shows only the first
 * `maxColumns / 2`, and those whose `reason` (why the type was inferred) cites an input line.
 */
function formatColumnLines(columns: ColumnInfo[], maxColumns: number): string[] {
  const explained = new Set(columns.filter(({ reason }) => reason?.includes(' line ')).slice(0, maxColumns))
  const shown = columns.filter((column, i) => i < (columns.length > maxColumns ? maxColumns / 2 : maxColumns) || explained.has(column))
  const truncateName = (name: string): string => (name.length > 36 ? `${name.slice(0, 35)}…` : name)
  const nameWidth = Math.max(6, ...shown.map(({ name }) => escapeControlCharacters(truncateName(name)).length))
  const typeWidth = Math.max(4, ...shown.map(({ type }) => type.length))
  const formatRow = (name: string, type: string, nulls: string): string =>
    `${escapeControlCharacters(truncateName(name)).padEnd(nameWidth)}  ${type.padEnd(typeWidth)}  ${nulls.padStart(9)}`
  const lines = shown.flatMap(({ name, type, nulls, reason }) => {
    const line = formatRow(name, type, formatCount(nulls))
    if (!reason) return [line]
    return line.length + reason.length <= 78 ? [`${line}  ${reason}`] : [line, `    ${reason}`]
  })
  const omittedCount = columns.length - shown.length
  return [
    formatRow('column', 'type', 'nulls'),
    ...lines,
    ...(omittedCount ? [`and ${formatCountWithNoun(omittedCount, 'more column')}; --json lists them all`] : []),
  ]
}

function formatProblemLines({ count, byKind, first, file }: ProblemSummary, maxProblems: number): string[] {
  if (count === 0) return []
  const kinds = Object.entries(byKind).map(([kind, kindCount]) => `${formatCount(kindCount)} ${kind}`)
  const examples = [...new Set(first.map(({ kind }) => kind))].slice(0, maxProblems).flatMap((kind, _, shownKinds) => {
    const shown = first
      .filter((problem) => problem.kind === kind)
      .slice(0, shownKinds.length * MAX_PROBLEMS_PER_KIND > maxProblems ? 1 : MAX_PROBLEMS_PER_KIND)
    const hasAdvice = Object.hasOwn(ADVICE, kind) && (kind === 'schema' || shown[0].kept !== false)
    return [...shown.map((problem) => `  ${describeProblem(problem)}`), ...(hasAdvice ? [`    ${ADVICE[kind]}`] : [])]
  })
  return [
    `${formatCountWithNoun(count, 'problem')} (${kinds.join(', ')})${file ? `, all in ${shortenPath(file)}` : ''}`,
    ...examples,
    ...(maxProblems ? [''] : []),
  ]
}

/** Returns `path` relative to the working directory if it is inside that directory, and otherwise unchanged. */
function shortenPath(path: string): string {
  const relativePath = isInBucket(path) ? path : relative('', path)
  return relativePath.startsWith('..') || isAbsolute(relativePath) ? path : relativePath
}
