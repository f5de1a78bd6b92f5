import { createNullColumn, createTextColumn, getIdentityIndex, makeColumn } from '../columns/column.ts'
import { storeInt64 } from '../columns/int64.ts'
import { asBytes, createScratchBuffer } from '../columns/memory.ts'
import { STRING } from '../columns/types.ts'
import { type RequestedColumn, RowDecoder } from './decode/row-decoder.ts'
import { SCRATCH_OFFSET } from './dialect.ts'
import type { Conversion } from './fields/convert.ts'
import { makeScanner, type Scanner } from './fields/scanner.ts'
import { ALL_NULL } from './infer/conversion-id.ts'
import { createEmptyProfile, hasNewInformation, type Profile, unpackObservations } from './infer/observations.ts'
import { createInferenceContexts, type InferenceContext } from './infer/setting.ts'
import type { Layout, TablePlan } from './plan.ts'
import { type ColumnReader, getCurrentConversion, predictTypeFlags, type ReadColumn, readColumn } from './read-column.ts'
import { createNonDataMatcher, type NonDataMatcher } from './records/non-data-lines.ts'
import { hasRow, type RowSet } from './records/row-set.ts'
import { makeCursor } from './records/split-record.ts'
import { compileSyntax } from './records/syntax.ts'
import { type Limits, type TokenizerPosition, tokenizeSegments } from './records/tokenize.ts'
import { FAILING, isRejected, MISFIT, type Segment, type Tokens } from './records/tokens.ts'

/**
 * What is known about the types of all columns: during type inference, a packed summary of the fields seen so far (`observations`);
 * afterwards, each column's final type and parsing rules (`settled`).
 */
export type InferenceState = { observations: Int32Array } | { settled: Conversion[] }

const NO_ROWS = new Int32Array(0)
const getGeneratedBuffer = createScratchBuffer(Int32Array)

/**
 * Reads one batch of CSV rows at a time from a buffer: `tokenize` finds the rows, and `readColumns` converts a range of them to columns.
 */
export class BatchReader {
  readonly plan: TablePlan
  readonly #bytes: Uint8Array
  readonly #columns: ColumnReader[]
  /** The type inference context of each column, indexed first by the file's delimiter (as in `plan.delimiters`) and then by column. */
  readonly #settings: InferenceContext[][]
  /** The patterns that identify non-data lines, such as repeated headers and comments, in the files being read. */
  #nonDataMatcher!: NonDataMatcher
  readonly #rowBuffers = Array.from({ length: 4 }, () => createScratchBuffer(Int32Array))
  /** The indexes of the columns in which a field that does not fit the column's type causes its whole row to be rejected. */
  #rejectingColumns: number[] = []
  tokens!: Tokens
  layout!: Layout
  /** The number of data rows before the batch. */
  rowsBefore = 0
  /** A bitset with one bit per field of the batch, in row-major order, set if the field does not fit its column's declared type. */
  misfits: Uint8Array | undefined
  readonly #misfitBits = createScratchBuffer(Uint8Array)

