import { chmodSync, cpSync, statSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { buildDataset, writeParquet } from 'csvhive'
import { expect, test } from 'vitest'
import { expectRejection, generateCsv, generateNumberedCsv, listEntries, takeSnapshot } from '../fixtures.ts'
import { createTestDirectory, listFiles, readBack, runQuery, toParquetScan } from '../support.ts'

async function createDataset(text: string, options = {}) {
  const dir = createTestDirectory()
  const root = join(dir, 'out')
  const append = (text: string, options = {}) => buildDataset({ text }, root, { ifExists: 'append', ...options })
  await append(text, options)
  return { dir, root, append }
}

const identityHook = { process() {} }

test('chunk and row numbers continue, and order holds when they gain a digit', async () => {
  const options = { chunkSize: 1, rowNumberColumn: 'row' }
  const { root, append } = await createDataset(generateNumberedCsv(99), options)
  const result = await append('id,name\n100,a\n101,b\n', options)
  expect(result.chunks.map(({ path }) => path)).toEqual([100, 101].map((n) => join(root, `chunk=${n}`, 'data.parquet')))
  expect(listFiles(root)[0]).toBe('chunk=001/data.parquet')
  expect(await runQuery(`select id::int, row::int from ${toParquetScan(root)}`)).toEqual(
    Array.from({ length: 101 }, (_, i) => [i + 1, i + 1]),
  )
})

test('the stored layout, column order and types are used', async () => {
  const layout = { partitionBy: 'k', chunkColumn: 'part', fileName: 'rows.parquet' }
  const { root, append } = await createDataset('k,zip,x\n07,007,0.5\n', layout)
  await append('X,zip,k\n2,4.10,7\n')
  expect(listFiles(root)).toEqual(['k=07/part=01/rows.parquet', 'k=7/part=02/rows.parquet'])
  expect(await readBack(root)).toEqual({
    names: ['zip', 'x'],
    types: ['VARCHAR', 'DOUBLE'],
    rows: [
      ['007', '0.5'],
      ['4.10', '2.0'],
    ],
  })
})

const FIRST_CSV = 'n,zip,at,day\n1,007,2024-01-31 10:00,2024-01-31\n'
const createSecondCsv = (change: object) => {
  const values = Object.entries({ n: 2, zip: '008', at: '2024-02-01 10:00', day: '2024-02-01', ...change }).filter(([, value]) => value)
  return generateCsv(values.map(([name]) => name).join(), 1, () => values.map(([, value]) => value).join())
}

test.each([
  [{ n: '2.5' }, {}, /line 2, column "n": expected int64, found "2.5".*`types`/],
  [{ n: '007' }, {}, /column "n": expected int64/],
  [{ day: '01/02/2024' }, {}, /column "day".*`dateFormat`/],
  [{ at: '2024-02-01T10:00Z' }, {}, /column "at"/],
  [{ more: 'x' }, {}, /no column "more"/],
  [{ zip: null }, {}, /has the column "zip"/],
  [{}, { types: { n: 'string' } }, /"n" is int64 in the dataset/],
  [{}, { partitionBy: 'zip' }, /not partitioned/],
  [{}, { chunkColumn: 'part' }, /`chunkColumn` is chunk/],
  [{ n: '2.5' }, identityHook, /chunk 1: row 1, column "n": 2.5 does not fit int64/],
  [{ zip: '4.10' }, identityHook, /column "zip".*`types`/],
  [{ at: '2024-02-01T10:00+02:00' }, identityHook, /"at" is timestamp in the dataset, and timestamptz in the input/],
  [{ more: 'x' }, identityHook, /no column "more"/],
  [{ zip: null }, identityHook, /has the column "zip".*`outputTypes`/],
  [{ zip: null }, { processTable() {} }, /has the column "zip"/],
  [{}, { ...identityHook, outputTypes: { n: 'float64' } }, /"n" is int64 in the dataset/],
])('a row with %o is refused with %o, and nothing changes', async (change, options, message) => {
  const { dir, root, append } = await createDataset(FIRST_CSV)
  const before = takeSnapshot(root)
  await expectRejection(append(createSecondCsv(change), options), 'SCHEMA', message)
  expect(takeSnapshot(root)).toEqual(before)
  expect(listEntries(dir)).toEqual(['out'])
})

test('a type that the user declares makes a misfit null and a problem, as in a first build', async () => {
  const { root, append } = await createDataset(FIRST_CSV)
  const { problems } = await append(createSecondCsv({ n: 'two' }), { types: { n: 'int64' } })
  expect(problems.first).toMatchObject([{ kind: 'misfit', column: 'n', actual: 'two' }])
  expect((await readBack(root)).rows.map(([n]) => n)).toEqual(['1', null])
})

test("only a hook's output must fit, even when its first chunk is empty", async () => {
  const { root, append } = await createDataset('total,note\n1,a\n')
  const process = (rows) => rows.filter(({ a }) => a > 1).map(({ a, b }) => ({ total: a + b }))
  await append('a,b\n1,1\n2,3\n', { process, chunkSize: 1, outputTypes: { note: 'string' } })
  await append('a,b\n1,1\n', { process })
  expect(listFiles(root)).toHaveLength(4)
  expect((await readBack(root)).rows).toEqual([
    ['1', 'a'],
    ['5', null],
  ])
})

test('an input with no rows changes nothing', async () => {
  const { root, append } = await createDataset(generateNumberedCsv(2))
  const before = takeSnapshot(root)
  expect(await append('id,name\n')).toMatchObject({ rows: 0, chunks: [] })
  expect(takeSnapshot(root)).toEqual(before)
})

test('a dataset with files of another writer is refused', async () => {
  const { root, append } = await createDataset(generateNumberedCsv(1))
  cpSync(join(root, 'chunk=01'), join(root, 'year=2024'), { recursive: true })
  await expectRejection(append(generateNumberedCsv(1)), 'SCHEMA', /not written by csvhive alone/)
  const other = join(createTestDirectory(), 'out')
  await writeParquet([{ id: 1 }], { to: join(other, 'chunk=01', 'data.parquet') })
  await expectRejection(buildDataset({ text: 'id\n2\n' }, other, { ifExists: 'append' }), 'SCHEMA', /not written by csvhive alone/)
})

test('files of any name take an append', async () => {
  const { root, append } = await createDataset(generateNumberedCsv(1), { fileName: 'part.bin' })
  await append(generateNumberedCsv(1))
  expect(listFiles(root)).toEqual(['chunk=01/part.bin', 'chunk=02/part.bin'])
})

test.each([
  [{}, 'chunk=02'],
  [{ partitionBy: 'k' }, 'k=a/chunk=02'],
])('with %o, an append of one new directory leaves the others where they are, and gives it their modes', async (options, added) => {
  const { root, append } = await createDataset('k,n\na,1\n', options)
  const old = join(root, dirname(listFiles(root)[0]))
  chmodSync(old, 0o750)
  const before = [statSync(root).ino, statSync(old).ino]
  await append('k,n\na,2\n')
  expect([statSync(root).ino, statSync(old).ino, statSync(join(root, added)).mode & 0o777]).toEqual([...before, 0o750])
  expect((await readBack(root)).rows).toHaveLength(2)
})
