import { basename, extname } from 'node:path'
import { asBuffer } from '../../columns/memory.ts'
import type { ChecksummedFile } from '../../dataset/write/checked-file.ts'
import { CsvhiveError } from '../../error.ts'
import { listSourcePaths, type Source } from '../../input/source.ts'
import { ignoreFailure } from '../../storage/local/ignore-failure.ts'
import { resolveOutputPath, toRealPath } from '../../storage/locate.ts'
import type { ConnectionOptions, Store } from '../../storage/store.ts'
import { createReportPathError } from '../../transaction/guard.ts'
import type { SideFile, StagedReport } from '../../transaction/protocol.ts'
import { commitReport, resolveStore, type Workspace } from '../../transaction/workspace.ts'

export interface ReportLocation extends Omit<StagedReport, 'file'> {
  /** The path for the problem report of a run that `strict` or `maxProblems` stops. Undefined if an unrelated file exists at that path. */
  stoppedPath: string | undefined
}

const REPORT_START = '{"kind":'

/**
 * Resolves the report paths for a run on `sources`, from `workspace` and `options.problemsFile`. `isPrivate` is true if the output may omit
 * columns that the report's records contain.
 */
export async function locateReport(
  workspace: Workspace,
  sources: Source[],
  options: ConnectionOptions & { problemsFile?: string | undefined },
  isPrivate: boolean,
): Promise<ReportLocation> {
  const inputs = listSourcePaths(sources)
  const requestedPath = options.problemsFile === undefined ? undefined : resolveOutputPath(options.problemsFile, '`problemsFile`')
  const path = workspace.resolveReportPath(requestedPath, inputs)
  if (path === undefined) return { path, stoppedPath: undefined, inputs, isPrivate }
  const store = await resolveStore(path, options)
  const stoppedPath = getStoppedPath(path)
  const [isTaken, isStoppedTaken] = await Promise.all([!requestedPath && holdsOtherFile(store, path), holdsOtherFile(store, stoppedPath)])
  if (isTaken) throw createReportPathError(path, 'a file that is not a report of csvhive is there')
  return { path, stoppedPath: isStoppedTaken ? undefined : stoppedPath, inputs, isPrivate }
}

/** Returns true if `store` has a readable file at `path` whose first bytes are not those of a JSON Lines problem report. */
async function holdsOtherFile(store: Store, path: string): Promise<boolean> {
  const file = await store.open(path).catch(() => undefined)
  const start = await file?.read(new Uint8Array(Math.min(file.size, REPORT_START.length)), 0).finally(file.close)
  return start !== undefined && !REPORT_START.startsWith(asBuffer(start).toString())
}

/**
 * Returns a predicate that matches the reports and rejects files of `output` and `problemsFile`, so that a directory or glob does not yield
 * them as inputs.
 */
export function matchSideFiles(output: string, problemsFile: string | undefined): (path: string) => boolean {
  const report = problemsFile === undefined ? `${output}.problems.jsonl` : resolveOutputPath(problemsFile, '`problemsFile`')
  const reports = [report, getStoppedPath(report)]
  const bases = [output, report.slice(0, report.length - extname(report).length)]
  return (path) => {
    const [suffix] = /\.rejects(?:\.\d+)?\.csv$/.exec(path) ?? []
    const candidates = suffix ? bases.map((base) => base + suffix) : reports
    return candidates.some((candidate) => basename(candidate) === basename(path) && toRealPath(candidate) === toRealPath(path))
  }
}

/**
 * Returns the path for the problem report of a run that `strict` or `maxProblems` stops: `path` with `.stopped` before its extension, so
 * that the existing output's report at `path` is preserved.
 */
function getStoppedPath(path: string): string {
  const extension = extname(path)
  return `${path.slice(0, path.length - extension.length)}.stopped${extension}`
}

/** Runs `work`. If `strict` or `maxProblems` stops it, commits the partial `report` in `workspace` and adds its path to the error. */
export async function withReportOnStop<T>(workspace: Workspace, report: StagedReport, work: () => Promise<T>): Promise<T> {
  try {
    return await work()
  } catch (error) {
    if (!(error instanceof CsvhiveError && error.code === 'PROBLEMS') || report.path === undefined) throw error
    const reportPath = ignoreFailure(() => workspace.resolveReportPath(report.path, report.inputs))
    const path = reportPath && (await commitReport(workspace, { ...report, path: reportPath }))
    throw path ? new CsvhiveError('PROBLEMS', `${error.message} The problems so far are in ${path}.`) : error
  }
}

/** Returns the problem report to save if `strict` or `maxProblems` stops the run: the file of `problems`, at `location.stoppedPath`. */
export function describeStoppedReport(location: ReportLocation, { problems }: { problems: ChecksummedFile }): StagedReport {
  return { ...location, path: location.stoppedPath, file: problems.file }
}

/**
 * Returns the file removal that a successful run commits with its output. It deletes the problem report that an earlier run, stopped by
 * `strict` or `maxProblems`, left at `stoppedPath`.
 */
export function planStoppedReportRemoval({ stoppedPath: path }: ReportLocation): SideFile[] {
  return path === undefined ? [] : [{ file: undefined, path, isAppended: false }]
}
