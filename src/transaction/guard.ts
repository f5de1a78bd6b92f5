import { CsvhiveError, quoteForMessage } from '../error.ts'
import type { OverwriteRules } from './protocol.ts'

// The checks and errors, common to all stores, that protect an existing output from being replaced.

/** Returns true if `name` is a marker file that Hadoop, Spark or a file browser creates. A dataset may contain such files. */
export function isMarkerFile(name: string): boolean {
  return /^(?:_SUCCESS|_metadata|_common_metadata|\.DS_Store|Thumbs\.db|desktop\.ini|\..*\.crc|\._.*)$/.test(name)
}

/**
 * Returns true if `name` equals the `fileName` option or has a Parquet extension. A file with another name may still be Parquet, so the
 * caller must check its magic bytes.
 */
export function hasDataFileName(name: string, { fileName }: OverwriteRules): boolean {
  return name === fileName || /\.(?:parquet|parq|pq)$/.test(name)
}

/** Returns the error for a dataset root `path` that is a file. */
export function createRootIsFileError(path: string): CsvhiveError {
  return new CsvhiveError('EXISTS', `${path} is a file. The root of a dataset is a directory: choose another path.`)
}

/** Throws unless the `ifExists` option allows a change to the non-empty dataset directory `path`. */
export function checkOverwriteAllowed(path: string, { ifExists = 'error' }: OverwriteRules): void {
  if (ifExists !== 'error') return
  throw new CsvhiveError(
    'EXISTS',
    `${path} already exists and is not empty. Set \`ifExists\` to overwrite or append, or choose another directory.`,
  )
}

/** Returns the error for a `path` that must not be overwritten or appended to. `cause` is the reason. */
export function createProtectedPathError(path: string, { ifExists }: OverwriteRules, cause: string): CsvhiveError {
  const verb = ifExists === 'overwrite' ? 'overwrite' : 'append to'
  return new CsvhiveError('EXISTS', `Will not ${verb} ${path}: ${cause}. Choose another directory.`)
}

/**
 * Returns the error for an output directory `path` that contains `unexpectedEntry`, which cannot be part of a dataset. `rules.ifExists`
 * selects the wording.
 */
export function createNotDatasetError(path: string, rules: OverwriteRules, unexpectedEntry: string): CsvhiveError {
  return createProtectedPathError(path, rules, `it does not look like a dataset, as it holds ${quoteForMessage(unexpectedEntry)}`)
}

/**
 * Throws if the output file `path` is also an input (`isInput`), or if it is not empty and `ifExists` is not overwrite. `size` is its size
 * in bytes, or undefined if it does not exist.
 */
export function checkFileReplaceable(path: string, size: number | undefined, isInput: boolean, { ifExists }: OverwriteRules): void {
  if (isInput) throw new CsvhiveError('EXISTS', `${path} is the input. Choose another path.`)
  if (ifExists !== 'overwrite' && size)
    throw new CsvhiveError('EXISTS', `${path} already exists. Set \`ifExists\` to overwrite, or choose another path.`)
}

/** Returns the error for a dataset at `path` that another program changed during the run. */
export function createConcurrentChangeError(path: string): CsvhiveError {
  return new CsvhiveError('EXISTS', `Another program changed ${path} during the run. Run again.`)
}

/** Returns the error for a `path` that cannot be used for the problems report. `cause` is the reason. */
export function createReportPathError(path: string, cause: string): CsvhiveError {
  return new CsvhiveError('OPTION', `Cannot put the problems in ${path}: ${cause}. Give \`problemsFile\` another path.`)
}

/** Returns the error for a `path` that another run has locked. `owner` is that run's name, from `createOwnerName`. */
export function createLockedError(path: string, owner: string): CsvhiveError {
  return new CsvhiveError(
    'LOCKED',
    `Another run (process ${owner.split('-')[2]}) is writing ${path}. Wait for it to end, or write elsewhere.`,
  )
}

/**
 * Returns true if a job that failed with `error` can be resumed from its uncommitted files: an abort, a usage error or an external failure.
 */
export function isResumableError(error: unknown): boolean {
  return error instanceof CsvhiveError && ['ABORTED', 'OPTION', 'EXISTS', 'INPUT', 'NETWORK', 'THREAD'].includes(error.code)
}
