import { existsSync } from 'node:fs'
import { basename, dirname, join, resolve } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { CsvhiveError, getSystemCode } from '../../error.ts'
import { yieldIfBusy } from '../../event-loop.ts'
import { getFileIdentity } from '../../storage/local/open-file.ts'
import { COMMIT_MARKER } from './target.ts'

const MAX_LISTINGS = 20
const RETRY_MS = 50

/**
 * Returns the entries that `list` finds under `path`, each with an `identity` (inode, size and modification time) to verify on opening.
 * They are from a single version of each dataset: two consecutive listings were equal, and no commit was in progress after either.
 */
export async function listConsistentEntries<Entry extends { path: string }>(
  path: string,
  list: () => Promise<Entry[]>,
): Promise<(Entry & { identity?: string })[]> {
  let previousState: string | undefined
  let isCommitting = false
  for (let attempt = 1; attempt <= MAX_LISTINGS; attempt++) {
    const entries = await list().catch((error: unknown) =>
      getSystemCode(error) === 'ENOENT' && attempt < MAX_LISTINGS ? undefined : Promise.reject(error),
    )
    const entriesWithIdentity = entries && (await addIdentities(entries))
    const state = entriesWithIdentity
      ?.map(({ path, identity }) => `${path}\0${identity}`)
      .sort()
      .join('\0')
    isCommitting = findRoots([join(path, 'entry'), ...(entries ?? []).map((entry) => entry.path)]).some((root) =>
      existsSync(join(root, COMMIT_MARKER)),
    )
    if (entriesWithIdentity && !isCommitting && state === previousState) return entriesWithIdentity
    if (isCommitting || !entriesWithIdentity) await sleep(RETRY_MS)
    previousState = isCommitting ? undefined : state
  }
  const remedy = 'If no run is under way, run any build on it, such as the same one, and that makes it whole first'
  throw new CsvhiveError(
    'LOCKED',
    isCommitting
      ? `${path} is in the middle of a commit. ${remedy}.`
      : `The files of ${path} keep changing. Read it when nothing writes to it.`,
  )
}

async function addIdentities<Entry extends { path: string }>(entries: Entry[]): Promise<(Entry & { identity?: string })[]> {
  const identified: (Entry & { identity?: string })[] = []
  for (const entry of entries) {
    await yieldIfBusy()
    identified.push({ ...entry, identity: getFileIdentity(entry.path) })
  }
  return identified
}

/** Returns the directories that may be dataset roots of `paths`: each path's ancestors, up to the first not named like `key=value`. */
function findRoots(paths: string[]): string[] {
  const roots = new Set<string>()
  for (const path of paths) {
    for (let directory = dirname(resolve(path)); !roots.has(directory); directory = dirname(directory)) {
      roots.add(directory)
      if (!basename(directory).includes('=')) break
    }
  }
  return [...roots]
}
