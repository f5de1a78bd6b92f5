import { Sink } from '../../columns/sink.ts'
import { makeProblem, type Problem } from '../../csv/problem.ts'
import type { ChecksummedFile, FileCheckpoint } from '../../dataset/write/checked-file.ts'
import { CsvhiveError, quoteForMessage } from '../../error.ts'
import type { ReadingOptions } from '../../options/reading.ts'
import type { WorkFile } from '../../storage/store.ts'
import { iterateFileRange, iterateWholeLines } from '../../storage/store.ts'
import type { ProblemSummary } from '../result.ts'
import { type EmptyRowCount, type ProblemLines, parseProblems, writeProblems } from './lines.ts'

const MAX_SUMMARY_PROBLEMS = 100

export interface LogState {
  byKind: [kind: string, count: number][]
  emptyRows: EmptyRowCount
  file: FileCheckpoint | undefined
}

/** Counts problems, streams them to a file, and stops the job when there are too many. */
export class ProblemLog {
  readonly #file: ChecksummedFile | undefined
  readonly #sink = new Sink()
  readonly #options: Pick<ReadingOptions, 'strict' | 'maxProblems'>
  #inheritedColumns = new Set<string | null>()
  #byKind = new Map<string, number>()
  #mayWiden = false
  #count = 0
  #firstProblems: Problem[] = []
  #emptyRows: EmptyRowCount = { count: 0 }

  constructor(file: ChecksummedFile | undefined, options: ReadingOptions) {
    this.#file = file
    this.#options = options
  }

  /**
   * Makes a field that cannot be parsed as its column's type fail the job instead of becoming null, in `columns`, whose types come from the
   * existing dataset. `mayWiden` is true if the `evolve` option is set, for the error message.
   */
  failOnMisfitsIn(columns: string[], mayWiden = false): void {
    this.#mayWiden = mayWiden
    this.#inheritedColumns = new Set(columns)
  }

