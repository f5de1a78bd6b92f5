import { readParquet, type Where } from 'csvhive'
import { expect, test } from 'vitest'
import { runQuery, toSqlLiteral } from '../../support.ts'
import { corruptColumnChunks, createFileTree, readColumnValues, writeWithDuckdb, writeWithHyparquet } from './inputs.ts'

const QUERY = `select i::int as id, 9007199254740000 + i as big, (i * 1000000)::uinteger as unsigned, if(i % 9 = 0, null, i // 2048) as band,
  (i / 100 - 20)::decimal(20,2) as price, (i / 10)::float as ratio, ['a', '\uffee', '😀'][i // 2048 + 1] || i as text, i % 2 = 0 as even,
  date '2020-01-01' + i::int as day, timestamp '2020-01-01' + to_microseconds(i) as stamp, if(i % 2 = 0, null, [i]) as list from range(4200) t(i)`

test('agrees with DuckDB', async () => {
  const path = await writeWithDuckdb(QUERY, 'row_group_size 2048')
  const cases: [Where, string][] = [
    [{ id: { gte: 2047, lt: 2049.5 } }, 'id between 2047 and 2049'],
    [{ big: 9007199254740993n }, 'big = 9007199254740993'],
    [{ unsigned: { gt: 2 ** 31 } }, 'unsigned > 2147483648'],
    [{ band: { ne: 1 } }, 'band <> 1'],
    [{ band: null, even: true }, 'band is null and even'],
    [{ band: { in: [2, null] } }, 'band = 2 or band is null'],
    [{ band: { in: [] } }, 'false'],
    [{ price: { lte: '-19.5' } }, 'price <= -19.5'],
    [{ ratio: 0.1 }, 'ratio = 0.1::float'],
    [{ text: { gt: '\uffff' } }, `text > '\uffff'`],
    [{ day: { lt: '2020-01-05', gt: new Date('2020-01-02') } }, `day in ('2020-01-03', '2020-01-04')`],
    [{ stamp: { gt: '2020-01-01T00:00:00.004197' } }, `stamp > '2020-01-01 00:00:00.004197'`],
    [{ list: { ne: null }, id: { lt: 9 } }, 'list is not null and id < 9'],
  ]
  for (const [where, clause] of cases) {
    const expected = (await runQuery(`select id from ${toSqlLiteral(path)} where ${clause}`)).flat()
    expect(await readColumnValues(path, 'id', { where, columns: ['id'] }), clause).toEqual(expected)
    const table = await readParquet(path, { where, limit: 3 })
    expect(table.getChild('id')?.toJSON(), clause).toEqual(expected.slice(0, 3))
  }
})

test('skips row groups by their statistics, and columns that are not asked for', async () => {
  const bytes = corruptColumnChunks(await writeWithDuckdb(QUERY, 'row_group_size 2048'), (group, column) => group !== 1 || column === 1)
  for (const where of [{ id: 3000 }, { text: '\uffee3000' }, { price: 10 }, { unsigned: 3e9 }]) {
    expect(await readColumnValues(bytes, 'id', { where, columns: ['id'] })).toEqual([3000])
  }
})

test('skips partitions without opening them', async () => {
  const root = createFileTree({ 'year=2023/a.parquet': writeWithHyparquet({ n: [1, 2] }), 'year=2024/a.parquet': 'not Parquet' })
  expect(await readColumnValues(root, 'n', { where: { year: { lt: 2024 }, n: 2 } })).toEqual([2])
  expect((await readParquet(root, { where: { year: 1999 } })).schema.names).toEqual(['n', 'year'])
})

test('NaN is not lost to bounds that leave it out', async () => {
  const bytes = writeWithHyparquet({ x: [1.5, Number.NaN, 1.5] })
  expect(await readColumnValues(bytes, 'x', { where: { x: { ne: 1.5 } } })).toEqual([Number.NaN])
  expect(await readColumnValues(bytes, 'x', { where: { x: Number.NaN } })).toEqual([Number.NaN])
})

test.each<[unknown, RegExp]>([
  [{ m: 1 }, /names the column "m"/],
  [{ n: 'one' }, /"n" is int32, which cannot hold the string "one"/],
  [{ n: undefined }, /cannot be compared with undefined/],
  [{ n: { $gt: 1 } }, /unknown test "\$gt"/],
  [{ n: [1, 2] }, /use \{ in/],
  [{ n: {} }, /has no test/],
])('refuses %o', async (where, message) => {
  const error = await readParquet(writeWithHyparquet({ n: [1] }), { where: where as Where }).catch((caught) => caught)
  expect([error.code, error.message]).toEqual(['OPTION', expect.stringMatching(message)])
})
