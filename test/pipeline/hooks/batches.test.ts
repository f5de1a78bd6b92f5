import { buildDataset } from 'csvhive'
import { expect, test } from 'vitest'
import { generateCsv, generateLargeCsv, generateNumberedCsv, LARGE_ROWS, takeSnapshot } from '../../fixtures.ts'
import { listFiles, readBack, runQuery, setUp, toParquetScan } from '../../support.ts'

/** Builds `text` with an identity hook as the option `name`, and returns the chunk, first row and row count of each call. */
async function recordHookCalls(text: string, options: object = {}, name = 'process') {
  const { input, root } = setUp(text)
  const calls = []
  const hook = (batch, { chunk, firstRow }) => void calls.push([chunk, firstRow, batch.length ?? batch.numRows])
  const result = await buildDataset(input, root, { [name]: hook, ...options })
  return { calls, sizes: calls.map((call) => call[2]), root, result }
}

test.each(['process', 'processTable'])('with no sizes, %s gets successive small batches of one chunk', async (name) => {
  const { calls, root } = await recordHookCalls(generateLargeCsv(), {}, name)
  expect(calls.length).toBeGreaterThan(3)
  expect(
    calls.reduce((next, [getExpectedCalls, firstRow, rows]) => (getExpectedCalls === 1 && firstRow === next ? next + rows : 0), 1),
  ).toBe(LARGE_ROWS + 1)
  expect(listFiles(root)).toEqual(['chunk=01/data.parquet'])
})

test.each(['process', 'processTable'])('`batchSize` gives %s exact batches across splits, which end with their chunk', async (name) => {
  const { calls, root } = await recordHookCalls(generateLargeCsv(), { batchSize: 7000, chunkSize: 60_000, threads: 2 }, name)
  const chunk = (number, first, rows) =>
    Array.from({ length: Math.ceil(rows / 7000) }, (_, i) => [number, first + i * 7000, Math.min(7000, rows - i * 7000)])
  expect(calls).toEqual([...chunk(1, 1, 60_000), ...chunk(2, 60_001, 40_000)])
  const plain = setUp(generateLargeCsv())
  await buildDataset(plain.input, plain.root)
  const differenceQuery = `select count(*)::int from (from ${toParquetScan(root)}) a positional join (from ${toParquetScan(plain.root)}) b where a is distinct from b`
  expect(await runQuery(differenceQuery)).toEqual([[0]])
})

const formatShortRow = (i) => `${i},x`
const formatLongRow = (i) => `${i},${'y'.repeat(20_000)}`

test.each([
  ['short rows and then long ones', (i) => (i <= 50_000 ? formatShortRow(i) : formatLongRow(i)), {}],
  [
    'the same, with a `batchSize` that would hold them all',
    (i) => (i <= 50_000 ? formatShortRow(i) : formatLongRow(i)),
    { batchSize: 100_000 },
  ],
  ['long rows and then short ones', (i) => (i <= 1000 ? formatLongRow(i) : formatShortRow(i)), {}],
])('%s give batches of bounded bytes, and one file', async (_, line, options) => {
  const { input, root } = setUp(generateCsv('id,text', 51_000, line))
  const bytes = []
  const process = (rows) => void bytes.push(rows.reduce((sum, { text }) => sum + text.length, 0))
  expect((await buildDataset(input, root, { process, ...options })).chunks).toMatchObject([{ rows: 51_000 }])
  expect(Math.max(...bytes)).toBeLessThan('batchSize' in options ? 14e6 : 6e5)
  expect(bytes.length).toBeLessThan(300)
})

test('each batch has its own problems, and reports find their lines across a split boundary', async () => {
  const { input, root } = setUp(generateLargeCsv())
  const problemIds = []
  const process = (rows, { problems, firstRow, report }) => {
    problemIds.push(...problems.map(({ row }) => rows[row - firstRow].id))
    for (const row of [rows[0], rows.at(-1)]) report({ row, actual: row.id })
  }
  const { problems } = await buildDataset(input, root, { process, batchSize: 9000 })
  expect(problemIds).toEqual(Array.from({ length: 11 }, (_, i) => 9001 * (i + 1)))
  const reported = problems.first.filter(({ kind }) => kind === 'user')
  expect(reported).toHaveLength(24)
  for (const { row, line, actual, record } of reported)
    expect([String(row), record.split(',')[0], line]).toEqual([actual, actual, row + 1 + Math.floor((row - 1) / 9001)])
})

const TEXT = generateCsv('id,n,tag,at', 40, (i) => `${i},${i % 4 ? i % 3 : ''},t${i % 2},2024-01-0${1 + (i % 3)} 10:00`)

