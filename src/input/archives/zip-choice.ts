import { CsvhiveError, quoteForMessage } from '../../error.ts'
import { compileGlob } from '../../storage/glob.ts'
import { sortNaturally, toSortKey } from '../../storage/natural-order.ts'
import { isHiddenOrMetadataFile, mayBeTable } from '../names.ts'

const MAX_LISTED_NAMES = 10

/**
 * Returns the `entries` of the zip `zipName` that match the names or globs in `patterns`. Without patterns, returns the zip's only data
 * file, and throws if it has none or several.
 */
export async function chooseEntries<T extends { filename: string }>(
  zipName: string,
  entries: T[],
  patterns: string[] | undefined,
): Promise<T[]> {
  const files = sortNaturally(entries, (entry) => toSortKey(entry.filename))
  const visible = files.filter((entry) => !isHiddenOrMetadataFile(entry.filename))
  if (!patterns?.length) return [getOnlyTable(zipName, visible)]
  const matchers = await Promise.all(patterns.map(compileEntryGlob))
  const selected = patterns.flatMap((pattern, i) => {
    const exactMatches = files.filter((entry) => entry.filename === pattern)
    const matches = exactMatches.length > 0 ? exactMatches : visible.filter((entry) => matchers[i](entry.filename))
    if (matches.length > 0) return matches
    throw new CsvhiveError(
      'ARCHIVE',
      `Nothing in ${zipName} matches \`entry\` ${quoteForMessage(pattern)}. It holds ${formatEntryNames(visible)}.`,
    )
  })
  return [...new Set(selected)]
}

function getOnlyTable<T extends { filename: string }>(zipName: string, files: T[]): T {
  const tables = files.filter((entry) => mayBeTable(entry.filename))
  if (tables.length === 1) return tables[0]
  if (files.length === 0) throw new CsvhiveError('ARCHIVE', `${zipName} is an empty zip: it holds no data files.`)
  const contents = tables.length > 0 ? `several tables: ${formatEntryNames(tables)}` : `no data files, only ${formatEntryNames(files)}`
  throw new CsvhiveError('ARCHIVE', `${zipName} holds ${contents}. Pick with \`entry\`, which takes names or globs such as *.csv.`)
}

function formatEntryNames(entries: { filename: string }[]): string {
  const names = entries.slice(0, MAX_LISTED_NAMES).map((entry) => quoteForMessage(entry.filename))
  return `${names.join(', ') || 'no files'}${entries.length > MAX_LISTED_NAMES ? ` and ${entries.length - MAX_LISTED_NAMES} more` : ''}`
}

/**
 * Returns a predicate that matches zip entry names against the glob `pattern`. A pattern without a slash matches in any directory, and
 * parentheses are literal.
 */
async function compileEntryGlob(pattern: string): Promise<(name: string) => boolean> {
  const glob = pattern.replace(/(?<!\\)[()]/g, '\\$&')
  return pattern ? compileGlob(glob, { basename: !pattern.includes('/'), dot: true }) : () => false
}
