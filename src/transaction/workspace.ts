import { lstatSync } from 'node:fs'
import { dirname, join, sep } from 'node:path'
import { getErrorMessage } from '../error.ts'
import { getBucketPrefix, isInBucket } from '../storage/address.ts'
import { findExistingAncestor, isWritable } from '../storage/local/paths.ts'
import { toRealPath } from '../storage/locate.ts'
import { createMemoryDirectory } from '../storage/memory-directory.ts'
import type { ConnectionOptions } from '../storage/store.ts'
import { iterateFileRange } from '../storage/store.ts'
import { checkFileReplaceable, createProtectedPathError, createReportPathError } from './guard.ts'
import { transactionalDisk } from './local/store.ts'
import type { CommitBase, CommitProtocol, OverwriteRules, SideFile, StagedReport, TransactionalStore } from './protocol.ts'

/** The operations available to a job while it holds the lock on its output: checking, writing and committing that output. */
export interface Workspace extends Omit<CommitProtocol, 'localDirectory' | 'getFileSize'> {
  /** The absolute path of the output. */
  path: string
  store: TransactionalStore
  /** Returns a new local path for a copy of an input. */
  createSpoolPath(): string
  /** Throws if the output directory contains one of the input file paths `inputs`. `rules` only select the error's wording. */
  checkInputs(rules: OverwriteRules, inputs: string[]): void
  /** Throws if the output is one of `inputs`, or a file that `rules` do not allow to be replaced. */
  checkFile(rules: OverwriteRules, inputs?: string[]): Promise<void>
  /**
   * Returns the path for the problems report: `requestedPath`, or by default a path beside the output. Undefined means a temporary
   * directory. Throws if the path is one of the input paths `inputs`, or is otherwise unusable.
   */
  resolveReportPath(requestedPath: string | undefined, inputs: string[]): string | undefined
}

/**
 * Returns the operations to read, lock and commit files on the disk or bucket of `path`. `options` configure the connection to a bucket.
 */
export async function resolveStore(path: string, options: ConnectionOptions): Promise<TransactionalStore> {
  return isInBucket(path) ? (await import('./bucket/store.ts')).createTransactionalBucket(path, options) : transactionalDisk
}

/** Runs `work` as the only writer of `path`. With `options.resume`, the uncommitted files of an interrupted job are kept for reuse. */
export async function withWorkspace<Result>(
  path: string,
  options: ConnectionOptions & { resume?: boolean | undefined },
  work: (workspace: Workspace) => Promise<Result>,
): Promise<Result> {
  const store = await resolveStore(path, options)
  return store.lock(path, options.resume ?? false, (protocol) => {
    const { realPath } = protocol
    const isInOutput = (otherPath: string): boolean => [realPath + sep, `${realPath}/`].some((prefix) => otherPath.startsWith(prefix))
    const output = { path, options, warnings: protocol.warnings }
    let spoolCount = 0
    return work({
      ...protocol,
      path,
      store,
      createSpoolPath: () => join(protocol.localDirectory, `spool-${spoolCount++}`),
      checkInputs(rules, inputs) {
        if (inputs.some(isInOutput)) throw createProtectedPathError(path, rules, 'it holds the input')
      },
      checkFile: async (rules, inputs = []) => checkFileReplaceable(path, await protocol.getFileSize(), inputs.includes(realPath), rules),
      resolveReportPath(requestedPath, inputs) {
        const reportPath = requestedPath ?? `${path}.problems.jsonl`
        const realReportPath = toRealPath(reportPath)
        if (inputs.includes(realReportPath)) throw createReportPathError(reportPath, 'it is an input')
        if (isInOutput(`${realReportPath}/`)) throw createReportPathError(reportPath, 'it lies in the output')
        if (isInBucket(reportPath)) return reportPath
        if (lstatSync(reportPath, { throwIfNoEntry: false })?.isFile() === false)
          throw createReportPathError(reportPath, 'it is not a plain file')
        if (isWritable(findExistingAncestor(dirname(reportPath)))) return reportPath
        if (requestedPath === undefined) return undefined
        throw createReportPathError(reportPath, 'its directory cannot be written')
      },
      commitDataset: (commit) => commitWithReport(output, commit, commit.snapshotFileCount > 0, protocol.commitDataset),
      commitFile: (commit) => commitWithReport(output, commit, false, protocol.commitFile),
    })
  })
}

/** Commits only the problems `report`, for a job in `workspace` that has no output. Returns the report's path, or null if it is empty. */
export function commitReport(workspace: Workspace, report: StagedReport): Promise<string | null> {
  return workspace.commitFile({ file: undefined, report, sideFiles: [], rules: {} })
}

/**
 * Passes `commit` to `commitOutput`. A problems report on a different disk or bucket than `output` cannot be part of that commit, so it is
 * copied there first and committed immediately afterwards. With `appendsReport`, it is appended to the existing report.
 */
async function commitWithReport<Commit extends CommitBase>(
  output: { path: string; options: ConnectionOptions; warnings: string[] },
  commit: Commit,
  appendsReport: boolean,
  commitOutput: (commit: Commit) => Promise<string | null>,
): Promise<string | null> {
  const { report, sideFiles } = commit
  const { path: reportPath, file } = report
  const isInOtherStore = ({ path }: Pick<SideFile, 'path'>): boolean => getBucketPrefix(path) !== getBucketPrefix(output.path)
  if (reportPath === undefined || !isInOtherStore({ path: reportPath })) return commitOutput(commit)
  return (await resolveStore(reportPath, output.options)).lock(`${reportPath}.part`, false, async (reportProtocol) => {
    const copies: SideFile[] = []
    for (const sideFile of [...sideFiles.filter(isInOtherStore), { file, path: reportPath, isAppended: appendsReport }]) {
      const copy = reportProtocol.stage.file(String(copies.length))
      if (sideFile.file) for await (const bytes of iterateFileRange(sideFile.file, 0, sideFile.file.size)) await copy.append(bytes)
      copies.push({ ...sideFile, file: copy })
    }
    const emptyReport = { ...report, path: undefined, file: createMemoryDirectory().file('none') }
    await commitOutput({ ...commit, report: emptyReport, sideFiles: sideFiles.filter((sideFile) => !isInOtherStore(sideFile)) })
    try {
      await reportProtocol.commitFile({ file: undefined, sideFiles: copies, report: emptyReport, rules: {} })
    } catch (error) {
      output.warnings.push(
        `${output.path} is committed, but its report and rejects could not be written to ${reportPath}. ${getErrorMessage(error)}`,
      )
      return null
    }
    output.warnings.push(...reportProtocol.warnings)
    return file.size ? reportPath : null
  })
}
