import { writeSync } from 'node:fs'

export const EXIT_FAILURE = 1
export const EXIT_USAGE_ERROR = 2

/** True on Node 24 and later, where `process.exit` can deadlock on a V8 compiler thread that is waiting for the garbage collector. */
const EXIT_MAY_HANG = Number.parseInt(process.versions.node, 10) >= 24
/** The delay before `process.exit` is called, which lets V8's background compiler threads finish. */
const EXIT_DELAY_MS = 200

let completion: Promise<unknown> = Promise.resolve()

/**
 * Registers `work` as the command's main promise, and turns exit status 0 into a failure until it has settled. Node exits with 0 when its
 * event loop is empty, and user code may call `process.exit(0)`.
 */
export function exitAfter(work: Promise<unknown>): void {
  let isFinished = false
  completion = work.finally(() => {
    isFinished = true
    // Exiting from the last listener keeps the signal handlers installed to the end. Node would remove them during its cleanup.
    if (!EXIT_MAY_HANG) process.once('beforeExit', () => process.on('exit', () => process.exit()))
  })
  process.on('exit', (status) => {
    if (isFinished || status !== 0) return
    writeSync(2, 'csvhive: The process ended before its work was done.\n')
    process.exitCode = EXIT_FAILURE
  })
}

/** Exits the process once the command's main promise has settled, even if a user-supplied callback has left timers or connections open. */
export function exitWhenFinished(): void {
  completion.then(() => setTimeout(() => process.exit(), EXIT_DELAY_MS).unref())
}
