import { checkChunkFits } from '../dataset/commit/chunk-width.ts'
import { type EvolvingSchema, getEvolvingSchema } from '../dataset/commit/evolve.ts'
import type { Snapshot } from '../dataset/commit/snapshot.ts'
import type { Transaction } from '../dataset/commit/transaction.ts'
import { createKeySettings } from '../dataset/partition-keys.ts'
import { listSourcePaths, type Source } from '../input/source.ts'
import type { ArrowLoader } from '../interop/arrow-library.ts'
import { type BuildSettings, hasHook } from '../options/build-options.ts'
import { mayOmitColumns } from '../options/reading.ts'
import { resolveWriteSettings } from '../options/writing.ts'
import { toRealPath } from '../storage/locate.ts'
import { NO_ROW_LIMIT } from './chunk-spans.ts'
import { commitDataset, type StagedOutput } from './commit/commit.ts'
import { countRejectedRows } from './commit/row-balance.ts'
import { checkHookColumns, checkInputColumns } from './evolved-columns.ts'
import { describeColumn } from './inference/column-types.ts'
import { freezeDeclaredColumns } from './inference/scan.ts'
import { type Job, type JobSettings, withJob } from './job.ts'
import { checkUncheckedLoads, classifyInputs } from './loaded-inputs.ts'
import { describeLoads, findDuplicateInputProblems } from './loads.ts'
import { computeJobFingerprint } from './plan/fingerprint.ts'
import { createExtraColumnError } from './plan/fit-existing.ts'
import { readHeads } from './plan/heads.ts'
import { ProblemLog } from './problems/log.ts'
import { findRejectFiles } from './problems/reject-files.ts'
import { getWrittenPaths, stageRejects } from './problems/rejects.ts'
import { describeStoppedReport, locateReport, planStoppedReportRemoval, withReportOnStop } from './problems/report-location.ts'
import type { BuildResult } from './result.ts'
import type { Route } from './route.ts'
import { localExecutor } from './run.ts'
import { Stage } from './stage.ts'

const DEFAULT_CHUNK_SIZE = 1_000_000

/**
 * Converts the CSV inputs `allSources` to a Parquet dataset, and commits it through `transaction`. `executor` runs the conversion, locally
 * or on a cluster. `loadArrow` imports Apache Arrow if a user callback needs it.
 */
export async function runBuild(
  allSources: Source[],
  transaction: Transaction<BuildSettings>,
  loadArrow: ArrowLoader,
  executor = localExecutor,
): Promise<BuildResult> {
  const { workspace, previous, snapshot, options } = transaction
  workspace.checkInputs(options, listSourcePaths(allSources))
  const report = await locateReport(workspace, allSources, options, hasHook(options) || mayOmitColumns(options))
  const rejectFiles = await findRejectFiles(workspace, report, previous.entry, options)
  const rejectPaths = rejectFiles?.owned.map(({ realPath }) => realPath) ?? []
  // The build's own output files are not reported as skipped when they are in the input directory.
  const outputPaths = new Set([
    ...[workspace.path, report.path, report.stoppedPath].map((path) => path && toRealPath(path)),
    ...rejectPaths,
  ])
  for (const source of allSources) source.skippedPaths = source.skippedPaths.filter((name) => !outputPaths.has(toRealPath(name)))
  const inputs = await classifyInputs(allSources, transaction, ({ path = '' }) => rejectPaths.includes(path))
  const { unloaded: sources, skipped, loadedParts } = inputs
  if (snapshot && sources.length === 0) return createSkippedResult(skipped, snapshot, transaction)
  const evolving = await getEvolvingSchema(transaction)
  const settings = await createJobSettings(sources, transaction, evolving, { executor, loadedParts })
  const stage = new Stage(
    workspace.stage,
    options,
    executor.createFiles(workspace.stage, (chunk) => checkChunkFits(transaction, chunk)),
  )
  const stoppedReport = { ...describeStoppedReport(report, stage), ...(options.dryRun && { path: undefined }) }
  const { staged, plan, loads } = await withReportOnStop(workspace, stoppedReport, () =>
    withJob(sources, options, { ...settings, summary: stage.summary }, async (job) => {
      const inputProblems = evolving && !hasHook(options) ? await checkInputColumns(job.plan, transaction) : []
      const staged = await convertInput(job, stage, transaction, evolving, loadArrow)
      await stage.log.add([...inputProblems, ...(await checkHookColumns(staged, transaction))])
      const loads = await describeLoads(job)
      if (options.ifExists === 'append') await stage.log.add(findDuplicateInputProblems(job, loads, snapshot?.loads ?? []))
      return { staged, plan: job.plan, loads }
    }),
  )
  const extraField = !evolving && settings.stored && staged.fields[settings.stored.length]
  if (extraField) throw createExtraColumnError(extraField.name)
  const rowCount = countRejectedRows(staged.chunks)
  const rejects = await stageRejects(stage, rejectFiles, snapshot !== undefined, { sources, plan, rowCount, loaded: [...loads.keys()] })
  const { problems, ...written } = await commitDataset(transaction, stage, staged, {
    report,
    sideFiles: [...rejects.sideFiles, ...planStoppedReportRemoval(report)],
    rejectFiles: rejects.rejectFiles,
    loads: [...loads.values()],
    acceptsUnknownLoads: options.ifLoaded === 'append',
    checkFiles: (files) => checkUncheckedLoads(transaction, inputs, files),
    evolving,
  })
  return {
    ...written,
    skipped: skipped.map(({ name }) => name),
    grown: plan.sources.filter(({ isGrown }) => isGrown).map(({ name, line }) => ({ source: name, line })),
    rejected: { rows: rowCount, files: options.dryRun ? [] : getWrittenPaths(rejects) },
    dialect: plan.dialect,
    problems,
  }
}

