import { randomUUID } from 'node:crypto'
import { parseAddress } from '../../storage/address.ts'
import type { StoredObject } from '../../storage/bucket/bucket.ts'
import type { Objects } from '../../storage/bucket/objects.ts'
import type { BucketFile } from '../../storage/bucket/work-file.ts'
import { BucketDirectory } from '../../storage/bucket/work-file.ts'
import { withTemporaryPaths } from '../../storage/local/temporary.ts'
import { LocalDirectory } from '../../storage/local/work-file.ts'
import type { WorkDirectory, WorkFile } from '../../storage/store.ts'
import type { AttemptDirectory } from '../protocol.ts'

/** Runs `work` in the new directory `name` under `stagingPath`, and uploads all of its files before returning. */
export function withBucketAttempt<Result>(
  objects: Objects,
  stagingPath: string,
  name: string,
  work: (directory: WorkDirectory) => Promise<Result>,
): Promise<Result> {
  return withDirectory(objects, `${parseAddress(stagingPath).key}/${name}/`, [], async (directory) => {
    const result = await work(directory)
    // A flush that is in progress may not include the last bytes, so wait for it and flush again.
    await directory.extents.waitUntilIdle()
    await directory.extents.flush()
    return result
  })
}

/**
 * Runs `work` on the files that a task wrote to the bucket directory `name` under `stagingPath`. Appended bytes are stored under a new
 * unique key prefix, so the task's objects are not modified.
 */
export async function reopenInBucket<Result>(
  objects: Objects,
  stagingPath: string,
  name: string,
  work: (directory: AttemptDirectory) => Promise<Result>,
): Promise<Result> {
  const { key } = parseAddress(stagingPath)
  const uniqueId = randomUUID()
  let draftCount = 0
  const prepareCommit: AttemptDirectory['prepareCommit'] = async (file, path) => {
    const draftPrefix = `${key}/${uniqueId}/draft-${uniqueId}-${draftCount++}`
    return {
      name: await objects.bucket.upload(parseAddress(path).key, draftPrefix, (file as BucketFile).getUploadParts()),
      size: file.size,
    }
  }
  return withDirectory(objects, `${key}/${uniqueId}/`, await objects.listAll(`${key}/${name}/`), (directory) =>
    work(
      Object.assign(directory, {
        prepareCommit: (file: WorkFile, path: string) => directory.extents.waitUntilIdle().then(() => prepareCommit(file, path)),
      }),
    ),
  )
}

function withDirectory<Result>(
  objects: Objects,
  prefix: string,
  existingObjects: StoredObject[],
  work: (directory: BucketDirectory) => Promise<Result>,
): Promise<Result> {
  return withTemporaryPaths(async (createPath) => {
    const localDirectory = new LocalDirectory(createPath())
    const directory = new BucketDirectory(objects, localDirectory, prefix, 'task', existingObjects, () => {})
    const result = await work(directory).finally(() => directory.extents.waitUntilIdle().then(() => localDirectory.close()))
    directory.extents.throwIfFailed()
    return result
  })
}
