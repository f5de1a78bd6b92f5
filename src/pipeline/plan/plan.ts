import type { Field } from '../../columns/types.ts'
import type { Head } from '../../csv/detect/head.ts'
import { type Dialect, MAX_COLUMNS } from '../../csv/dialect.ts'
import type { Conversion } from '../../csv/fields/convert.ts'
import type { Profile } from '../../csv/infer/observations.ts'
import type { Layout, TablePlan } from '../../csv/plan.ts'
import { makeProblem, type Problem } from '../../csv/problem.ts'
import type { Spelling } from '../../csv/spelling.ts'
import { CsvhiveError, quoteForMessage } from '../../error.ts'
import { computeSizes, type Sizes, type Workload } from '../../executor/budget.ts'
import type { Source } from '../../input/source.ts'
import type { ReadingOptions } from '../../options/reading.ts'
import { isInBucket } from '../../storage/address.ts'
import { findDataEnd, type SourceEnding } from './ending.ts'
import { fitToStored } from './fit-existing.ts'
import { type HeadedSource, readHeads } from './heads.ts'
import { findUnloadedStart, type LoadedPart } from './loaded-prefix.ts'
import { inheritHeaderNames, matchColumns } from './match-columns.ts'
import { type PlannedColumn, planColumns } from './plan-columns.ts'

/** The plan for one source. Offsets count bytes of its text, after decompression and decoding. */
export interface PlannedSource extends SourceEnding {
  layout: number
  /** The offset of the first row to read. `line` is its line number. */
  start: number
  line: number
  /** Whether the file has grown since an earlier run loaded it, so that reading starts after the rows already in the dataset. */
  isGrown: boolean
  /** The index in `Plan.loadedChecksums` of the checksums of previously loaded records, which this input must not repeat. */
  loadedChecksumsIndex?: number
  /** The header line as written in the input, without its line break. */
  header: string
  lineBreak: string
  /**
   * The location of the data in a file that needs no decompression or decoding, else undefined. `textAt` is the file offset of the text,
   * and `end` is the text offset at which the data ends. If `path` is set, workers read the file directly.
   */
  file: { path: string | undefined; textAt: number; end: number } | undefined
}

/** The dialects, columns and sizes that a worker needs to convert any byte range of the input. It is JSON-serializable. */
export interface Plan extends TablePlan {
  columns: PlannedColumn[]
  sources: PlannedSource[]
  /** The dialect of the first source. */
  dialect: Dialect
  dateFormat: ReadingOptions['dateFormat']
  /** The problems found at the start of the input files: title lines, a missing header, missing columns. */
  problems: Problem[]
  workload: Workload
  sizes: Sizes
  /** The exact or estimated bytes of text to read. */
  textBytes: number
  /** Whether the dataset records the checksums of its inputs. */
  needsDigests: boolean
  /** The distinct sets of checksums of records already loaded into the dataset, each encoded as a string. They detect repeated records. */
  loadedChecksums: string[]
  /**
   * The final parsing settings (`conversions`) and value statistics (`profiles`) of the columns with user-specified types, indexed by
   * delimiter and then by column. Set only if bad rows are rejected, since they determine which rows those are.
   */
  frozen?: { conversions: (Conversion | undefined)[][]; profiles: Profile[][] }
}

export interface PlanSettings {
  /** The names that input columns must not have, because the output generates columns with those names. */
  reserved: string[]
  route: Workload['route']
  /** The schema of the existing dataset, if rows are appended to it without a hook. */
  stored?: Field[] | undefined
  /** Whether an append may add columns to the existing dataset, or omit some of its columns. */
  evolve?: boolean | undefined
  /** The names of the existing dataset's columns that have only nulls so far, and so may still take any type. */
  untyped?: string[] | undefined
  /** The names of the existing dataset's partition key columns. */
  keys?: string[] | undefined
  needsDigests?: boolean
  loadedParts?: Map<Source, LoadedPart>
  writesBucket?: boolean
  /** The text format (date format, null words and so on) recorded for each column of the existing dataset, by column name. */
  spellings?: Map<string, Spelling> | undefined
  /** The value of the generated row number column in the first row. Defaults to 1. */
  firstNumber?: number | undefined
}

/**
 * Plans a build: reads the start of each of `openSources`, and resolves the dialects, the columns and the size of each worker's byte range
 * from `options` and `settings`.
 */
