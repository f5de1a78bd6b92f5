import type { Readable } from 'node:stream'
import type { S3Client, S3ClientConfig, S3ServiceException } from '@aws-sdk/client-s3'
import type { Address } from '../../address.ts'
import { getProxyAgent } from '../../remote/proxy.ts'
import type { ConnectionOptions } from '../../store.ts'
import {
  type Bucket,
  MAX_CONCURRENT_PARTS,
  MAX_CONCURRENT_REQUESTS,
  mapConcurrently,
  type ObjectVersion,
  splitIntoGroups,
} from '../bucket.ts'
import { type BucketError, createRequester, type ErrorResponse, ignoreStatuses } from '../request.ts'
import { createClientCache, createMissingSdkHandler } from './sdk.ts'

type Sdk = typeof import('@aws-sdk/client-s3')

/** The data needed to complete a pending S3 multipart upload, which makes its file visible. */
interface UploadToken {
  id: string
  /** A unique marker that is also in the object's metadata, to distinguish a completed upload from a lost one. */
  mark: string
  tags: (string | undefined)[]
}

const MAX_KEYS_PER_DELETE = 1000
const CREDENTIALS_HINT = 'Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.'
const getCachedClient = createClientCache<S3Client>(/^AWS_/)

/** Returns the S3 bucket at `address`, using the client in `connectionOptions` or a default client. */
export async function createS3Bucket(address: Address, connectionOptions: ConnectionOptions): Promise<Bucket> {
  const sdk = await import('@aws-sdk/client-s3').catch(createMissingSdkHandler('@aws-sdk/client-s3', address))
  const client =
    (connectionOptions.clients?.s3 as S3Client | undefined) ??
    (await getCachedClient(connectionOptions.retries, () => createDefaultClient(sdk, connectionOptions)))
  const { send, createReadErrorHandler } = createRequester(address, connectionOptions, parseErrorResponse, CREDENTIALS_HINT)
  const Bucket = address.bucket
  /** The object key of each incomplete multipart upload started here, by upload id. Listing uploads would need an additional permission. */
  const startedUploads = new Map<string, string>()
  const headObject = (Key: string): Promise<import('@aws-sdk/client-s3').HeadObjectCommandOutput | undefined> =>
    send('read', Key, (abortSignal) => client.send(new sdk.HeadObjectCommand({ Bucket, Key }), { abortSignal })).catch(ignoreStatuses(404))
  const putObject = async (Key: string, Body: Uint8Array, condition = {}): Promise<string | undefined> =>
    (
      await send(
        'write',
        Key,
        (abortSignal) => client.send(new sdk.PutObjectCommand({ Bucket, Key, Body, ...condition }), { abortSignal }),
        Body.length,
      )
    ).ETag
  /**
   * Makes the S3 `command` call `beforeTry` (a lock check) before every attempt, including the SDK's own retries. An ETag precondition
   * alone would not protect a later job's file, because equal bytes have equal ETags.
   */
  const checkEachTry = <Command extends { middlewareStack: object }>(
    command: Command,
    beforeTry: (() => Promise<void>) | undefined,
  ): Command => {
    const { middlewareStack } = command as unknown as InstanceType<Sdk['DeleteObjectCommand']>
    if (beforeTry) middlewareStack.add((next) => (args) => beforeTry().then(() => next(args)), { step: 'deserialize' })
    return command
  }

  async function removeObject({ key: Key, version: IfMatch }: ObjectVersion, beforeTry: (() => Promise<void>) | undefined): Promise<void> {
    try {
      await send('delete', Key, (abortSignal) =>
        client.send(checkEachTry(new sdk.DeleteObjectCommand({ Bucket, Key, IfMatch }), beforeTry), { abortSignal }),
      )
    } catch (error) {
      // On a server without conditional deletes, the version is compared just before an unconditional delete.
      if (IfMatch === undefined || (error as BucketError).status !== 501) ignoreStatuses(404, 412)(error)
      else if ((await headObject(Key))?.ETag === IfMatch) await removeObject({ key: Key }, beforeTry)
    }
  }

  async function listPendingUploads(Prefix: string): Promise<[id: string, key: string][]> {
    const pendingUploads: [string, string][] = []
    for (let pageMarkers = {}; ; ) {
      const page = await send('list', Prefix, (abortSignal) =>
        client.send(new sdk.ListMultipartUploadsCommand({ Bucket, Prefix, ...pageMarkers }), { abortSignal }),
      ).catch(ignoreStatuses(403, 404, 501))
      for (const { UploadId = '', Key = '' } of page?.Uploads ?? []) pendingUploads.push([UploadId, Key])
      if (!page?.IsTruncated) return pendingUploads
      pageMarkers = { KeyMarker: page.NextKeyMarker, UploadIdMarker: page.NextUploadIdMarker }
    }
  }

  return {
    async stat(key) {
      const headResponse = await headObject(key)
      return (
        headResponse && {
          key,
          size: headResponse.ContentLength ?? 0,
          version: headResponse.ETag ?? '',
          modified: headResponse.LastModified?.getTime(),
        }
      )
    },
    async listPage(Prefix, isShallow, ContinuationToken) {
      const input = { Bucket, Prefix, ContinuationToken, Delimiter: isShallow ? '/' : undefined }
      const page = await send('list', Prefix, (abortSignal) => client.send(new sdk.ListObjectsV2Command(input), { abortSignal }))
      return {
        objects: (page.Contents ?? []).map(({ Key = '', Size = 0, ETag = '' }) => ({ key: Key, size: Size, version: ETag })),
        prefixes: (page.CommonPrefixes ?? []).map(({ Prefix = '' }) => Prefix),
        nextToken: page.IsTruncated ? page.NextContinuationToken : undefined,
      }
    },
    async get({ key, version }, from, to, abortSignal) {
      const command = new sdk.GetObjectCommand({ Bucket, Key: key, Range: `bytes=${from}-${to - 1}`, IfMatch: version })
      const { Body, ContentRange, ETag } = await client.send(command, { abortSignal }).catch(createReadErrorHandler(key))
      return { body: Body as Readable, range: ContentRange, version: ETag }
    },
    create: async (key, bytes) => void (await putObject(key, bytes)),
    // 409 means a conflict with a concurrent write, and 404 an If-Match on a deleted object.
    compareAndSwap: (key, bytes, version) =>
      putObject(key, bytes, version === undefined ? { IfNoneMatch: '*' } : { IfMatch: version }).catch(ignoreStatuses(412, 409, 404)),
    async remove(objects, beforeTry) {
      await mapConcurrently(MAX_CONCURRENT_PARTS, splitIntoGroups(objects, MAX_KEYS_PER_DELETE), async (group) => {
        const input = { Bucket, Delete: { Objects: group.map(({ key, version }) => ({ Key: key, ETag: version })), Quiet: true } }
        // Some servers lack batch deletes, or the checksum that the SDK sends with them. A key that fails is retried alone, to report its
        // error.
        const response =
          group.length > 1
            ? await send('delete', group[0].key, (abortSignal) =>
                client.send(checkEachTry(new sdk.DeleteObjectsCommand(input), beforeTry), { abortSignal }),
              ).catch(ignoreStatuses(400, 501))
            : undefined
        const failedKeys = new Set(response?.Errors?.map(({ Key }) => Key))
        await mapConcurrently(MAX_CONCURRENT_REQUESTS, response ? group.filter(({ key }) => failedKeys.has(key)) : group, (object) =>
          removeObject(object, beforeTry),
        )
      })
    },
    async upload(Key, stagingKey, parts) {
      const mark = stagingKey.slice(stagingKey.lastIndexOf('/') + 1)
      const { UploadId = '' } = await send('write', Key, (abortSignal) =>
        client.send(new sdk.CreateMultipartUploadCommand({ Bucket, Key, Metadata: { csvhive: mark } }), { abortSignal }),
      )
      startedUploads.set(UploadId, Key)
      const tags = await mapConcurrently(MAX_CONCURRENT_PARTS, parts, async ({ size, object, withBytes }, i) => {
        const input = { Bucket, Key, UploadId, PartNumber: i + 1 }
        if (object === undefined)
          return (
            await withBytes((Body) =>
              send('write', Key, (abortSignal) => client.send(new sdk.UploadPartCommand({ ...input, Body }), { abortSignal }), size),
            )
          ).ETag
        const CopySource = `${Bucket}/${object.split('/').map(encodeURIComponent).join('/')}`
        const copyResponse = await send(
          'write',
          Key,
          (abortSignal) => client.send(new sdk.UploadPartCopyCommand({ ...input, CopySource }), { abortSignal }),
          size,
        )
        return copyResponse.CopyPartResult?.ETag
      })
      return JSON.stringify({ id: UploadId, mark, tags } satisfies UploadToken)
    },
    async complete(Key, uploadToken, beforeTry) {
      const { id, mark, tags }: UploadToken = JSON.parse(uploadToken)
      const input = { Bucket, Key, UploadId: id, MultipartUpload: { Parts: tags.map((ETag, i) => ({ ETag, PartNumber: i + 1 })) } }
      try {
        await send(
          'write',
          Key,
          (abortSignal) => client.send(checkEachTry(new sdk.CompleteMultipartUploadCommand(input), beforeTry), { abortSignal }),
          tags.length << 14,
        )
      } catch (error) {
        if ((await headObject(Key))?.Metadata?.csvhive !== mark) throw error
      }
      startedUploads.delete(id)
    },
    async abort(keys, expectsUploads) {
      const requestedKeys = new Set(keys)
      const sorted = keys.toSorted()
      const [first, last] = [sorted[0], sorted[sorted.length - 1]]
      const mismatchIndex = [...first].findIndex((char, i) => char !== [...last][i])
      let pendingUploads = (await listPendingUploads([...first].slice(0, mismatchIndex < 0 ? undefined : mismatchIndex).join(''))).filter(
        ([, key]) => requestedKeys.has(key),
      )
      // MinIO lists the uploads of an exact key only.
      if (expectsUploads && pendingUploads.length === 0)
        pendingUploads = (await mapConcurrently(MAX_CONCURRENT_REQUESTS, keys, listPendingUploads)).flat()
      const uploads = [...new Map([...pendingUploads, ...startedUploads])].filter(([, key]) => requestedKeys.has(key))
      await mapConcurrently(MAX_CONCURRENT_REQUESTS, uploads, ([UploadId, Key]) =>
        send('delete', Key, (abortSignal) =>
          client.send(new sdk.AbortMultipartUploadCommand({ Bucket, Key, UploadId }), { abortSignal }),
        ).catch(ignoreStatuses(404)),
      )
    },
  }
}

