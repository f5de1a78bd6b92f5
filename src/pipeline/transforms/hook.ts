import type { Problem } from '../../csv/problem.ts'
import type { HookState } from '../checkpoint.ts'
import { NO_ROW_LIMIT } from '../chunk-spans.ts'
import { Batcher } from '../hooks/batcher.ts'
import type { HookOutput } from '../hooks/hook.ts'
import { createOutputSchema } from '../hooks/hook.ts'
import type { FinalTypes } from '../inference/column-types.ts'
import type { Job } from '../job.ts'
import { describeProblem, type ProblemLog } from '../problems/log.ts'
import type { PipelineSettings } from '../route.ts'
import type { ChunkSink } from '../sink/chunk-sink.ts'
import type { PipelineState } from '../state.ts'
import type { Transform, TransformPass } from '../transform.ts'
import {
  describeHookOutput,
  excludeSchemaFailures,
  getOutputFields,
  needsFullScan,
  planHook,
  rejectsSchemaFailures,
  scanForHook,
  usesRows,
} from './hook-plan.ts'
import { startHookRunner } from './hook-runner.ts'
import { withLateScan } from './late-scan.ts'

/**
 * Returns the row-processing step that passes the rows of `job` through the user's callback and the zod schema in `settings`. It reads the
 * input in advance to infer the column types.
 */
export function createHookTransform(job: Job, settings: PipelineSettings): Transform {
  return {
    buffersChunks: true,
    async scan(state) {
      let columns = await scanForHook(job, settings)
      if (rejectsSchemaFailures(job, settings) && (await excludeSchemaFailures(job, settings, columns)))
        columns = await scanForHook(job, settings)
      // The set of failing rows is too large for the journal, so a resumed run scans again.
      state.setScanResult(columns, job.plan.failing ? undefined : needsFullScan(job, settings) ? 'whole' : 'sample')
    },
    open: (state, sink, log) => openHookPass(job, settings, state, sink, log),
    describe: (types, chunks, hook) => describeHookOutput(job.plan, settings, types, hook, chunks),
  }
}

async function openHookPass(
  job: Job,
  settings: PipelineSettings,
  state: PipelineState,
  sink: ChunkSink,
  log: ProblemLog,
): Promise<TransformPass> {
  const { plan } = job
  const { options, loadArrow } = settings
  const types = state.types as FinalTypes
  const hookPlan = planHook(types, plan, settings)
  const output = createOutputSchema(hookPlan)
  if (state.hook) output.restore(state.hook.schema)
  const validation = state.hook?.validation ?? { anyPassed: false }
  const getHookState = (): HookState => ({ schema: output.save(), versions: sink.versions, validation })
  let [rejectedRows, droppedRows, savedState, source] = [0, 0, '', '']

  const report = async (readProblems: Problem[], result: Omit<HookOutput, 'batches'>): Promise<void> => {
    const { reported } = result
    rejectedRows += result.rejectedRows
    droppedRows += result.droppedRows
    const rejected = new Set(reported.filter(({ kept }) => kept === false).map(({ row }) => row))
    await log.add(readProblems.map((problem) => (rejected.has(problem.row) ? { ...problem, kept: false } : problem)))
    validation.anyPassed ||= result.anyPassed
    if (!validation.anyPassed && reported.length) validation.firstFault ??= describeProblem(reported[0])
    await log.add(reported)
  }
  const runner = await startHookRunner({ job, options, hookPlan, output, sink, report, loadArrow })
  // Only a user-supplied function can observe the size of a call, so only then is a whole chunk buffered in memory.
  const callRows = options.batchSize ?? (options.process || options.processTable ? options.chunkSize : undefined)
  const batcher = new Batcher({ rows: callRows, maxBytes: options.batchSize ? plan.sizes.callBytes : Number.POSITIVE_INFINITY })
  return {
    request: { requested: types.keptColumns, output: 'columns', groupRows: NO_ROW_LIMIT, records: usesRows(options) },
    read: withLateScan(state),
    addProblems: (problems) => batcher.addProblems(problems),
    async addSlice({ rowsBefore, rows, columns, textBytes, records }, { result, chunk, mayEndChunk }) {
      source = plan.sources[result.start.source].name
      const readyCalls = batcher.add({ rowsBefore, batch: { fields: hookPlan.inputs, columns, rows }, textBytes, records }, mayEndChunk)
      if (readyCalls) result.holdUntil((await runner.run({ ...readyCalls, chunk, source })).stored)
    },
    async flush(chunk) {
      const readyCalls = batcher.flush()
      if (readyCalls) await runner.run({ ...readyCalls, chunk, source })
    },
    endChunk(span) {
      Object.assign(span, { rejectedRows, droppedRows })
      rejectedRows = droppedRows = 0
      const previousState = savedState
      savedState = JSON.stringify(getHookState())
      return savedState === previousState ? undefined : JSON.parse(savedState)
    },
    enqueue: runner.enqueue,
    drain: runner.drain,
    async finish() {
      await sink.finish(getOutputFields(output, hookPlan), options.compression)
      state.hook = getHookState()
    },
    close: runner.close,
  }
}
