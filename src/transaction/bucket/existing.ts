import { MAGIC } from '../../parquet/format.ts'
import { parseAddress } from '../../storage/address.ts'
import { MAX_CONCURRENT_REQUESTS, mapConcurrently, type StoredObject } from '../../storage/bucket/bucket.ts'
import type { Objects } from '../../storage/bucket/objects.ts'
import { checkOverwriteAllowed, createNotDatasetError, createRootIsFileError, hasDataFileName, isMarkerFile } from '../guard.ts'
import type { OverwriteRules } from '../protocol.ts'

export interface RootContent {
  /** The dataset's Parquet files, by key relative to the dataset directory. */
  files: Map<string, StoredObject>
  markerFiles: StoredObject[]
}

/**
 * Lists the dataset directory `path` through the bucket client `objects`, and returns its files. Throws if it is not a dataset, or if
 * `rules` forbid changing it.
 */
export async function checkBucketRoot(objects: Objects, path: string, rules: OverwriteRules): Promise<RootContent> {
  const { key: root } = parseAddress(path)
  // An empty object at the root's key is allowed, because some tools create one for each directory.
  if ((await objects.find(root))?.size) throw createRootIsFileError(path)
  const content: RootContent = { files: new Map(), markerFiles: [] }
  const unrecognizedFiles: [string, StoredObject][] = []
  for await (const object of objects.list(`${root}/`)) {
    checkOverwriteAllowed(path, rules)
    const relativeKey = object.key.slice(root.length + 1)
    const directories = relativeKey.split('/')
    const name = directories.pop() as string
    if (!directories.every((directory) => directory.includes('=')) || (directories.length === 0 && !isMarkerFile(name)))
      throw createNotDatasetError(path, rules, relativeKey)
    if (isMarkerFile(name)) content.markerFiles.push(object)
    else content.files.set(relativeKey, object)
    if (!isMarkerFile(name) && !hasDataFileName(name, rules)) unrecognizedFiles.push([relativeKey, object])
  }
  await mapConcurrently(MAX_CONCURRENT_REQUESTS, unrecognizedFiles, async ([relativeKey, object]) => {
    const header = await objects.read(object, new Uint8Array(Math.min(MAGIC.length, object.size)), 0)
    if (Buffer.compare(header, MAGIC) !== 0) throw createNotDatasetError(path, rules, relativeKey)
  })
  return content
}
