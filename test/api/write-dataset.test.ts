import { join } from 'node:path'
import { tableFromArrays } from 'apache-arrow'
import { writeDataset } from 'csvhive'
import { expect, test } from 'vitest'
import { expectRejection, listEntries, takeSnapshot } from '../fixtures.ts'
import { createTestDirectory, listFiles, readBack, runQuery, toSqlLiteral } from '../support.ts'

const createRootPath = () => join(createTestDirectory(), 'out')

test('rows become one chunk', async () => {
  const root = createRootPath()
  const result = await writeDataset([{ id: 1, tags: ['a'] }, { id: 2 }], root, { types: { id: 'int32' } })
  expect(result).toEqual({
    rows: 2,
    changes: [],
    rowCounts: { inserted: 2, updated: 0, deleted: 0, unchanged: 0 },
    warnings: [],
    chunks: [{ path: join(root, 'chunk=01', 'data.parquet'), rows: 2, bytes: expect.any(Number) }],
    columns: [
      { name: 'id', type: 'int32', nulls: 0 },
      { name: 'tags', type: 'list<string>', nulls: 1 },
    ],
  })
  expect((await readBack(root)).rows.map(String)).toEqual(['1,[a]', '2,'])
})

test('an Arrow table is partitioned, and rows are appended to it', async () => {
  const root = createRootPath()
  await writeDataset(tableFromArrays({ k: ['a', 'b', 'a'], x: Int32Array.of(1, 2, 3) }), root, { partitionBy: 'k' })
  await writeDataset([{ x: 4, k: 'b' }], root, { ifExists: 'append' })
  expect(listFiles(root)).toEqual(['k=a/chunk=01/data.parquet', 'k=b/chunk=01/data.parquet', 'k=b/chunk=02/data.parquet'])
  expect(await readBack(root)).toMatchObject({ types: ['INTEGER'], rows: [['1'], ['3'], ['2'], ['4']] })
})

test('a sequence of small tables is merged into row groups, and a late type applies to all of them', async () => {
  const root = createRootPath()
  function* generateTables() {
    for (let i = 0; i < 10; i++) yield tableFromArrays({ x: i < 9 ? Int32Array.of(i) : Float64Array.of(0.5) })
  }
  const { chunks } = await writeDataset(generateTables(), root, { rowGroupSize: 5 })
  expect(await runQuery(`select num_row_groups::int from parquet_file_metadata(${toSqlLiteral(chunks[0].path)})`)).toEqual([[2]])
  expect((await readBack(root)).rows.join()).toBe('0.0,1.0,2.0,3.0,4.0,5.0,6.0,7.0,8.0,0.5')
})

test.each([
  [[{ a: 'x', b: 1 }], /column "a".*does not fit int64/],
  [[{ a: 1 }], /has the column "b"/],
  [tableFromArrays({ a: [1] }), /has the column "b"/],
  [[{ a: 1, b: 1, c: 1 }], /no column "c"/],
])('data that does not fit is not appended (%#)', async (data, message) => {
  const root = createRootPath()
  await writeDataset([{ a: 1, b: 2 }], root)
  const before = takeSnapshot(root)
  await expectRejection(writeDataset(data, root, { ifExists: 'append' }), 'SCHEMA', message)
  expect(takeSnapshot(root)).toEqual(before)
})

test('no rows need types, and a source that fails leaves nothing', async () => {
  const dir = createTestDirectory()
  const root = join(dir, 'out')
  async function* generateThenFail() {
    yield { a: 1 }
    throw new Error('connection lost')
  }
  await expectRejection(writeDataset(generateThenFail(), root), 'INPUT', /connection lost/)
  await expectRejection(writeDataset([], root), 'SCHEMA', /needs a column/)
  expect(listEntries(dir)).toEqual([])
  await writeDataset([], root, { types: { a: 'date' } })
  expect(await readBack(root)).toEqual({ names: ['a'], types: ['DATE'], rows: [] })
})
