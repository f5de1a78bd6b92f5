import { listColumnArrays } from '../../columns/copy.ts'
import { collectGarbagePeriodically } from '../../columns/garbage.ts'
import type { Problem } from '../../csv/problem.ts'
import { raceWithAbort } from '../../executor/abort.ts'
import { ignoreRejection } from '../../executor/ignore-rejection.ts'
import { releaseLease } from '../../executor/shared-pool.ts'
import { StepQueue } from '../../executor/steps.ts'
import { findLeastBusyWorker } from '../../executor/worker.ts'
import type { ArrowLoader } from '../../interop/arrow-library.ts'
import type { OutputSchema } from '../../interop/output-schema.ts'
import type { BuildSettings } from '../../options/build-options.ts'
import { Hook, type HookOutput, type HookPlan } from '../hooks/hook.ts'
import { createModuleArrowLoader } from '../hooks/module.ts'
import type { HookRun } from '../hooks/run.ts'
import type { Job } from '../job.ts'
import type { ChunkSink } from '../sink/chunk-sink.ts'
import type { HookTaskResult, Leased } from '../split/tasks.ts'

/** Passes groups of consecutive rows (`HookRun`) to the user's callback, and logs the problems and writes the results in input order. */
export interface HookRunner {
  /** Passes the consecutive rows in `run` to the user's callback. The memory of `run.parts` must not change until `stored` resolves. */
  run(run: HookRun): Promise<{ stored: Promise<unknown> }>
  /** Runs `step` after the callback's output for all earlier rows has been passed to the file writer. */
  enqueue(step: () => Promise<void>): Promise<void>
  drain(): Promise<void>
  /** Waits for pending calls of the user's callback, whether they succeed or fail. */
  close(): Promise<void>
}

interface RunnerContext {
  job: Job
  options: BuildSettings
  hookPlan: HookPlan
  output: OutputSchema
  sink: ChunkSink
  /**
   * Logs `readProblems`, the problems found while parsing, marking those whose rows the user's callback rejected. Then logs the problems in
   * `output`, the callback's result.
   */
  report(readProblems: Problem[], output: Omit<HookOutput, 'batches'>): Promise<void>
  loadArrow: ArrowLoader
}

/**
 * Returns a runner for the user's row callback in `context`. It calls the callback on worker threads if the `parallel` option is set and
 * the callback is exported by a module, otherwise on this thread.
 */
export async function startHookRunner(context: RunnerContext): Promise<HookRunner> {
  const { job, options, hookPlan } = context
  if (!options.parallel || !options.module) return createInlineRunner(context)
  const { path, option } = options.module
  await raceWithAbort(options.signal, () => Promise.all(job.workers.map((worker) => worker.run('prepareHook', { path, option }, hookPlan))))
  return createParallelRunner(context)
}

/**
 * Returns `run`, a group of rows for the user's callback. If it starts at the first input row, prepends the problems found before parsing
 * (`plan.problems`), so that the callback sees them. They are already logged.
 */
function prependPlanProblems(run: HookRun, { plan }: Job): HookRun {
  return run.parts[0].rowsBefore === 0 ? { ...run, problems: [...plan.problems, ...run.problems] } : run
}

function createInlineRunner({ job, options, hookPlan, output, sink, report, loadArrow }: RunnerContext): HookRunner {
  const { signal, module } = options
  const hook = new Hook(options, hookPlan, module ? createModuleArrowLoader(module.path) : loadArrow)
  return {
    async run(run) {
      const result = await raceWithAbort(signal, () => hook.run(prependPlanProblems(run, job), output, signal))
      await report(run.problems, result)
      // The dictionary values of a run survive the young generation, so they need a full collection.
      collectGarbagePeriodically(2)
      const buffers = listColumnArrays(run.parts.flatMap(({ batch }) => batch.columns)).map(({ buffer }) => buffer)
      const borrowedBuffers = new Set(buffers.filter((buffer) => buffer instanceof SharedArrayBuffer))
      for (const batch of result.batches) await sink.write(run.chunk, batch, borrowedBuffers)
      return { stored: sink.allStored }
    },
    enqueue: (step) => step(),
    drain: () => sink.drain(),
    async close() {},
  }
}

/**
 * Creates a runner that calls the user's callback on worker threads. Each group of rows starts speculatively with the current output
 * schema, and is repeated if an earlier group changes that schema, so the output equals that of one thread. The first group always changes
 * the schema, so it runs alone.
 */
function createParallelRunner({ job, options: { signal }, output, sink, report }: RunnerContext): HookRunner {
  const threads = job.workers.map((worker) => ({ worker, load: 0 }))
  const steps = new StepQueue(threads.length * 2)
  let schema = JSON.stringify(output.save())
  const startRun = (run: HookRun): Promise<Leased<HookTaskResult>> => {
    const thread = findLeastBusyWorker(threads)
    thread.load++
    return ignoreRejection(
      thread.worker.run('process', prependPlanProblems(run, job), JSON.parse(schema), sink.partitionLayout).finally(() => thread.load--),
    )
  }
  const finishRun = async (run: HookRun, assumedSchema: string, speculativeResult: Promise<Leased<HookTaskResult>>): Promise<void> => {
    if (assumedSchema !== schema) ignoreRejection(speculativeResult.then(({ lease }) => releaseLease(lease)))
    const result = await raceWithAbort(signal, () => (assumedSchema === schema ? speculativeResult : startRun(run)))
    const resultSchema = JSON.stringify(result.schema)
    if (resultSchema !== schema) output.restore(result.schema)
    schema = resultSchema
    await report(run.problems, result)
    for (const batch of result.batches) {
      const version = sink.setSchema(batch.fields)
      await sink.enqueue(Promise.resolve(), () => sink.store(run.chunk, version, batch))
    }
    ignoreRejection(sink.allStored.then(() => releaseLease(result.lease)))
    // A discarded speculative run still reads `run.parts`, so wait for it too.
    await raceWithAbort(signal, () => Promise.allSettled([speculativeResult]))
  }
  return {
    async run(run) {
      const [assumedSchema, speculativeResult] = [schema, startRun(run)]
      const added = steps.add(() => finishRun(run, assumedSchema, speculativeResult))
      const stored = steps.last
      await (run.parts[0].rowsBefore === 0 ? steps.drain() : added)
      return { stored }
    },
    enqueue: (step) => steps.add(step),
    drain: () => steps.drain().then(() => sink.drain()),
    close: () => steps.close(),
  }
}
