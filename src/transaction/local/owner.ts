import { readFileSync, readlinkSync, statSync } from 'node:fs'
import { hostname } from 'node:os'
import { basename } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { crc32 } from 'node:zlib'
import { getSystemCode } from '../../error.ts'
import { ignoreFailure } from '../../storage/local/ignore-failure.ts'

/**
 * The interval at which a job updates its lock directory's modification time, to show that it is alive to jobs that cannot query its
 * process: those on another machine or without /proc.
 */
export const HEARTBEAT_MS = 1000
const HEARTBEAT_TIMEOUT_MS = 6000

/** Returns a hash of the host name, boot id and PID namespace, which together are the scope in which a process id is meaningful. */
function getHostId(): string {
  const parts = [
    hostname(),
    ignoreFailure(() => readFileSync('/proc/sys/kernel/random/boot_id', 'utf8')),
    ignoreFailure(() => readlinkSync('/proc/self/ns/pid')),
  ]
  return crc32(parts.join()).toString(16)
}

/**
 * Returns the start time of `thread` in process `pid`, which distinguishes it from a later thread with the same id. Returns 'ended' for a
 * zombie, and an empty string if /proc has no entry.
 */
function readStartTime(pid: number | string, thread: number | string = pid): string {
  const stat = ignoreFailure(() => readFileSync(`/proc/${pid}/task/${thread}/stat`, 'utf8')) ?? ''
  const fields = stat.slice(stat.lastIndexOf(') ') + 2).split(' ')
  return fields[0] === 'Z' ? 'ended' : (fields[19] ?? '')
}

/**
 * Returns a unique name for this job that encodes its host, process and thread, so that other jobs can check whether it is alive. On a
 * local disk, a directory with this name is the job's lock.
 */
export function createOwnerName(): string {
  // The name includes the thread, because a worker thread can be terminated while its process continues.
  const thread = ignoreFailure(() => basename(readlinkSync('/proc/thread-self')))
  return ['run', getHostId(), process.pid, thread && readStartTime(process.pid, thread), createRandomId(), thread].join('-')
}

/** Returns a new name for the temporary directory of a finished job. Other jobs do not treat a directory with such a name as a lock. */
export function createReleasedName(): string {
  return `ended-${createRandomId()}`
}

function createRandomId(): string {
  return Math.random().toString(36).slice(2, 10)
}

/**
 * Returns whether the process and thread encoded in the lock owner name `name` are alive. Returns undefined if the operating system cannot
 * tell, as for a process on another machine.
 */
export function isOwnerAliveLocally(name: string): boolean | undefined {
  const [kind, hostId, pid, startTime, , thread] = name.split('-')
  if (kind !== 'run') return false
  if (hostId !== getHostId()) return undefined
  try {
    process.kill(Number(pid), 0)
  } catch (error) {
    if (getSystemCode(error) === 'ESRCH') return false
  }
  return startTime && readStartTime(pid) ? readStartTime(pid, thread) === startTime : undefined
}

/**
 * Returns true if the job that owns the lock directory `name` at `path` is alive. If its process cannot be queried, waits to see whether
 * the directory's modification time changes.
 */
export async function isOwnerAlive(name: string, path: string): Promise<boolean> {
  const isAlive = isOwnerAliveLocally(name)
  if (isAlive !== undefined) return isAlive
  const readModifiedTime = (): number | undefined => statSync(path, { throwIfNoEntry: false })?.mtimeMs
  const initialTime = readModifiedTime() ?? 0
  // A heartbeat that is five minutes old needs no wait: clock skew between machines is assumed to be smaller than that.
  for (let waitedMs = 0; waitedMs < HEARTBEAT_TIMEOUT_MS && Date.now() - initialTime < 300_000; waitedMs += 250) {
    await setTimeout(250)
    if (readModifiedTime() !== initialTime) return readModifiedTime() !== undefined
  }
  return false
}
