import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { gzipSync } from 'node:zlib'
import { buildDataset, sniff } from 'csvhive'
import { expect, test } from 'vitest'
import { createTestDirectory, setUp } from '../support.ts'
import { buildAndFormat, captureBuildError, trees } from './tables.ts'

function createMonthlyFiles(): string {
  const dir = createTestDirectory()
  writeFileSync(join(dir, 'm10.csv'), 'n,s\n10,c\n')
  writeFileSync(join(dir, 'm2.csv.gz'), gzipSync('n,s\n2,b\n'))
  writeFileSync(join(dir, 'm1.csv'), 'n,s\n1,a')
  for (const name of ['.hidden.csv', 'README.md', '_SUCCESS']) writeFileSync(join(dir, name), 'not data')
  mkdirSync(join(dir, 'more.csv'))
  return dir
}

test('a path with brackets and spaces is a path, also as a file: URL', async () => {
  const { input } = setUp(trees, 'trees [1] (copy).csv')
  for (const form of [input, pathToFileURL(input), pathToFileURL(input).href]) expect(await buildAndFormat(form)).toBe(trees)
})

test('globs and directories are read in natural order', async () => {
  const dir = createMonthlyFiles()
  for (const input of [dir, join(dir, '*.csv*')]) expect(await buildAndFormat(input)).toBe('n,s\n1,a\n2,b\n10,c\n')
})

test('a list is read in the order given', async () => {
  const dir = createMonthlyFiles()
  expect(await buildAndFormat([join(dir, 'm10.csv'), { text: 'n,s\n5,e\n' }, join(dir, 'm1.csv')])).toBe('n,s\n10,c\n5,e\n1,a\n')
})

test('an input that matches no file is an error', async () => {
  const dir = createTestDirectory()
  expect(await captureBuildError(join(dir, 'no.csv'))).toMatch(/^INPUT: .*no.csv does not exist/)
  expect(await captureBuildError(join(dir, '*.csv'))).toMatch(/^INPUT: No file matches/)
  expect(await captureBuildError(dir)).toMatch(/^INPUT: .*holds no data files/)
  expect(await captureBuildError('a,b\n1,2\n')).toMatch(/^INPUT: .*\{ text \}/)
})

test('what a directory or a glob leaves out is named', async () => {
  const dir = createMonthlyFiles()
  for (const name of ['notice.txt', 'changelog', '.DS_Store']) writeFileSync(join(dir, name), 'n,s\n')
  const listLeftOut = async (input: string) =>
    (await sniff(input)).problems.first.map(({ kind, source }) => `${kind} ${source.slice(dir.length + 1)}`)
  expect(await listLeftOut(dir)).toEqual(
    ['.hidden.csv', 'changelog', 'more.csv', 'notice.txt', 'README.md'].map((name) => `left-out ${name}`),
  )
  expect(await listLeftOut(join(dir, 'm*'))).toEqual(['left-out more.csv'])
  writeFileSync(join(dir, 'more.csv', 'm3.csv'), 'n,s\n3,x\n')
  expect(await listLeftOut(join(dir, '**', 'm*'))).toEqual([])
})

test("a dataset and its report in the input's directory are not reported as left out", async () => {
  const { dir } = setUp('n,s\n1\n2,b\n3,c\n')
  const rebuild = () => buildDataset(dir, join(dir, 'out'), { ifExists: 'overwrite' })
  await rebuild()
  expect((await rebuild()).problems.first.map(({ kind }) => kind)).toEqual(['short-row'])
})
