import type { Store } from '../store.ts'
import { getPathKind } from './list.ts'
import { openFile } from './open-file.ts'

/** Read access to the local file system, through the interface that cloud storage buckets also implement. */
export const localStore: Store = { isRemote: false, getKind: async (path) => getPathKind(path), open: async (path) => openFile(path) }
