import { CsvhiveError } from '../error.ts'
import type { Job } from '../pipeline/job.ts'
import type { ProblemLog } from '../pipeline/problems/log.ts'
import { readProblems } from '../pipeline/problems/log.ts'
import type { SplitBoundary } from '../pipeline/split/split.ts'
import { PROBLEMS_FILE_NAME } from '../pipeline/stage.ts'
import type { ConvertedTask, ConvertRound, ConvertTask } from './protocol.ts'
import type { Rounds } from './rounds.ts'
import { listTaskSources, unwrapResponse } from './rounds.ts'
import type { RowMap } from './scan.ts'

/** The row range of a cluster task that converted rows to Parquet, with the task's result. */
export interface CompletedTask {
  task: Pick<ConvertTask, 'rowsBefore' | 'chunksBefore' | 'lastRow'>
  converted: ConvertedTask
}

/**
 * Converts the input of `job` to Parquet on the cluster (`rounds`) with the shared settings `round`, and adds the problems to `log`. Each
 * task writes the dataset chunks (`chunk=NN` directories) that start in one input range of `map`. If a task changes the hook's output
 * schema or writes an unexpected number of chunks, the remaining tasks are planned again.
 */
export async function convertChunks(job: Job, rounds: Rounds, map: RowMap, round: ConvertRound, log: ProblemLog): Promise<CompletedTask[]> {
  const { chunkSize, mayGrow, kind } = round.route
  const { ranges, starts } = map
  const totalBytes = ranges[ranges.length - 1].cumulativeBytes
  const { progress } = job
  const completed: CompletedTask[] = []
  let [rows, chunks, stride, { schema }] = [0, 0, chunkSize, round]
  // A hook's first rows always change its schema, so the first task runs alone.
  for (let isEnded = false, isAlone = kind === 'hook'; !isEnded; isAlone = false) {
    const planned = planTasks(starts, rows, chunks, stride).slice(0, isAlone ? 1 : undefined)
    const assumedSchema = JSON.stringify(schema)
    for await (const [index, response] of rounds.run<ConvertedTask>({ ...round, schema }, createConvertTasks(job, map, planned))) {
      const [task, converted] = [planned[index], unwrapResponse(response)]
      const { requestedRows, chunks: spans } = converted
      if (requestedRows && task.lastRow !== undefined) {
        // The task's last chunk needs more rows, so the task runs again with a larger stride.
        stride = spans.slice(0, -1).reduce((sum, span) => sum + span.rows, Math.ceil(requestedRows / chunkSize) * chunkSize)
        break
      }
      await logTaskProblems(rounds, converted, log)
      rows += spans.reduce((sum, span) => sum + span.rows, 0)
      chunks += spans.length
      const isChanged = JSON.stringify(converted.schema) !== assumedSchema
      if (isChanged) schema = converted.schema
      completed.push({ task, converted: { ...converted, schema } })
      isEnded = task.lastRow === undefined
      progress.report({
        phase: 'convert',
        bytes: ranges[Math.min(findBoundaryIndex(starts, rows - 1), ranges.length - 1)].cumulativeBytes,
        totalBytes,
        rows,
      })
      if (!isChanged && chunks === planned[index + 1]?.chunksBefore) continue
      if (mayGrow && spans.length) stride = Math.ceil(spans[spans.length - 1].rows / chunkSize) * chunkSize
      break
    }
  }
  progress.check()
  return completed
}

/**
 * Runs again on the cluster (`rounds`) the `outdated` conversion tasks of `job`, which used an earlier output schema of the user's hook
 * than the final `round.schema`. `map` locates their rows. Throws if the schema or the row counts change.
 */
export async function reconvertTasks(job: Job, rounds: Rounds, map: RowMap, round: ConvertRound, outdated: CompletedTask[]): Promise<void> {
  const { progress } = job
  for await (const [index, response] of rounds.run<ConvertedTask>(
    round,
    createConvertTasks(
      job,
      map,
      outdated.map(({ task }) => task),
    ),
  )) {
    const [completed, converted] = [outdated[index], unwrapResponse(response)]
    const serializeOutcome = ({ chunks, isStopped }: ConvertedTask, schema: unknown): string => JSON.stringify([chunks, isStopped, schema])
    if (serializeOutcome(converted, converted.schema) !== serializeOutcome(completed.converted, round.schema))
      throw new CsvhiveError('HOOK', 'The hook gave other columns when it was run again on the same rows. Declare them in `outputTypes`.')
    completed.converted = { ...converted, schema: round.schema }
    progress.report({ phase: 'redo', bytes: 0, totalBytes: undefined, rows: completed.task.lastRow ?? completed.task.rowsBefore })
  }
}

function planTasks(starts: SplitBoundary[], rowsBefore: number, chunksBefore: number, stride: number): CompletedTask['task'][] {
  const tasks: CompletedTask['task'][] = []
  for (;;) {
    const end = starts[findBoundaryIndex(starts, rowsBefore) + 1]?.rows ?? rowsBefore
    const count = Math.ceil((end - rowsBefore) / stride)
    const lastRow = rowsBefore + count * stride
    if (lastRow >= starts[starts.length - 1].rows) return [...tasks, { rowsBefore, chunksBefore, lastRow: undefined }]
    tasks.push({ rowsBefore, chunksBefore, lastRow })
    rowsBefore = lastRow
    chunksBefore += count
  }
}

function* createConvertTasks(job: Job, { boundaries }: RowMap, planned: CompletedTask['task'][]): Generator<ConvertTask> {
  for (const task of planned) {
    const { rowsBefore, lastRow } = task
    // Non-data lines between two rows belong to the later row, so a task starts before the last row of the previous task.
    const start = boundaries[findBoundaryIndex(boundaries, rowsBefore - 1)]
    const end = lastRow === undefined ? undefined : boundaries[findBoundaryIndex(boundaries, lastRow - 1) + 1].source + 1
    const sources = listTaskSources(job, start.source, end ?? job.sources.length)
    yield { ...task, sources, start: { ...start, source: 0 }, problems: rowsBefore === 0 ? job.plan.problems : [] }
  }
}

/** Returns the index of the last of `boundaries` with at most `rows` rows before it, or 0 if there is none. */
function findBoundaryIndex(boundaries: SplitBoundary[], rows: number): number {
  let [low, high] = [0, boundaries.length - 1]
  while (low < high) {
    const middle = (low + high + 1) >> 1
    if (boundaries[middle].rows <= rows) low = middle
    else high = middle - 1
  }
  return low
}

/**
 * Reads the problem report in a cluster task's `attempt` directory, and adds it to `log`, which stops the build at the same problem as on a
 * single machine.
 */
async function logTaskProblems(
  { workspace }: Rounds,
  { attempt, problemBytes, emptyRows, isStopped }: ConvertedTask,
  log: ProblemLog,
): Promise<void> {
  if (problemBytes)
    await workspace.store.reopenAttemptDirectory(
      workspace.exchange.stagingPath,
      attempt,
      new Map([[PROBLEMS_FILE_NAME, problemBytes]]),
      async (directory) => {
        for await (const problems of readProblems(directory.file(PROBLEMS_FILE_NAME))) await log.add(problems)
      },
    )
  if (isStopped) throw new CsvhiveError('CLUSTER', 'A task was stopped by a problem that its report lacks. Run again.')
  await log.countEmptyRows(emptyRows)
}
