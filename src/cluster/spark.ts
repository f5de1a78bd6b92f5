import { type ChildProcess, spawn } from 'node:child_process'
import { once } from 'node:events'
import { createServer, type Socket } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { Readable } from 'node:stream'
import { fileURLToPath } from 'node:url'
import { asCsvhiveError, CsvhiveError, getSystemCode } from '../error.ts'
import { ignoreRejection } from '../executor/ignore-rejection.ts'
import { createMissingPartError, findPackageFile } from '../installed.ts'
import type { BuildSettings } from '../options/build-options.ts'
import type { Engine } from '../options/cluster.ts'
import { ignoreFailure } from '../storage/local/ignore-failure.ts'
import { createTemporaryDirectory, removeDirectory } from '../storage/local/temporary.ts'
import { parseResponse } from './rounds.ts'

// driver.py connects to a private socket once per round. It receives the task lines and an empty line, and sends back the response lines.
// It cancels the round if the socket closes, and exits if it cannot connect.

/** The prefix of the line with which `driver.py` reports why Spark failed to run a batch of tasks. */
const FAILURE_PREFIX = 'failed '
const STOP_TIMEOUT_MS = 20_000
const MAX_LOG_LENGTH = 20_000
/** The default Spark configuration. Task responses are streamed, so Spark's limit on their total size is disabled. */
const DEFAULT_SPARK_CONF = { 'spark.driver.maxResultSize': '0', 'spark.ui.showConsoleProgress': 'false' }

/** A Spark application that runs a build's tasks. It is started with `spark-submit` when the first tasks are submitted. */
export class Spark {
  readonly #settings: BuildSettings
  readonly #server = createServer()
  readonly #idleSockets: Socket[] = []
  #driver: { directory: string; child: ChildProcess; ended: Promise<CsvhiveError> } | undefined
  #log = ''

  constructor(settings: BuildSettings) {
    this.#settings = settings
    this.#server.on('connection', (socket) => this.#idleSockets.push(socket.on('error', () => {})))
  }

  #start(): Promise<CsvhiveError> {
    if (this.#driver) return this.#driver.ended
    const { spark, sparkConf, sparkCommand = [process.execPath, resolvePackagePath('cli/main.js')] } = this.#settings
    // The path of a socket must be short.
    const directory = createTemporaryDirectory(tmpdir().length < 70 ? tmpdir() : '/tmp')
    const socket = join(directory, 'socket')
    this.#server.listen(socket)
    const program = process.env.SPARK_HOME ? join(process.env.SPARK_HOME, 'bin', 'spark-submit') : 'spark-submit'
    const conf = Object.entries({ ...DEFAULT_SPARK_CONF, ...sparkConf }).flatMap(([name, value]) => ['--conf', `${name}=${value}`])
    const script = resolvePackagePath('driver.py')
    // The child has its own process group, so that Ctrl-C reaches only this process, which then stops the child.
    const child = spawn(
      program,
      ['--master', spark as string, '--deploy-mode', 'client', ...conf, script, socket, ...[sparkCommand].flat()],
      {
        detached: true,
        stdio: ['ignore', 'pipe', 'pipe'],
      },
    )
    for (const stream of [child.stdout, child.stderr])
      stream.on('data', (text) => {
        this.#log = (this.#log + text).slice(-MAX_LOG_LENGTH)
      })
    const ended = Promise.race([once(child, 'close'), once(this.#server, 'error').then(([error]) => Promise.reject(error))]).then(
      () => new CsvhiveError('CLUSTER', `Spark ended early: ${findErrorLine(this.#log)}. Check \`spark\` and \`sparkConf\`.`),
      (error: unknown) =>
        getSystemCode(error) === 'ENOENT'
          ? new CsvhiveError(
              'OPTION',
              `\`spark\` needs ${program}, which is not there. Install Spark, and put it on the PATH or set SPARK_HOME.`,
            )
          : asCsvhiveError(error, `run ${program}`),
    )
    this.#driver = { directory, child, ended }
    return ended
  }

  readonly run: Engine = (tasks, signal) => this.#run(tasks, signal)

  async *#run(tasks: string[], signal: AbortSignal): AsyncGenerator<string> {
    const ended = this.#start().then((error) => Promise.reject(error))
    ignoreRejection(ended)
    if (this.#idleSockets.length === 0) await Promise.race([once(this.#server, 'connection', { signal }), ended])
    const socket = this.#idleSockets.shift() as Socket
    const responses = createInterface({ input: socket, signal })
    socket.on('close', () => responses.close())
    try {
      Readable.from([...tasks.map((task) => `${task}\n`), '\n']).pipe(socket, { end: false })
      for await (const line of responses) {
        if (line.startsWith(FAILURE_PREFIX)) throw parseFailure(JSON.parse(line.slice(FAILURE_PREFIX.length)))
        yield line
      }
      // The driver has disconnected. Wait for it to exit, since its log gives the reason.
      if (!signal.aborted) await Promise.race([ended, new Promise((resolve) => setTimeout(resolve, STOP_TIMEOUT_MS).unref())])
    } finally {
      socket.destroy()
    }
  }

  /** Stops Spark, and waits until no task can still write to the staging directory. */
  async close(): Promise<void> {
    if (!this.#driver) return
    const { directory, child, ended } = this.#driver
    const kill = (signal: string): void => void ignoreFailure(() => process.kill(-(child.pid as number), signal))
    this.#server.close()
    // A driver with no idle connection may still be starting, so signal it.
    if (this.#idleSockets.length === 0) kill('SIGTERM')
    for (const socket of this.#idleSockets) socket.destroy()
    const timer = setTimeout(() => kill('SIGKILL'), STOP_TIMEOUT_MS)
    await ended
    clearTimeout(timer)
    removeDirectory(directory)
  }
}

function resolvePackagePath(name: string): string {
  const url = findPackageFile(name)
  if (!url) throw createMissingPartError(`csvhive's own ${name}`)
  return fileURLToPath(url)
}

/** Converts Spark's failure message `text` to an error. A task's own error keeps its code through Spark's retries. */
function parseFailure(text: string): CsvhiveError {
  const [, response] = /TaskFailed: (\{.*\})$/m.exec(text) ?? []
  const error = response && parseResponse(response).error
  if (error) return new CsvhiveError(error.code, error.message)
  const [, crash] = /TaskFailed: (.*)$/m.exec(text) ?? []
  if (crash)
    return new CsvhiveError(
      'CLUSTER',
      `An executor could not run a task: ${crash}. Say where csvhive is on the executors with \`sparkCommand\`.`,
    )
  return new CsvhiveError('CLUSTER', `Spark gave up: ${findErrorLine(text)}. Look in its logs, and run again.`)
}

/** Returns the last line of `log` that names an error, ignoring stack frames. */
function findErrorLine(log: string): string {
  const lines = log.split('\n').filter((line) => /^\S/.test(line))
  return (lines.findLast((line) => /ERROR|Error|Exception/.test(line)) ?? lines.at(-1) ?? 'it gave no reason')
    .trim()
    .replace(/\.$/, '')
    .slice(0, 500)
}
