import * as z from 'zod/mini'
import type { BucketClients } from '../storage/store.ts'
import { defineCountOption, defineOption } from './option.ts'

const CLIENT_METHODS: Record<string, string> = { s3: 'send', gs: 'bucket', az: 'getContainerClient' }

function areBucketClients(value: unknown): boolean {
  const isClient = ([scheme, client]: [string, unknown]): boolean =>
    client === undefined || typeof Object(client)[CLIENT_METHODS[scheme]] === 'function'
  return typeof value === 'object' && value !== null && Object.entries(value).every(isClient)
}

/** The options of every function that may access the network. */
export const connectionShape = {
  timeout: defineCountOption(1, 'ms', 'how long a server may stay silent'),
  retries: defineCountOption(0, 'n', 'tries after a failed connection'),
  clients: defineOption(z.custom<BucketClients>(areBucketClients), {
    expects: 'an object with an S3Client as s3, a Storage as gs or a BlobServiceClient as az',
  }),
}
