import { type BigIntStats, closeSync, openSync, readSync, realpathSync, statSync } from 'node:fs'
import { asCsvhiveError, CsvhiveError } from '../error.ts'
import type { Origin } from './origin.ts'

/**
 * Returns a random-access reader of the regular file at path `name`, whose `stat` result is `stats`. The file descriptor is open only
 * during reading, so thousands of readers can exist.
 */
export function createFileOrigin(name: string, stats: BigIntStats): Origin {
  const path = realpathSync.native(name)
  const identity = getFileIdentity(stats)
  let descriptor: number | undefined

  function closeDescriptor(): void {
    if (descriptor !== undefined) closeSync(descriptor)
    descriptor = undefined
  }

  return {
    name,
    path,
    size: Number(stats.size),
    // A copy or a restore can bring other content with the same size and modification time, but cannot set the change time.
    identity: `${identity}:${stats.ctimeNs}`,
    readAt(target, position) {
      try {
        descriptor ??= openSync(path, 'r')
        return readSync(descriptor, target, 0, target.length, position)
      } catch (error) {
        throw asCsvhiveError(error, `read ${name}`)
      }
    },
    releaseResources: closeDescriptor,
    checkUnchanged() {
      const currentStats = statSync(path, { bigint: true, throwIfNoEntry: false })
      if (currentStats && getFileIdentity(currentStats) === identity) return
      throw new CsvhiveError('INPUT', `${name} changed while it was being read. Run again when nothing writes to it.`)
    },
    close: closeDescriptor,
  }
}

function getFileIdentity(stats: BigIntStats): string {
  return `${stats.size}:${stats.mtimeNs}`
}
