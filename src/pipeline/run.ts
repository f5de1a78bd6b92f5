import { StagedFiles } from '../dataset/write/staged-files.ts'
import { createStartPosition } from './checkpoint.ts'
import type { StagedOutput } from './commit/commit.ts'
import { resolveFinalTypes } from './inference/column-types.ts'
import { findMisfittingColumns, scanSplits } from './inference/scan.ts'
import type { Executor, Job } from './job.ts'
import { runPass } from './pass.ts'
import { getEndingProblems } from './problems/ending-problems.ts'
import { reconvertStaleSegments } from './reconvert.ts'
import type { PipelineSettings } from './route.ts'
import type { Stage } from './stage.ts'
import { PipelineState } from './state.ts'
import type { Transform } from './transform.ts'
import { createEncodeTransform } from './transforms/encode.ts'

/** The executor that processes the input on this machine: on the caller's thread, or on a pool of worker threads. */
export const localExecutor: Executor = {
  isRemote: false,
  createFiles: (directory, checkChunk) => new StagedFiles(directory, checkChunk),
  scanTypes: (job, requested) => scanSplits(job, requested, true),
  findMisfittingColumns,
  convert: runPipeline,
}

/**
 * Returns the step that processes the parsed rows of `job`, as `settings.kind` selects: encode them directly, partition them, or pass them
 * to the user's callback. The modules for the last two are imported on demand.
 */
export async function loadTransform(job: Job, settings: PipelineSettings): Promise<Transform> {
  if (settings.kind === 'hook') return (await import('./transforms/hook.ts')).createHookTransform(job, settings)
  if (settings.kind === 'partitions') return (await import('./transforms/partition.ts')).createPartitionTransform(job.plan, settings)
  return createEncodeTransform(job.plan, settings)
}

/**
 * Converts the input of `job` to uncommitted Parquet files in `stage`, as `route` specifies. Resumes an interrupted build that had the same
 * `fingerprint`, which identifies the inputs and options.
 */
async function runPipeline(job: Job, stage: Stage, route: PipelineSettings, fingerprint: string | undefined): Promise<StagedOutput> {
  const { plan } = job
  const transform = await loadTransform(job, route)
  const checkpoints = await stage.resume(fingerprint)
  const state = new PipelineState(plan, createStartPosition(job.range.start), checkpoints)
  if (!state.types) await transform.scan?.(state)
  if (checkpoints.length === 0) {
    await stage.log.add(plan.problems)
    if (state.scan) await stage.writeCheckpoint(state.endSegment())
  }
  const pipeline = { job, route, transform, state, stage }
  await runPass(pipeline, { phase: 'convert', logsProblems: true, writesCheckpoints: true })
  const types = state.types ?? resolveFinalTypes(plan, state.columns)
  let staged = transform.describe(types, state.chunks, state.hook)
  if (!state.types && types.staleColumns.length) staged = { ...staged, chunks: await reconvertStaleSegments(pipeline, types, staged.keys) }
  await stage.log.finish([...types.problems, ...getEndingProblems(job)])
  return staged
}
