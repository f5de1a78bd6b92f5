import { parseAddress } from '../../storage/address.ts'
import { connectToBucket, toKeyPrefix } from '../../storage/bucket/objects.ts'
import { createBucketStore, getObjectIdentity } from '../../storage/bucket/store.ts'
import { compileKeyPattern } from '../../storage/glob.ts'
import { createMemoryDirectory } from '../../storage/memory-directory.ts'
import type { ConnectionOptions } from '../../storage/store.ts'
import type { TransactionalStore } from '../protocol.ts'
import { listConsistentObjects } from './consistent-listing.ts'

/** Connects with `options` to the bucket that contains `url`, and returns the operations to read, lock and commit files in it. */
export async function createTransactionalBucket(url: string, options: ConnectionOptions): Promise<TransactionalStore> {
  const objects = await connectToBucket(url, options)
  const lock: TransactionalStore['lock'] = async (path, resume, work) =>
    (await import('./protocol.ts')).withBucketProtocol(path, options, resume, work)
  return {
    ...createBucketStore(objects),
    async list(directory, shouldEnter) {
      const prefix = toKeyPrefix(parseAddress(directory).key)
      const splitKey = (key: string): string[] => key.slice(prefix.length).split('/')
      const listedObjects = await listConsistentObjects(objects, prefix, (key) => splitKey(key).slice(0, -1).every(shouldEnter))
      return listedObjects.map((object) => ({ parts: splitKey(object.key), identity: getObjectIdentity(object) }))
    },
    async glob(path) {
      const pattern = await compileKeyPattern(parseAddress(path).key)
      const listedObjects = pattern && (await listConsistentObjects(objects, pattern.directoryPrefix, pattern.matches, pattern.isShallow))
      return listedObjects?.map((object) => ({ path: objects.getUrl(object.key), isDirectory: false, identity: getObjectIdentity(object) }))
    },
    replace: (path, write) =>
      lock(path, false, async ({ stage, commitFile }) => {
        const report = { file: createMemoryDirectory().file('none'), path: undefined, inputs: [], isPrivate: false }
        await commitFile({ file: await write(stage), sideFiles: [], report, rules: { ifExists: 'overwrite', signal: options.signal } })
      }),
    lock,
    withAttemptDirectory: async (...args) => (await import('./task-directory.ts')).withBucketAttempt(objects, ...args),
    reopenAttemptDirectory: async (stagingPath, name, _, work) =>
      (await import('./task-directory.ts')).reopenInBucket(objects, stagingPath, name, work),
  }
}
