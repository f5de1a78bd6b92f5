import { join, resolve } from 'node:path'
import { unescape as decode } from 'node:querystring'
import { CsvhiveError } from '../error.ts'

export type Scheme = 's3' | 'gs' | 'az'

/** A location in a bucket. As in the vendors' command-line tools, `key` is not percent-decoded: `%20` is three characters. */
export interface Address {
  scheme: Scheme
  bucket: string
  key: string
}

const BUCKET_URL = /^(s3|gs|az):\/\/([^/]*)\/?(.*)$/is

/** Returns true if `path` is an s3://, gs:// or az:// URL. */
export function isInBucket(path: string | URL): boolean {
  return BUCKET_URL.test(String(path))
}

/** Splits `path`, which must satisfy `isInBucket`, into its scheme, bucket and key. */
export function parseAddress(path: string): Address {
  const [, scheme, bucket, key] = BUCKET_URL.exec(path) as RegExpExecArray
  return { scheme: scheme.toLowerCase() as Scheme, bucket, key }
}

/** Returns the URL of the object `key` in the given bucket, such as `s3://bucket/key`. */
export function formatObjectUrl({ scheme, bucket }: Address, key: string): string {
  return `${scheme}://${bucket}/${key}`
}

/** Validates the bucket `url` and returns its canonical form. A trailing slash is kept. */
export function normalizeBucketUrl(url: string | URL): string {
  const address = parseAddress(String(url))
  // The message omits the invalid name, because it may contain credentials.
  if (!/^[\w$][\w.-]*$/.test(address.bucket))
    throw new CsvhiveError(
      'OPTION',
      `A bucket's name must follow ${address.scheme}://. Credentials go in the environment or in \`clients\`, not in the URL.`,
    )
  const key = url instanceof URL ? decode(address.key) : address.key
  // Some clients resolve `.` and `..` segments, and would access a different key.
  if (/(?:^|\/)\.\.?(?:\/|$)/.test(key))
    throw new CsvhiveError('OPTION', `${formatObjectUrl(address, key)} has . or .. as a directory. Give the key in full.`)
  return formatObjectUrl(address, key)
}

/** Returns the scheme and bucket of `path`, such as `s3://bucket/`, or an empty string for a local path. */
export function getBucketPrefix(path: string): string {
  return isInBucket(path) ? formatObjectUrl(parseAddress(path), '') : ''
}

/** Appends the path segments `parts` to `root`, which is a local path or a bucket URL. */
export function joinPath(root: string, parts: string[]): string {
  return isInBucket(root) ? [root.replace(/\/$/, ''), ...parts].join('/') : join(root, ...parts)
}

/** Returns the local `path` made absolute, or the bucket URL `path` in canonical form without trailing slashes. */
export function toAbsolutePath(path: string): string {
  return isInBucket(path) ? normalizeBucketUrl(path).replace(/\/+$/, '') : resolve(path)
}
