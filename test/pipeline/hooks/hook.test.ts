import { join } from 'node:path'
import { setImmediate } from 'node:timers/promises'
import { tableFromArrays } from 'apache-arrow'
import { buildDataset } from 'csvhive'
import { expect, test, vi } from 'vitest'
import { expectRejection, generateLargeCsv, generateNumberedCsv, LARGE_ROWS, listEntries, takeSnapshot } from '../../fixtures.ts'
import { listFiles, readBack, runQuery, setUp, toParquetScan } from '../../support.ts'

async function buildAndRead(text: string, options: object) {
  const { input, root } = setUp(text)
  return { root, result: await buildDataset(input, root, options), ...(await readBack(root)) }
}

const EVERY_TYPE = `n,big,huge,x,ok,zip,day,at,fine,utc,clock,none,__proto__,2021,small,price,tags
1,1,1,1,true,007,2024-01-31,2024-01-31 10:00,2024-01-31 10:00,2024-01-31T10:00+02:00,10:00:01,,a,1,1,1.50,[1]
,,,,,,,,,,,,b,,,,
3,9007199254740993,123456789012345678901,-0.5,false,"",1900-02-01,2024-02-01 00:00:00.123,2024-02-01 00:00:00.000000001,2024-02-01T00:00Z,23:59:59,,c,3,3,2.00,[]
`
const declared = { types: { small: 'int32', price: 'decimal(9,2)', tags: 'list<int64>' }, chunkSize: 1, header: true }

test.each([
  ['process', (rows) => rows.map((row) => ({ ...row }))],
  ['process', () => {}],
  ['processTable', async (table) => table],
  ['processTable', () => {}],
])('an identity %s gives the same dataset as no hook', async (name, hook) => {
  const { root: _, result, ...plain } = await buildAndRead(EVERY_TYPE, declared)
  const hooked = await buildAndRead(EVERY_TYPE, { ...declared, [name]: hook })
  expect(hooked).toMatchObject(plain)
  expect(hooked.result.columns).toEqual(result.columns)
})

test('values have the form that suits the whole column, from the first chunk on', async () => {
  const hookRows = []
  await buildAndRead(EVERY_TYPE, { ...declared, process: (rows) => void hookRows.push(...rows) })
  expect(hookRows[0]).toMatchObject({
    n: 1,
    big: 1n,
    huge: '1',
    ok: true,
    zip: '007',
    day: new Date('2024-01-31'),
    at: new Date('2024-01-31T10:00Z'),
    fine: new Date('2024-01-31T10:00:00Z'),
    utc: new Date('2024-01-31T08:00Z'),
    clock: '10:00:01',
    none: null,
    price: '1.50',
    tags: [1n],
  })
  expect(Object.getPrototypeOf(hookRows[0])).toBe(Object.prototype)
  expect(Object.entries(hookRows[0])).toContainEqual(['__proto__', 'a'])
})

test("the context gives the chunk's position, columns and problems, and takes reports", async () => {
  const contexts = []
  const { result } = await buildAndRead('id,name\n1,a\n2,b\n3\n4,"d"\n', {
    chunkSize: 2,
    process(rows, context) {
      contexts.push(context)
      if (context.chunk === 1) context.report('a remark')
      else context.report({ kind: 'odd', row: rows.reverse()[0], column: 'id', expected: 'less', actual: 4 })
    },
  })
  expect(contexts).toMatchObject([
    { chunk: 1, firstRow: 1, problems: [], columns: [{ name: 'id', type: 'int64' }, { name: 'name' }] },
    { chunk: 2, firstRow: 3, problems: [{ kind: 'short-row', row: 3 }] },
  ])
  expect(result.problems.first).toMatchObject([
    { kind: 'user', actual: 'a remark', row: null },
    { kind: 'short-row' },
    { kind: 'odd', line: 5, row: 4, column: 'id', expected: 'less', actual: '4', record: '4,"d"' },
  ])
  expect(() => contexts[0].report('late')).toThrow(/after the hook had ended for chunk 1/)
})

test('rows may be filtered, reordered and reshaped, and an empty chunk keeps its number', async () => {
  const process = async (rows) =>
    rows
      .filter(({ id }) => id > 2)
      .map(({ id }) => ({ key: id, list: [id], bytes: Uint8Array.of(64 + id), big: 2n ** 62n }))
      .reverse()
  const { root, result, names, types, rows } = await buildAndRead(generateNumberedCsv(4), { chunkSize: 2, process })
  expect(listFiles(root)).toEqual(['chunk=01/data.parquet', 'chunk=02/data.parquet'])
  expect([result.rows, ...result.chunks.map((chunk) => chunk.rows)]).toEqual([2, 0, 2])
  expect([names, types]).toEqual([
    ['key', 'list', 'bytes', 'big'],
    ['BIGINT', 'BIGINT[]', 'BLOB', 'BIGINT'],
  ])
  expect(rows.map(String)).toEqual(['4,[4],D,4611686018427387904', '3,[3],C,4611686018427387904'])
})

test('changes in place are kept when nothing is returned', async () => {
  const process = (rows) => {
    rows.shift()
    rows[0].name = 'changed'
  }
  expect((await buildAndRead(generateNumberedCsv(2), { process })).rows).toEqual([['2', 'changed']])
})

test('a renamed date or local time keeps its type, whichever rows are null or dropped', async () => {
  const text = 'id,day,at\n1,,2024-01-30 09:00\n2,2024-01-31,2024-01-31 10:00\n'
  const { types } = await buildAndRead(text, {
    process: (rows) => rows.slice(1).map(({ day, at }) => ({ d: day, t: at, made: new Date(at) })),
  })
  expect(types).toEqual(['DATE', 'TIMESTAMP', 'TIMESTAMP WITH TIME ZONE'])
})

