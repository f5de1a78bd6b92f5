import { CsvhiveError } from '../../error.ts'
import { type Address, formatObjectUrl, parseAddress } from '../address.ts'
import { FileChangedError, fetchRange, type RemoteFile } from '../remote/range.ts'
import { PermanentError } from '../remote/retry.ts'
import type { ConnectionOptions } from '../store.ts'
import { type Bucket, MAX_CONCURRENT_REQUESTS, mapConcurrently, type StoredObject } from './bucket.ts'
import { BucketError, ignoreStatuses } from './request.ts'

const vendors = {
  s3: async () => (await import('./vendors/s3.ts')).createS3Bucket,
  gs: async () => (await import('./vendors/gcs.ts')).createGcsBucket,
  az: async () => (await import('./vendors/azure.ts')).createAzureBucket,
}

/** Connects to the bucket that contains `path`, loading its vendor's SDK on demand. */
export async function connectToBucket(path: string, connectionOptions: ConnectionOptions): Promise<Objects> {
  const address = parseAddress(path)
  try {
    return new Objects(await (await vendors[address.scheme]())(address, connectionOptions), address, connectionOptions)
  } catch (error) {
    throw error instanceof PermanentError ? new CsvhiveError('NETWORK', `Cannot reach ${path}: ${error.message}`) : error
  }
}

/** The vendor-independent operations on the objects of a bucket. */
export class Objects {
  readonly bucket: Bucket
  readonly connectionOptions: ConnectionOptions
  readonly #address: Address

  constructor(bucket: Bucket, address: Address, connectionOptions: ConnectionOptions) {
    this.bucket = bucket
    this.#address = address
    this.connectionOptions = connectionOptions
  }

  getUrl(key: string): string {
    return formatObjectUrl(this.#address, key)
  }

  /** Returns the object at `key`, or undefined if there is none. A key that is empty or ends in a slash is never an object. */
  async find(key: string): Promise<StoredObject | undefined> {
    if (key === '' || key.endsWith('/')) return undefined
    try {
      return await this.bucket.stat(key)
    } catch (error) {
      ignoreStatuses(403)(error)
      // S3 also responds with 403 for a missing key if the caller may list only some prefixes, so check with a listing.
      const page = await this.bucket.listPage(key, true, undefined).catch(() => Promise.reject(error))
      return page.objects.find((object) => object.key === key)
    }
  }

  /** Returns the objects that exist at `keys`. */
  async findAll(keys: string[]): Promise<StoredObject[]> {
    return (await mapConcurrently(MAX_CONCURRENT_REQUESTS, keys, (key) => this.find(key))).filter((object) => object !== undefined)
  }

  /**
   * Yields the objects under `prefix`, except the empty directory placeholders that consoles and Hadoop create. With `isShallow`, nested
   * prefixes are added to `directories` instead of being listed.
   */
  async *list(prefix: string, isShallow = false, directories: string[] = []): AsyncGenerator<StoredObject> {
    let token: string | undefined
    do {
      const page = await this.bucket.listPage(prefix, isShallow, token)
      directories.push(...page.prefixes)
      yield* page.objects.filter(({ key, size }) => size > 0 || !/(?:\/|_\$folder\$)$/.test(key))
      token = page.nextToken
    } while (token)
  }

  async listAll(prefix: string, isShallow = false, directories: string[] = []): Promise<StoredObject[]> {
    const objects: StoredObject[] = []
    for await (const object of this.list(prefix, isShallow, directories)) objects.push(object)
    return objects
  }

  toRemoteFile(object: StoredObject): RemoteFile {
    const name = this.getUrl(object.key)
    const get: RemoteFile['get'] = (start, end, signal) =>
      this.bucket.get(object, start, end, signal).catch((error: unknown) => {
        throw error instanceof BucketError && [404, 412, 416].includes(error.status ?? 0) ? new FileChangedError(name) : error
      })
    return { name, size: object.size, version: object.version, get }
  }

  read(object: StoredObject, target: Uint8Array, offset: number): Promise<Uint8Array> {
    return fetchRange(this.toRemoteFile(object), target, offset, this.connectionOptions)
  }

  /**
   * Returns the small object at `key` with its parsed `value`, which is undefined for invalid JSON. Retries if the object changes during
   * the read.
   */
  async readJson<Value>(key: string): Promise<(StoredObject & { value: Value | undefined }) | undefined> {
    for (let attempt = 1; ; attempt++) {
      const object = await this.find(key)
      try {
        return object && { ...object, value: JSON.parse(new TextDecoder().decode(await this.read(object, new Uint8Array(object.size), 0))) }
      } catch (error) {
        if (object && error instanceof SyntaxError) return { ...object, value: undefined }
        if (!(error instanceof FileChangedError) || attempt === 10) throw error
      }
    }
  }
}

/** Returns `key` with a trailing slash. An empty key stays empty. */
export function toKeyPrefix(key: string): string {
  return key === '' || key.endsWith('/') ? key : `${key}/`
}

/** Returns `value` as UTF-8 JSON. */
export function encodeJson(value: unknown): Uint8Array {
  return Buffer.from(JSON.stringify(value))
}
