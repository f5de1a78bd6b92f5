import type { Problem } from '../csv/problem.ts'
import type { ChunkSpan } from '../dataset/commit/write-footers.ts'
import type { HookState } from './checkpoint.ts'
import type { StagedOutput } from './commit/commit.ts'
import type { FinalTypes } from './inference/column-types.ts'
import type { ProblemLog } from './problems/log.ts'
import type { ConvertedSplit, convertSplits } from './schedule/convert-splits.ts'
import type { ChunkSink } from './sink/chunk-sink.ts'
import type { ConvertRequest, Slice } from './split/convert-split.ts'
import type { PipelineState } from './state.ts'

/** The step between parsing and writing, in which rows are encoded as Parquet, partitioned, or passed to the user's callback. */
export interface Transform {
  /** Whether rows may be buffered until their dataset chunk (one `chunk=NN` directory) ends. If so, a build resumes only between chunks. */
  buffersChunks: boolean
  /** Reads the input in advance to infer the final column types, and stores them in `state`. Omitted if they are not needed in advance. */
  scan?(state: PipelineState): Promise<void>
  /** Starts one pass over the input that continues from `state`, writes rows to `sink`, and reports problems to `log`. */
  open(state: PipelineState, sink: ChunkSink, log: ProblemLog): Promise<TransformPass>
  /**
   * Returns the schema and row counts of the written files, given the final column `types`, the per-chunk counts `chunks`, and the final
   * state of the user's callback (`hook`). Throws if the schema is invalid for the dataset.
   */
  describe(types: FinalTypes, chunks: ChunkSpan[], hook: HookState | undefined): StagedOutput
}

/** The callbacks that process parsed rows during one pass over the input. They are called in input order. */
export interface TransformPass {
  /** The columns that workers read, and the form in which they return them. */
  request: Pick<ConvertRequest, 'requested' | 'output' | 'groupRows' | 'records'>
  /** The function that reads the input and yields its parsed rows. The default is `convertSplits`. */
  read?: typeof convertSplits
  /** Receives the `problems` found in the rows that the next `addSlice` call delivers. By default they are added directly to the log. */
  addProblems?(problems: Problem[]): Promise<void> | void
  addSlice(slice: Slice, context: SliceContext): Promise<void> | void
  /** Flushes the buffered rows of the dataset chunk (one `chunk=NN` directory) numbered `chunk`. */
  flush?(chunk: number): Promise<void>
  /**
   * Sets the rejected and dropped row counts in `span`, the totals of the output chunk that was just flushed. Returns the state of the
   * user's callback (its output schemas and validation result) if that has changed.
   */
  endChunk?(span: ChunkSpan): HookState | undefined
  /** Runs `step` after all earlier rows have been passed to the file writer. By default `step` runs immediately. */
  enqueue?(step: () => Promise<void>): Promise<void>
  /** Waits until all rows added so far have been handed to the file writer. */
  drain?(): Promise<void>
  /** Completes the output. Called once, after the last rows have been written. */
  finish?(): Promise<void>
  /** Waits for pending work, whether the pass succeeded or failed. */
  close?(): Promise<void>
}

export interface SliceContext {
  result: ConvertedSplit
  chunk: number
  /**
   * Whether these rows bring the current dataset chunk (one `chunk=NN` directory) to a multiple of `chunkSize` rows, so that it may end.
   */
  mayEndChunk: boolean
  /**
   * The number of input rows before the most recent checkpoint (resume point). Row groups are tagged with it, so that those written between
   * two checkpoints can be replaced if a column's type changes.
   */
  segmentOrigin: number
}
