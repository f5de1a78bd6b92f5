import type { Readable } from 'node:stream'
import type { BlobServiceClient, BlockBlobClient, RestError } from '@azure/storage-blob'
import { CsvhiveError } from '../../../error.ts'
import type { Address } from '../../address.ts'
import type { ConnectionOptions } from '../../store.ts'
import { type Bucket, MAX_CONCURRENT_PARTS, MAX_CONCURRENT_REQUESTS, mapConcurrently } from '../bucket.ts'
import { createRequester, type ErrorResponse, ignoreStatuses } from '../request.ts'
import { createClientCache, createMissingSdkHandler } from './sdk.ts'

// A file is staged as a blob under the staging prefix. Uncommitted blocks on the final name could not be removed if that blob already
// exists.

type Sdk = typeof import('@azure/storage-blob')

const CREDENTIALS_HINT = 'Set AZURE_STORAGE_CONNECTION_STRING, or give a BlobServiceClient in `clients`.'
const SAS_LIFETIME_MS = 3_600_000
const COPY_POLL_MS = 200
const getCachedClient = createClientCache<BlobServiceClient>(/^AZURE_/)

/** Returns the Azure Blob Storage container at `address`, using the client in `connectionOptions` or a default client. */
export async function createAzureBucket(address: Address, connectionOptions: ConnectionOptions): Promise<Bucket> {
  const sdk = await import('@azure/storage-blob').catch(createMissingSdkHandler('@azure/storage-blob', address))
  const service =
    (connectionOptions.clients?.az as BlobServiceClient | undefined) ??
    (await getCachedClient(connectionOptions.retries, async () => createDefaultClient(sdk, connectionOptions)))
  const container = service.getContainerClient(address.bucket)
  const getBlob = (key: string): BlockBlobClient => container.getBlockBlobClient(key)
  const { send, createGuardedSend, createReadErrorHandler } = createRequester(
    address,
    connectionOptions,
    parseErrorResponse,
    CREDENTIALS_HINT,
  )
  const putBlob = async (key: string, bytes: Uint8Array, conditions = {}): Promise<string | undefined> =>
    (await send('write', key, (abortSignal) => getBlob(key).upload(bytes, bytes.length, { abortSignal, conditions }), bytes.length)).etag
  let canCopyBlocks = true

  /**
   * Copies the blob `sourceKey` to block `id` of `stagingKey` on the server. Returns false if the service refuses, as an emulator does, or
   * an account whose firewall blocks reads from itself.
   */
  async function copyBlock(stagingKey: string, id: string, sourceKey: string, size: number): Promise<boolean> {
    if (!canCopyBlocks) return false
    const copy = async (abortSignal: AbortSignal): Promise<unknown> => {
      const { credential } = service
      const sasOptions = { permissions: sdk.BlobSASPermissions.parse('r'), expiresOn: new Date(Date.now() + SAS_LIFETIME_MS) }
      const url = 'accountName' in credential ? await getBlob(sourceKey).generateSasUrl(sasOptions) : getBlob(sourceKey).url
      const token = 'getToken' in credential ? (await credential.getToken('https://storage.azure.com/.default'))?.token : undefined
      return getBlob(stagingKey).stageBlockFromURL(id, url, 0, size, {
        abortSignal,
        ...(token && { sourceAuthorization: { scheme: 'Bearer', value: token } }),
      })
    }
    const isCopied = (await send('write', stagingKey, copy, size).catch(ignoreStatuses(400, 401, 403, 404, 409, 501))) !== undefined
    canCopyBlocks &&= isCopied
    return isCopied
  }

  return {
    async stat(key) {
      const blobProperties = await send('read', key, (abortSignal) => getBlob(key).getProperties({ abortSignal })).catch(
        ignoreStatuses(404),
      )
      if (!blobProperties || isDirectory(blobProperties.metadata)) return undefined
      return {
        key,
        size: blobProperties.contentLength ?? 0,
        version: quoteEtag(blobProperties.etag),
        modified: blobProperties.lastModified?.getTime(),
      }
    },
    async listPage(prefix, isShallow, continuationToken) {
      const { value } = await send('list', prefix, (abortSignal) => {
        const options = { ...(prefix && { prefix }), includeMetadata: true, abortSignal }
        return (isShallow ? container.listBlobsByHierarchy('/', options) : container.listBlobsFlat(options))
          .byPage({ continuationToken })
          .next()
      })
      const { segment, continuationToken: next } = value as import('@azure/storage-blob').ContainerListBlobHierarchySegmentResponse
      return {
        objects: segment.blobItems
          .filter(({ metadata }) => !isDirectory(metadata))
          .map(({ name, properties }) => ({ key: name, size: properties.contentLength ?? 0, version: quoteEtag(properties.etag) })),
        prefixes: (segment.blobPrefixes ?? []).map(({ name }) => name),
        nextToken: next || undefined,
      }
    },
    async get({ key, version }, from, to, abortSignal) {
      const options = { abortSignal, conditions: { ifMatch: version }, maxRetryRequests: 0 }
      const { readableStreamBody, contentRange, etag } = await getBlob(key)
        .download(from, to - from, options)
        .catch(createReadErrorHandler(key))
      return { body: readableStreamBody as Readable, range: contentRange, version: quoteEtag(etag) }
    },
    create: async (key, bytes) => void (await putBlob(key, bytes)),
    // If the blob exists, the response to If-None-Match is 409.
    compareAndSwap: (key, bytes, version) =>
      putBlob(key, bytes, version === undefined ? { ifNoneMatch: '*' } : { ifMatch: version }).catch(ignoreStatuses(412, 409, 404)),
    async remove(objects, beforeTry) {
      await mapConcurrently(MAX_CONCURRENT_REQUESTS, objects, ({ key, version }) =>
        createGuardedSend(beforeTry)('delete', key, (abortSignal) =>
          getBlob(key).delete({ abortSignal, deleteSnapshots: 'include', conditions: { ifMatch: version } }),
        ).catch(ignoreStatuses(404, 412)),
      )
    },
    async upload(key, stagingKey, parts) {
      const [first] = parts
      if (parts.length === 1) return first.object ?? first.withBytes((bytes) => putBlob(stagingKey, bytes)).then(() => stagingKey)
      // A blob that has only uncommitted blocks could be neither listed nor deleted, so an empty blob is created first.
      await putBlob(stagingKey, new Uint8Array(0))
      const ids = await mapConcurrently(MAX_CONCURRENT_PARTS, parts, async ({ size, object, withBytes }, i) => {
        // All block ids of a blob must have the same length.
        const id = btoa(String(i).padStart(6, '0'))
        if (object === undefined || !(await copyBlock(stagingKey, id, object, size)))
          await withBytes((bytes) =>
            send('write', key, (abortSignal) => getBlob(stagingKey).stageBlock(id, bytes, size, { abortSignal }), size),
          )
        return id
      })
      await send('write', key, (abortSignal) => getBlob(stagingKey).commitBlockList(ids, { abortSignal }))
      return stagingKey
    },
    async complete(key, stagingKey, beforeTry) {
      // Within an account, a copy is nearly always complete when the response arrives. A pending copy makes a second copy fail with 409.
      const copy = (abortSignal: AbortSignal): Promise<unknown> => getBlob(key).beginCopyFromURL(getBlob(stagingKey).url, { abortSignal })
      const poller = await createGuardedSend(beforeTry)('write', key, copy).catch(ignoreStatuses(409))
      for (let isDone = (poller as { isDone(): boolean } | undefined)?.isDone(); !isDone; ) {
        const { copyStatus, copySource } = await send('read', key, (abortSignal) => getBlob(key).getProperties({ abortSignal }))
        const isFromStagingKey = copySource?.split('?')[0].endsWith(stagingKey.slice(stagingKey.lastIndexOf('/')))
        isDone = isFromStagingKey && copyStatus === 'success'
        if (copyStatus === 'pending') await new Promise((resolve) => setTimeout(resolve, COPY_POLL_MS))
        else if (!isDone)
          throw new CsvhiveError('NETWORK', `Cannot write az://${address.bucket}/${key}: the service did not complete the copy.`)
      }
    },
  }
}