async function createDefaultClient({ S3Client }: Sdk, { retries }: ConnectionOptions): Promise<S3Client> {
  const endpoint = process.env.AWS_ENDPOINT_URL_S3 || process.env.AWS_ENDPOINT_URL
  const agent = await getProxyAgent(endpoint ?? 'https://s3.amazonaws.com', true)
  const config: S3ClientConfig = {
    followRegionRedirects: true,
    // The signature already covers each body, and many S3-compatible servers reject the newer checksums.
    requestChecksumCalculation: process.env.AWS_REQUEST_CHECKSUM_CALCULATION ? undefined : 'WHEN_REQUIRED',
    responseChecksumValidation: 'WHEN_REQUIRED',
    // Waiting for "100 Continue" costs a round trip and a new connection.
    expectContinueHeader: false,
    ...(endpoint && { forcePathStyle: true }),
    ...(retries !== undefined && { maxAttempts: retries + 1 }),
    ...(agent && { requestHandler: { httpAgent: agent, httpsAgent: agent as import('node:https').Agent } }),
  }
  const client = new S3Client(config)
  // If no region is configured, any region works: a bucket in another region responds with a redirect.
  return client.config.region().then(
    () => client,
    () => new S3Client({ ...config, region: 'us-east-1' }),
  )
}

function parseErrorResponse({ name, $metadata }: Partial<S3ServiceException>): ErrorResponse {
  return { status: $metadata?.httpStatusCode, code: name, isBucketMissing: name === 'NoSuchBucket' }
}
