import { join } from 'node:path'
import { tableFromArrays } from 'apache-arrow'
import { buildDataset, readParquet, writeDataset } from 'csvhive'
import { expect, test } from 'vitest'
import { expectRejection, generateLargeCsv, listEntries, takeSnapshot } from '../fixtures.ts'
import { createTestDirectory, listFiles, readBack, runQuery, setUp, toParquetScan, toSqlLiteral } from '../support.ts'

const EVOLVE = { ifExists: 'append', evolve: true, header: true } as const

async function createDataset(text: string, options = {}) {
  const dir = createTestDirectory()
  const root = join(dir, 'out')
  await buildDataset({ text }, root, { header: true, ...options })
  return { dir, root, append: (text: string, options = {}) => buildDataset({ text }, root, { ...EVOLVE, ...options }) }
}

/** Asserts that every file under `root` has the same schema, and returns the columns and rows. */
async function readContents(root: string) {
  const dataset = await readBack(root)
  for (const file of listFiles(root)) expect(await readBack(join(root, file))).toMatchObject({ names: dataset.names, types: dataset.types })
  expect((await readParquet(root)).numRows).toBe(dataset.rows.length)
  return { columns: dataset.names.map((name, i) => `${name} ${dataset.types[i]}`), rows: dataset.rows.map(String) }
}

test.each([{}, { process() {} }, { processTable() {} }, { partitionBy: 'k' }])(
  'with %o, one append adds, omits, widens and types columns',
  async (options) => {
    const { root, append } = await createDataset('k,n,day,note,gone,zip\na,1,2024-01-31,,x,007\nb,2,,,y,008\n', {
      chunkSize: 1,
      ...options,
    })
    const { changes, problems } = await append('n,late,k,day,note,zip\n2.5,true,a,2024-02-01 10:00,7,009\n', options)
    expect([changes, problems.byKind]).toEqual([
      [
        { column: 'n', from: 'int64', to: 'float64' },
        { column: 'day', from: 'date', to: 'timestamp' },
        { column: 'note', from: 'string', to: 'int64' },
        { column: 'late', from: null, to: 'boolean' },
      ],
      { 'renamed-column': 1 },
    ])
    const { rows } = await readContents(root)
    expect(rows.map((row) => row.replace(/^[ab],/, '')).sort()).toEqual([
      '1.0,2024-01-31 00:00:00,,x,007,',
      '2.0,,,y,008,',
      '2.5,2024-02-01 10:00:00,7,,009,true',
    ])
  },
)

test.each([
  ['decimal(5,2)', '123.45', '12345.6789', 'DECIMAL(9,4)', ['123.4500', '12345.6789']],
  ['decimal(5,2)', '123.45', '1.5', 'DECIMAL(5,2)', ['123.45', '1.50']],
  ['int32', '7', '2000000000', 'INTEGER', ['7', '2000000000']],
  ['int32', '7', '3000000000', 'BIGINT', ['7', '3000000000']],
  ['int64', '7', '123456789012345678901', 'DECIMAL(38,0)', ['7', '123456789012345678901']],
  ['string', '', '12', 'VARCHAR', ['', '12']],
])('a %s that holds %j and gets %s is %s', async (type, old, added, result, values) => {
  const { root, append } = await createDataset(`id,x\n1,${old}\n`, { types: { x: type } })
  await append(`id,x\n2,${added}\n`)
  expect(await readContents(root)).toEqual({ columns: ['id BIGINT', `x ${result}`], rows: values.map((value, i) => `${i + 1},${value}`) })
})

test.each([
  ['1', 'one', {}, /column "x": expected int64, found "one", and no wider type/],
  ['9007199254740993', '0.5', {}, /cannot turn "x" from int64 to float64: the stored value 9007199254740993n? does not fit/],
  ['9007199254740993', '0.5', { process() {} }, /cannot turn "x" from int64 to float64/],
  ['2024-01-01 10:00', '2024-01-01T10:00Z', {}, /column "x": expected timestamp/],
  ['1.5', '1', { types: { x: 'int64' } }, /cannot turn "x" from float64 to int64/],
  ['1', '2', { types: { x: 'string' } }, /cannot turn "x" from int64 to string/],
  ['1', '2.5', { evolve: false }, /set `evolve` to widen/],
])('%s and then %s with %o is refused by name, and nothing changes', async (old, added, options, message) => {
  const { dir, root, append } = await createDataset(`id,x\n1,${old}\n`)
  const before = takeSnapshot(root)
  await expectRejection(append(`id,x\n2,${added}\n`, options), 'SCHEMA', message)
  expect([takeSnapshot(root), listEntries(dir)]).toEqual([before, ['out']])
})

test('a partition key can neither change type nor be omitted', async () => {
  const { append } = await createDataset('k,n\n1,1\n', { partitionBy: 'k' })
  await expectRejection(append('k,n\n1.5,1\n'), 'SCHEMA', /"k" from int64 to float64: the directories/)
  await expectRejection(append('n\n1\n'), 'SCHEMA', /has the column "k"/)
})