export async function makePlan(openSources: Source[], options: ReadingOptions, settings: PlanSettings): Promise<Plan> {
  const headed = inheritHeaderNames(await readHeads(openSources, options))
  const { inputs, shapes, layoutIndexes } = matchColumns(headed.map(({ head }) => head))
  if (inputs.length > MAX_COLUMNS)
    throw new CsvhiveError('LIMIT', `Together the inputs have ${inputs.length} columns, over the limit of ${MAX_COLUMNS}.`)
  const shareInput = (a: number, b: number): boolean => shapes.some(({ indexes }) => indexes.has(a) && indexes.has(b))
  const columnProblems: Problem[] = []
  const planned = planColumns(inputs, options, { ...settings, shareInput, problems: columnProblems })
  const columns = settings.stored ? fitToStored(planned, { ...settings, stored: settings.stored }) : planned
  const delimiters = [...new Set(shapes.map(({ head }) => getEffectiveDelimiter(head)))]
  const layouts = shapes.map(({ head, indexes }): Layout => {
    const { names, optionalColumnCount, dialect, typedColumns, headerLines } = head
    const positions = columns.map(({ from }) => from.reduce((position, input) => indexes.get(input) ?? position, -1))
    return {
      dialect,
      delimiterIndex: delimiters.indexOf(getEffectiveDelimiter(head)),
      names,
      minFields: names.length - optionalColumnCount,
      headerLines,
      typedColumns,
      positions,
    }
  })
  for (const [i, { head }] of headed.entries()) {
    for (const [position, hint] of head.hints) {
      const column = columns[layouts[layoutIndexes[i]].positions.indexOf(position)]
      if (column) column.hint = hint
    }
  }
  const sources: PlannedSource[] = []
  const checksumIndexes = new Map<string, number>()
  for (const [i, source] of headed.entries()) {
    const loaded = settings.loadedParts?.get(source.source)
    sources.push(await planSource(source, layoutIndexes[i], loaded, options))
    if (!loaded?.checksums) continue
    if (!checksumIndexes.has(loaded.checksums)) checksumIndexes.set(loaded.checksums, checksumIndexes.size)
    sources[i].loadedChecksumsIndex = checksumIndexes.get(loaded.checksums)
  }
  const missing = layouts.map((layout) => getMissingColumnProblems(columns, layout))
  const { recordBytes, dialect } = headed[0].head
  const workload = {
    columns: layouts.reduce((max, { names }) => Math.max(max, names.length), 0),
    recordBytes,
    route: settings.route,
    hasBucket: hasBucket(openSources, settings),
  }
  const textBytes = headed.reduce((sum, { textBytes, head }, i) => sum + textBytes - (sources[i].start - head.start), 0)
  return {
    columns,
    layouts,
    delimiters,
    keepEmptyRows: options.keepEmptyRows ?? false,
    keep: options.keep ?? [],
    rejects: options.badRows === 'reject',
    needsDigests: settings.needsDigests ?? false,
    loadedChecksums: [...checksumIndexes.keys()],
    exact: settings.stored !== undefined,
    firstNumber: settings.firstNumber ?? 1,
    sources,
    dialect: { ...dialect, encoding: openSources[0].encoding },
    dateFormat: options.dateFormat,
    problems: [
      ...headed.flatMap((source, i) => getHeadProblems(source, missing[layoutIndexes[i]])),
      ...columnProblems.map((problem) => ({ ...problem, source: openSources[0].name })),
    ],
    workload,
    sizes: computeSizes(options, workload),
    textBytes: Math.min(textBytes, (options.limit ?? Number.POSITIVE_INFINITY) * recordBytes, Number.MAX_SAFE_INTEGER),
  }
}

/** Returns true if `writesBucket` is set or any of `sources` is in a storage bucket. */
export function hasBucket(sources: Source[], { writesBucket = false }: PlanSettings): boolean {
  return writesBucket || sources.some(({ path }) => path !== undefined && isInBucket(path))
}

function getEffectiveDelimiter({ names, dialect }: Head): string {
  return names.length > 1 ? dialect.delimiter : ''
}

async function planSource(
  { source, head, mayBePadded: padding, mayHaveTotals }: HeadedSource,
  layout: number,
  loaded: LoadedPart | undefined,
  { skipFooter: footerLines = 0, keep, limit }: ReadingOptions,
): Promise<PlannedSource> {
  if (loaded?.prefix) loaded.start ??= await findUnloadedStart(source, head, loaded.prefix)
  const { start, line } = loaded?.start ?? head
  const { name, plainTextOffset, size = 0 } = source
  const path = source.isRemote ? undefined : source.path
  const blanks = head.names.length === 1
  const table = { dialect: head.dialect, width: head.names.length, start: head.start, line: head.line, limit }
  const totalsTable = mayHaveTotals && !blanks && !keep?.includes('totals') ? table : undefined
  const sourceEnding: SourceEnding = {
    name,
    totalsTable,
    ending: padding || footerLines || blanks || totalsTable ? { padding, footerLines, blanks } : undefined,
  }
  const file =
    plainTextOffset !== undefined
      ? { path, textAt: plainTextOffset, end: await findDataEnd(source, start, size - plainTextOffset, sourceEnding) }
      : undefined
  return { ...sourceEnding, layout, start, line, isGrown: start > head.start, header: head.header, lineBreak: head.lineBreak, file }
}

function getHeadProblems({ source, head }: HeadedSource, missing: Problem[]): Problem[] {
  const skippedPathDetails = { expected: 'a data file', actual: 'another file or a directory, and left it out' }
  return [
    ...source.skippedPaths.map((name) => makeProblem('left-out', name, skippedPathDetails)),
    ...head.problems,
    ...missing.map((problem) => ({ ...problem, source: source.name })),
  ]
}

const MAX_LISTED_COLUMNS = 10

/**
 * Returns at most one problem that lists all `columns` that a file lacks, which have -1 in its field `positions`. One problem per column
 * would flood the report.
 */
function getMissingColumnProblems(columns: PlannedColumn[], { positions }: Layout): Problem[] {
  const names = columns.filter(({ from, optional }, i) => from.length && !optional && positions[i] < 0).map(({ name }) => name)
  if (names.length === 0) return []
  const listed = `${names.slice(0, MAX_LISTED_COLUMNS).map(quoteForMessage).join(', ')}${names.length > MAX_LISTED_COLUMNS ? `, and ${names.length - MAX_LISTED_COLUMNS} more` : ''}`
  const [column, expected] =
    names.length > 1 ? [null, `columns that other inputs have (${listed})`] : [names[0], 'a column that other inputs have']
  return [makeProblem('missing-column', '', { column, expected, actual: 'none; its rows are null there' })]
}

/** Returns the index in `plan.delimiters` of the delimiter of `plan.sources[source]`. */
export function getDelimiterIndex({ layouts, sources }: Plan, source: number): number {
  return layouts[sources[source].layout].delimiterIndex
}
