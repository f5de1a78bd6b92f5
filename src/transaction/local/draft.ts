import { mkdirSync, mkdtempSync, renameSync, rmSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { applyAccess, readAccess } from '../../storage/local/access.ts'
import { ignoreFailure } from '../../storage/local/ignore-failure.ts'
import { resolveRealPath } from '../../storage/local/paths.ts'
import { syncAll } from '../../storage/local/sync.ts'
import { LocalDirectory } from '../../storage/local/work-file.ts'
import type { WorkDirectory, WorkFile } from '../../storage/store.ts'

/**
 * Calls `write` with a hidden directory beside `path`, and renames the file that it returns to `path`. If `path` is a symbolic link, the
 * link's target is replaced.
 */
export async function writeFileAtomically(path: string, write: (directory: WorkDirectory) => Promise<WorkFile>): Promise<void> {
  const realPath = resolveRealPath(path)
  mkdirSync(dirname(realPath), { recursive: true })
  const directory = new LocalDirectory(mkdtempSync(join(dirname(realPath), '.csvhive-')))
  try {
    const file = await write(directory)
    await directory.close()
    directory.throwIfFailed()
    await replaceFile(directory.getPath(file), realPath)
    // The file is committed, so a later failure must not fail the write.
    await syncAll([], [dirname(realPath)]).catch(() => {})
  } finally {
    await directory.close().catch(() => {})
    ignoreFailure(() => rmSync(directory.path, { recursive: true, force: true }))
  }
}

/** Atomically replaces the file `to` with `from`, keeping the permissions of `to`. `beforeRename` runs last, and may throw to cancel. */
export async function replaceFile(from: string, to: string, beforeRename?: () => void): Promise<void> {
  applyAccess(from, readAccess(to))
  await syncAll([from], [])
  beforeRename?.()
  renameSync(from, to)
}