test('a column stays open to any type only for as long as it has no value', async () => {
  const { root, append } = await createDataset('id,a,b\n1,,\n')
  await append('id,a,b\n2,x,\n', { evolve: false })
  await append('id,a,b\n3,4,5\n')
  expect((await readContents(root)).columns).toEqual(['id BIGINT', 'a VARCHAR', 'b BIGINT'])
})

test('columns that do not change keep their pages and statistics, in any codec', async () => {
  const { input, root } = setUp(generateLargeCsv())
  await buildDataset(input, root, { compression: 'zstd', metadata: { owner: 'me' } })
  const first = toSqlLiteral(join(root, 'chunk=01', 'data.parquet'))
  const metadataColumns =
    'path_in_schema, compression, encodings, total_compressed_size, stats_min_value, stats_max_value, stats_null_count, max_is_exact'
  const readColumnChunks = () =>
    runQuery(`select ${metadataColumns} from parquet_metadata(${first}) where path_in_schema in ('zone', 'note', 'price')`)
  const before = await readColumnChunks()
  await buildDataset({ text: 'id,extra\n0.5,x\n' }, root, { ...EVOLVE, columns: ['id', 'extra'], compression: 'gzip' })
  expect(await readColumnChunks()).toEqual(before)
  expect(await runQuery(`select sum(id)::double, count(note)::int, count(extra)::int from ${toParquetScan(root)}`)).toEqual([
    [5_000_050_000.5, 99_989, 1],
  ])
  expect((await readParquet(root)).schema.metadata.get('owner')).toBe('me')
})

test('rows and tables evolve too, with nested columns', async () => {
  const root = join(createTestDirectory(), 'out')
  await writeDataset([{ id: 1, tags: [1], who: { a: 'x' } }], root)
  await writeDataset([{ id: 2, tags: [0.5], who: { a: 'y' } }], root, { ifExists: 'append', evolve: true })
  const table = tableFromArrays({ id: Int8Array.of(3), kind: ['z'] })
  await expectRejection(writeDataset(table, root, { ifExists: 'append', evolve: true }), 'SCHEMA', /lacks most.*"tags", "who".*`types`/)
  const { warnings } = await writeDataset(table, root, { ifExists: 'append', evolve: true, types: { tags: 'list<float64>' } })
  expect(warnings).toEqual([expect.stringMatching(/lacks the dataset's "who".*renamed/)])
  expect((await readContents(root)).rows).toEqual(["1,[1.0],{'a': x},", "2,[0.5],{'a': y},", '3,,,z'])
})

test('a column can be declared before any input has it, but a typo in `types` is still refused', async () => {
  const types = { tip: 'decimal(5,2)' }
  await expectRejection(createDataset('id\n1\n', { types }), 'OPTION', /"tip", which is not there.*`evolve`/)
  const { root, append } = await createDataset('id\n1\n', { types, evolve: true })
  await append('id\n2\n', { types, evolve: false, strict: true })
  await append('id,tip\n3,1.5\n', { evolve: false })
  expect(await readContents(root)).toEqual({ columns: ['id BIGINT', 'tip DECIMAL(5,2)'], rows: ['1,', '2,', '3,1.50'] })
})

test('`rename` merges an old and a new name, in one run and across runs', async () => {
  const root = join(createTestDirectory(), 'out')
  const options = { rename: { cust: 'customer' }, ifExists: 'append', strict: true } as const
  await buildDataset([{ text: 'id,cust\n1,a\n' }, { text: 'Customer,id\nb,2\n' }], root, options)
  await buildDataset({ text: 'id,customer\n3,c\n' }, root, options)
  expect(await readContents(root)).toEqual({ columns: ['id BIGINT', 'customer VARCHAR'], rows: ['1,a', '2,b', '3,c'] })
  await expectRejection(buildDataset({ text: 'id,cust,customer\n4,d,e\n' }, root, options), 'OPTION', /two columns the name "customer"/)
})

test('an input that lacks most columns is refused, and a column that seems renamed is reported', async () => {
  const { root, append } = await createDataset('id,customer,total\n1,a,2\n')
  await expectRejection(append('sku,stock\nx,3\n'), 'SCHEMA', /lacks most of the dataset's columns \("id", "customer", "total"\).*`rename`/)
  await expectRejection(append('id,stock\n2,3\n'), 'SCHEMA', /lacks most/)
  await expectRejection(append('id,customer,total\n2,b,3\n', { process: () => [{ other: 1 }] }), 'SCHEMA', /hook's output lacks most/)
  await expectRejection(append('id,client,total\n2,b,3\n', { strict: true }), 'PROBLEMS', /"customer".*"client".*`rename`/)
  expect((await append('id,client,total\n2,b,3\n', { rename: { client: 'customer' } })).problems.count).toBe(0)
  expect((await append('id,client,total\n3,c,4\n')).problems.byKind).toEqual({ 'renamed-column': 1 })
  expect((await readContents(root)).rows).toEqual(['1,a,2,', '2,b,3,', '3,,4,c'])
})
