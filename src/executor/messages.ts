import { parentPort } from 'node:worker_threads'
import pLimit from 'p-limit'
import { ownsHeap } from '../columns/garbage.ts'
import { asCsvhiveError, type CsvhiveError, type ErrorCode, getErrorMessage, isProgrammingError } from '../error.ts'

/** A message that asks a worker to call its method `name` with `args`. */
export interface Call {
  name: string
  args: unknown[]
  /** Identifies the job on a thread that several jobs share. */
  sessionId?: number
}

/** The name of the method that a job calls last on a worker that several jobs share, to release the job's state there. */
export const END_SESSION = 'leave'

/** The result of a call, or its error as plain data, since structured cloning drops an error's class and code. */
export type Reply =
  { value: unknown } | { code: ErrorCode | undefined; message: string; cause: { message: string; stack: string | undefined } | undefined }

export type CallHandler = (call: Call) => Promise<Reply>

/** Returns a handler that calls the named method of `tasks`, and converts its result or error to a `Reply`. */
export function createCallHandler(tasks: object): CallHandler {
  return async ({ name, args }) => {
    try {
      return { value: await (tasks as Record<string, (...args: unknown[]) => unknown>)[name](...args) }
    } catch (thrown) {
      const error = isProgrammingError(thrown) ? asCsvhiveError(thrown, `run the task ${name}`) : thrown
      // Compare by name, since each bundle has its own copy of the class.
      const csvhiveError = (error as Error | undefined)?.name === 'CsvhiveError' ? (error as CsvhiveError) : undefined
      const cause = csvhiveError ? csvhiveError.cause : error
      return {
        code: csvhiveError?.code,
        message: getErrorMessage(error),
        cause: cause === undefined ? cause : { message: getErrorMessage(cause), stack: (cause as Error | null)?.stack },
      }
    }
  }
}

/**
 * Returns a call handler that gives each session (one job's calls to a shared worker) its own object of callable methods, from
 * `createTasks`. The object of an ended session is reused, with its buffers.
 */
export function createSessionHandler<Tasks extends { [END_SESSION](): void }>(createTasks: () => Tasks): CallHandler {
  const tasksBySession = new Map<number | undefined, Tasks>()
  const idleTasks: Pick<WeakRef<Tasks>, 'deref'>[] = []
  return async (call) => {
    let tasks = tasksBySession.get(call.sessionId)
    while (!tasks) tasks = idleTasks.length ? idleTasks.pop()?.deref() : createTasks()
    tasksBySession.set(call.sessionId, tasks)
    const reply = await createCallHandler(tasks)(call)
    // A csvhive thread exits when idle. The caller's thread does not, so it holds idle objects weakly, to let them be collected.
    if (call.name === END_SESSION && tasksBySession.delete(call.sessionId))
      idleTasks.push(parentPort && ownsHeap() ? { deref: () => tasks } : new WeakRef(tasks))
    return reply
  }
}

/** A call or a reply as posted between threads. A reply has the `id` of its call. */
export interface Envelope<Body> {
  id: number
  body: Body
}

/**
 * Passes the calls that this thread receives to `handle`, one at a time. The buffers of the arrays that `listTransferred` returns are
 * transferred instead of copied, if they are over 16 KB.
 */
export function serveCalls(handle: CallHandler, listTransferred: (result: unknown) => ArrayBufferView[] = () => []): void {
  const mutex = pLimit(1)
  parentPort?.on('message', ({ id, body: call }: Envelope<Call>) =>
    mutex(async () => {
      const reply = await handle(call)
      const buffers = 'value' in reply ? listTransferred(reply.value).map(({ buffer }) => buffer) : []
      parentPort?.postMessage(
        { id, body: reply } satisfies Envelope<Reply>,
        [...new Set(buffers)].filter((buffer): buffer is ArrayBuffer => buffer instanceof ArrayBuffer && buffer.byteLength > 16_384),
      )
    }),
  )
}
