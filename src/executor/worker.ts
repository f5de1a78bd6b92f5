import { setImmediate } from 'node:timers/promises'
import pLimit from 'p-limit'
import { ownsHeap } from '../columns/garbage.ts'
import { CsvhiveError } from '../error.ts'
import type { Channel, ThreadKind } from './channel.ts'
import { createThreadChannel, createThreadStoppedReply } from './channel.ts'
import { ignoreRejection } from './ignore-rejection.ts'
import type { CallHandler } from './messages.ts'
import { END_SESSION } from './messages.ts'

type Args<Method> = Method extends (...args: infer List) => unknown ? List : never
type Result<Method> = Method extends (...args: never[]) => infer Value ? Awaited<Value> : never

/** A proxy that runs the methods of a `Tasks` object in call order, on a worker thread or on the caller's thread. */
export class Worker<Tasks extends object> {
  readonly #channel: Channel
  /** The number of calls sent to this worker that have not finished. */
  load = 0
  /** The `performance.now()` at which the last call finished. */
  usedAt = performance.now()

  /**
   * `target` selects where tasks run: a `CallHandler` runs them on the caller's event loop, a `ThreadKind` on a new thread, and `{ shared
   * }` on the thread with that index in the pool that all jobs share.
   */
  constructor(target: CallHandler | ThreadKind | { shared: number }) {
    if (typeof target === 'string') this.#channel = createThreadChannel(target)
    else if (typeof target === 'function') this.#channel = createSessionChannel(createInlineChannel(target))
    // The CLI runs one job, so it uses unshared threads, whose memory is freed before the commit.
    else this.#channel = ownsHeap() ? createThreadChannel('converting') : createSessionChannel(acquireSharedChannel(target.shared))
  }

  /** Calls the method `name` with `args`. The promise may be awaited late or never. */
  run<Name extends keyof Tasks & string>(name: Name, ...args: Args<Tasks[Name]>): Promise<Result<Tasks[Name]>> {
    this.load++
    const sent = this.#channel.send({ name, args }).finally(() => {
      this.load--
      this.usedAt = performance.now()
    })
    const result = sent.then((reply) => {
      if ('value' in reply) return reply.value as Result<Tasks[Name]>
      const cause = reply.cause && Object.assign(new Error(reply.cause.message), { stack: reply.cause.stack })
      throw new CsvhiveError(reply.code ?? 'THREAD', reply.code ? reply.message : `A thread failed: ${reply.message}`, cause)
    })
    return ignoreRejection(result)
  }

  async close(): Promise<void> {
    await this.#channel.close()
  }
}

/** Returns the first of `workers` with the fewest pending calls. */
export function findLeastBusyWorker<T extends { load: number }>(workers: T[]): T {
  return workers.reduce((best, worker) => (worker.load < best.load ? worker : best))
}

function createInlineChannel(handleCall: CallHandler): Channel {
  const mutex = pLimit(1)
  let isClosing = false
  return {
    send(call) {
      isClosing ||= call.name === END_SESSION
      return mutex(async () => {
        await setImmediate()
        return isClosing && call.name !== END_SESSION ? createThreadStoppedReply('it was closed') : handleCall(call)
      })
    },
    async close() {},
  }
}

let nextSessionId = 0

/** Wraps `channel`, whose worker serves several jobs, in a channel that tags each call with a new id that identifies one job. */
function createSessionChannel(channel: Channel): Channel {
  const sessionId = nextSessionId++
  let closed: Promise<unknown> | undefined
  return {
    send: async (call) => (closed ? createThreadStoppedReply('it was closed') : channel.send({ ...call, sessionId })),
    close() {
      closed ??= channel.send({ name: END_SESSION, args: [], sessionId }).then(channel.close)
      return closed
    },
  }
}

/** How long an idle shared thread is kept, so that the next build in a loop or a server avoids its startup and JIT compilation. */
const IDLE_MS = 1000
const sharedThreads: ({ channel: Channel; users: number; timer?: NodeJS.Timeout } | undefined)[] = []

/** Returns a channel to the shared thread at `index`, starting it if needed. The thread exits `IDLE_MS` after its last user closes. */
function acquireSharedChannel(index: number): Channel {
  const unregisterThread = (): void => {
    if (sharedThreads[index] === thread) sharedThreads[index] = undefined
  }
  const thread = sharedThreads[index] ?? { channel: createThreadChannel('converting', unregisterThread), users: 0 }
  sharedThreads[index] = thread
  thread.users++
  clearTimeout(thread.timer)
  const stopThread = (): void => {
    unregisterThread()
    void thread.channel.close()
  }
  return {
    send: thread.channel.send,
    async close() {
      if (--thread.users === 0) thread.timer = setTimeout(stopThread, IDLE_MS).unref()
    },
  }
}