test('late columns and wider types reach every file without a second call', async () => {
  let callCount = 0
  const process = ([{ id }]) => {
    callCount++
    return [id < 3 ? { x: id, flag: null, price: '1.5' } : { x: 0.5, flag: true, price: 2, late: 'a' }]
  }
  const { root, rows } = await buildAndRead(generateNumberedCsv(3), { chunkSize: 1, process, outputTypes: { price: 'decimal(5,2)' } })
  expect([callCount, ...rows.map(String)]).toEqual([3, '1.0,,1.50,', '2.0,,1.50,', '0.5,true,2.00,a'])
  for (const file of listFiles(root))
    expect((await readBack(join(root, file))).types).toEqual(['DOUBLE', 'BOOLEAN', 'DECIMAL(5,2)', 'VARCHAR'])
})

test('processTable may return another table, and report by row number', async () => {
  const { rows, result } = await buildAndRead(generateNumberedCsv(3), {
    chunkSize: 2,
    processTable(table, { firstRow, report }) {
      report({ row: firstRow })
      return table.select(['id']).assign(tableFromArrays({ half: Float64Array.from(table.getChild('id'), (id) => Number(id) / 2) }))
    },
  })
  expect(rows.map(String)).toEqual(['1,0.5', '2,1.0', '3,1.5'])
  expect(result.problems.first.map(({ row }) => row)).toEqual([1, 3])
})

const createTwoBatchTable = () => tableFromArrays({ x: [1, 2] }).concat(tableFromArrays({ x: [3, 4.5] }))

test.each([
  [{ process: (rows) => rows.map(({ id }) => ({ x: id < 4 ? id : 'four' })) }, 'SCHEMA', /chunk 2: row 2, column "x".*`outputTypes`/],
  [{ processTable: createTwoBatchTable, outputTypes: { x: 'int32' } }, 'SCHEMA', /chunk 1: row 4, column "x": 4.5/],
  [{ process: (rows) => rows.map(async (row) => row) }, 'SCHEMA', /is not a row/],
  [{ process: (rows) => rows.map(() => ({ Chunk: 1 })) }, 'SCHEMA', /"Chunk".*`chunkColumn`/],
  [{ process: (rows) => rows.length }, 'HOOK', /must return an array of rows or nothing/],
  [{ processTable: (table) => table.toArray() }, 'HOOK', /must return an Arrow Table/],
  [{ process: (_, { report }) => report('bad'), strict: true }, 'PROBLEMS', /found bad/],
])('%o fails with %s and leaves no dataset', async (options, code, message) => {
  const { dir, input, root } = setUp(generateNumberedCsv(4))
  await expectRejection(buildDataset(input, root, { chunkSize: 2, ...options }), code, message)
  expect(listEntries(dir)).toEqual(['input.csv', ...(code === 'PROBLEMS' ? ['out.problems.stopped.jsonl'] : [])])
})

test.each([
  ['never ends', () => new Promise(() => {})],
  ['fails because of it', (signal) => signal.throwIfAborted()],
])('an abort is an abort when the hook %s', async (_, finishHook) => {
  const { dir, input, root } = setUp(generateNumberedCsv(1))
  const controller = new AbortController()
  const process = () => {
    controller.abort()
    return finishHook(controller.signal)
  }
  await expectRejection(buildDataset(input, root, { process, signal: controller.signal }), 'ABORTED', /Stopped/)
  expect(listEntries(dir)).toEqual(['input.csv'])
})

test.each(['process', 'processTable'])('with threads, %s runs once a chunk, in order, alone, on final types', async (name) => {
  const { input, root } = setUp(generateLargeCsv('free'))
  const events = []
  const hook = async (_, { chunk, columns }) => {
    events.push(`${chunk} ${columns[2].type}`)
    await setImmediate()
    events.push('done')
  }
  await buildDataset(input, root, { [name]: hook, chunkSize: 40_000, threads: 2 })
  expect(events).toEqual(['1 string', 'done', '2 string', 'done', '3 string', 'done'])
  const numberedRows = `(select *, row_number() over () as row_index from ${toParquetScan(root)})`
  expect(await runQuery(`select count(*)::int, min(price) from ${numberedRows} where id = row_index`)).toEqual([[LARGE_ROWS, '0.10']])
  const before = takeSnapshot(root)
  await buildDataset(input, root, { [name]: hook, chunkSize: 40_000, threads: 1, ifExists: 'overwrite' })
  expect(takeSnapshot(root)).toEqual(before)
})

test('a hook that throws stops the reader, keeps its cause, and leaves no staging or thread', async () => {
  const { dir, input, root } = setUp(generateLargeCsv())
  const cause = new Error('no such customer')
  const countThreads = () => (process.report.getReport() as { workers: unknown[] }).workers.length
  let activeThreadCount = 0
  let readRowCount = 0
  const hook = async (_, { chunk }) => {
    for (let tick = 0; tick < 100; tick++) await setImmediate()
    activeThreadCount ||= countThreads()
    if (chunk === 2) throw cause
  }
  const onProgress = ({ phase, rows }) => {
    if (phase === 'convert') readRowCount = rows
  }

  const job = buildDataset(input, root, { process: hook, onProgress, chunkSize: 1000, threads: 2 })
  const error = await expectRejection(job, 'HOOK', '`process` failed on chunk 2, in the batch that starts at row 1001: no such customer')

  expect(error.cause).toBe(cause)
  expect(readRowCount).toBeLessThanOrEqual(2000)
  expect(activeThreadCount).toBeGreaterThan(0)
  await vi.waitFor(() => expect(countThreads()).toBe(0), { timeout: 10_000, interval: 600 })
  expect(listEntries(dir)).toEqual(['input.csv'])
})
