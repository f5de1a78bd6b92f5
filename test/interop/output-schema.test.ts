import { type BuildOptions, buildDataset, type Row } from 'csvhive'
import { expect, test } from 'vitest'
import { readBack, setUp } from '../support.ts'

/** Builds `csv` with one row in each chunk, so that the hook is called once for each row. */
async function buildRowByRow(csv: string, options: BuildOptions = {}) {
  const { input, root } = setUp(csv)
  const { columns } = await buildDataset(input, root, { chunkSize: 1, header: true, ...options })
  return { columns: columns.map(({ name, type }) => `${name} ${type}`), rows: (await readBack(root)).rows }
}

const createMappingHook = (mapRow: (row: Row, chunk: number) => Row): BuildOptions => ({
  process: (rows, { chunk }) => rows.map((row) => mapRow(row, chunk)),
})

test.each([
  ['int32', '-2147483648', ''],
  ['int64', '9223372036854775807', '-1'],
  ['float32', '0.1', 'NaN'],
  ['float64', '1', '-0'],
  ['decimal(38,2)', '-0.05', '123456789012345678901234567890123456.78'],
  ['string', '\ufeffé', '\ufffd'],
  ['boolean', '', ''],
  ['date', '0001-01-01', '9999-12-31'],
  ['time', '00:00:00', '23:59:59.999999'],
  ['timestamp', '1969-12-31 23:59:59.999', '9999-12-31 00:00:00'],
  ['timestamptz', '1969-12-31T23:59:59.999999Z', '2262-01-01T00:00:00Z'],
])('an identity hook keeps a %s column, under any name', async (type, first, second) => {
  const csv = `a,2021,__proto__\n1,${first},${first}\n2,${second},${second}\n`
  const types = { 2021: type, ['__proto__']: type }
  const hooked = await buildRowByRow(csv, { types, process: (rows) => rows })
  expect(hooked.columns).toEqual(['a int64', `2021 ${type}`, `__proto__ ${type}`])
  expect(hooked).toEqual(await buildRowByRow(csv, { types }))
})

test('a converted column is typed from its values, and a renamed date stays a date', async () => {
  const hook = createMappingHook(({ price, id, day }) => ({ price: Number(price), id: String(id), when: day, copy: new Date(day as Date) }))
  const { columns } = await buildRowByRow('price,id,day\n1.50,7,2024-01-31\n', { ...hook, types: { price: 'decimal(9,2)' } })
  expect(columns).toEqual(['price float64', 'id string', 'when date', 'copy timestamptz'])
})

test('an empty or all-null chunk does not determine a type', async () => {
  const outputs = [[], [{ a: null }], [{ a: 1 }]]
  const actual = await buildRowByRow('a,dropped\nx,1\ny,2\nz,3\n', { process: (_, { chunk }) => outputs[chunk - 1] })
  expect(actual).toEqual({ columns: ['a int64'], rows: [[null], ['1']] })
})

test('types widen from chunk to chunk, and earlier chunks follow', async () => {
  const later = { n: 2 ** 40, day: new Date(1), x: 0.5, tags: [true], late: 'a' }
  const hook = createMappingHook((row, chunk) => (chunk === 1 ? { ...row, x: 1, tags: [null] } : later))
  const { columns, rows } = await buildRowByRow('n,day\n1,2024-01-31\n2,2024-02-01\n', { ...hook, types: { n: 'int32' } })
  expect(columns).toEqual(['n int64', 'day timestamptz', 'x float64', 'tags list<boolean>', 'late string'])
  expect(rows[0]).toEqual(['1', '2024-01-31 00:00:00+00', '1.0', '[NULL]', null])
})

test.each([
  [{ a: 'n/a' }, /ow 1, column "a": "n\/a" is string.*decimal\(9,2\).*`outputTypes`/],
  [{ id: 0.5 }, /column "id".*too large for float64/],
])('a later %o is a conflict that names its row and column, both types and the option', async (change, message) => {
  const hook = createMappingHook((row, chunk) => (chunk === 1 ? row : { ...row, ...change }))
  await expect(buildRowByRow('a,id\n1.50,9007199254740993\n2.50,1\n', { ...hook, types: { a: 'decimal(9,2)' } })).rejects.toThrow(message)
})
