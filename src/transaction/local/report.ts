import {
  appendFileSync,
  chmodSync,
  constants,
  copyFileSync,
  createReadStream,
  createWriteStream,
  existsSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { pipeline } from 'node:stream/promises'
import { type Access, applyAccess, intersectAccess, OWNER_ONLY, readAccess } from '../../storage/local/access.ts'
import { ignoreFailure } from '../../storage/local/ignore-failure.ts'
import { syncAll } from '../../storage/local/sync.ts'
import { createTemporaryDirectory } from '../../storage/local/temporary.ts'
import type { SideFile, StagedReport } from '../protocol.ts'
import { tryLink } from './tree.ts'

/**
 * The name of a file in a job's temporary directory that lists the NUL-terminated paths of the auxiliary output files (such as the problems
 * report), so that the next job can finish an interrupted commit.
 */
const SIDE_FILE_LOG = 'report-path'

/**
 * Links or copies the problems report at `stagedPath` to a hidden file beside `report.path`, and logs it in `runDirectory`, so that only a
 * rename remains. With `append`, the existing report's content comes first. The file is no more readable than `accessLimits`, the inputs or
 * the existing report. Returns the report's path, or null if it is empty.
 */
export async function prepareReport(
  runDirectory: string,
  stagedPath: string,
  report: Omit<StagedReport, 'file'> & Pick<SideFile, 'file'>,
  accessLimits: (Access | undefined)[],
  append: boolean,
): Promise<string | null> {
  const size = report.file?.size ?? 0
  const hasExistingReport = report.path !== undefined && existsSync(report.path)
  if (size === 0 && (append || !hasExistingReport)) return null
  const path = report.path ?? join(createTemporaryDirectory(), 'problems.jsonl')
  const pendingPath = getPendingPath(path)
  appendFileSync(join(runDirectory, SIDE_FILE_LOG), `${path}\0`)
  mkdirSync(dirname(path), { recursive: true })
  rmSync(pendingPath, { force: true })
  if (size === 0) writeFileSync(pendingPath, '')
  else {
    const contentPath = append && hasExistingReport ? await concatenateFiles(`${stagedPath}.joined`, path, stagedPath) : stagedPath
    const commonAccess = intersectAccess([
      readAccess(hasExistingReport ? path : contentPath),
      ...accessLimits,
      ...report.inputs.map(readAccess),
    ])
    const access = commonAccess && report.isPrivate ? { ...commonAccess, mode: commonAccess.mode & OWNER_ONLY } : commonAccess
    // A copy is created with the mode of its source, so restrict the source first.
    ignoreFailure(() => chmodSync(contentPath, 0o600))
    if (!tryLink(contentPath, pendingPath)) copyFileSync(contentPath, pendingPath, constants.COPYFILE_EXCL)
    applyAccess(pendingPath, access)
  }
  await syncAll([pendingPath, join(runDirectory, SIDE_FILE_LOG)], [runDirectory, dirname(path)])
  return size ? path : null
}

/**
 * Renames the pending auxiliary files (such as the problems report) logged in `runDirectory` to their final paths if `isCommitted`, and
 * deletes them otherwise. Committing an empty pending file deletes the existing file at its final path.
 */
export function finishReport(runDirectory: string, isCommitted: boolean): void {
  const paths = ignoreFailure(() => readFileSync(join(runDirectory, SIDE_FILE_LOG), 'utf8'))
  if (!paths) return
  for (const path of paths.split('\0').filter(Boolean)) {
    const pendingPath = getPendingPath(path)
    const size = isCommitted ? statSync(pendingPath, { throwIfNoEntry: false })?.size : undefined
    if (size) renameSync(pendingPath, path)
    else if (size === 0) rmSync(path, { force: true })
    rmSync(pendingPath, { force: true })
  }
  rmSync(join(runDirectory, SIDE_FILE_LOG))
}

function getPendingPath(path: string): string {
  return join(dirname(path), `.${basename(path)}.pending`)
}

async function concatenateFiles(path: string, firstPath: string, secondPath: string): Promise<string> {
  copyFileSync(firstPath, path)
  ignoreFailure(() => chmodSync(path, 0o600))
  await pipeline(createReadStream(secondPath), createWriteStream(path, { flags: 'a' }))
  return path
}
