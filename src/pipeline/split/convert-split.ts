import { type Column, takeRows } from '../../columns/column.ts'
import { cloneColumn } from '../../columns/copy.ts'
import { ownsHeap } from '../../columns/garbage.ts'
import type { Sink } from '../../columns/sink.ts'
import type { DataType } from '../../columns/types.ts'
import { iterateBatchProblems } from '../../csv/batch-problems.ts'
import type { BatchReader, InferenceState } from '../../csv/batch-reader.ts'
import type { Profile } from '../../csv/infer/observations.ts'
import type { Problem } from '../../csv/problem.ts'
import { decodeUtf8 } from '../../csv/records/fields.ts'
import { copyRecords, type Records } from '../../csv/records/originals.ts'
import { yieldIfBusy } from '../../event-loop.ts'
import type { RowGroup, RowGroupWriter } from '../../parquet/write/row-group.ts'
import { HashPartitioner, type HashPartitioning, type PartitionedSlice } from '../partitions/split.ts'
import { type EmptyRowCount, type ProblemLines, writeProblems } from '../problems/lines.ts'
import type { SplitReader } from './split-reader.ts'

export interface ConvertRequest {
  inferenceState: InferenceState
  /** The form of a worker's result: Parquet row groups, in-memory columns, hash-partitioned rows, null counts, or only type statistics. */
  output: 'groups' | 'columns' | HashPartitioning | 'nulls' | 'types'
  /** The indexes of the columns to read. For partitioned output, the columns of the partition keys come first, and may occur twice. */
  requested: number[]
  chunkSize: number
  groupRows: number
  /** Whether to return each row's location and original CSV text with its values. */
  records: boolean
  problems: boolean
}

/** Consecutive parsed rows that belong to one output chunk and one row group, in the form that `ConvertRequest.output` specifies. */
export interface Slice {
  rowsBefore: number
  rows: number
  textBytes: number
  conversionIds: Uint16Array
  /** The number of rows that remain after invalid rows are rejected. */
  keptRowCount: number
  nulls: Int32Array
  /** The indexes of the columns with a value that cannot be parsed as the column's type. */
  misfittingColumns: number[]
  group?: RowGroup
  split?: PartitionedSlice & { types: DataType[] }
  columns: Column[]
  records?: Records
}

/** A worker's result of parsing all or part of a split (a byte range of the input): rows, type statistics and problems. */
export interface SplitResult {
  rowsBefore: number
  rows: number
  requested: number[]
  slices: Slice[]
  /** The type inference statistics of each column for which these rows changed them, with the column's index. */
  profiles: [column: number, Profile][]
  emptyRows: EmptyRowCount
  problems: ProblemLines
}

/** The shared memory that a worker writes its result to, and that the main thread reads without copying. */
export interface WorkerOutput {
  writer: RowGroupWriter
  sink: Sink
}

const NO_PROBLEMS: Iterator<Problem> = [].values()

/**
 * Parses the next batches of rows from `reader` into `output`, as `request` specifies. Stops once the row groups reach `maxBytes`, or after
 * a batch that has problems. The returned `rest` yields the problems that did not fit in the result. `isFirst` is true in the first call
 * for a byte range of the input.
 */
export async function convertSplit(
  reader: SplitReader,
  isFirst: boolean,
  request: ConvertRequest,
  output: WorkerOutput,
  maxBytes: number,
): Promise<{ result: SplitResult; rest: Iterator<Problem> }> {
  const { batch } = reader
  const slices: Slice[] = []
  const emptyRows: EmptyRowCount = { count: 0 }
  const allowsManyBatches = typeof request.output === 'string' && request.output !== 'columns'
  let [rowsBefore, rest] = [-1, NO_PROBLEMS]
  do {
    reader.readNextBatch(isFirst && rowsBefore < 0)
    if (rowsBefore < 0) reader.setInferenceState(request.inferenceState)
    if (rowsBefore < 0) rowsBefore = batch.rowsBefore
    for (let from = 0, to = 0; from < batch.tokens.rows; from = to) {
      to = Math.min(batch.tokens.rows, from + request.groupRows, from + request.chunkSize - ((batch.rowsBefore + from) % request.chunkSize))
      slices.push(await convertSlice(batch, request, output, from, to))
    }
    countEmptyRows(emptyRows, batch)
    if (request.problems && (batch.tokens.faultyRows > 0 || batch.tokens.skipped.length > 0 || batch.misfits))
      rest = iterateBatchProblems(batch)
  } while (!reader.hasEnded && rest === NO_PROBLEMS && allowsManyBatches && output.writer.size < maxBytes)
  const rows = batch.rowsBefore + batch.tokens.rows - rowsBefore
  const profiles = batch.getUpdatedProfiles(request.inferenceState)
  return {
    result: { rowsBefore, rows, requested: request.requested, slices, profiles, emptyRows, problems: writeProblems(rest, output.sink) },
    rest,
  }
}

async function convertSlice(
  batch: BatchReader,
  { output, requested, records }: ConvertRequest,
  { writer, sink }: WorkerOutput,
  from: number,
  to: number,
): Promise<Slice> {
  const { starts, ends } = batch.tokens
  const slice: Slice = {
    rowsBefore: batch.rowsBefore + from,
    rows: to - from,
    textBytes: ends[to - 1] + 1 - starts[from],
    conversionIds: new Uint16Array(requested.length),
    keptRowCount: to - from,
    nulls: new Int32Array(requested.length),
    misfittingColumns: [],
    columns: [],
  }
  const types: DataType[] = []
  let splitter: HashPartitioner | undefined
  let keptRows: Int32Array | undefined
  for (const [i, { column: fullColumn, conversionId, misfits }] of batch.readColumns(requested, from, to, output === 'types')) {
    if (!ownsHeap()) await yieldIfBusy()
    if (i === 0 && output !== 'types') keptRows = batch.getKeptRows(from, to)
    const column = keptRows ? takeRows(fullColumn, keptRows) : fullColumn
    slice.keptRowCount = keptRows?.length ?? slice.rows
    slice.conversionIds[i] = conversionId
    slice.nulls[i] = column.nulls
    if (misfits.length) slice.misfittingColumns.push(requested[i])
    types.push(column.type)
    if (output === 'columns') slice.columns.push(cloneColumn(fullColumn, sink.allocate))
    else if (slice.keptRowCount === 0) continue
    else if (output === 'groups') writer.add({ name: batch.plan.columns[requested[i]].name, type: column.type }, column)
    else if (typeof output === 'object') {
      splitter ??= new HashPartitioner(output, slice.keptRowCount)
      splitter.add(column)
    }
  }
  if (output === 'groups' && slice.keptRowCount) slice.group = writer.finish(slice.keptRowCount)
  if (splitter) slice.split = { ...splitter.finish(sink.allocate), types }
  if (records) slice.records = copyRecords(batch.tokens, from, to, sink.allocate)
  return slice
}

function countEmptyRows(total: EmptyRowCount, { tokens }: BatchReader): void {
  const { count, first } = tokens.emptyRows
  total.count += count
  total.first ??= first && {
    source: first.segment.source,
    line: first.segment.line + first.line,
    record: decodeUtf8(tokens.cursor.bytes, first.start, first.end),
  }
}
