import { existsSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { buildDataset, writeDataset } from 'csvhive'
import { expect, test } from 'vitest'
import { expectRejection, generateCsv, generateNumberedCsv, listEntries, readReport, takeSnapshot } from '../fixtures.ts'
import { readBack, setUp } from '../support.ts'

const RAGGED = 'id,name,n\n1,"two\nlines",1\n2,b\n3,c,3\n4,d,four\n5,e,5,extra\n6,f,6\n7,g,7\n'
const types = { n: 'int64' }

test.each([{}, { chunkSize: 1 }, { chunkSize: 2, process() {} }])(
  'problems have the same line and row numbers with %o',
  async (options) => {
    const { input, root } = setUp(RAGGED)
    const { problems } = await buildDataset(input, root, { types, ...options })
    expect(problems).toMatchObject({ count: 3, byKind: { 'short-row': 1, misfit: 1, 'long-row': 1 }, file: `${root}.problems.jsonl` })
    expect(problems.first).toMatchObject([
      { kind: 'short-row', source: input, line: 4, row: 2, record: '2,b' },
      { kind: 'misfit', line: 6, row: 4, column: 'n', expected: 'int64', actual: 'four', record: '4,d,four' },
      { kind: 'long-row', line: 7, row: 5, record: '5,e,5,extra' },
    ])
    expect(readReport(problems.file)).toEqual(problems.first)
    expect((await readBack(root)).rows.map(([, , n]) => n)).toEqual(['1', null, '3', null, '5', '6', '7'])
  },
)

test('the result holds the first 100, and problemsFile all of them', async () => {
  const { dir, input, root } = setUp(generateCsv('id,n', 250, (i) => `${i},x`))
  const problemsFile = join(dir, 'logs', 'bad.jsonl')
  const { problems } = await buildDataset(input, root, { types, problemsFile })
  expect([problems.count, problems.first.length, problems.file]).toEqual([250, 100, problemsFile])
  expect(readReport(problemsFile).map(({ row }) => row)).toEqual(Array.from({ length: 250 }, (_, i) => i + 1))
})

test.each([
  [{ strict: true }, /line 4: .*`strict`/],
  [{ maxProblems: 2 }, /line 7: .*the 2 that `maxProblems` allows/],
])('%o fails at its problem, and leaves the old dataset and report', async (options, message) => {
  const { dir, input, root } = setUp(RAGGED)
  await buildDataset(input, root, { types, maxProblems: 3 })
  const before = takeSnapshot(root)
  await expectRejection(buildDataset(input, root, { types, ifExists: 'overwrite', chunkSize: 1, ...options }), 'PROBLEMS', message)
  expect(takeSnapshot(root)).toEqual(before)
  expect(readReport(`${root}.problems.stopped.jsonl`)).toEqual(
    readReport(`${root}.problems.jsonl`).slice(0, (options.maxProblems ?? 0) + 1),
  )
  await buildDataset(input, root, { types, ifExists: 'overwrite' })
  expect(listEntries(dir)).toEqual(['input.csv', 'out', 'out.problems.jsonl'])
})

test.each([
  ['buildDataset', (root) => buildDataset({ text: generateNumberedCsv(1) }, root, { ifExists: 'overwrite' })],
  ['writeDataset', (root) => writeDataset([{ id: 1 }], root, { ifExists: 'overwrite' })],
])('%s removes the report of the dataset that it replaces', async (_, replace) => {
  const { dir, input, root } = setUp(RAGGED)
  await buildDataset(input, root)
  await replace(root)
  expect(listEntries(dir)).toEqual(['input.csv', 'out'])
})

test('an append adds to the report', async () => {
  const { input, root } = setUp(RAGGED)
  await buildDataset(input, root, { types })
  const append = (text) => buildDataset({ text }, root, { ifExists: 'append' })
  expect((await append('id,name,n\n8,h,8\n')).problems.file).toBeNull()
  const { problems } = await append('id,name,n\n9,i,9\n10,j\n11,k,11\n')
  expect(problems.count).toBe(1)
  expect(readReport(problems.file).map(({ record }) => record)).toEqual(['2,b', '4,d,four', '5,e,5,extra', '10,j'])
})

test.each([
  ['input.csv', /is an input/],
  ['alias/input.csv', /is an input/],
  ['alias/out/problems.jsonl', /lies in the output/],
  ['directory', /not a plain file/],
])('problemsFile %s is refused before anything is written', async (name, message) => {
  const { dir, input, root } = setUp(generateNumberedCsv(1))
  symlinkSync(dir, join(dir, 'alias'))
  mkdirSync(join(dir, 'directory'))
  await expectRejection(buildDataset(input, root, { problemsFile: join(dir, name) }), 'OPTION', message)
  expect(readFileSync(input, 'utf8')).toBe(generateNumberedCsv(1))
  expect(existsSync(root)).toBe(false)
})
