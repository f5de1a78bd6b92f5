import * as arrow from 'apache-arrow'
import { buildDataset, readParquet, type WriteResult, writeDataset } from 'csvhive'
import { expect, test } from 'vitest'
import { runQuery, setUp, toSqlLiteral } from '../support.ts'

const table = new arrow.Table({
  at: arrow.vectorFromArray([0, 1000], new arrow.TimestampMillisecond('Europe/Oslo')),
  tag: arrow.vectorFromArray(['a', 'b'], new arrow.Dictionary(new arrow.Utf8(), new arrow.Int32())),
  k: arrow.vectorFromArray(['x', 'x'], new arrow.Utf8()),
})
const CSV = 'at,tag,k\n2024-01-31T10:00:00Z,c,x\n'
const TYPES = ['Timestamp<MILLISECOND, Europe/Oslo>', 'Dictionary<Int32, Utf8>']

async function readArrowTypes({ chunks }: WriteResult) {
  const { schema } = await readParquet(chunks[0].path)
  return schema.fields.slice(0, 2).map((field) => String(field.type))
}

test.each([{}, { partitionBy: 'k' }])('zones and dictionaries survive in a dataset and in what is appended to it (%o)', async (options) => {
  const { input, root } = setUp(CSV)
  expect(await readArrowTypes(await writeDataset(table, root, options))).toEqual(TYPES)
  expect(await readArrowTypes(await writeDataset([{ at: new Date(0), tag: 'c', k: 'x' }], root, { ifExists: 'append' }))).toEqual(TYPES)
  expect(await readArrowTypes(await buildDataset(input, root, { ifExists: 'append' }))).toEqual(TYPES)
  expect([...((await readParquet(root)).getChild('tag') ?? [])]).toEqual(['a', 'b', 'c', 'c'])
})

test('zones and dictionaries survive in what processTable returns', async () => {
  const { input, root } = setUp(CSV)
  expect(await readArrowTypes(await buildDataset(input, root, { processTable: () => table }))).toEqual(TYPES)
})

test('no Arrow schema is stored where the Parquet schema is sufficient', async () => {
  const { input, root } = setUp(CSV)
  const { chunks } = await buildDataset(input, root, { processTable: () => {} })
  expect(await runQuery(`select decode(key) from parquet_kv_metadata(${toSqlLiteral(chunks[0].path)})`)).toEqual([['csvhive']])
})
