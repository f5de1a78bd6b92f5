import { readPreviousOutput } from '../dataset/commit/previous-output.ts'
import { listSourcePaths, type Source } from '../input/source.ts'
import { importArrow } from '../interop/arrow-library.ts'
import type { ConvertSettings } from '../options/build-options.ts'
import { mayOmitColumns } from '../options/reading.ts'
import { resolveWriteSettings } from '../options/writing.ts'
import type { WorkFile } from '../storage/store.ts'
import type { Workspace } from '../transaction/workspace.ts'
import { NO_ROW_LIMIT } from './chunk-spans.ts'
import { commitFile } from './commit/commit.ts'
import { countRejectedRows } from './commit/row-balance.ts'
import { freezeDeclaredColumns } from './inference/scan.ts'
import { withJob } from './job.ts'
import { findRejectFiles } from './problems/reject-files.ts'
import { getWrittenPaths, stageRejects } from './problems/rejects.ts'
import { describeStoppedReport, locateReport, planStoppedReportRemoval, withReportOnStop } from './problems/report-location.ts'
import type { BuildResult } from './result.ts'
import { localExecutor } from './run.ts'
import { createPlainLayout } from './sink/chunk-sink.ts'
import { Stage } from './stage.ts'

/**
 * Converts `sources` to one Parquet file at `workspace.path`, as `options` specifies. If `deliver` is set, it is called with the finished
 * file instead, and `workspace` holds only temporary files.
 */
export async function buildFile(
  sources: Source[],
  workspace: Workspace,
  options: ConvertSettings,
  deliver?: (file: WorkFile) => Promise<void>,
): Promise<BuildResult> {
  await workspace.checkFile(options, listSourcePaths(sources))
  const report = await locateReport(workspace, sources, options, mayOmitColumns(options))
  if (deliver && options.problemsFile === undefined) report.path = report.stoppedPath = undefined
  const isReplacing = options.ifExists === 'overwrite' && (await workspace.store.getKind(workspace.path)) === 'file'
  const previous = await readPreviousOutput(workspace, isReplacing ? [{ parts: [], chunk: 1 }] : [])
  const rejectFiles = await findRejectFiles(deliver ? undefined : workspace, report, previous.entry, options)
  const stage = new Stage(workspace.stage, options)
  const route = { kind: 'direct', chunkSize: NO_ROW_LIMIT, mayGrow: false, partitionLayout: createPlainLayout(options) } as const
  const pipelineSettings = { ...route, existingFields: undefined, evolving: undefined, options, loadArrow: importArrow }
  const settings = {
    executor: localExecutor,
    reserved: [],
    route: undefined,
    writing: resolveWriteSettings(options),
    writesBucket: workspace.store.isRemote,
    summary: stage.summary,
  }
  const { staged, plan } = await withReportOnStop(workspace, describeStoppedReport(report, stage), () =>
    withJob(sources, options, settings, async (job) => {
      await freezeDeclaredColumns(job)
      return { staged: await localExecutor.convert(job, stage, pipelineSettings, undefined), plan: job.plan }
    }),
  )
  const rowCount = countRejectedRows(staged.chunks)
  const rejects = await stageRejects(stage, rejectFiles, false, { sources, plan, rowCount, loaded: [] })
  const { problems, ...written } = await commitFile(workspace, options, stage, staged, {
    report,
    sideFiles: [...rejects.sideFiles, ...planStoppedReportRemoval(report)],
    rejectFiles: rejects.rejectFiles,
    deletedRows: previous.rowCount,
    deliver,
  })
  return {
    ...written,
    skipped: [],
    grown: [],
    rejected: { rows: rowCount, files: getWrittenPaths(rejects) },
    dialect: plan.dialect,
    problems,
  }
}
