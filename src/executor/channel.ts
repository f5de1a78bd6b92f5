import { Worker as Thread } from 'node:worker_threads'
import { OUR_THREAD } from '../columns/garbage.ts'
import { CsvhiveError, getErrorMessage } from '../error.ts'
import { createMissingPartError, findPackageFile, getProcessPermissions } from '../installed.ts'
import type { Call, Envelope, Reply } from './messages.ts'

export interface Channel {
  send(call: Call): Promise<Reply>
  close(): Promise<unknown>
}

const ENTRY_FILES = { converting: 'worker.js', hooked: 'worker.js', reading: 'reader.js' }
export type ThreadKind = keyof typeof ENTRY_FILES

/** Matches the Node flags that control how modules are resolved and loaded. */
const LOADING_FLAG =
  /^(?:-[rC]$|--(?:import|require|loader|conditions|enable-source-maps|no-warnings|disable-warning|(?:no-)?experimental-))/

/** Returns true if the process may start worker threads and the worker's entry file is installed. */
export function canStartThreads(): boolean {
  return getProcessPermissions()?.has('worker') !== false && findPackageFile(ENTRY_FILES.converting) !== undefined
}

/**
 * Starts a worker thread and returns a channel to it. `kind` is its task: converting text, converting with a user callback (`hooked`), or
 * reading Parquet. Calls `onFailure` when the thread throws or exits.
 */
export function createThreadChannel(kind: ThreadKind, onFailure = (): void => {}): Channel {
  const entry = findPackageFile(ENTRY_FILES[kind])
  if (!entry) throw createMissingPartError("csvhive's own files for threads")
  if (!canStartThreads()) throw new CsvhiveError('OPTION', '`parallel` needs threads. Run Node with --allow-worker.')
  // csvhive's code creates little garbage, and low heap limits get it collected early. Only a hook inherits the caller's flags and loaders.
  const defaultThreadOptions = {
    execArgv: [],
    resourceLimits: { maxYoungGenerationSizeMb: 3, maxOldGenerationSizeMb: 512 },
  }
  const execArgv = process.execArgv.filter((argument, i, args) =>
    LOADING_FLAG.test(argument.startsWith('-') ? argument : (args[i - 1] ?? '')),
  )
  const thread = new Thread(entry, {
    workerData: OUR_THREAD,
    ...(kind === 'hooked' ? { execArgv, resourceLimits: { maxYoungGenerationSizeMb: 24 } } : defaultThreadOptions),
  })
  const pendingCalls = new Map<number, (reply: Reply) => void>()
  let nextId = 0
  let failure: Reply | undefined
  let isClosing = false
  const failPendingCalls = (cause: string): void => {
    failure ??= createThreadStoppedReply(cause)
    onFailure()
    for (const resolve of pendingCalls.values()) resolve(failure)
    pendingCalls.clear()
  }
  thread.on('message', ({ id, body }: Envelope<Reply>) => {
    pendingCalls.get(id)?.(body)
    pendingCalls.delete(id)
    // An idle thread, kept for the next job or left by an abandoned reader, must not keep the process alive.
    if (kind !== 'hooked' && pendingCalls.size === 0 && !isClosing) thread.unref()
  })
  thread.on('error', (error) => failPendingCalls(getErrorMessage(error)))
  thread.on('exit', (code) => failPendingCalls(`exit code ${code}`))
  return {
    send: (call) =>
      new Promise((resolve) => {
        if (failure) return resolve(failure)
        thread.postMessage({ id: nextId, body: call } satisfies Envelope<Call>)
        pendingCalls.set(nextId++, resolve)
        thread.ref()
      }),
    close() {
      isClosing = true
      return thread.terminate()
    },
  }
}

/** Returns the error reply for a call to a thread that has stopped because of `cause`. */
export function createThreadStoppedReply(cause: string): Reply {
  return {
    code: 'THREAD',
    message: `A thread stopped (${cause}). Run again; if memory ran out, lower \`threads\`.`,
    cause: undefined,
  }
}
