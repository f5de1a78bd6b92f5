import { statSync } from 'node:fs'
import { buildDataset } from 'csvhive'
import { expect, test } from 'vitest'
import { setUp } from '../support.ts'
import { buildFromText } from './read.ts'

const formatRow = (width: number, getValue: (i: number) => unknown) => `${Array.from({ length: width }, (_, i) => getValue(i))}\n`
const formatHeader = (width: number) => formatRow(width, (i) => `c${i}`)

test.each([80, 800])('each of %i narrow files beside a wide one is one problem', async (fileCount) => {
  const inputs = [formatHeader(400) + formatRow(400, () => 1), ...Array(fileCount).fill('c0,c1,c2\n1,2,3\n')].map((text) => ({ text }))
  const { rows, problems } = await buildDataset(inputs, setUp('').root)
  expect([rows, problems.byKind]).toEqual([fileCount + 1, { 'missing-column': fileCount }])
  expect(problems.first[0].expected).toMatch(/"c3", .*"c12", and 387 more/)
  expect(statSync(problems.file).size).toBeLessThan(fileCount * 400)
})

test.each([200, 2000])('a row of %i misfits has its record in the report once', async (width) => {
  const types = Object.fromEntries(Array.from({ length: width }, (_, i) => [`c${i}`, 'int64']))
  const { problems, result } = await buildFromText(formatHeader(width) + formatRow(width, () => 'xx').repeat(5), { types })
  expect(problems.filter(({ record }) => record).map(({ row }) => row)).toEqual([1, 2, 3, 4, 5])
  expect(statSync(result.problems.file).size).toBeLessThan(width * 5 * 250)
})

test.each(['\n', ',\r\n'])('millions of lines of %j under the first row are skipped', async (blank) => {
  const { result, problems } = await buildFromText(`a,b\n1,2\n${blank.repeat(4_000_000)}3\n`)
  expect([result.rows, problems[0]]).toMatchObject([2, { kind: 'short-row', line: 4_000_003 }])
})
