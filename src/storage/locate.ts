import { fileURLToPath } from 'node:url'
import { CsvhiveError } from '../error.ts'
import { isInBucket, normalizeBucketUrl, parseAddress, toAbsolutePath } from './address.ts'
import { resolveRealPath } from './local/paths.ts'

/** Returns `path` made absolute and with symbolic links resolved, for comparison with input paths. The path need not exist. */
export function toRealPath(path: string): string {
  return isInBucket(path) ? toAbsolutePath(path) : resolveRealPath(toAbsolutePath(path))
}

/**
 * Returns the absolute path for `output`: a local path, a `file:` URL or a bucket URL. Throws for any other URL, which would otherwise
 * become a directory named after its scheme. `label` names the argument in error messages.
 */
export function resolveOutputPath(output: string | URL, label: string): string {
  if (!(output instanceof URL) && (typeof output !== 'string' || output === ''))
    throw new CsvhiveError('OPTION', `${label} must be a path.`)
  if (isInBucket(output)) return validateBucketOutput(toAbsolutePath(normalizeBucketUrl(output)), label)
  if (/^file:\//i.test(String(output))) return toAbsolutePath(fileURLToPath(output))
  if (typeof output === 'string' && !/^[a-z][a-z\d+.-]+:\//i.test(output)) return toAbsolutePath(output)
  throw new CsvhiveError('OPTION', `${label} must be a local path, or start with s3://, gs:// or az://.`)
}

function validateBucketOutput(url: string, label: string): string {
  const { key } = parseAddress(url)
  if (key === '')
    throw new CsvhiveError(
      'OPTION',
      `${label} cannot be a whole bucket, as its lock and report go beside it. Give a name in it, such as ${url}/data.`,
    )
  if (/^\/|\/\/|\\/.test(key))
    throw new CsvhiveError('OPTION', `${label}, ${url}, has a backslash or a directory with no name, which readers take in different ways.`)
  return url
}
