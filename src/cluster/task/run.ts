import { asBuffer } from '../../columns/memory.ts'
import type { ErrorCode } from '../../error.ts'
import { asCsvhiveError, CsvhiveError } from '../../error.ts'
import { joinPath } from '../../storage/address.ts'
import { resolveStore } from '../../transaction/workspace.ts'
import { version } from '../../version.ts'
import type { ConvertTask, FooterTask, ResponseLine, Round, ScanTask, TaskLine, TaskResponse } from '../protocol.ts'
import { EXIT_RETRYABLE, PROTOCOL_VERSION } from '../protocol.ts'
import { convertTask } from './convert.ts'
import { createUnreachablePathError } from './job.ts'
import { scanTaskRange } from './scan.ts'
import { writeAttemptFooters } from './write-footers.ts'

/** The error codes for which a retry, possibly on another machine, may succeed. */
const RETRYABLE_CODES: ErrorCode[] = ['NETWORK', 'IO', 'THREAD']

/**
 * Runs the task in the JSON line `text`, and returns the response line and the exit status. A task may run any number of times, even
 * concurrently.
 */
export async function executeTask(text: string): Promise<{ line: string; status: number }> {
  const line = parseTask(text)
  const createReply = (response: TaskResponse<unknown>, status: number): { line: string; status: number } => ({
    line: JSON.stringify({ version: PROTOCOL_VERSION, id: line.id, ...response } satisfies ResponseLine),
    status,
  })
  try {
    if (line.version !== PROTOCOL_VERSION || line.csvhive !== version)
      throw new CsvhiveError(
        'CLUSTER',
        `A task of csvhive ${line.csvhive} was given to ${version}. Install the same release on every machine.`,
      )
    return createReply({ value: await dispatchTask(line) }, 0)
  } catch (thrown) {
    const { code, message } = asCsvhiveError(thrown, 'do a task')
    return createReply({ error: { code, message } }, RETRYABLE_CODES.includes(code) ? EXIT_RETRYABLE : 0)
  }
}

function parseTask(text: string): TaskLine {
  try {
    const line = JSON.parse(text)
    if (Number.isInteger(line.id)) return line
  } catch {}
  throw new CsvhiveError('OPTION', 'Standard input must have a task: a line of JSON that a build gave to its engine.')
}

async function dispatchTask({ id, stagingPath, round: name, retryOptions, task }: TaskLine): Promise<unknown> {
  const store = await resolveStore(stagingPath, retryOptions)
  const path = joinPath(stagingPath, [name])
  if (!store.isRemote && !(await store.getKind(path))) throw createUnreachablePathError(`the output's staging directory, ${stagingPath}`)
  const file = await store.open(path)
  const round: Round = JSON.parse(asBuffer(await file.read(new Uint8Array(file.size), 0).finally(file.close)).toString())
  if (round.kind === 'scan') return scanTaskRange(round, task as ScanTask)
  if (round.kind === 'writeFooters') return writeAttemptFooters(store, stagingPath, round, task as FooterTask)
  const attempt = `task-${id}-${crypto.randomUUID()}`
  return {
    attempt,
    ...(await store.withAttemptDirectory(stagingPath, attempt, (directory) => convertTask(round, task as ConvertTask, directory))),
  }
}
