import { CsvhiveError } from '../../error.ts'
import { parseAddress } from '../address.ts'
import { RemoteSource } from '../remote/remote-source.ts'
import type { Store } from '../store.ts'
import type { StoredObject } from './bucket.ts'
import { type Objects, toKeyPrefix } from './objects.ts'

/** The number of bytes to prefetch from a file's end, so that one request covers most Parquet footers and the whole of a small file. */
const TAIL_BYTES = 1 << 15

/** Returns a `Store` (the interface for opening and reading files) for the bucket that the client `objects` is connected to. */
export function createBucketStore(objects: Objects): Store {
  return {
    isRemote: true,
    async getKind(path) {
      const { key } = parseAddress(path)
      if (await objects.find(key)) return 'file'
      return (await objects.list(toKeyPrefix(key)).next()).done ? undefined : 'directory'
    },
    async open(path, identity) {
      const { key } = parseAddress(path)
      const [, size, version] = /^(\d+) (.*)$/.exec(identity ?? '') ?? []
      const object = version ? { key, size: Number(size), version } : await objects.find(key)
      if (!object) throw new CsvhiveError('INPUT', `${path} does not exist. Check the path.`)
      const source = new RemoteSource(objects.toRemoteFile(object), objects.connectionOptions)
      source.expect([[object.size - TAIL_BYTES, object.size]])
      return source
    },
  }
}

/** Returns the size and version of `object` as one string, with which it can later be opened without a metadata request. */
export function getObjectIdentity(object: StoredObject): string {
  return `${object.size} ${object.version}`
}
