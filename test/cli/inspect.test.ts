import { expect, test } from 'vitest'
import { corruptColumnChunks, createFileTree, writeChunkBytes, writeWithDuckdb } from '../dataset/read/inputs.ts'
import { runCommand } from '../support.ts'

test('reads only footers, and gives exact ranges', async () => {
  const query = `select (i - 1)::decimal(30,2) as price, if(i % 2 = 0, null, 'k' || i % 4) as kind, [i] as list from range(3000) t(i)`
  const input = corruptColumnChunks(await writeWithDuckdb(query, 'row_group_size 2048'), () => true)
  expect(JSON.parse(runCommand(['inspect', '-', '--json', '--row-groups'], { input }).stdout)).toMatchObject({
    rows: 3000,
    bytes: input.length,
    inputBytes: null,
    columns: [
      { name: 'price', type: 'decimal(30,2)', nulls: 0, min: '-1.00', max: '2998.00', codecs: ['SNAPPY'] },
      { name: 'kind', type: 'string', nulls: 1500, min: 'k1', max: 'k3' },
      { name: 'list', type: 'list<int64>', nulls: null, min: null },
    ],
    rowGroups: [{ rows: 2048, columns: [{ max: '2046.00' }, {}, {}] }, { rows: 952 }],
    warnings: [],
  })
})

test('sums up a dataset, and points out missing chunks and differing schemas', () => {
  const createFooterEntry = (chunk: number) => ({ chunk, inputBytes: 1000, partitionBy: [{ name: 'k', type: 'string' }] })
  const root = createFileTree({
    'k=a/chunk=01/data.parquet': writeChunkBytes({ 'n\x1b': [1, null], m: [1, 1] }, createFooterEntry(1)),
    'k=b/chunk=01/data.parquet': writeChunkBytes({ 'n\x1b': [7], m: [1] }, createFooterEntry(1)),
    'k=a/chunk=04/data.parquet': writeChunkBytes({ 'n\x1b': [3], m: ['x'] }, createFooterEntry(4)),
  })
  const { status, stdout } = runCommand(['inspect', root, '--row-groups'])
  expect(status).toBe(0)
  expect(stdout).toContain('4 rows, 4 columns, 3 files, 3 row groups')
  expect(stdout).toContain("of the source's 2.0 kB")
  expect(stdout).toMatch(/^n\\u001b +int32 +1 +1 +7 +plain +\d+ B +█+/m)
  expect(stdout).toMatch(/^chunk +int64 +0 +1 +4 +directory name$/m)
  expect(stdout).toMatch(/chunk=04.data.parquet +0 +1 /)
  expect(stdout).toContain('Missing chunks: 2 to 3.')
  expect(stdout).toMatch(/Schemas differ: .*chunk=04.data.parquet has "m" as string, not int32/)
})
