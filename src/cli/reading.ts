import { readFileSync } from 'node:fs'
import { constants } from 'node:os'
import { type Command, Option } from 'commander'
import { CsvhiveError, getErrorMessage } from '../error.ts'
import { columnsShape, dialectShape, rowsShape, runningShape, sourcesShape, typingShape } from '../options/reading.ts'
import { isCommitting } from '../stopping.ts'
import { exitWhenFinished } from './exit.ts'
import { addFlags, getUserOptions, splitList } from './flags.ts'
import { createProgressBar } from './show/progress.ts'

/** Adds to `command` the flags shared by all commands that read delimited text. */
export function addReadingFlags(command: Command): void {
  const dialectHeading = 'The file (detected unless given, but for --comment and --encoding):'
  addFlags(command, dialectShape, dialectHeading)
  command.addOption(new Option('--header', 'the first row is the header').helpGroup(dialectHeading))
  command.addOption(
    new Option('--names <names>', 'column names for a file without a header').argParser(splitList).helpGroup(dialectHeading),
  )
  addFlags(command, { ...rowsShape, ...columnsShape }, 'Rows and columns:')
  addFlags(command, typingShape, 'Types:')
  command.addOption(new Option('--schema <file>', 'JSON from "csvhive sniff --json"').helpGroup('Types:'))
  addFlags(command, sourcesShape, 'Archives, URLs and buckets:')
  addFlags(command, runningShape, 'Running:')
  command.addOption(new Option('--json', 'print the result on standard output').helpGroup('Running:'))
  command.addOption(new Option('-q, --quiet', 'no progress and no summary').helpGroup('Running:'))
}

/** Runs `job` with the flags of `command` as options. Shows a progress bar on a terminal, and aborts cleanly on SIGINT or SIGTERM. */
export async function runReadingJob<Result>(command: Command, job: (options: Record<string, unknown>) => Promise<Result>): Promise<Result> {
  const { json: _, quiet, names, schema, ...options } = getUserOptions(command)
  if (names) options.header = names
  if (schema) options.schema = readSchema(schema as string)
  const controller = new AbortController()
  let hasEnded = false
  const onSignal = (signal: NodeJS.Signals): void => {
    // Once the commit has begun, the exit status must be the job's own. A signal then only ends the wait for a hook's timers.
    if (isCommitting(controller.signal)) exitWhenFinished()
    else if (hasEnded || controller.signal.aborted) process.exit(getSignalExitStatus(signal))
    else controller.abort(signal)
  }
  // If the event loop empties while the job is pending, Node would exit with status 0.
  const onStall = (): void => controller.abort()
  process.on('SIGINT', onSignal).on('SIGTERM', onSignal).once('beforeExit', onStall)
  const bar = process.stderr.isTTY && !quiet ? await createProgressBar() : undefined
  try {
    return await job({ ...options, signal: controller.signal, onProgress: bar?.update })
  } catch (error) {
    throw controller.signal.aborted && !isCommitting(controller.signal) ? handleAbort(controller.signal.reason, error) : error
  } finally {
    bar?.stop()
    hasEnded = true
    process.off('beforeExit', onStall)
  }
}

function getSignalExitStatus(signal: NodeJS.Signals): number {
  return 128 + constants.signals[signal]
}

function handleAbort(reason: unknown, error: unknown): unknown {
  if (typeof reason !== 'string')
    return new CsvhiveError('HOOK', 'The job waits for a promise that can never settle. If a hook returned it, resolve it on every path.')
  process.exitCode = getSignalExitStatus(reason as NodeJS.Signals)
  return error
}

function readSchema(path: string): unknown {
  try {
    return JSON.parse(new TextDecoder().decode(readFileSync(path)))
  } catch (error) {
    throw new CsvhiveError('OPTION', `Cannot read --schema ${path}: ${getErrorMessage(error)}. Make one with "csvhive sniff --json".`)
  }
}
