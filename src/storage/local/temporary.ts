import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { ignoreFailure } from './ignore-failure.ts'
import { isWritable } from './paths.ts'

/** Returns the parent of temporary directories. Unless TMPDIR is set, /var/tmp is preferred, because /tmp is often backed by memory. */
export function getTemporaryRoot(): string {
  return !process.env.TMPDIR && isWritable('/var/tmp') ? '/var/tmp' : tmpdir()
}

/** Creates a uniquely named directory in `parent` that only the current user can access, and returns its path. */
export function createTemporaryDirectory(parent = getTemporaryRoot()): string {
  return mkdtempSync(join(parent, 'csvhive-'))
}

/** Removes the temporary `directory`. Errors are ignored, so that they do not change the result of the job that used it. */
export function removeDirectory(directory: string): void {
  ignoreFailure(() => rmSync(directory, { recursive: true, force: true }))
}

/** Runs `work` with a function that returns unique paths in a temporary directory, which is created on first use and removed afterwards. */
export async function withTemporaryPaths<Result>(work: (createPath: () => string) => Promise<Result>): Promise<Result> {
  let directory: string | undefined
  let count = 0
  try {
    return await work(() => {
      directory ??= createTemporaryDirectory()
      return join(directory, String(count++))
    })
  } finally {
    if (directory) removeDirectory(directory)
  }
}
