import type { Problem } from '../csv/problem.ts'
import { throwIfAborted } from '../error.ts'
import type { Progress } from '../options/progress.ts'
import type { Checkpoint, Position } from './checkpoint.ts'
import { NO_ROW_LIMIT } from './chunk-spans.ts'
import type { Job } from './job.ts'
import { parseProblems } from './problems/lines.ts'
import type { Route } from './route.ts'
import type { ConvertedSplit } from './schedule/convert-splits.ts'
import { convertSplits } from './schedule/convert-splits.ts'
import { ChunkSink } from './sink/chunk-sink.ts'
import type { ConvertRequest, Slice } from './split/convert-split.ts'
import type { SplitBoundary } from './split/split.ts'
import type { Stage } from './stage.ts'
import type { PipelineState } from './state.ts'
import type { Transform } from './transform.ts'

export interface Pipeline {
  job: Job
  route: Route
  transform: Transform
  state: PipelineState
  stage: Stage
}

/** The rows from `start` up to and including the row numbered `lastRow`. */
export interface SegmentRange {
  start: Position
  lastRow: number
}

export interface PassSettings {
  phase: Progress['phase']
  logsProblems: boolean
  writesCheckpoints: boolean
  /**
   * The only row ranges to convert (`segments`), and the starts of the input byte ranges that contain them (`splits`). By default,
   * everything from the current position to the end of the input is converted.
   */
  selection?: { segments: SegmentRange[]; splits: SplitBoundary[] } | undefined
}

/**
 * The minimum average row count of the partition files in a dataset chunk (one `chunk=NN` directory). Unless `chunkSize` is set, a chunk
 * grows by a million rows at a time until it reaches this average.
 */
const MIN_FILE_ROWS = 2000

/**
 * Runs the main loop of a build: reads the input of `job`, passes its rows through `transform`, and writes them to the temporary files of
 * `stage`. If the input ends before the last output chunk reaches its minimum row count, returns that minimum.
 */
export async function runPass({ job, route, transform, state, stage }: Pipeline, settings: PassSettings): Promise<number | undefined> {
  const { phase, logsProblems, writesCheckpoints, selection } = settings
  const { log } = stage
  const sink = new ChunkSink(
    job.workers,
    stage.files,
    stage.directory,
    route.partitionLayout,
    job.plan.sizes.mergeBytes,
    state.hook?.versions,
  )
  const pass = await transform.open(state, sink, log)
  const { enqueue = (step) => step(), addProblems = (problems) => log.add(problems) } = pass
  const segments = (selection?.segments ?? [{ start: state.position, lastRow: NO_ROW_LIMIT }]).values()
  const resumedRows = state.position.rowsBefore
  let [lastRow, segmentOrigin, minChunkRows] = [0, 0, 0]

  const endSegment = (): Checkpoint | undefined => {
    const checkpoint = state.endSegment()
    segmentOrigin = state.position.rowsBefore
    return writesCheckpoints ? checkpoint : undefined
  }
  const endChunk = async (): Promise<void> => {
    throwIfAborted(job.options.signal)
    const [{ chunk }, span] = [state.position, state.endChunk()]
    const checkpoint = transform.buffersChunks ? endSegment() : undefined
    await pass.flush?.(chunk)
    await enqueue(() => {
      const hook = pass.endChunk?.(span)
      // The log is saved now, and the checkpoint is written once the sink has stored the chunk.
      const logState = log.save()
      return sink.endChunk(chunk, async () => checkpoint && stage.writeCheckpoint({ ...checkpoint, hook }, logState))
    })
  }
  /**
   * Returns true if the rows that follow the first `rowsBefore` input rows must be converted, and advances to the next selected row range
   * if necessary. Returns false if an interrupted build already wrote them, or if they are outside the selected ranges.
   */
  const seekToSlice = ({ rowsBefore }: Slice): boolean => {
    const next = rowsBefore >= lastRow ? segments.next().value : undefined
    if (next) [state.position, lastRow, segmentOrigin] = [next.start, next.lastRow, next.start.rowsBefore]
    return rowsBefore >= state.position.rowsBefore && rowsBefore < lastRow
  }
  const createRequest = (delimiterIndex: number): ConvertRequest => ({
    ...pass.request,
    chunkSize: route.chunkSize,
    problems: logsProblems,
    inferenceState: state.getInferenceState(delimiterIndex),
  })

  try {
    let inputEnd = state.position.split
    for await (const result of (pass.read ?? convertSplits)(job, { phase, request: createRequest, from: selection?.splits ?? inputEnd })) {
      state.addResult(result)
      // A chunk may end inside a result, and the chunk's checkpoint must not include the problems of later rows.
      const takeProblems = transform.buffersChunks ? createProblemQueue(result) : undefined
      if (logsProblems && !takeProblems) await log.addResult(result)
      else if (logsProblems && takeProblems && result.rowsBefore >= resumedRows) {
        if (result.emptyRows.count) await enqueue(() => log.countEmptyRows(result.emptyRows))
        if (result.slices.length === 0) for await (const problems of takeProblems(0)) await enqueue(() => log.add(problems))
      }
      for (const slice of result.slices) {
        const shouldProcess = seekToSlice(slice)
        for await (const problems of takeProblems?.(slice.rowsBefore + slice.rows) ?? []) if (shouldProcess) await addProblems(problems)
        if (!shouldProcess) continue
        state.addSlice(slice, result)
        const { chunk, span } = state.position
        const mayEndChunk = span.rows % route.chunkSize === 0
        await pass.addSlice(slice, { result, chunk, mayEndChunk, segmentOrigin })
        if (mayEndChunk && route.mayGrow) {
          await pass.drain?.()
          minChunkRows = sink.spill.directoryCount * MIN_FILE_ROWS
        }
        if (mayEndChunk && span.rows >= minChunkRows) await endChunk()
      }
      inputEnd = result.end ?? inputEnd
      if (transform.buffersChunks || !result.end) continue
      state.position = { ...state.position, split: inputEnd }
      const checkpoint = endSegment()
      if (checkpoint) await stage.writeCheckpoint(checkpoint)
    }
    const { span } = state.position
    state.position = { ...state.position, split: inputEnd }
    if (span.rows) await endChunk()
    await pass.drain?.()
    await sink.drain()
    await pass.finish?.()
    return span.rows > 0 && minChunkRows > span.rows ? minChunkRows : undefined
  } finally {
    await pass.close?.()
    await sink.close()
  }
}

/** Returns a function that yields the remaining problems of `result`, up to and including those of the row `lastRow`. */
function createProblemQueue(result: ConvertedSplit): (lastRow: number) => AsyncGenerator<Problem[]> {
  const lines = result.problems()
  let pending: Problem[] = []
  return async function* (lastRow) {
    for (;;) {
      if (!pending.length) pending = parseProblems((await lines.next()).value?.json ?? new Uint8Array(0))
      const laterIndex = pending.findIndex(({ row }) => (row ?? 0) > lastRow)
      const ready = pending.splice(0, laterIndex < 0 ? pending.length : laterIndex)
      if (!ready.length) return
      yield ready
    }
  }
}
