import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readdirSync, readFileSync } from 'node:fs'
import { CsvhiveError } from 'csvhive'
import { expect, onTestFinished } from 'vitest'
import { bin, runCommand } from './support.ts'

export { isSnapshotSubset, takeSnapshot } from './snapshot.js'

/** Returns CSV text: `header`, then `formatLine(i)` for each `i` from 1 to `rowCount`. */
export function generateCsv(header: string, rowCount: number, formatLine: (i: number) => string | number) {
  return `${header}\n${Array.from({ length: rowCount }, (_, i) => formatLine(i + 1)).join('\n')}\n`
}

export const generateNumberedCsv = (rowCount: number) => generateCsv('id,name', rowCount, (i) => `${i},n${i}`)

export const LARGE_ROWS = 100_000

/** Returns CSV text that is large enough for worker threads and several splits. Every 9001st row is short, and an empty row follows it. */
export function generateLargeCsv(lastPrice = '1.50') {
  const note = 'lorem ipsum '.repeat(9)
  return generateCsv('id,zone,price,day,note', LARGE_ROWS, (i) => {
    if (i % 9001 === 0) return `${i},z0\n,,,,`
    return `${i},z${i % 5},${i === LARGE_ROWS ? lastPrice : `${i % 97}.10`},2024-01-${10 + (i % 20)},${note}`
  })
}

export const listEntries = (dir: string) => readdirSync(dir).sort()

export const readReport = (path: string) =>
  readFileSync(path, 'utf8')
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line))

/** Asserts that `job` rejects with a CsvhiveError that has `code` and matches `message`, and returns the error. */
export async function expectRejection(job: Promise<unknown>, code: string, message: RegExp | string) {
  const error = await job.catch((caught) => caught)
  expect(error).toBeInstanceOf(CsvhiveError)
  expect((error as Error).message).toMatch(message)
  expect(error).toHaveProperty('code', code)
  return error as CsvhiveError
}

/** Returns the promise `opened` and the function `open` that resolves it. */
export function createLatch() {
  let open = () => {}
  const opened = new Promise<void>((resolve) => {
    open = resolve
  })
  return { open, opened }
}

/** Returns the environment variables that inject `faults` into a child process. See faults.js for their format. */
export function createFaultEnvironment(...faults: object[]) {
  return { ...process.env, FAULTS: JSON.stringify(faults), NODE_OPTIONS: `--import ${new URL('faults.js', import.meta.url)}` }
}

export function runKilled(args: string[], fault: object, cwd?: string) {
  expect(runCommand(args, { cwd, env: createFaultEnvironment({ ...fault, signal: 'SIGKILL' }) })).toMatchObject({ status: null })
}

/** Spawns the CLI with `args`, and leaves its standard input open. */
export function startCommand(args: string[]) {
  const child = spawn(process.execPath, [bin, ...args])
  onTestFinished(() => void child.kill('SIGKILL'))
  let stderr = ''
  child.stderr.on('data', (text) => {
    stderr += text
  })
  return { child, ended: once(child, 'close').then(([status]) => ({ status, stderr })) }
}
