import { readFileSync, rmSync, utimesSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { buildDataset } from 'csvhive'
import { expect, test } from 'vitest'
import { expectRejection, generateCsv, generateLargeCsv, generateNumberedCsv, listEntries, runKilled, takeSnapshot } from '../fixtures.ts'
import { listFiles, readBack, runCommand, setUp } from '../support.ts'

/** Returns the result and snapshot of an uninterrupted build, and removes its output. */
async function buildBaseline(input: string, root: string, options: object) {
  const expected = { result: await buildDataset(input, root, options), files: takeSnapshot(root) }
  rmSync(root, { recursive: true })
  rmSync(`${root}.problems.jsonl`, { force: true })
  return expected
}

test.each([
  ['a plain run', '1.50', [], { path: '/stage/3$' }],
  ['a run with a late retype', 'free', [], { path: '/stage/3$' }],
  ['a run killed while retyping', 'free', [], { path: '/stage/5$' }],
  ['a partitioned run', '1.50', ['zone'], { path: '/stage/17$' }],
])('%s resumes to the same files, report and result', async (_, lastPrice, keys, fault) => {
  const { dir, input, root } = setUp(generateLargeCsv(lastPrice))
  const progressEvents = []
  const options = {
    chunkSize: 30_000,
    partitionBy: keys[0],
    onProgress: (progress) => progressEvents.push(`${progress.phase} ${progress.rows}`),
  }
  const expected = await buildBaseline(input, root, options)
  const [firstEvent] = progressEvents.splice(0)
  runKilled(['build', input, root, '--chunk-size', '30000', ...keys.flatMap((key) => ['--partition-by', key])], {
    call: 'writeSync',
    ...fault,
  })
  expect({ result: await buildDataset(input, root, { ...options, resume: true }), files: takeSnapshot(root) }).toEqual(expected)
  expect(progressEvents).not.toContain(firstEvent)
  expect(listEntries(dir)).toEqual(['input.csv', 'out', 'out.problems.jsonl'])
})

const HOOK = `
export default (rows, { chunk, report }) => {
  console.log(chunk)
  if (chunk === Number(process.env.KILL_AT)) process.kill(process.pid, 'SIGKILL')
  report({ row: rows[0], actual: 'first' })
  return chunk === 2 ? [] : rows.map((row) => ({ ...row, half: chunk < 3 ? 1 : row.id / 2, late: chunk > 3 ? true : null }))
}`

test.each([[[]], [['--partition-by', 'k']]])('with %j, the hooks of finished chunks are not run again', (flags) => {
  const { dir, input, root } = setUp(`Export\n\n${generateCsv('id,k,x', 14, (i) => (i % 4 ? `${i},${i % 2},x` : `${i},0\n,,`))}`)
  const hook = join(dir, 'hook.mjs')
  writeFileSync(hook, HOOK)
  const build = (killAt = 0) => {
    const args = ['build', input, root, '--process', hook, '--chunk-size', '3', '--resume', '--json', '--if-exists', 'overwrite', ...flags]
    const [, calls, result] = /([^{]*)(.*)/s.exec(runCommand(args, { env: { ...process.env, KILL_AT: String(killAt) } }).stdout)
    return { calls: calls.replaceAll('\n', ''), result, files: takeSnapshot(root) }
  }
  const baseline = build()
  expect(baseline.calls).toBe('12345')
  rmSync(root, { recursive: true })
  expect([build(3).calls, build(5).calls]).toEqual(['123', '345'])
  expect(build()).toEqual({ ...baseline, calls: '5' })
})

/** Aborts a build of four chunks during the third. The returned `rerun` builds again, and returns the chunks that the hook then saw. */
async function abortBuild(options = {}, prepare = async (_root: string) => {}) {
  const paths = setUp(generateNumberedCsv(4))
  utimesSync(paths.input, 1e9, 1e9)
  await prepare(paths.root)
  const controller = new AbortController()
  const calls = []
  const process = (_, { chunk }) => {
    if (calls.push(chunk) === 3) controller.abort()
  }
  const build = (extraOptions, input = paths.input) =>
    buildDataset(input, paths.root, { chunkSize: 1, resume: true, process, ...options, ...extraOptions })
  await expectRejection(build({ signal: controller.signal }), 'ABORTED', /Stopped/)
  return { ...paths, build, calls, rerun: (extraOptions = {}) => build(extraOptions).then(() => calls.slice(3)) }
}

test('a stop, and then a mistake in the call, keep the finished chunks', async () => {
  const { dir, build, rerun } = await abortBuild()
  await expectRejection(build({}, pathToFileURL(join(dir, 'typo.csv'))), 'INPUT', /typo/)
  await expectRejection(build({ columns: ['typo'] }), 'OPTION', /typo/)
  expect(await rerun({ threads: 1 })).toEqual([3, 4])
})

test('an append resumes', async () => {
  const { root, rerun } = await abortBuild({ ifExists: 'append' }, (root) => buildDataset({ text: 'id,name\n0,z\n' }, root))
  expect(await rerun()).toEqual([3, 4])
  expect((await readBack(root)).rows.map(([id]) => id)).toEqual(['0', '1', '2', '3', '4'])
})

test.each([{ resume: false }, { compression: 'gzip' }, { types: { id: 'string' } }])('with %o nothing is reused', async (change) => {
  const { dir, rerun } = await abortBuild()
  expect(await rerun(change)).toEqual([1, 2, 3, 4])
  expect(listEntries(dir)).toEqual(['input.csv', 'out'])
})

test('another hook reuses nothing', async () => {
  const { root, rerun } = await abortBuild()
  await rerun({ process: (rows) => rows.map(({ id }) => ({ id: -id })) })
  expect((await readBack(root)).rows.flat()).toEqual(['-1', '-2', '-3', '-4'])
})

test('a changed input is noticed, even with its size and time kept', async () => {
  const { input, root, rerun } = await abortBuild()
  writeFileSync(input, generateNumberedCsv(4).replace('n1', 'xx'))
  utimesSync(input, 1e9, 1e9)
  expect(await rerun()).toEqual([1, 2, 3, 4])
  expect((await readBack(root)).rows[0]).toEqual(['1', 'xx'])
})

test('a staged file that did not reach the disk whole is written again', async () => {
  const { dir, root, rerun } = await abortBuild()
  const second = listFiles(dir).find((name) => name.endsWith('/stage/1'))
  writeFileSync(join(dir, second), readFileSync(join(dir, second)).fill(0, 8))
  expect(await rerun()).toEqual([2, 3, 4])
  expect((await readBack(root)).rows.map(String)).toEqual(['1,n1', '2,n2', '3,n3', '4,n4'])
})
