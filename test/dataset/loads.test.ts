import { copyFileSync, mkdirSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { crc32, gzipSync } from 'node:zlib'
import { buildDataset, openParquet } from 'csvhive'
import { expect, test } from 'vitest'
import { expectRejection, generateLargeCsv, generateNumberedCsv, takeSnapshot } from '../fixtures.ts'
import { createTestDirectory, readBack, runCommand, setUp } from '../support.ts'

const APPEND = { ifExists: 'append' } as const
const readLoads = (root: string) => JSON.parse(runCommand(['inspect', root, '--json']).stdout).loads
const readIds = async (root: string) => (await readBack(root)).rows.map(([id]) => Number(id))

function createInputDirectory() {
  const dir = createTestDirectory()
  const writeInput = (name: string, content: string | Buffer) => {
    mkdirSync(join(dir, name, '..'), { recursive: true })
    writeFileSync(join(dir, name), content)
    return join(dir, name)
  }
  return { dir, writeInput, root: join(dir, 'out') }
}

test('a glob loads only what is new, and a run with nothing new changes nothing and says so', async () => {
  const { dir, writeInput, root } = createInputDirectory()
  const appendAll = () => runCommand(['build', join(dir, '*.csv'), root, '--if-exists', 'append'])
  writeInput('1.csv', 'id\n1\n')
  appendAll()
  writeInput('2.csv', 'id\n2\n')
  expect(appendAll().stderr).toMatch(/Skipped 1 input that the dataset already holds:\s+\S*1.csv\.\nWrote 1 row/)
  const before = takeSnapshot(root)
  expect(appendAll()).toMatchObject({ status: 0, stderr: expect.stringMatching(/Skipped 2 inputs.*Nothing is new/s) })
  expect([takeSnapshot(root), await readIds(root)]).toEqual([before, [1, 2]])
  expect(runCommand(['inspect', root]).stdout).toMatch(/loaded .*\n1.csv +5 B +[\da-f]{8} +1\n2.csv/)
})

test('the name and the content must both match, wherever the file lies', async () => {
  const { writeInput, root } = createInputDirectory()
  await buildDataset(writeInput('a/x.csv', 'id\n1\n'), root)
  const moved = writeInput('b/x.csv', 'id\n1\n')
  expect(await buildDataset(moved, root, APPEND)).toMatchObject({ rows: 0, chunks: [], skipped: [moved], columns: [{ name: 'id' }] })
  expect(await buildDataset(writeInput('a/x.csv', 'id\n2\n'), root, APPEND)).toMatchObject({ rows: 1, problems: { count: 0 } })
  const { problems } = await buildDataset(writeInput('copy.csv', 'id\n1\n'), root, APPEND)
  expect(problems.first).toMatchObject([
    { kind: 'same-content', source: expect.stringMatching(/copy.csv/), actual: expect.stringMatching(/as x.csv/) },
  ])
  await expectRejection(buildDataset(moved, root, { ...APPEND, ifLoaded: 'error' }), 'EXISTS', /already holds .*x.csv/)
  await buildDataset(moved, root, { ...APPEND, ifLoaded: 'append', strict: true })
  expect(await readIds(root)).toEqual([1, 2, 1, 1])
})

test('an archive is recognised by its text, also when it is recompressed', async () => {
  const { writeInput, root } = createInputDirectory()
  await buildDataset(writeInput('x.csv.gz', gzipSync(generateNumberedCsv(50))), root)
  for (const level of [6, 0])
    expect((await buildDataset(writeInput('x.csv.gz', gzipSync(generateNumberedCsv(50), { level })), root, APPEND)).rows).toBe(0)
  expect((await buildDataset(writeInput('x.csv', generateNumberedCsv(50)), root, APPEND)).problems.byKind).toEqual({ 'same-content': 1 })
})

test('standard input is recognised when it is repeated, and text from a program is always appended', async () => {
  const { root } = createInputDirectory()
  for (let i = 0; i < 2; i++) runCommand(['build', '-', root, '--if-exists', 'append'], { input: 'id\n1\n' })
  for (let i = 0; i < 2; i++) await buildDataset({ text: 'id\n2\n' }, root, APPEND)
  expect(await readIds(root)).toEqual([1, 2, 2])
})

test.each([{}, { partitionBy: 'zone' }, { process() {} }, { skipFooter: 2 }])(
  'with %o, the checksums of the splits combine to the CRC-32 of the text',
  async (options) => {
    const text = `Title\n\n${generateLargeCsv()}`
    const { input, root } = setUp(`\ufeff${text}`)
    await buildDataset(input, root, { threads: 2, ...options })
    expect(readLoads(root)).toMatchObject([{ name: 'input.csv', bytes: text.length, crc32: crc32(text).toString(16).padStart(8, '0') }])
  },
)

test('an input that `limit` has cut short is not remembered', async () => {
  const { writeInput, root } = createInputDirectory()
  const input = writeInput('x.csv', generateNumberedCsv(3))
  await buildDataset(input, root, { limit: 1 })
  expect([(await buildDataset(input, root, APPEND)).rows, (await buildDataset(input, root, APPEND)).rows]).toEqual([3, 0])
})

test('the loads of many runs are all recorded in small footers, also after some chunks are deleted', async () => {
  const { dir, writeInput, root } = createInputDirectory()
  for (let runNumber = 1; runNumber <= 40; runNumber++)
    await buildDataset(writeInput(`${runNumber}.csv`, `id\n${runNumber}\n`), root, APPEND)
  const lengths = (await openParquet(root)).metadata.files.map(({ metadata }) => JSON.parse(metadata.csvhive).loads.length)
  expect(lengths.reduce((a, b) => a + b)).toBeLessThan(40 * 6)
  expect((await buildDataset(join(dir, '*.csv'), root, APPEND)).skipped).toHaveLength(40)
  // Deleting the last chunk also deletes the record of its load.
  rmSync(join(root, 'chunk=40'), { recursive: true })
  expect((await buildDataset(join(dir, '*.csv'), root, APPEND)).rows).toBe(1)
  rmSync(join(root, `chunk=${lengths.indexOf(Math.max(...lengths)) + 1}`), { recursive: true })
  copyFileSync(join(dir, '3.csv'), writeInput('again/3.csv', ''))
  expect((await buildDataset([join(dir, 'again/3.csv'), join(dir, '39.csv')], root, APPEND)).rows).toBe(0)
})
