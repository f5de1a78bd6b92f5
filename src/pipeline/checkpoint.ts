import type { Field } from '../columns/types.ts'
import type { ChunkSpan } from '../dataset/commit/write-footers.ts'
import { EMPTY_SPAN } from './chunk-spans.ts'
import type { ColumnState } from './inference/column-types.ts'
import type { Plan } from './plan/plan.ts'
import type { SplitBoundary } from './split/split.ts'

/** A point between two input rows, from which reading and converting the input can start or resume. */
export interface Position {
  /** The start of the split (a byte range of the input) that contains the next row, or of an earlier split. */
  split: SplitBoundary
  rowsBefore: number
  /** The number of the dataset chunk (one `chunk=NN` directory) that the next row is written to. */
  chunk: number
  span: ChunkSpan
}

/**
 * How much input was read to infer the column types: all of it (`whole`), or only its beginning (`sample`), which suffices if every column
 * has a declared type.
 */
export type ScanExtent = 'sample' | 'whole'

/** The zod validation result so far: whether any row has passed and, if none has, the error of the first rejected row. */
export interface ValidationState {
  anyPassed: boolean
  firstFault?: string | undefined
}

/** The resumable state of a hook (the user's row callback or zod schema): its output schemas and validation result so far. */
export interface HookState {
  /** The schema of the rows that the user's callback has returned so far, as serialized by `OutputSchema.save`. */
  schema: unknown
  /** Every schema that row groups have been written with, oldest first. */
  versions?: Field[][]
  validation?: ValidationState
}

/**
 * The journal record of one segment: the input between two points at which every row read so far is in a temporary output file. An
 * interrupted build resumes after its last segment. If a column's type changes, whole segments are converted again.
 */
export interface Checkpoint {
  end: Position
  /**
   * The starts of the splits (byte ranges of the input) with the rows read since the previous checkpoint. Empty if the column types were
   * already final, so that those rows are never read again.
   */
  splits: SplitBoundary[]
  /** The row and byte counts of each dataset chunk (one `chunk=NN` directory) completed since the previous checkpoint. */
  chunks: ChunkSpan[]
  /** The columns whose type inference state has changed since the previous checkpoint, each with its new state. */
  columns: [delimiterIndex: number, column: number, ColumnState][]
  scan: ScanExtent | undefined
  /**
   * The keys, from `getConversionKey`, that identify how each column's text was parsed since the previous checkpoint. Undefined if the list
   * equals that of the previous checkpoint.
   */
  conversionKeys?: number[] | undefined
  /** The output schemas and validation result of the user's row callback. Undefined if unchanged since the previous checkpoint. */
  hook?: HookState | undefined
}

/** Returns the position before the first row of `split` (a byte range of the input), as the start of output chunk number `chunk`. */
export function createStartPosition(split: SplitBoundary, chunk = 1): Position {
  return { split, rowsBefore: split.rows, chunk, span: EMPTY_SPAN }
}

/**
 * Packs three integers into one: the index of a CSV delimiter (`delimiterIndex`), an index into `columns` (`column`), and the 16-bit id of
 * the way that column's text was parsed (`conversionId`).
 */
export function getConversionKey({ columns }: Plan, delimiterIndex: number, column: number, conversionId: number): number {
  return (delimiterIndex * columns.length + column) * 2 ** 16 + conversionId
}

/** Unpacks `key`, which `getConversionKey` returned for the same `columns`, into the three integers that it was packed from. */
export function parseConversionKey({ columns }: Plan, key: number): [delimiterIndex: number, column: number, conversionId: number] {
  const index = Math.floor(key / 2 ** 16)
  return [Math.floor(index / columns.length), index % columns.length, key % 2 ** 16]
}
