import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test, vi } from 'vitest'
import { createFaultEnvironment, generateNumberedCsv, listEntries, startCommand } from '../fixtures.ts'
import { listFiles, readBack, runCommand, setUp } from '../support.ts'

const RAGGED = 'id,zip\n1,007\n2\n3,9\n'

function setUpWithHook(source: string) {
  const paths = setUp(generateNumberedCsv(2))
  const hook = join(paths.dir, 'hook.mjs')
  writeFileSync(hook, source)
  return { ...paths, args: ['build', paths.input, paths.root, '--process', hook] }
}

test('the summary goes to standard error, and problems do not fail the run', () => {
  const { dir } = setUp(RAGGED)
  const { status, stdout, stderr } = runCommand(['build', 'input.csv', 'out'], { cwd: dir })
  expect([status, stdout]).toEqual([0, ''])
  expect(stderr).toMatch(/^zip +string +1 .*007/m)
  expect(stderr).toMatch(/1 problem \(1 short-row\).*input.csv, line 3: .*Wrote 3 rows to out: 1 file/s)
})

test('flags reach their options, and --json prints the result', async () => {
  const { root } = setUp('')
  const flags = '--skip 1 --comment # --no-header --delimiter tab --decimal , --date-format %d/%m/%Y --type column_1=int32 --chunk-size 1_0'
  const layout = '--chunk-column part --file-name rows.parquet --compression zstd --columns column_3,column_2,column_1 --json'
  const { stdout, stderr } = runCommand(['build', '-', root, ...`${flags} ${layout}`.split(' ')], {
    input: 'title\n# note\n1\t1,250\t01/02/2024\n',
  })
  expect([JSON.parse(stdout).rows, stderr]).toEqual([1, ''])
  expect(listFiles(root)).toEqual(['part=01/rows.parquet'])
  expect(await readBack(root)).toMatchObject({ types: ['DATE', 'DOUBLE', 'INTEGER'], rows: [['2024-02-01', '1.25', '1']] })
})

test('--help has examples and every documented flag', () => {
  const { status, stdout } = runCommand(['build', '--help'])
  const flags = 'quote escape encoding all-text partition-by if-exists resume strict memory threads process schema problems-file'
  for (const flag of flags.split(' ')) expect(stdout).toContain(`--${flag} `)
  expect([status, stdout]).toEqual([0, expect.stringContaining('Examples:')])
})

test.each([
  ['input.csv', 2, /Give an input and then a directory/],
  ['input.csv out --chunksize 1', 2, /unknown option '--chunksize'/],
  ['input.csv out --chunk-size ten', 2, /--chunk-size must be a whole number, at least 1, not "ten"/],
  ['input.csv out --type zip', 2, /NAME=TYPE/],
  ['input.csv out --process none.mjs', 2, /Cannot load --process .*none.mjs/],
  ['none.csv out', 1, /none.csv/],
  ['input.csv out --strict', 1, /line 3: .*--strict/],
])('build %s exits with %i', (args, expected, message) => {
  const { dir } = setUp(RAGGED)
  expect(runCommand(['build', ...args.split(' ')], { cwd: dir })).toMatchObject({
    status: expected,
    stdout: '',
    stderr: expect.stringMatching(message),
  })
  expect(listEntries(dir)).toEqual(['input.csv', ...(message.source.includes('strict') ? ['out.problems.stopped.jsonl'] : [])])
})

test("the input's text cannot send control codes to the terminal", () => {
  const { input, root } = setUp('id,\u001b[2Jname\n1,a\n')
  const { stderr } = runCommand(['build', input, root])
  expect(stderr).toContain('\\u001b[2Jname')
})

test("a module's output types and the flags' are both used", async () => {
  const { root, args } = setUpWithHook(
    "export const outputTypes = { id: 'int32' }\nexport default (rows) => rows.map(({ id }) => ({ id, x: id }))",
  )
  runCommand([...args, '--output-type', 'x=float64'])
  expect((await readBack(root)).types).toEqual(['INTEGER', 'DOUBLE'])
})

test.each([
  ['export default () => { throw new Error("no\\nluck") }', 1, /failed on chunk 1.*no\\nluck\n +at .*hook.mjs:1/],
  ['export default () => new Promise(() => {})', 1, /can never settle/],
  ['export const other = 1', 2, /must export a function/],
])('the module %s exits with %i', (source, status, message) => {
  const { dir, args } = setUpWithHook(source)
  expect(runCommand(args)).toMatchObject({ status, stderr: expect.stringMatching(message) })
  expect(listEntries(dir)).toEqual(['hook.mjs', 'input.csv'])
})

test("--schema does not silently replace a module's schema", () => {
  const { dir, args } = setUpWithHook('export const schema = { columns: [{ name: "id" }] }')
  writeFileSync(join(dir, 'schema.json'), '{ "columns": [{ "name": "name" }] }')
  expect(runCommand([...args, '--schema', join(dir, 'schema.json')])).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/exports a schema/),
  })
})

test('Ctrl-C stops a run that waits for input, and leaves nothing', async () => {
  const { dir, root } = setUp('')
  const { child, ended } = startCommand(['build', '-', root])
  child.stdin.write(generateNumberedCsv(5))
  await vi.waitUntil(() => listEntries(dir).length > 1, { timeout: 30_000, interval: 10 })
  child.kill('SIGINT')
  expect(await ended).toEqual({ status: 130, stderr: expect.stringContaining('nothing was published') })
  expect(listEntries(dir)).toEqual(['input.csv'])
})

test('a signal that comes too late to stop the run does not report it as failed', () => {
  const { input, root } = setUp(generateNumberedCsv(1))
  expect(
    runCommand(['build', input, root], { env: createFaultEnvironment({ call: 'renameSync', path: '/new$', signal: 'SIGTERM' }) }).status,
  ).toBe(0)
  expect(listFiles(root)).toEqual(['chunk=01/data.parquet'])
})

test('a closed pipe for --json is not a failure', async () => {
  const { root } = setUp('')
  const { child, ended } = startCommand(['build', '-', root, '--json'])
  await once(child.stdout.destroy(), 'close')
  child.stdin.end(generateNumberedCsv(1))
  expect(await ended).toEqual({ status: 0, stderr: '' })
})
