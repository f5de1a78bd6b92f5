import { asCsvhiveError } from '../error.ts'
import type { Input, Source } from '../input/source.ts'
import type { SniffOptions } from '../options/build-options.ts'
import { checkOptions } from '../options/option.ts'
import { mayOmitColumns, sniffOptions, withSniffedDialect } from '../options/reading.ts'
import { sniffJob } from '../pipeline/inference/scan.ts'
import { withJob, withSources } from '../pipeline/job.ts'
import { ProblemLog } from '../pipeline/problems/log.ts'
import { locateReport, withReportOnStop } from '../pipeline/problems/report-location.ts'
import type { SniffResult } from '../pipeline/result.ts'
import { localExecutor } from '../pipeline/run.ts'
import { Stage } from '../pipeline/stage.ts'
import { withTemporaryPaths } from '../storage/local/temporary.ts'
import { commitReport, withWorkspace } from '../transaction/workspace.ts'

/**
 * Detects the CSV dialect (delimiter, quoting, header) of `input`, and infers the column types from all its rows. Leaves no file except the
 * report at `options.problemsFile`, if set. A long stream is copied to a temporary file, which is then removed.
 */
export async function sniff(input: Input | Input[], options?: SniffOptions): Promise<SniffResult> {
  try {
    const settings = withSniffedDialect(checkOptions(sniffOptions, options))
    const scanSources = (sources: Source[], log: ProblemLog): Promise<SniffResult> =>
      withJob(sources, settings, { reserved: ['chunk'], route: undefined, executor: localExecutor }, (job) => sniffJob(job, log))
    return await withTemporaryPaths((createTemporaryPath) =>
      withSources(input, settings, { spoolPath: createTemporaryPath }, (sources) => {
        if (settings.problemsFile === undefined) return scanSources(sources, new ProblemLog(undefined, settings))
        const path = createTemporaryPath()
        return withWorkspace(path, settings, async (workspace) => {
          const { problems, log } = new Stage(workspace.stage, settings)
          const report = {
            ...(await locateReport(workspace, sources, settings, mayOmitColumns(settings))),
            file: problems.file,
          }
          const result = await withReportOnStop(workspace, report, () => scanSources(sources, log))
          return { ...result, problems: log.getSummary(await commitReport(workspace, report)) }
        })
      }),
    )
  } catch (error) {
    throw asCsvhiveError(error, 'read the input')
  }
}
