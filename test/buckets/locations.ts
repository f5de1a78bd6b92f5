import { spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { text } from 'node:stream/consumers'
import * as aws from '@aws-sdk/client-s3'
import { BlobServiceClient } from '@azure/storage-blob'
import { Storage } from '@google-cloud/storage'
import pLimit from 'p-limit'
import { onTestFinished, vi } from 'vitest'
import { bin, createTestDirectory, listFiles, readBack } from '../support.ts'
import { startRelay } from './servers/relay.js'
import { getAzureVariables, getGcsVariables, getS3Variables } from './servers/start.js'

// Accesses each store through its vendor's SDK, without any csvhive code.

export const BUCKETS = ['s3', 'az', 'gs'] as const
export const STORES = ['local', ...BUCKETS] as const
export const endpoints = JSON.parse(process.env.ENDPOINTS as string)

const Bucket = 'lake'
export const clients = {
  s3: new aws.S3Client({ endpoint: endpoints.s3, forcePathStyle: true }),
  az: BlobServiceClient.fromConnectionString(process.env.AZURE_STORAGE_CONNECTION_STRING as string),
  gs: new Storage({ apiEndpoint: endpoints.gs }),
}
const [container, gcs] = [clients.az.getContainerClient(Bucket), clients.gs.bucket(Bucket)]

async function collectItems<T>(items: AsyncIterable<T>) {
  const collected: T[] = []
  for await (const item of items) collected.push(item)
  return collected
}

const drivers = {
  local: {
    async put(path, bytes) {
      mkdirSync(dirname(path), { recursive: true })
      writeFileSync(path, bytes)
    },
    get: async (path) => readFileSync(path),
    remove: async (path) => rmSync(path),
    list: async (prefix) => (existsSync(prefix) ? listFiles(prefix.slice(0, -1)).map((name) => prefix + name) : []),
  },
  s3: {
    put: (Key, Body) => clients.s3.send(new aws.PutObjectCommand({ Bucket, Key, Body })),
    get: async (Key) => Buffer.from(await (await clients.s3.send(new aws.GetObjectCommand({ Bucket, Key }))).Body.transformToByteArray()),
    remove: (Key) => clients.s3.send(new aws.DeleteObjectCommand({ Bucket, Key })),
    list: async (Prefix) =>
      (await collectItems(aws.paginateListObjectsV2({ client: clients.s3 }, { Bucket, Prefix }))).flatMap(({ Contents = [] }) =>
        Contents.map(({ Key }) => Key).filter((key) => !key.endsWith('/')),
      ),
  },
  az: {
    put: (key, bytes) => container.getBlockBlobClient(key).upload(bytes, bytes.length),
    get: (key) => container.getBlobClient(key).downloadToBuffer(),
    remove: (key) => container.deleteBlob(key),
    list: async (prefix) => (await collectItems(container.listBlobsFlat({ prefix, includeUncommitedBlobs: true }))).map(({ name }) => name),
  },
  gs: {
    put: (key, bytes) => gcs.file(key).save(bytes, { resumable: false, validation: false }),
    get: async (key) => (await gcs.file(key).download({ validation: false }))[0],
    remove: (key) => gcs.file(key).delete(),
    list: async (prefix) => (await gcs.getFiles({ prefix }))[0].map(({ name }) => name),
  },
}

/** Creates an empty directory or prefix in `store`. The methods of the result take names that are relative to it. */
export function createLocation(store: (typeof STORES)[number]) {
  const driver = drivers[store]
  const prefix = store === 'local' ? `${createTestDirectory()}/` : `${randomUUID()}/`
  const url = (name: string) => (store === 'local' ? '' : `${store}://${Bucket}/`) + prefix + name
  const list = async (subdirectory = '') =>
    (await driver.list(prefix + subdirectory)).map((key) => key.slice(prefix.length + subdirectory.length)).sort() as string[]
  const get = (name: string) => driver.get(prefix + name) as Promise<Buffer>
  const limit = pLimit(16)
  /** Returns the content of each file under `root` by name, except the `_SUCCESS` marker that only buckets have. */
  const readFiles = async (root: string) =>
    Object.fromEntries(
      await Promise.all(
        (await list(`${root}/`))
          .filter((name) => name !== '_SUCCESS')
          .map((name) => limit(async () => [name, await get(`${root}/${name}`)])),
      ),
    )
  return {
    prefix,
    url,
    list,
    get,
    readFiles,
    put: (name: string, content: string | Uint8Array) => limit(() => driver.put(prefix + name, Buffer.from(content))).then(() => url(name)),
    remove: (name: string) => driver.remove(prefix + name),
    /** Copies the dataset at `root` to a local directory, and returns its rows as DuckDB reads them. */
    async readRows(root: string) {
      const copy = createTestDirectory()
      for (const [name, bytes] of Object.entries(await readFiles(root))) await drivers.local.put(join(copy, name), bytes)
      return (await readBack(copy)).rows.map((row) => row.join('|'))
    },
    /** Lists the staged objects and pending uploads that builds have left behind. */
    async listUncommitted() {
      const pending = store === 's3' ? await clients.s3.send(new aws.ListMultipartUploadsCommand({ Bucket, Prefix: prefix })) : undefined
      return [
        ...(await list()).filter((name) => name.includes('.csvhive')),
        ...(pending?.Uploads ?? []).map(({ Key }) => `upload of ${Key}`),
      ]
    },
  }
}

/** Sends csvhive's requests through a relay until the test ends. */
export async function startTestRelay(
  store: (typeof BUCKETS)[number],
  getFault?: (request: { method: string; url: string; headers: object }) => unknown,
) {
  const relay = await startRelay(endpoints[store], getFault)
  const variables = { s3: getS3Variables, az: getAzureVariables, gs: getGcsVariables }[store](relay.endpoint)
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value)
  onTestFinished(() => {
    vi.unstubAllEnvs()
    relay.stop()
  })
  return relay
}

/** Spawns the CLI asynchronously, so that a relay in this process can serve its requests. */
export function startCommand(args: string[], env = {}) {
  const child = spawn(process.execPath, [bin, ...args], { env: { ...process.env, ...env } })
  const ended = Promise.all([once(child, 'close'), text(child.stdout), text(child.stderr)]).then(([[status], stdout, stderr]) => ({
    status,
    stdout,
    stderr,
  }))
  return { child, ended }
}

export const runCommandAsync = (...args: string[]) => startCommand(args).ended

/** Returns CSV text that barely compresses, so that few rows make a multipart file. `lastValue` is the last field of the column `late`. */
export function generateIncompressibleCsv(rowCount: number, lastValue = '7') {
  const noise = Buffer.alloc(rowCount * 750)
  for (let i = 0, state = 1; i < noise.length; i++) {
    state = Math.imul(state, 1103515245) + 12345
    noise[i] = state >>> 20
  }
  const formatRow = (i: number) =>
    `${i},${i % 3},${i === rowCount - 1 ? lastValue : i},${noise.toString('base64', i * 750, (i + 1) * 750)}\n`
  return `id,zone,late,noise\n${Array.from({ length: rowCount }, (_, i) => formatRow(i)).join('')}`
}
