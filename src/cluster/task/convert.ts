import { countFileRows } from '../../dataset/write/staged-files.ts'
import { CsvhiveError } from '../../error.ts'
import { createStartPosition } from '../../pipeline/checkpoint.ts'
import type { Job } from '../../pipeline/job.ts'
import type { Pipeline } from '../../pipeline/pass.ts'
import { runPass } from '../../pipeline/pass.ts'
import type { PipelineSettings } from '../../pipeline/route.ts'
import { loadTransform } from '../../pipeline/run.ts'
import { SplitScheduler } from '../../pipeline/schedule/split-scheduler.ts'
import type { SplitBoundary } from '../../pipeline/split/split.ts'
import { Stage } from '../../pipeline/stage.ts'
import { PipelineState } from '../../pipeline/state.ts'
import { excludeSchemaFailures } from '../../pipeline/transforms/hook-plan.ts'
import type { WorkDirectory } from '../../storage/store.ts'
import type { ConvertedTask, ConvertRound, ConvertTask } from '../protocol.ts'
import { MANIFEST } from '../protocol.ts'
import { withTaskJob } from './job.ts'

/**
 * Converts the input rows of the cluster `task` to Parquet files in `directory`, without footers. `round` holds the options and column
 * types that all conversion tasks share.
 */
export function convertTask(round: ConvertRound, task: ConvertTask, directory: WorkDirectory): Promise<Omit<ConvertedTask, 'attempt'>> {
  const { rowsBefore, chunksBefore, lastRow, problems } = task
  return withTaskJob(round, task.sources, { hook: true, problems }, async (baseJob, options, loadArrow) => {
    const start = await findBoundaryAfterRow(baseJob, task.start, rowsBefore)
    const job = { ...baseJob, options: { ...options, limit: lastRow }, range: { ...baseJob.range, start, isWholeInput: false } }
    const state = new PipelineState(job.plan, createStartPosition(start, chunksBefore + 1))
    const stage = new Stage(directory, options)
    const outcome = await convertRange({ job, state, stage, route: { ...round.route, options, loadArrow } }, round).catch(
      (error: unknown) => {
        if (error instanceof CsvhiveError && error.code === 'PROBLEMS') return undefined
        throw error
      },
    )
    const files = outcome ? stage.files.all : []
    const [columns = 0] = files.flatMap(({ groups }) => groups[0]?.columns ?? [])
    const nulls = new Array<number>(columns).fill(0)
    for (const file of files) await stage.files.countNulls(file, nulls)
    const manifest = directory.file(MANIFEST)
    await manifest.append(Buffer.from(JSON.stringify(files.map(({ file, ...staged }) => ({ ...staged, name: file.name })))))
    return {
      manifestBytes: manifest.size,
      problemBytes: stage.problems.file.size,
      emptyRows: stage.log.save().emptyRows,
      isStopped: !outcome,
      chunks: outcome ? state.chunks : [],
      requestedRows: outcome?.requestedRows,
      files: files.map((staged) => [staged.directory, staged.chunk, countFileRows(staged), staged.file.size]),
      nulls,
      schema: outcome && state.hook?.schema,
      validation: outcome && state.hook?.validation,
    }
  })
}

/**
 * Reads and converts a task's rows once through `pipeline`. `states` has the type inference results for the whole input, `firstStates`
 * those before rows that fail the zod schema were excluded, and `schema` the saved output schema of the user's hook.
 */
async function convertRange(
  pipeline: Omit<Pipeline, 'transform'> & { route: PipelineSettings },
  { states, firstStates, schema }: ConvertRound,
): Promise<Pick<ConvertedTask, 'requestedRows'>> {
  const { job, state, route } = pipeline
  state.setScanResult(states, 'whole')
  if (route.kind === 'hook') state.hook = { schema }
  if (firstStates) await excludeSchemaFailures(job, route, firstStates)
  const transform = await loadTransform(job, route)
  return { requestedRows: await runPass({ ...pipeline, transform }, { phase: 'convert', logsProblems: true, writesCheckpoints: false }) }
}

/** Tokenizes the input of `job` from the record boundary `from`, and returns the input position just after row number `row`. */
async function findBoundaryAfterRow(job: Job, from: SplitBoundary, row: number): Promise<SplitBoundary> {
  const scheduler = new SplitScheduler({ ...job, options: { ...job.options, limit: row } }, from)
  let boundary = from
  try {
    for (let split = await scheduler.assign(0); split; split = await scheduler.assign(0)) boundary = (await split.verified).end
    return boundary
  } finally {
    await scheduler.close()
  }
}
