import type { InferenceState } from '../csv/batch-reader.ts'
import type { ChunkSpan } from '../dataset/commit/write-footers.ts'
import type { Checkpoint, HookState, Position, ScanExtent } from './checkpoint.ts'
import { getConversionKey } from './checkpoint.ts'
import { EMPTY_SPAN, extendSpan } from './chunk-spans.ts'
import type { ColumnState, FinalTypes, TableState } from './inference/column-types.ts'
import { createTableState, mergeSplitResult, packInferenceState, resolveFinalTypes } from './inference/column-types.ts'
import type { Plan } from './plan/plan.ts'
import type { ConvertedSplit } from './schedule/convert-splits.ts'
import type { Slice } from './split/convert-split.ts'
import type { SplitBoundary } from './split/split.ts'

/** The progress of a build: its input position, completed output chunks and column types. Saved incrementally, so that it can resume. */
export class PipelineState {
  position: Position
  /** The row and byte counts of each completed dataset chunk (one `chunk=NN` directory). */
  chunks: ChunkSpan[] = []
  columns: TableState
  /** How much of the input was read in advance to infer the column types. Undefined if they are inferred during the conversion. */
  scan: ScanExtent | undefined
  /** The final column types, which all further rows are converted to. Undefined while they may still change. */
  types: FinalTypes | undefined
  hook: HookState | undefined
  readonly #plan: Plan
  readonly #changedColumns = new Map<ColumnState, [delimiterIndex: number, column: number]>()
  readonly #conversionKeys = new Set<number>()
  readonly #splits: SplitBoundary[] = []
  #savedChunkCount = 0
  #savedConversionKeys = ''

  /** Creates the state for reading the input of `plan` from `start`, and replays the `checkpoints` of an interrupted build, if any. */
  constructor(plan: Plan, start: Position, checkpoints: Checkpoint[] = []) {
    this.#plan = plan
    this.position = checkpoints.at(-1)?.end ?? start
    this.columns = createTableState(plan)
    for (const { chunks, columns, scan, hook } of checkpoints) {
      for (const chunk of chunks) this.#savedChunkCount = this.chunks.push(chunk)
      for (const [delimiterIndex, column, state] of columns) this.columns[delimiterIndex][column] = state
      this.scan = scan
      this.hook = hook ?? this.hook
    }
    if (this.scan) this.types = resolveFinalTypes(plan, this.columns)
  }

  /**
   * Sets the final column types from `columns`, the statistics from reading the input in advance. `extent` is how much was read. If it is
   * undefined, the result is not journaled, and a resumed build infers the types again.
   */
  setScanResult(columns: TableState, extent: ScanExtent | undefined): void {
    this.columns = columns
    this.scan = extent
    this.types = resolveFinalTypes(this.#plan, columns)
    for (const [delimiterIndex, states] of extent ? columns.entries() : [])
      for (const [column, state] of states.entries()) this.#changedColumns.set(state, [delimiterIndex, column])
  }

  /**
   * Returns what a worker needs to parse the inputs whose delimiter has the index `delimiterIndex`: the final parsing rule of each column
   * or, until those are known, the type statistics so far.
   */
  getInferenceState(delimiterIndex: number): InferenceState {
    return this.types ? { settled: this.types.conversions[delimiterIndex] } : packInferenceState(this.columns[delimiterIndex])
  }

  /** Merges the per-column type statistics and parsing rule ids of a worker's `result` into this state, unless the types are final. */
  addResult(result: ConvertedSplit): void {
    const states = this.columns[result.delimiterIndex]
    for (const column of this.types ? [] : mergeSplitResult(states, result))
      this.#changedColumns.set(states[column], [result.delimiterIndex, column])
  }

  /**
   * Advances the input position past the rows of `slice`. Until the column types are final, also records where those rows are in the input
   * and how they were parsed, so that they can be converted again.
   */
  addSlice(slice: Slice, { start, delimiterIndex, requested }: ConvertedSplit): void {
    const { chunk, span } = this.position
    this.position = { split: start, rowsBefore: slice.rowsBefore + slice.rows, chunk, span: extendSpan(span, slice) }
    if (this.types) return
    if (this.#splits.at(-1) !== start) this.#splits.push(start)
    for (let i = 0; i < requested.length; i++)
      this.#conversionKeys.add(getConversionKey(this.#plan, delimiterIndex, requested[i], slice.conversionIds[i]))
  }

  /** Ends the current dataset chunk (one `chunk=NN` directory), and returns its row and byte counts. */
  endChunk(): ChunkSpan {
    const span = { ...this.position.span }
    this.chunks.push(span)
    this.position = { ...this.position, chunk: this.position.chunk + 1, span: EMPTY_SPAN }
    return span
  }

  /**
   * Returns a checkpoint (a resume point) with the changes since the previous one. It shares its `ChunkSpan` objects with this state,
   * because their counts of rejected and dropped rows are set later.
   */
  endSegment(): Checkpoint {
    const conversionKeys = [...this.#conversionKeys]
    const serializedKeys = String(conversionKeys)
    const checkpoint: Checkpoint = {
      end: this.position,
      splits: this.#splits.splice(0),
      chunks: this.chunks.slice(this.#savedChunkCount),
      columns: Array.from(this.#changedColumns, ([state, indexes]) => [...indexes, structuredClone(state)]),
      scan: this.scan,
      conversionKeys: serializedKeys && serializedKeys === this.#savedConversionKeys ? undefined : conversionKeys,
    }
    this.#savedChunkCount = this.chunks.length
    this.#savedConversionKeys = serializedKeys
    this.#changedColumns.clear()
    this.#conversionKeys.clear()
    return checkpoint
  }
}
