import type { RangeResponse } from '../remote/range.ts'

export interface StoredObject {
  key: string
  size: number
  /** An identifier that changes whenever the content changes. */
  version: string
  /** The modification time by the server's clock, in milliseconds since the epoch. */
  modified?: number | undefined
}

export interface ObjectVersion {
  key: string
  version?: string | undefined
}

export interface ListingPage {
  objects: StoredObject[]
  /** The key prefixes one level down (subdirectories), each with a trailing slash. Empty for a recursive listing. */
  prefixes: string[]
  nextToken: string | undefined
}

/** A byte range of a file that is being uploaded. */
export interface UploadPart {
  size: number
  /** The key of an object that contains exactly these bytes, if any, for a server-side copy. */
  object: string | undefined
  /** Calls `callback` with the bytes of this part of a multipart upload. They are valid until the callback's promise resolves. */
  withBytes<T>(callback: (bytes: Uint8Array) => Promise<T>): Promise<T>
}

/** The operations that each vendor's object storage must provide. A failed request rejects with a `BucketError`. */
export interface Bucket {
  stat(key: string): Promise<StoredObject | undefined>
  /**
   * Returns one page of the objects under `prefix`. `token` is the previous page's continuation token. `isShallow` omits subdirectories.
   */
  listPage(prefix: string, isShallow: boolean, token: string | undefined): Promise<ListingPage>
  /** Requests the bytes of `object` from offset `start` up to `end`. Rejects with 404 or 412 if `object.version` no longer exists. */
  get(object: StoredObject, start: number, end: number, signal: AbortSignal): Promise<RangeResponse>
  /** Writes `bytes` to `key`, which must be new or already contain the same bytes. */
  create(key: string, bytes: Uint8Array): Promise<void>
  /**
   * Writes `bytes` to `key` only if the object has `version` or, if `version` is undefined, does not exist. Returns the new version, or
   * undefined if that precondition fails.
   */
  compareAndSwap(key: string, bytes: Uint8Array, version: string | undefined): Promise<string | undefined>
  /**
   * Deletes each of `objects` that exists and, if it specifies a `version`, still has that version. `beforeAttempt` runs before each
   * request, and may throw.
   */
  remove(objects: ObjectVersion[], beforeAttempt?: () => Promise<void>): Promise<void>
  /**
   * Uploads `parts` as the future content of `key`, invisible to readers, and returns a token that `complete` takes to publish it. It may
   * create temporary objects whose keys start with `draftPrefix`.
   */
  upload(key: string, draftPrefix: string, parts: UploadPart[]): Promise<string>
  /**
   * Atomically publishes the pending upload `uploadToken` as the object at `key`. It is idempotent, and rejects with 404 if the upload no
   * longer exists. `beforeAttempt` runs before each request, and may throw.
   */
  complete(key: string, uploadToken: string, beforeAttempt: () => Promise<void>): Promise<void>
  /**
   * Aborts the incomplete multipart uploads to `keys`. Only S3 defines it; other vendors' pending uploads are ordinary objects.
   * `expectsUploads` means that some uploads probably exist, which justifies a slower search.
   */
  abort?(keys: string[], expectsUploads: boolean): Promise<void>
}

/** The minimum size that S3 accepts for any part of a multipart upload except the last. */
export const MIN_PART_BYTES = 5 * 2 ** 20
export const MAX_PARTS = 10_000
/** The maximum number of parts of one file that are uploaded or copied concurrently. */
export const MAX_CONCURRENT_PARTS = 4
/** The maximum number of concurrent requests with small bodies. */
export const MAX_CONCURRENT_REQUESTS = 32

/**
 * Maps `items` with `mapItem`, running at most `concurrency` calls at a time. After a failure it starts no more calls, waits for the
 * pending ones and rejects with the first error.
 */
export async function mapConcurrently<Item, Result>(
  concurrency: number,
  items: Item[],
  mapItem: (item: Item, i: number) => Promise<Result>,
): Promise<Result[]> {
  const results: Result[] = []
  const failures: unknown[] = []
  let nextIndex = 0
  const runWorker = async (): Promise<void> => {
    for (let i = nextIndex++; i < items.length && failures.length === 0; i = nextIndex++) results[i] = await mapItem(items[i], i)
  }
  await Promise.all(
    Array.from({ length: Math.min(concurrency, items.length) }, () => runWorker().catch((error: unknown) => failures.push(error))),
  )
  if (failures.length) throw failures[0]
  return results
}

/** Splits `items` into consecutive arrays of at most `size` items. */
export function splitIntoGroups<Item>(items: Item[], size: number): Item[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, i) => items.slice(i * size, (i + 1) * size))
}
