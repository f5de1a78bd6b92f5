import type { RemoteFile } from '../../storage/remote/range.ts'
import { RemoteSource } from '../../storage/remote/remote-source.ts'
import type { RetryOptions } from '../../storage/remote/retry.ts'
import type { Origin } from '../origin.ts'

/** The number of following remote files whose download starts when one file is first read. Inputs are read in order. */
const PREFETCH_FILE_COUNT = 6

/**
 * Returns a random-access reader for each of the remote `files`, which sends range requests and retries them as `retryOptions` specifies.
 * `inBucket` is true for objects in a storage bucket, whose URL is then also the reader's `path`.
 */
export function createRangedOrigins(files: RemoteFile[], retryOptions: RetryOptions, inBucket: boolean): Origin[] {
  const sources: (RemoteSource | undefined)[] = []
  const getSource = (i: number): RemoteSource => {
    if (sources[i]) return sources[i]
    const source = new RemoteSource(files[i], retryOptions)
    source.expect([[0, source.size]], false)
    sources[i] = source
    return source
  }
  return files.map(({ name, size, version }, i) => {
    const closeSource = (): void => {
      sources[i]?.close()
      sources[i] = undefined
    }
    async function readAt(target: Uint8Array, offset: number): Promise<number> {
      if (offset >= size || target.length === 0) return 0
      const pendingRead = getSource(i).read(target.subarray(0, size - offset), offset)
      for (let next = i + 1; offset === 0 && next <= i + PREFETCH_FILE_COUNT && next < files.length; next++) getSource(next).start()
      return (await pendingRead).length
    }
    return {
      name,
      path: inBucket ? name : undefined,
      isRemote: true,
      size,
      identity: `${size}:${version}`,
      readAt,
      releaseResources: closeSource,
      close: closeSource,
    }
  })
}
