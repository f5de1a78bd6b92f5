import { readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { buildDataset } from 'csvhive'
import { expect, test } from 'vitest'
import * as z from 'zod'
import { expectRejection, generateLargeCsv, generateNumberedCsv, listEntries, takeSnapshot } from '../../fixtures.ts'
import { project, readBack, runCommand, setUp } from '../../support.ts'

function setUpWithModule(text: string, source: string, name = 'hook.mjs') {
  const paths = setUp(text)
  symlinkSync(join(project, 'node_modules'), join(paths.dir, 'node_modules'), 'junction')
  writeFileSync(join(paths.dir, name), source)
  return { ...paths, hook: join(paths.dir, name) }
}

const WIDENING = `export default (rows, { report }) => {
  for (const row of rows) if (row.id % 20_000 === 0) report({ row, actual: 'round' })
  return rows.filter(({ id }) => id % 3).map(({ id, zone, day }) => ({
    id, zone, half: id < 40_000 ? 1 : id / 2, when: id < 20_000 ? day : new Date(day), ...(id > 70_000 && { late: true }),
  }))
}`

test.each([
  ['rows whose types widen', WIDENING, {}],
  ['whole chunks in partitions', WIDENING, { chunkSize: 30_000, partitionBy: 'zone' }],
  ['exact batches', WIDENING, { batchSize: 999 }],
  ['tables', "export const processTable = (table) => table.select(['id', 'day']).slice(1)", {}],
  ['a schema', "import * as z from 'zod'\nexport const schema = z.object({ id: z.int().refine((id) => id % 5000 > 0) })", {}],
])('%s give the same bytes and report on threads as without', async (_, source, options) => {
  const { input, root, hook } = setUpWithModule(generateLargeCsv(), source)
  const buildAndSnapshot = async (extraOptions) => {
    rmSync(root, { recursive: true, force: true })
    const result = await buildDataset(input, root, { process: hook, ...options, ...extraOptions })
    return { result, files: takeSnapshot(root), report: readFileSync(result.problems.file, 'utf8') }
  }
  const serial = await buildAndSnapshot({ threads: 1 })
  expect(await buildAndSnapshot({ parallel: true, threads: 3, process: pathToFileURL(hook) })).toEqual(serial)
})

test("the hook runs on several threads and not on the caller's, and what it prints arrives", () => {
  const source = "import { threadId } from 'node:worker_threads'\nexport default (rows) => void console.log(threadId, rows.length)"
  const { input, root, hook } = setUpWithModule(generateLargeCsv(), source)
  const { stdout } = runCommand(['build', input, root, '--process', hook, '--parallel', '--threads', '2', '--output-type', 'id=int64'])
  const calls = stdout
    .trim()
    .split('\n')
    .map((line) => line.split(' ').map(Number))
  expect(new Set(calls.map(([thread]) => thread))).toEqual(new Set([1, 2]))
  expect(calls.reduce((sum, [, rows]) => sum + rows, 0)).toBe(100_000)
})

test('the first failure in input order is the one reported, with its cause', async () => {
  const source = 'export default (_, { firstRow }) => { if (firstRow > 50_000) throw new Error("no " + firstRow) }'
  const { dir, input, root, hook } = setUpWithModule(generateLargeCsv(), source)
  const job = buildDataset(input, root, { process: hook, parallel: true, threads: 2, batchSize: 1000 })
  expect(((await expectRejection(job, 'HOOK', /starts at row 50001: no 50001/)).cause as Error).stack).toMatch(/hook.mjs:1/)
  expect(listEntries(dir)).toEqual(['hook.mjs', 'input.csv', 'node_modules'])
})

test('an abort does not wait for a thread whose hook never ends', async () => {
  const { input, root, hook } = setUpWithModule(generateLargeCsv(), 'export default (_, { firstRow }) => { while (firstRow > 50_000); }')
  const controller = new AbortController()
  const onProgress = ({ phase, rows }) => void (phase === 'convert' && rows > 50_000 && setTimeout(() => controller.abort(), 50))
  await expectRejection(
    buildDataset(input, root, { process: hook, parallel: true, threads: 2, signal: controller.signal, onProgress }),
    'ABORTED',
    /Stopped/,
  )
})

test('a zod schema must come from the module, as threads cannot be sent one', async () => {
  const { input, root, hook } = setUpWithModule(generateNumberedCsv(2), 'export default () => {}')
  await expectRejection(buildDataset(input, root, { process: hook, parallel: true, schema: z.object({}) }), 'OPTION', /Export it from/)
})

test('a TypeScript hook runs where Node can, and elsewhere the error says what to do', async () => {
  const { input, root, hook } = setUpWithModule(
    generateNumberedCsv(1),
    'export default (rows: { id: number }[]) => rows.map(({ id }) => ({ id: -id }))',
    'hook.ts',
  )
  const { status, stderr } = runCommand(['build', input, root, '--process', hook])
  if (process.features.typescript) expect([status, (await readBack(root)).rows]).toEqual([0, [['-1']]])
  else expect([status, stderr]).toEqual([2, expect.stringMatching(/does not run TypeScript. Use Node 22.18 or later, compile it/)])
})

test('a schema without a hook does not hold a chunk in memory', () => {
  const { input, root, hook } = setUpWithModule(
    generateNumberedCsv(1_000_000),
    "import * as z from 'zod'\nexport const schema = z.object({ id: z.int() })",
  )
  const env = { ...process.env, NODE_OPTIONS: '--max-old-space-size=48' }
  expect(runCommand(['build', input, root, '--process', hook, '--chunk-size', '1000000'], { env }).status).toBe(0)
})
