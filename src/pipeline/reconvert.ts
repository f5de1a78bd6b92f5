import { isConversionCompatible } from '../csv/infer/conversion-id.ts'
import type { ChunkSpan } from '../dataset/commit/write-footers.ts'
import type { PartitionKey } from '../dataset/partition-keys.ts'
import { CsvhiveError } from '../error.ts'
import type { Checkpoint, Position } from './checkpoint.ts'
import { createStartPosition, parseConversionKey } from './checkpoint.ts'
import type { FinalTypes } from './inference/column-types.ts'
import type { PassSettings, Pipeline, SegmentRange } from './pass.ts'
import { runPass } from './pass.ts'
import type { Plan } from './plan/plan.ts'
import type { SplitBoundary } from './split/split.ts'
import { PipelineState } from './state.ts'

/**
 * Rewrites the rows that `pipeline` converted before the column `types` were final, if the result would now differ. `keys` are the
 * partition keys, if any. Returns the row and byte counts of every dataset chunk (one `chunk=NN` directory).
 */
export async function reconvertStaleSegments(pipeline: Pipeline, types: FinalTypes, keys: PartitionKey[] = []): Promise<ChunkSpan[]> {
  const { job, stage } = pipeline
  const { plan } = job
  const staleColumns = types.staleColumns.map((column) => plan.columns[column])
  // Everything is converted again if a stale column is declared, because its misfits may change, or is a partition key, because the chunk
  // boundaries may change.
  const logsProblems = staleColumns.some(({ declared }) => declared)
  const reconvertsAll = logsProblems || staleColumns.some(({ name }) => keys.some((key) => key.name === name))
  const start = createStartPosition(job.range.start)
  const selection = reconvertsAll ? undefined : await findStaleSegments(plan, start, stage.iterateCheckpoints(), types)
  if (selection?.segments.length === 0) return pipeline.state.chunks
  const origins = new Set(selection?.segments.map((segment) => segment.start.rowsBefore))
  if (logsProblems) {
    await stage.log.restore()
    await stage.log.add(plan.problems)
  }
  const state = new PipelineState(plan, start)
  state.types = types
  await stage.files.replaceGroups(
    ({ origin }) => reconvertsAll || origins.has(origin),
    () => runPass({ ...pipeline, state }, { phase: 'redo', logsProblems, writesCheckpoints: false, selection }),
  )
  if (state.position.rowsBefore !== (selection?.segments.at(-1)?.lastRow ?? pipeline.state.position.rowsBefore))
    throw new CsvhiveError('INPUT', 'The input changed while it was being read. Run again once it is complete.')
  return reconvertsAll ? state.chunks : pipeline.state.chunks
}

/**
 * Returns the row ranges between `checkpoints` that were parsed incompatibly with the final column `types`, and the starts of the input
 * byte ranges that contain them. The first row range begins at `start`.
 */
async function findStaleSegments(
  plan: Plan,
  start: Position,
  checkpoints: AsyncIterable<Checkpoint>,
  types: FinalTypes,
): Promise<PassSettings['selection']> {
  const staleColumns = new Set(types.staleColumns)
  const isStaleKey = (key: number): boolean => {
    const [delimiterIndex, column, conversionId] = parseConversionKey(plan, key)
    return staleColumns.has(column) && !isConversionCompatible(conversionId, types.conversionIds[delimiterIndex][column])
  }
  const segments: SegmentRange[] = []
  // Two chunks may have rows in the same split.
  const splits = new Map<number, SplitBoundary>()
  let isStale = false
  for await (const checkpoint of checkpoints) {
    isStale = checkpoint.conversionKeys?.some(isStaleKey) ?? isStale
    if (isStale) segments.push({ start, lastRow: checkpoint.end.rowsBefore })
    for (const split of isStale ? checkpoint.splits : []) splits.set(split.rows, split)
    start = checkpoint.end
  }
  return { segments, splits: [...splits.values()] }
}
