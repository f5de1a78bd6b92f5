import { join } from 'node:path'
import * as arrow from 'apache-arrow'
import { readParquet, type WriteParquetOptions, writeDataset, writeParquet } from 'csvhive'
import fc from 'fast-check'
import * as wasm from 'parquet-wasm/node'
import { expect, test } from 'vitest'
import { createTestDirectory, runQuery, toParquetScan } from '../../support.ts'
import { createFlatKinds, createNullableArbitrary, createTable, formatLiteral, type Kind, randomTable } from './random-table.ts'

const numbers = ['INT32', 'INT64', 'FLOAT', 'DOUBLE']
const encodings = {
  PLAIN: ['BOOLEAN', ...numbers, 'BYTE_ARRAY', 'FIXED_LEN_BYTE_ARRAY'],
  RLE_DICTIONARY: [...numbers, 'BYTE_ARRAY', 'FIXED_LEN_BYTE_ARRAY'],
  RLE: ['BOOLEAN'],
  DELTA_BINARY_PACKED: ['INT32', 'INT64'],
  DELTA_LENGTH_BYTE_ARRAY: ['BYTE_ARRAY'],
  DELTA_BYTE_ARRAY: ['BYTE_ARRAY', 'FIXED_LEN_BYTE_ARRAY'],
  BYTE_STREAM_SPLIT: [...numbers, 'FIXED_LEN_BYTE_ARRAY'],
}
type Encoding = keyof typeof encodings

function selectEncodings(kinds: Kind[], encoding: Encoding | undefined) {
  const isSupported = (kind: Kind) => encoding && kind.stored.some((type) => encodings[encoding].includes(type))
  return Object.fromEntries(kinds.flatMap((kind, i) => (isSupported(kind) ? [[`c${i}`, encoding as Encoding]] : [])))
}

/** Returns the value at `row` of `data` as the generator draws it. Reads the buffers directly, since Arrow's getters round timestamps. */
function readValue(data: arrow.Data, row: number): unknown {
  const { type, children, valueOffsets, values } = data
  if (!data.getValid(row)) return null
  if (arrow.DataType.isDictionary(type)) return readValues(data.dictionary as arrow.Vector)[Number(values[row])]
  if (arrow.DataType.isStruct(type)) return children.map((child) => readValue(child, row))
  if (arrow.DataType.isBool(type) || arrow.DataType.isFloat(type)) return new arrow.Vector([data]).get(row)
  const [source, to] = valueOffsets
    ? [Number(valueOffsets[row]), Number(valueOffsets[row + 1])]
    : [row * data.stride, (row + 1) * data.stride]
  if (children.length) return Array.from({ length: to - source }, (_, i) => readValue(children[0], source + i))
  return values.subarray(source, to).join()
}

const readValues = (vector: arrow.Vector) =>
  vector.data.flatMap((data) => Array.from({ length: data.length }, (_, row) => readValue(data, row)))
const readColumns = (table: arrow.Table) => table.schema.fields.map((_, i) => readValues(table.getChildAt(i) as arrow.Vector))

async function expectDuckdbReads(path: string, kinds: Kind[], rows: unknown[][]) {
  const formatComparisons = (row: unknown[]) => kinds.map((kind, i) => `c${i} is not distinct from ${formatLiteral(kind, row[i])}`)
  const checks = rows.map((row, rowIndex) => `when ${rowIndex} then [${formatComparisons(row)}]`).join(' ')
  const actual = await runQuery(
    `select case n ${checks} end from (select *, row_number() over () - 1 as n from ${toParquetScan(path)}) order by n`,
  )
  expect(actual).toEqual(rows.map(() => [kinds.map(() => true)]))
}

async function expectRoundTrip(path: string, kinds: Kind[], rows: unknown[][], table: arrow.Table, options: WriteParquetOptions) {
  const bytes = await writeParquet(table, { ...options, to: undefined })
  await writeParquet(table, { ...options, to: path })
  expect(readColumns(arrow.tableFromIPC(wasm.readParquet(bytes).intoIPCStream()))).toEqual(readColumns(table))
  expect(readColumns(await readParquet(bytes))).toEqual(readColumns(table))
  // DuckDB does not implement BYTE_STREAM_SPLIT for fixed-length bytes.
  const splitsBytes = kinds.some(
    (kind, i) => options.encodings?.[`c${i}`] === 'BYTE_STREAM_SPLIT' && kind.stored.includes('FIXED_LEN_BYTE_ARRAY'),
  )
  if (!splitsBytes) await expectDuckdbReads(path, kinds, rows)
}

const options = fc.record({
  compression: fc.constantFrom('snappy', 'zstd', 'gzip', 'brotli', 'none'),
  pageVersion: fc.constantFrom(1, 2),
  dictionary: fc.boolean(),
  rowGroupSize: fc.constantFrom(3, 11, undefined),
  encoding: fc.constantFrom(undefined, ...(Object.keys(encodings) as Encoding[])),
})

test('random nested tables come back from three readers, whatever the codec, encoding and page version', async () => {
  const path = join(createTestDirectory(), 'table.parquet')
  for (const [{ kinds, rows, table }, { encoding, ...rest }] of fc.sample(fc.tuple(randomTable, fc.noBias(options)), {
    seed: 6,
    numRuns: 80,
  })) {
    await expectRoundTrip(path, kinds, rows, table, { ...rest, encodings: selectEncodings(kinds, encoding) })
  }
})

