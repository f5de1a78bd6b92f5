import type { Readable } from 'node:stream'
import type { ApiError, FileMetadata, GetFilesOptions, Storage } from '@google-cloud/storage'
import { getErrorMessage } from '../../../error.ts'
import type { Address } from '../../address.ts'
import type { RangeResponse } from '../../remote/range.ts'
import type { ConnectionOptions } from '../../store.ts'
import {
  type Bucket,
  MAX_CONCURRENT_PARTS,
  MAX_CONCURRENT_REQUESTS,
  mapConcurrently,
  type StoredObject,
  splitIntoGroups,
} from '../bucket.ts'
import { createRequester, type ErrorResponse, ignoreStatuses } from '../request.ts'
import { createClientCache, createMissingSdkHandler } from './sdk.ts'

// A file is staged as an object under the staging prefix. Compose and rewrite requests within a bucket move no data.

const MAX_COMPOSE_SOURCES = 32
const CREDENTIALS_HINT = 'Set GOOGLE_APPLICATION_CREDENTIALS, or run gcloud auth application-default login.'
const getCachedClient = createClientCache<Storage>(/^(?:GOOGLE|GCLOUD|STORAGE)_/)

/** Returns the Google Cloud Storage bucket at `address`, using the client in `connectionOptions` or a default client. */
export async function createGcsBucket(address: Address, connectionOptions: ConnectionOptions): Promise<Bucket> {
  const storage =
    (connectionOptions.clients?.gs as Storage | undefined) ??
    (await getCachedClient(connectionOptions.retries, () => createDefaultClient(address, connectionOptions)))
  const bucket = storage.bucket(address.bucket)
  const { send, createGuardedSend, createReadErrorHandler } = createRequester(
    address,
    connectionOptions,
    parseErrorResponse,
    CREDENTIALS_HINT,
  )

  const compareAndSwap: Bucket['compareAndSwap'] = (key, bytes, version) => {
    const save = async (): Promise<string> => {
      const file = bucket.file(key)
      // The SDK's CRC32C is written in JavaScript, and its MD5 is native.
      const options = { resumable: false, validation: 'md5', preconditionOpts: { ifGenerationMatch: version ?? 0 } }
      await file.save(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length), options)
      return String(file.metadata.generation)
    }
    return send('write', key, save, bytes.length).catch(ignoreStatuses(412))
  }
  // The SDK cannot cancel a request, so the precondition keeps an abandoned request from overwriting what its retry wrote.
  const create: Bucket['create'] = async (key, bytes) => void (await compareAndSwap(key, bytes, undefined))

  return {
    async stat(key) {
      const [metadata] = (await send('read', key, () => bucket.file(key).getMetadata()).catch(ignoreStatuses(404))) ?? []
      return metadata && toStoredObject(metadata)
    },
    async listPage(prefix, isShallow, pageToken) {
      const query = { prefix, autoPaginate: false, ...(isShallow && { delimiter: '/' }), ...(pageToken && { pageToken }) }
      const [files, next, listResponse] = await send('list', prefix, () => bucket.getFiles(query))
      return {
        objects: files.map(({ metadata }) => toStoredObject(metadata)),
        prefixes: (listResponse as { prefixes?: string[] }).prefixes ?? [],
        nextToken: (next as GetFilesOptions | null)?.pageToken,
      }
    },
    get: ({ key, version }, from, to) =>
      new Promise<RangeResponse>((resolve, reject) => {
        const body = bucket.file(key, { generation: version }).createReadStream({ start: from, end: to - 1, decompress: false })
        body.on('error', reject).on('response', (response) => {
          const { statusCode, headers, request } = response
          // To end one download, the SDK would close every connection in the process's pool. These lines close only this connection.
          if (request) request.agent = undefined
          response.on?.('unpipe', (source: Readable) => source.destroy())
          if (statusCode < 300) resolve({ body, range: headers['content-range'], version: headers['x-goog-generation'] })
        })
        // The request is sent at the first read.
        body.read(0)
      }).catch(createReadErrorHandler(key)),
    create,
    compareAndSwap,
    async remove(objects, beforeTry) {
      await mapConcurrently(MAX_CONCURRENT_REQUESTS, objects, ({ key, version }) =>
        createGuardedSend(beforeTry)('delete', key, () =>
          bucket.file(key).delete(version === undefined ? {} : { ifGenerationMatch: version }),
        ).catch(ignoreStatuses(404, 412)),
      )
    },
    async upload(key, stagingKey, parts) {
      let sources = await mapConcurrently(MAX_CONCURRENT_PARTS, parts, async ({ object, withBytes }, i) => {
        if (object === undefined) await withBytes((bytes) => create(`${stagingKey}.${i}`, bytes))
        return object ?? `${stagingKey}.${i}`
      })
      for (let level = 1; sources.length > 1; level++) {
        sources = await mapConcurrently(MAX_CONCURRENT_PARTS, splitIntoGroups(sources, MAX_COMPOSE_SOURCES), async (group, i) => {
          const composedKey = `${stagingKey}.${i}.${level}`
          await send('write', key, () => bucket.combine(group, composedKey, { ifGenerationMatch: 0 })).catch(ignoreStatuses(412))
          return composedKey
        })
      }
      return sources[0]
    },
    async complete(key, stagingKey, beforeTry) {
      await createGuardedSend(beforeTry)('write', key, () => bucket.file(stagingKey).copy(bucket.file(key)))
    },
  }
}

async function createDefaultClient(address: Address, { retries }: ConnectionOptions): Promise<Storage> {
  const { Storage, IdempotencyStrategy } = await import('@google-cloud/storage').catch(
    createMissingSdkHandler('@google-cloud/storage', address),
  )
  // Every request that csvhive sends is safe to retry, including those without a precondition.
  return new Storage({
    retryOptions: { idempotencyStrategy: IdempotencyStrategy.RetryAlways, ...(retries !== undefined && { maxRetries: retries }) },
  })
}

function toStoredObject({ name = '', size, generation, updated }: FileMetadata): StoredObject {
  return { key: name, size: Number(size), version: String(generation), modified: updated ? Date.parse(updated) : undefined }
}

function parseErrorResponse(error: ApiError): ErrorResponse {
  const isBucketMissing = error.code === 404 && /bucket does not exist/i.test(getErrorMessage(error))
  return { status: error.code, code: error.errors?.[0]?.reason, isBucketMissing }
}
