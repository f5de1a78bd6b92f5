import { closeSync, fsync, openSync } from 'node:fs'
import { promisify } from 'node:util'
import pLimit from 'p-limit'
import { getSystemCode } from '../../error.ts'
import { getProcessPermissions } from '../../installed.ts'

/** The maximum number of queued fsync calls. Each takes kilobytes of memory, and a dataset may have tens of thousands of paths. */
const MAX_QUEUED = 256

/** The flag for opening a file to fsync it. Windows requires write access; elsewhere, requesting it would fail for a read-only file. */
const FILE_MODE = process.platform === 'win32' ? 'r+' : 'r'

const syncDescriptor = promisify(fsync)

/** Flushes `files` and the entries of `directories` to disk. The syncs run concurrently, so that they share file system journal commits. */
export async function syncAll(files: string[], directories: string[]): Promise<void> {
  // Node's permission model forbids fsync. Files are then opened with O_DSYNC, and the operating system flushes the directories.
  if (getProcessPermissions()) return
  const limit = pLimit(16)
  const syncTasks = [...files.map((path) => () => syncPath(path, FILE_MODE)), ...directories.map((path) => () => syncDirectory(path))]
  for (let start = 0; start < syncTasks.length; start += MAX_QUEUED) {
    const results = await Promise.allSettled(syncTasks.slice(start, start + MAX_QUEUED).map((task) => limit(task)))
    for (const result of results) if (result.status === 'rejected') throw result.reason
  }
}

async function syncPath(path: string, mode: string): Promise<void> {
  // Only fsync waits for the disk, so only fsync runs on the thread pool.
  const descriptor = openSync(path, mode)
  try {
    await syncDescriptor(descriptor)
  } finally {
    closeSync(descriptor)
  }
}

async function syncDirectory(path: string): Promise<void> {
  try {
    await syncPath(path, 'r')
  } catch (error) {
    // Windows and some network file systems cannot sync a directory.
    if (!['EPERM', 'EISDIR', 'EINVAL', 'ENOTSUP', 'EACCES'].includes(getSystemCode(error) ?? '')) throw error
  }
}