test('random nested tables keep their values and their order in partitions', async () => {
  for (const { table } of fc.sample(randomTable, { seed: 7, numRuns: 40 }).filter(({ rows }) => rows.length > 0)) {
    const root = join(createTestDirectory(), 'out')
    const keys = Int32Array.from({ length: table.numRows }, (_, row) => row % 3)
    const keyed = table.assign(arrow.tableFromArrays({ k: keys }))
    await writeDataset([keyed, keyed], root, { partitionBy: 'k', rowGroupSize: table.numRows })
    const sortByPartition = (values: unknown[]) =>
      [0, 1, 2].flatMap((k) => [...values, ...values].filter((_, row) => keys[row % keys.length] === k))
    expect(readColumns(await readParquet(root)).slice(0, -2)).toEqual(readColumns(table).map(sortByPartition))
  }
})

test.each(Object.keys(encodings) as Encoding[])('%s holds every type that it suits', async (encoding) => {
  const path = join(createTestDirectory(), 'table.parquet')
  const kinds = createFlatKinds().filter((kind) => encodings[encoding].includes(kind.stored[0]))
  const rows = fc.sample(fc.tuple(...kinds.map(createNullableArbitrary)), { seed: 1, numRuns: 20 })
  for (const pageVersion of [1, 2] as const) {
    await expectRoundTrip(path, kinds, rows, createTable(kinds, rows), { pageVersion, encodings: selectEncodings(kinds, encoding) })
    const used = await runQuery(`select bool_and(contains(encodings, '${encoding}')) from parquet_metadata('${path}')`)
    expect(used).toEqual([[true]])
  }
})

test.each([1, 2] as const)('columns of many version %i pages keep their rows', async (pageVersion) => {
  const path = join(createTestDirectory(), 'table.parquet')
  const rows = Array.from({ length: 70_000 }, (_, i) => ({
    id: i,
    text: i % 7 ? `value ${i}` : null,
    items: i % 11 ? Array.from({ length: i % 4 }, (_, k) => (k === 2 ? null : i + k)) : null,
    runs: Math.floor(i / 100) % 3,
  }))
  for (const encodings of [{}, { id: 'DELTA_BINARY_PACKED', text: 'DELTA_BYTE_ARRAY', items: 'DELTA_BINARY_PACKED' } as const]) {
    await writeParquet(rows, { to: path, pageVersion, encodings })
    const text = `text is not distinct from if(id % 7 > 0, 'value ' || id, null)`
    const items = 'items is not distinct from if(id % 11 > 0, [id, id + 1, null][1:id % 4], null)'
    const actual = await runQuery(
      `select count(distinct id)::int from ${toParquetScan(path)} where ${text} and ${items} and runs = id // 100 % 3`,
    )
    expect(actual).toEqual([[rows.length]])
  }
})

test('a filtered query, which skips row groups by their statistics, equals a full scan', async () => {
  const path = join(createTestDirectory(), 'table.parquet')
  const kinds = createFlatKinds()
  const rows = fc.sample(fc.tuple(...kinds.map(createNullableArbitrary)), { seed: 2, numRuns: 60 })
  await writeParquet(createTable(kinds, rows), { to: path, rowGroupSize: 4 })
  await runQuery(`create or replace temp table scanned as from ${toParquetScan(path)}`)
  for (const [i, kind] of kinds.entries()) {
    const [[, type]] = await runQuery(`describe select c${i} from scanned`)
    const values = rows.slice(0, 6).map((row) => `(${formatLiteral(kind, row[i])})::${type}`)
    const filters = [`c${i} is null`, ...values.flatMap((value) => ['=', '<', '>'].map((operator) => `c${i} ${operator} ${value}`))]
    const countMatches = (source: string) =>
      runQuery(`select ${filters.map((filter) => `(select count(*) from ${source} where ${filter})`)}`)
    expect(await countMatches(toParquetScan(path)), String(kind.type)).toEqual(await countMatches('scanned'))
  }
})

test('bounds are in byte order, cut to a length, unsigned where the type is, and absent beside NaN', async () => {
  const path = join(createTestDirectory(), 'table.parquet')
  const rows = [
    { order: '\uffff', long: `a${'é'.repeat(50)}`, unsigned: 1, nan: 1, zero: 0, money: '-0.01' },
    { order: '😀', long: 'z'.repeat(100), unsigned: 2n ** 64n - 1n, nan: Number.NaN, zero: 0, money: '2.50' },
  ]
  await writeParquet(rows, { to: path, types: { unsigned: 'uint64', zero: 'float64', money: 'decimal(30,2)' } })
  expect(await runQuery(`select stats_min_value, stats_max_value from parquet_metadata('${path}') order by column_id`)).toEqual([
    ['\uffff', '😀'],
    [`a${'é'.repeat(31)}`, `${'z'.repeat(63)}{`],
    ['1', '18446744073709551615'],
    [null, null],
    ['-0.0', '0.0'],
    ['-0.01', '2.50'],
  ])
})

test('a dictionary that was asked for falls back to PLAIN when the values are too many', async () => {
  const path = join(createTestDirectory(), 'out.parquet')
  const table = arrow.tableFromArrays({ a: Int32Array.from({ length: 140_000 }, (_, i) => i) })
  await writeParquet(table, { to: path, rowGroupSize: 140_000, encodings: { a: 'RLE_DICTIONARY' } })
  expect(await runQuery(`select count(distinct a)::int, max(a) from ${toParquetScan(path)}`)).toEqual([[140_000, 139_999]])
  expect(await runQuery(`select encodings from parquet_metadata('${path}')`)).toEqual([['PLAIN, RLE']])
})

test('a dictionary column of very many values is read back', async () => {
  const values = Array.from({ length: 140_000 }, (_, i) => `v${i}`)
  const table = await readParquet(await writeParquet(arrow.tableFromArrays({ a: values }), { rowGroupSize: 140_000 }))
  expect(table.getChild('a')?.toArray().join() === values.join()).toBe(true)
})