  constructor(plan: TablePlan, bytes: Uint8Array) {
    this.plan = plan
    this.#bytes = bytes
    this.#settings = plan.delimiters.map((delimiter) => createInferenceContexts(plan, delimiter))
    const scanners = new Map<string, Scanner>()
    this.#columns = plan.columns.map(({ fieldOptions }, i) => {
      const key = JSON.stringify(fieldOptions)
      const scanner = scanners.get(key) ?? makeScanner(fieldOptions)
      scanners.set(key, scanner)
      return { scanner, setting: this.#settings[0][i], profile: createEmptyProfile(), finalConversion: undefined }
    })
  }

  /**
   * Finds the rows of the next batch in `segments` (ranges of whole lines in the buffer), up to `limits`, and returns the position to
   * resume at. All segments must have the dialect and columns of `plan.layouts[layoutIndex]`.
   */
  tokenize(layoutIndex: number, segments: Segment[], limits: Limits): TokenizerPosition {
    const isNewLayout = this.layout !== this.plan.layouts[layoutIndex]
    this.layout = this.plan.layouts[layoutIndex]
    this.misfits = undefined
    const { dialect, names, minFields, typedColumns, headerLines } = this.layout
    const { keepEmptyRows, rejects, keep } = this.plan
    if (isNewLayout) this.#nonDataMatcher = createNonDataMatcher(headerLines, keep, compileSyntax(dialect))
    const [starts, ends, lines, faults] = this.#rowBuffers.map((getBuffer) => getBuffer(limits.rows))
    const cursor = makeCursor(this.#bytes, compileSyntax(dialect), names.length, keep.includes('formula'))
    this.tokens = {
      cursor,
      minFields,
      typedColumns,
      keepEmptyRows,
      rejects,
      rows: 0,
      starts,
      ends,
      lines,
      faults,
      faultyRows: 0,
      segments: [],
      emptyRows: { count: 0 },
      nonDataMatcher: this.#nonDataMatcher,
      skipped: [],
    }
    return tokenizeSegments(this.tokens, segments, limits)
  }

  /**
   * Sets what is known about the column types (`inferenceState`) for the next `readColumns` calls. During inference, a defined entry of
   * `frozenConversions` fixes the type and parsing rules of the column at that index.
   */
  setInferenceState(inferenceState: InferenceState, frozenConversions: (Conversion | undefined)[] = []): void {
    this.#rejectingColumns = [...frozenConversions.keys()].filter((i) => frozenConversions[i] && this.layout.positions[i] >= 0)
    for (const [i, reader] of this.#columns.entries()) {
      reader.setting = this.#settings[this.layout.delimiterIndex][i]
      reader.finalConversion = 'settled' in inferenceState ? inferenceState.settled[i] : frozenConversions[i]
      if ('observations' in inferenceState) unpackObservations(inferenceState.observations, i, reader.profile)
    }
  }

  /**
   * Returns the index and profile (summary of the fields seen) of each column whose fields showed something not yet in `inferenceState`.
   */
  getUpdatedProfiles(inferenceState: InferenceState): [column: number, Profile][] {
    if ('settled' in inferenceState) return []
    return this.#columns.flatMap(({ profile }, i) =>
      hasNewInformation(inferenceState.observations, i, profile) ? [[i, { ...profile }] as [number, Profile]] : [],
    )
  }

  /**
   * Converts rows `from` to `to` of the columns whose indexes are in `requested`, and yields each with its index in `requested`. A column
   * is valid until the next is yielded. If `typesOnly` is set (only types are needed), a column may hold only its distinct fields.
   */
  *readColumns(requested: number[], from: number, to: number, typesOnly: boolean): Generator<[number, ReadColumn]> {
    const { positions, names } = this.layout
    const indexByPosition = (columns: number[], usesConversion: boolean): (RequestedColumn | undefined)[] => {
      const result = new Array<RequestedColumn | undefined>(names.length).fill(undefined)
      for (const i of columns.filter((i) => positions[i] >= 0)) {
        const reader = this.#columns[i]
        result[positions[i]] = {
          scanner: reader.scanner,
          predictFlags: (sample) => predictTypeFlags(reader, sample),
          getConversion: (predictedFlags) => (usesConversion ? getCurrentConversion(reader, predictedFlags) : undefined),
        }
      }
      return result
    }
    const rowDecoder = new RowDecoder(
      this.tokens,
      from,
      to,
      SCRATCH_OFFSET,
      indexByPosition([...requested, ...this.#rejectingColumns], true),
    )
    const batch = this
    function* readColumns(columns: number[], typesOnly: boolean): Generator<[number, ReadColumn]> {
      let decoders = rowDecoder.decodeColumns(indexByPosition(columns, true))
      for (const [index, i] of columns.entries()) {
        const tryReadColumn = (): ReadColumn | undefined =>
          readColumn(decoders[positions[i]], batch.#columns[i], (row) => batch.locate(from + row), typesOnly)
        let result = positions[i] < 0 ? batch.#createAbsentColumn(i, from, to) : tryReadColumn()
        // Other conversions have probably changed too, so decode all remaining columns as text for the parsers.
        if (!result) decoders = rowDecoder.decodeColumns(indexByPosition(columns.slice(index), false))
        result ??= tryReadColumn() as ReadColumn
        batch.#markMisfits(i, from, result.misfits)
        yield [index, result]
      }
    }
    if (this.#rejectingColumns.length) {
      const rejected = new Set<number>()
      for (const [, { misfits }] of readColumns(this.#rejectingColumns, false)) for (const row of misfits) rejected.add(row)
      for (const row of rejected) this.tokens.faults[from + row] |= MISFIT
      rowDecoder.setRowsToNull([...rejected])
    }
    if (this.plan.failing) rowDecoder.setRowsToNull(this.#markFailing(this.plan.failing, from, to))
    yield* readColumns(requested, typesOnly)
  }

  /**
   * Flags the batch's rows from `from` to `to` that are in `failing`, the rows known to fail schema validation. Returns their indexes
   * relative to `from`.
   */
  #markFailing(failing: RowSet, from: number, to: number): number[] {
    const rows = [...getIdentityIndex(to - from)].filter((row) => hasRow(failing, this.rowsBefore + from + row + 1))
    for (const row of rows) this.tokens.faults[from + row] |= FAILING
    this.tokens.declared = new Set(this.layout.positions.filter((_, i) => this.plan.columns[i].declared))
    return rows
  }

  /**
   * Returns the indexes, relative to `from`, of the rows up to `to` that are not rejected, or undefined if no row is rejected. Valid only
   * after a column has been read.
   */
  getKeptRows(from: number, to: number): Int32Array | undefined {
    const kept = this.plan.rejects ? getIdentityIndex(to - from).filter((row) => !isRejected(this.tokens, from + row)) : undefined
    return kept?.length === to - from ? undefined : kept
  }

  /** Generates rows `from` to `to` of output column `i`, which is not in the input file: row numbers, input names or nulls. */
  #createAbsentColumn(i: number, from: number, to: number): ReadColumn {
    const { role } = this.plan.columns[i]
    const { type } = getCurrentConversion(this.#columns[i])
    const column =
      role === 'row'
        ? this.#createRowNumberColumn(from, to)
        : role === 'source'
          ? this.#createSourceNameColumn(from, to)
          : createNullColumn(type, to - from)
    return { column, conversionId: ALL_NULL, misfits: NO_ROWS }
  }

  #markMisfits(column: number, from: number, rows: Int32Array): void {
    if (rows.length === 0) return
    const width = this.#columns.length
    this.misfits ??= this.#misfitBits(Math.ceil((this.tokens.rows * width) / 8)).fill(0)
    for (const row of rows) this.misfits[((from + row) * width + column) >> 3] |= 1 << (((from + row) * width + column) & 7)
  }

  /** Returns the source, line number and overall row number of the batch's `row`. */
  locate(row: number): { source: string; line: number; row: number } {
    const { segments, lines } = this.tokens
    const { segment } = segments.find(({ rowsEnd }) => row < rowsEnd) ?? segments[0]
    return { source: segment.source, line: segment.line + lines[row], row: this.rowsBefore + row + 1 }
  }

  #createRowNumberColumn(from: number, to: number): ReadColumn['column'] {
    const words = getGeneratedBuffer((to - from) * 2)
    for (let row = from; row < to; row++) storeInt64(words, row - from, this.plan.firstNumber + this.rowsBefore + row, 1, 0)
    return makeColumn({ kind: 'int64' }, to - from, { bytes: asBytes(words), repeats: false })
  }

  #createSourceNameColumn(from: number, to: number): ReadColumn['column'] {
    const index = getGeneratedBuffer(to - from)
    const names: string[] = []
    let row = from
    for (const { segment, rowsEnd } of this.tokens.segments) {
      if (rowsEnd <= row || row >= to) continue
      index.fill(names.push(segment.source) - 1, row - from, rowsEnd - from)
      row = rowsEnd
    }
    return makeColumn(STRING, names.length, { ...createTextColumn(STRING, names), index, nulls: 0 })
  }
}