async function createJobSettings(
  sources: Source[],
  { workspace, snapshot, options }: Transaction<BuildSettings>,
  evolving: EvolvingSchema | undefined,
  shared: Pick<JobSettings, 'executor' | 'loadedParts'>,
): Promise<JobSettings> {
  const usesHook = hasHook(options)
  const commonSettings = {
    ...shared,
    reserved: [options.chunkColumn ?? 'chunk'],
    spellings: snapshot?.spellings,
    evolve: options.evolve,
    writesBucket: workspace.store.isRemote,
    keys: snapshot?.keys.map(({ name }) => name),
  }
  const settings: JobSettings = {
    ...commonSettings,
    firstNumber: (snapshot?.rows ?? 0) + 1,
    route: usesHook ? 'hook' : options.partitionBy?.length ? 'partitions' : undefined,
    writing: resolveWriteSettings(options),
    needsDigests: true,
  }
  // With a hook, the hook's output must fit the existing schema. Without a hook, the input must.
  if (usesHook || !evolving) return { ...settings, stored: usesHook ? undefined : snapshot?.fields }
  const { widenExistingColumns } = await import('./inference/widen-existing.ts')
  const fields = await widenExistingColumns(evolving, (overrides, work) =>
    withJob(sources, options, { ...commonSettings, ...overrides, route: undefined }, work),
  )
  return { ...settings, stored: fields, untyped: evolving.untyped }
}

async function createSkippedResult(
  skipped: Source[],
  { fields }: Snapshot,
  { previous, options }: Transaction<BuildSettings>,
): Promise<BuildResult> {
  const [{ head, source }] = await readHeads(skipped.slice(0, 1), options)
  return {
    rows: 0,
    chunks: [],
    columns: fields.map((field) => describeColumn(field, 0)),
    changes: [],
    rowCounts: { inserted: 0, updated: 0, deleted: 0, unchanged: previous.rowCount },
    warnings: [],
    skipped: skipped.map(({ name }) => name),
    grown: [],
    rejected: { rows: 0, files: [] },
    dialect: { ...head.dialect, encoding: source.encoding },
    problems: new ProblemLog(undefined, options).getSummary(null),
  }
}

async function convertInput(
  job: Job,
  stage: Stage,
  { options, snapshot }: Transaction<BuildSettings>,
  evolving: EvolvingSchema | undefined,
  loadArrow: ArrowLoader,
): Promise<StagedOutput> {
  const { columns, sizes } = job.plan
  stage.log.failOnMisfitsIn(
    columns.filter(({ inherited }) => inherited).map(({ name }) => name),
    options.evolve,
  )
  await freezeDeclaredColumns(job)
  const { chunkSize = DEFAULT_CHUNK_SIZE, rowGroupSize: groupRows = NO_ROW_LIMIT, partitionBy } = options
  const route: Route = {
    kind: hasHook(options) ? 'hook' : partitionBy?.length ? 'partitions' : 'direct',
    chunkSize,
    mayGrow: options.chunkSize === undefined,
    partitionLayout: { keys: createKeySettings(options, snapshot?.keys), hashPartitionCount: sizes.hashPartitionCount, groupRows },
    existingFields: evolving ? undefined : snapshot?.fields,
    evolving,
  }
  return job.executor.convert(job, stage, { ...route, options, loadArrow }, computeJobFingerprint(job, options, snapshot))
}