function createDefaultClient({ BlobServiceClient }: Sdk, { retries }: ConnectionOptions): BlobServiceClient {
  const connectionString = process.env.AZURE_STORAGE_CONNECTION_STRING
  if (!connectionString) throw new CsvhiveError('OPTION', `az:// paths need an account. ${CREDENTIALS_HINT}`)
  try {
    // The SDK's default retry delays, of 4 s and more, would exceed `timeout`.
    return BlobServiceClient.fromConnectionString(connectionString, {
      retryOptions: { retryDelayInMs: 500, ...(retries !== undefined && { maxTries: retries + 1 }) },
    })
  } catch {
    throw new CsvhiveError('OPTION', 'AZURE_STORAGE_CONNECTION_STRING is not a connection string. Copy it anew from the storage account.')
  }
}

/** Returns true if `metadata` marks a directory, which an account with a hierarchical namespace lists as an empty blob. */
function isDirectory(metadata: Record<string, string> | undefined): boolean {
  return metadata?.hdi_isfolder === 'true'
}

/** Returns `etag` in quotes, which listings omit. */
function quoteEtag(etag = ''): string {
  return etag.startsWith('"') ? etag : `"${etag}"`
}

function parseErrorResponse({ statusCode, code, details }: RestError): ErrorResponse {
  const name = code ?? (details as { errorCode?: string } | undefined)?.errorCode
  return { status: statusCode, code: name, isBucketMissing: name === 'ContainerNotFound' }
}