/** Returns the expected output of `hook` for TEXT, computed without csvhive's optimizations for unchanged values. */
function computeExpectedRows(hook) {
  const rows = Array.from({ length: 40 }, (_, k) => k + 1).map((i) => ({
    id: i,
    n: i % 4 ? i % 3 : null,
    tag: `t${i % 2}`,
    at: new Date(`2024-01-0${1 + (i % 3)}T10:00Z`),
  }))
  const batches = [0, 10, 20, 30].map((startIndex) => rows.slice(startIndex, startIndex + 10))
  return batches.flatMap((batch) => hook(batch) ?? batch).map(({ id, n = null, tag = null, at }) => [id, n, tag, at.getTime()])
}

test.each([
  ['changes one value', (rows) => void rows.forEach((row) => void (row.id === 27 && Object.assign(row, { tag: 'other' })))],
  ['changes a Date in place', (rows) => void (rows[0].id === 21 && rows[3].at.setUTCHours(3))],
  ['swaps two rows', (rows) => void rows.splice(2, 2, rows[3], rows[2])],
  ['filters', (rows) => rows.filter(({ id }) => id % 7 > 2)],
  ['filters and copies', (rows) => rows.filter(({ id }) => id % 7 > 2).map((row) => ({ ...row }))],
  ['takes values from other rows', (rows) => rows.slice(1).map((row, i) => ({ ...row, n: rows[i].n }))],
  ['repeats rows in some batches', (rows) => (rows[0].id === 11 ? [...rows, ...rows] : rows)],
  ['leaves a key out of one batch', (rows) => (rows[0].id === 11 ? rows.map(({ tag: _, ...row }) => row) : rows)],
  ['leaves a key out of one row', (rows) => void (rows[0].id === 11 && delete rows[4].n)],
  ['makes a fraction late', (rows) => void (rows[0].id === 31 && Object.assign(rows[1], { n: 0.5 }))],
])('the output of a hook that %s is stored', async (_, process) => {
  const { input, root } = setUp(TEXT)
  await buildDataset(input, root, { process, batchSize: 10 })
  expect(await runQuery(`select id::int, n::double, tag, epoch_ms("at")::double from ${toParquetScan(root)}`)).toEqual(
    computeExpectedRows(process),
  )
})

test('the sign of a zero is a change', async () => {
  const { input, root } = setUp('x\n0.0\n0.0\n0.0\n')
  await buildDataset(input, root, { process: (rows) => rows.map(({ x }) => ({ x: -x })) })
  expect(await runQuery(`select signbit(x) from ${toParquetScan(root)}`)).toEqual([[true], [true], [true]])
})

test('any name can be a key, and none is run as code', async () => {
  const names = ['"]; throw 1; //', 'constructor', '\\', '\u2028', 'toString']
  const { input, root } = setUp(`${names.map((name) => `"${name.replaceAll('"', '""')}"`).join()}\n1,2,3,4,5\n6,7,8,9,10\n`)
  const { columns } = await buildDataset(input, root, { header: true, process: ([first, { constructor: _, ...rest }]) => [first, rest] })
  expect(columns.map(({ nulls }) => nulls)).toEqual([0, 1, 0, 0, 0])
  expect(columns[0].name).toBe(names[0])
})

test.each([
  ['a value that is set', (table) => table.getChild('n').set(1, 7n), ['1', '7', '0']],
  ['a null that is set', (table) => table.getChild('n').set(0, null), [null, '2', '0']],
  ['a buffer that is written to', (table) => void table.getChild('n').toArray().fill(9n, 2, 3), ['1', '2', '9']],
  ['a column that is only read', (table) => void table.getChild('n').toArray(), ['1', '2', '0']],
])('in a table, %s is stored as it stands', async (_, processTable, values) => {
  const { input, root } = setUp(TEXT)
  await buildDataset(input, root, { processTable })
  expect((await readBack(root)).rows.slice(0, 3).map((row) => row[1])).toEqual(values)
})

test('a table that the hook keeps is still right after the build', async () => {
  const { input, root } = setUp(generateLargeCsv())
  const tables = []
  await buildDataset(input, root, { processTable: (table) => void tables.push(table), threads: 2 })
  const ids = tables.flatMap((table) => Array.from(table.getChild('id'), Number))
  expect([ids.length, ids.every((id, i) => id === i + 1), tables[0].get(6).zone]).toEqual([LARGE_ROWS, true, 'z2'])
})

test('a hook with many partitions gives one file for each', async () => {
  const { input, root } = setUp(generateNumberedCsv(30_000))
  const process = (rows) => rows.map(({ id }) => ({ id, k: id % 200 }))
  expect((await buildDataset(input, root, { process, partitionBy: 'k' })).chunks).toHaveLength(200)
  const before = takeSnapshot(root)
  await buildDataset(input, root, { process, partitionBy: 'k', ifExists: 'overwrite' })
  expect(takeSnapshot(root)).toEqual(before)
})
