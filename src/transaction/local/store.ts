import { join } from 'node:path'
import { expandGlob, isLocalGlob, listFiles } from '../../storage/local/list.ts'
import { localStore } from '../../storage/local/store.ts'
import type { TransactionalStore } from '../protocol.ts'
import { listConsistentEntries } from './consistent-listing.ts'

/** The local file system with its commit protocol. Most programs only read, so the modules that write are loaded on demand. */
export const transactionalDisk: TransactionalStore = {
  ...localStore,
  list: (directory, shouldEnter) =>
    listConsistentEntries(directory, async () =>
      (await listFiles(directory, shouldEnter)).map((parts) => ({ parts, path: join(directory, ...parts) })),
    ),
  glob: async (pattern) => (isLocalGlob(pattern) ? listConsistentEntries(pattern, () => expandGlob(pattern)) : undefined),
  replace: async (...args) => (await import('./draft.ts')).writeFileAtomically(...args),
  lock: async (...args) => (await import('./protocol.ts')).withLocalProtocol(...args),
  withAttemptDirectory: async (...args) => (await import('./task-directory.ts')).withLocalAttempt(...args),
  reopenAttemptDirectory: async (...args) => (await import('./task-directory.ts')).reopenLocal(...args),
}