  async add(problems: Problem[]): Promise<void> {
    const rest = problems.values()
    for (let hasMore = problems.length > 0; hasMore; ) {
      const lines = writeProblems(rest, this.#sink.reset())
      await this.addLines(lines)
      hasMore = lines.hasMore
    }
  }

  async addLines({ json, count, byKind }: ProblemLines): Promise<void> {
    const { strict, maxProblems = Number.POSITIVE_INFINITY } = this.#options
    if (this.#inheritedColumns.size && byKind.has('misfit')) this.#checkMisfits(parseProblems(json))
    const allowedCount = (strict ? 0 : maxProblems) - this.#count
    if (count > allowedCount) {
      // The report of the stopped run ends with the problem that stopped it.
      await this.#file?.append(
        Buffer.from(
          parseProblems(json, allowedCount + 1)
            .map((problem) => `${JSON.stringify(problem)}\n`)
            .join(''),
        ),
      )
      const explanation = strict
        ? 'Fix the input, or leave out `strict`'
        : `That is more than the ${maxProblems} that \`maxProblems\` allows`
      throw new CsvhiveError('PROBLEMS', `${describeProblem(parseProblems(json)[allowedCount])}. ${explanation}.`)
    }
    if (this.#firstProblems.length < MAX_SUMMARY_PROBLEMS)
      this.#firstProblems.push(...parseProblems(json, MAX_SUMMARY_PROBLEMS - this.#firstProblems.length))
    for (const [kind, kindCount] of byKind) this.#byKind.set(kind, (this.#byKind.get(kind) ?? 0) + kindCount)
    this.#count += count
    await this.#file?.append(json)
  }

  /** Logs the problems and the count of delimiter-only rows in `result`, a worker's result for one byte range of the input. */
  async addResult(result: { problems(): AsyncIterable<ProblemLines>; emptyRows: EmptyRowCount }): Promise<void> {
    for await (const lines of result.problems()) await this.addLines(lines)
    await this.countEmptyRows(result.emptyRows)
  }

  #checkMisfits(problems: Problem[]): void {
    const misfit = problems.find(({ kind, column, kept }) => kind === 'misfit' && kept && this.#inheritedColumns.has(column))
    if (!misfit) return
    const formatOption = suggestFormatOption(misfit.expected ?? '', misfit.actual ?? '')
    const remedies = [
      ...(formatOption ? [`say how it is spelled with ${formatOption}`] : []),
      ...(this.#mayWiden ? [] : ['set `evolve` to widen the type']),
      'declare it in `types` to make such fields null',
    ]
    const cause = this.#mayWiden ? ', and no wider type holds both that and every stored value' : ''
    throw new CsvhiveError(
      'SCHEMA',
      `Cannot append: ${describeProblem(misfit)}${cause}. You can ${remedies.join(', ')}, or set \`badRows\` to reject.`,
    )
  }

  async countEmptyRows({ count, first }: EmptyRowCount): Promise<void> {
    this.#emptyRows = { count: this.#emptyRows.count + count, first: this.#emptyRows.first ?? first }
    if (this.#options.strict) await this.finish([])
  }

  /** Logs one problem for all skipped delimiter-only rows, and then `problems`, which are known only at the end of the input. */
  async finish(problems: Problem[]): Promise<void> {
    const { count, first } = this.#emptyRows
    const actual = `${count} row${count === 1 ? '' : 's'} of bare separators, skipped. Set \`keepEmptyRows\` to keep such rows`
    if (first) await this.add([makeProblem('empty-rows', first.source, { ...first, expected: 'values', actual })])
    await this.add(problems)
  }

  save(): LogState {
    return { byKind: [...this.#byKind], emptyRows: this.#emptyRows, file: this.#file?.checkpoint }
  }

  /** Restores the log to `state`, or empties it if `state` is undefined. */
  async restore(state: LogState = { byKind: [], emptyRows: { count: 0 }, file: undefined }): Promise<void> {
    this.#byKind = new Map(state.byKind)
    this.#count = state.byKind.reduce((sum, [, count]) => sum + count, 0)
    this.#emptyRows = state.emptyRows
    await this.#file?.rewind(state.file)
    this.#firstProblems = this.#file && this.#count ? await readFirstProblems(this.#file) : []
  }

  getSummary(file: string | null): ProblemSummary {
    return { count: this.#count, byKind: Object.fromEntries(this.#byKind), first: this.#firstProblems, file }
  }
}

async function readFirstProblems({ file }: ChecksummedFile): Promise<Problem[]> {
  const buffers: Buffer[] = []
  let lines = 0
  for await (const bytes of iterateFileRange(file, 0, file.size)) {
    buffers.push(Buffer.from(bytes))
    lines += bytes.reduce((sum, byte) => sum + (byte === 10 ? 1 : 0), 0)
    if (lines >= MAX_SUMMARY_PROBLEMS) break
  }
  return parseProblems(Buffer.concat(buffers), MAX_SUMMARY_PROBLEMS)
}

/** Returns the names of the options that could make `field` parse as `type`, for an error message. */
function suggestFormatOption(type: string, field: string): string | undefined {
  if (type.startsWith('timestamptz')) return '`timeZone` or `dateFormat`'
  if (/^(?:date|timestamp)/.test(type)) return '`dateFormat`'
  return /\d[.,]\d/.test(field) ? '`decimal`' : undefined
}

/** Formats a problem as one human-readable line: its `source`, `line` and `column`, then `expected` and `actual`. */
export function describeProblem({ source, line, column, expected, actual, kind, record }: Problem): string {
  const location = [source, line && `line ${line}`, column !== null && `column ${quoteForMessage(column)}`].filter(Boolean).join(', ')
  const isValue = column !== null && kind !== 'missing-column'
  const actualParts = actual === null ? [] : [`found ${isValue ? quoteForMessage(actual) : actual}`]
  const recordSuffix = (kind === 'title' || kind === 'subheader') && record ? ` (${quoteForMessage(record)})` : ''
  return `${location}${recordSuffix}: ${[...(expected !== null ? [`expected ${expected}`] : kind === 'user' ? [] : [kind]), ...actualParts].join(', ') || kind}`
}

/** Yields the problems of the report `file` in batches. */
export async function* readProblems(file: WorkFile): AsyncGenerator<Problem[]> {
  for await (const lines of iterateWholeLines(file, file.size)) yield parseProblems(lines)
}
