import { crc32 } from 'node:zlib'
import type { Transaction } from '../dataset/commit/transaction.ts'
import { CsvhiveError, getErrorMessage, quoteForMessage, throwIfAborted } from '../error.ts'
import type { BuildSettings } from '../options/build-options.ts'
import type { Engine } from '../options/cluster.ts'
import type { Job } from '../pipeline/job.ts'
import type { Workspace } from '../transaction/workspace.ts'
import { version } from '../version.ts'
import type { ResponseLine, Round, ScanRound, TaskLine, TaskResponse, TaskSource } from './protocol.ts'
import { PROTOCOL_VERSION } from './protocol.ts'

/** Submits rounds (batches of tasks that share settings) to a cluster engine such as Spark, and accepts one response for each task. */
export class Rounds {
  readonly options: BuildSettings
  readonly workspace: Workspace
  readonly #engine: Engine
  #roundCount = 0
  #nextTaskId = 0

  constructor(engine: Engine, { workspace, options }: Transaction<BuildSettings>) {
    this.#engine = engine
    this.workspace = workspace
    this.options = options
  }

  /**
   * Runs `tasks` on the cluster with the settings in `shared`, and yields the responses in task order. Ending the iteration cancels the
   * rest.
   */
  async *run<Value>(shared: Round, tasks: Iterable<unknown>): AsyncGenerator<[index: number, TaskResponse<Value>]> {
    const { signal, timeout, retries } = this.options
    const { exchange } = this.workspace
    const [round, firstTaskId] = [`round-${this.#roundCount + 1}`, this.#nextTaskId]
    const common = { stagingPath: exchange.stagingPath, round, retryOptions: { timeout, retries } }
    const lines = Array.from(tasks, (task) =>
      JSON.stringify({ version: PROTOCOL_VERSION, csvhive: version, id: this.#nextTaskId++, ...common, task } satisfies TaskLine),
    )
    const { length } = lines
    if (length === 0) return
    this.#roundCount++
    await exchange.put(round, Buffer.from(JSON.stringify(shared)))
    throwIfAborted(signal)
    const controller = new AbortController()
    const cancelRound = (): void => controller.abort()
    const bufferedResponses = new Map<number, TaskResponse<Value>>()
    let nextIndex = 0
    signal?.addEventListener('abort', cancelRound)
    try {
      for await (const line of this.#engine(lines, controller.signal)) {
        const { id, ...response } = parseResponse(line)
        const index = id - firstTaskId
        // A task that ran twice has two responses. The first is used.
        if (index >= nextIndex && index < length && !bufferedResponses.has(index))
          bufferedResponses.set(index, response as TaskResponse<Value>)
        for (
          let nextResponse = bufferedResponses.get(nextIndex);
          nextResponse && !signal?.aborted;
          nextResponse = bufferedResponses.get(nextIndex)
        ) {
          bufferedResponses.delete(nextIndex)
          let isResumed = false
          try {
            yield [nextIndex++, nextResponse]
            isResumed = true
          } finally {
            // Abort before the engine's iterator is closed, since closing it may wait for its tasks.
            if (!isResumed) cancelRound()
          }
        }
        if (nextIndex === length || signal?.aborted) break
      }
    } catch (error) {
      throwIfAborted(signal)
      throw error instanceof CsvhiveError ? error : new CsvhiveError('CLUSTER', `\`engine\` failed: ${getErrorMessage(error)}`, error)
    } finally {
      cancelRound()
      signal?.removeEventListener('abort', cancelRound)
    }
    throwIfAborted(signal)
    if (nextIndex < length)
      throw new CsvhiveError(
        'CLUSTER',
        `The cluster ended with no answer to task ${firstTaskId + nextIndex}. Look in its logs, and run again.`,
      )
  }

  /** Returns the JSON-serializable build options and `plan` that are sent once for all cluster tasks that read the input. */
  getSharedInput({ plan }: Job): Pick<ScanRound, 'options' | 'plan'> {
    const { module, process: _, processTable: __, schema, signal, onProgress, engine, headers, sparkConf, ...serializable } = this.options
    const options = { ...serializable, module: module && { path: module.path, option: module.option, checksum: crc32(module.text) } }
    return { options, plan: { ...plan, sources: [], problems: [] } }
  }
}

/** Parses the response `line` of a task. Throws if it is not JSON of this protocol version. */
export function parseResponse(line: string): ResponseLine {
  try {
    const response = JSON.parse(line)
    if (response.version === PROTOCOL_VERSION) return response
  } catch {}
  throw new CsvhiveError(
    'CLUSTER',
    `A task answered ${quoteForMessage(line)}, which is no answer of csvhive's. Check the command that runs tasks.`,
  )
}

/** Returns the `value` of a task's response, or throws its `error`. */
export function unwrapResponse<Value>({ value, error }: TaskResponse<Value>): Value {
  if (error) throw new CsvhiveError(error.code, error.message)
  return value
}

/** Returns a job's `sources` from index `first` up to `end`, in the form that a task needs to open them. */
export function listTaskSources({ plan, sources }: Job, first: number, end: number): TaskSource[] {
  return plan.sources.slice(first, end).map((planned, i) => {
    const { path, identity } = sources[first + i]
    return { ...planned, path: path as string, identity: identity as string }
  })
}
