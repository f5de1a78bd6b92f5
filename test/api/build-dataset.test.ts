import { existsSync, statSync } from 'node:fs'
import { createRequire } from 'node:module'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { crc32 } from 'node:zlib'
import { buildDataset } from 'csvhive'
import { expect, test } from 'vitest'
import { expectRejection, generateCsv, generateLargeCsv, generateNumberedCsv, LARGE_ROWS, listEntries, takeSnapshot } from '../fixtures.ts'
import { listFiles, readBack, runQuery, setUp, toParquetScan, toSqlLiteral } from '../support.ts'

test('chunks hold exactly chunkSize rows, and the result describes them', async () => {
  const { dir, input, root } = setUp('id,zip\n1,007\n2,\n3,9\n')
  const result = await buildDataset(input, pathToFileURL(root), { chunkSize: 2 })
  const paths = ['chunk=01/data.parquet', 'chunk=02/data.parquet']
  expect(listFiles(root)).toEqual(paths)
  expect(result).toMatchObject({
    rows: 3,
    chunks: paths.map((path, i) => ({ path: join(root, path), rows: 2 - i, bytes: statSync(join(root, path)).size })),
    columns: [
      { name: 'id', type: 'int64', nulls: 0 },
      { name: 'zip', type: 'string', nulls: 1, reason: expect.stringContaining('007') },
    ],
    dialect: { delimiter: ',', header: true },
    problems: { count: 0, byKind: {}, first: [], file: null },
  })
  expect(listEntries(dir)).toEqual(['input.csv', 'out'])
})

test.each([
  [101, 'chunk=001/data.parquet'],
  [1001, 'chunk=0001/data.parquet'],
])('%i chunks read back in order', async (count, firstPath) => {
  const { input, root } = setUp(generateNumberedCsv(count))
  await buildDataset(input, root, { chunkSize: 1 })
  expect(listFiles(root)[0]).toBe(firstPath)
  expect((await runQuery(`select id::int from ${toParquetScan(root)}`)).flat()).toEqual(Array.from({ length: count }, (_, i) => i + 1))
})

test('a header alone gives one file with no rows, and an empty input is refused', async () => {
  const { input, root } = setUp('a,b\n')
  await buildDataset(input, root)
  expect(await readBack(root)).toEqual({ names: ['a', 'b'], types: ['VARCHAR', 'VARCHAR'], rows: [] })
  const empty = setUp('')
  await expectRejection(buildDataset(empty.input, join(empty.dir, 'made', 'for', 'it')), 'INPUT', /empty/)
  expect(listEntries(empty.dir)).toEqual(['input.csv'])
})

test('chunkColumn and fileName name the layout, and a column that has the name of the key is renamed', async () => {
  const { input, root } = setUp('Part,chunk\n1,2\n')
  await buildDataset(input, root, { chunkColumn: 'part', fileName: 'rows.parquet' })
  expect(listFiles(root)).toEqual(['part=01/rows.parquet'])
  expect((await readBack(root)).names).toEqual(['Part_2', 'chunk'])
})

test('each footer gives the format, the chunk and its input rows', async () => {
  const { input, root } = setUp(generateNumberedCsv(3))
  const { chunks } = await buildDataset(input, root, { chunkSize: 2, metadata: { owner: 'billing' } })
  const entries = Object.fromEntries(
    await runQuery(`select decode(key), decode(value) from parquet_kv_metadata(${toSqlLiteral(chunks[1].path)})`),
  )
  const loads = [
    { name: 'input.csv', text: [23, crc32(generateNumberedCsv(3))], records: expect.stringMatching(/^[\w-]{33}$/), chunks: [1, 2] },
  ]
  expect(JSON.parse(entries.csvhive)).toEqual({
    format: 2,
    chunk: 2,
    chunkColumn: 'chunk',
    firstRow: 3,
    inputRows: 1,
    inputBytes: 5,
    loads,
    totals: { rows: 3, files: 2 },
  })
  expect(entries.owner).toBe('billing')
})

test('parquetjs-lite reads a dataset without dictionaries', async () => {
  const { input, root } = setUp('n,x,name,ok\n1,0.5,a,true\n1,,a,false\n3,2.5,é,true\n')
  const { chunks } = await buildDataset(input, root, { dictionary: false, chunkSize: 2 })
  const { ParquetReader } = createRequire(import.meta.url)('parquetjs-lite')
  const rows = []
  for (const { path } of chunks) {
    const reader = await ParquetReader.openFile(path)
    const cursor = reader.getCursor()
    for (let row = await cursor.next(); row; row = await cursor.next()) rows.push({ ...row, n: Number(row.n) })
    await reader.close()
  }
  expect(rows).toEqual([
    { n: 1, x: 0.5, name: 'a', ok: true },
    { n: 1, name: 'a', ok: false },
    { n: 3, x: 2.5, name: 'é', ok: true },
  ])
})

test.each([
  ['1.50', '1.1', ['convert']],
  ['free', '1.10', ['convert', 'redo']],
])('with %s as the last price, one, two and eight threads give the same bytes', async (lastPrice, firstPrice, expectedPhases) => {
  const { input, root } = setUp(generateLargeCsv(lastPrice))
  const phases = new Set()
  const singleThreaded = await buildDataset(input, root, { chunkSize: 30_000, threads: 1, onProgress: ({ phase }) => phases.add(phase) })
  const before = takeSnapshot(root)
  for (const threads of [2, 8]) {
    expect(await buildDataset(input, root, { chunkSize: 30_000, threads, ifExists: 'overwrite' })).toEqual({
      ...singleThreaded,
      rowCounts: { ...singleThreaded.rowCounts, deleted: singleThreaded.rows },
    })
    expect(takeSnapshot(root)).toEqual(before)
  }
  expect([...phases]).toEqual(expectedPhases)
  expect(singleThreaded.chunks.map(({ rows }) => rows)).toEqual([30_000, 30_000, 30_000, 10_000])
  const outOfOrderQuery = `select count(*)::int from (select id, row_number() over () as row_index from ${toParquetScan(root)}) where id != row_index`
  expect(await runQuery(outOfOrderQuery)).toEqual([[0]])
  expect(await runQuery(`select price::varchar from ${toParquetScan(root)} limit 1`)).toEqual([[firstPrice]])
})

test('progress rises to the whole input', async () => {
  const { input, root } = setUp(generateLargeCsv())
  const progressEvents = []
  await buildDataset(input, root, { onProgress: (progress) => progressEvents.push(progress) })
  const { size } = statSync(input)
  expect(progressEvents.length).toBeGreaterThan(1)
  expect(progressEvents).toEqual(progressEvents.toSorted((a, b) => a.rows - b.rows || a.bytes - b.bytes))
  expect(progressEvents.at(-1)).toEqual({ phase: 'convert', bytes: size, totalBytes: size, rows: LARGE_ROWS })
})

test('an abort, before the run or in it, leaves nothing and keeps its reason', async () => {
  const { dir, input, root } = setUp(generateLargeCsv())
  const controller = new AbortController()
  const options = { threads: 2, signal: controller.signal, onProgress: () => controller.abort('enough') }
  expect((await expectRejection(buildDataset(input, root, options), 'ABORTED', /nothing was published/)).cause).toBe('enough')
  await expectRejection(buildDataset(input, root, options), 'ABORTED', /nothing was published/)
  expect(listEntries(dir)).toEqual(['input.csv'])
})

test('columns, rename, cleanNames, limit and rowNumberColumn shape the table', async () => {
  const { input, root } = setUp(generateCsv('Trip ID,Fare ($),Left Out', 5, (i) => `${i * 10},${i}.5,x`))
  await buildDataset(input, root, {
    cleanNames: true,
    rename: { trip_id: 'id' },
    columns: ['fare', 'id'],
    rowNumberColumn: 'row',
    limit: 3,
    chunkSize: 2,
  })
  const { names, rows } = await readBack(root)
  expect(names).toEqual(['fare', 'id', 'row'])
  expect(rows.map(String)).toEqual(['1.5,10,1', '2.5,20,2', '3.5,30,3'])
})

test.each([
  [{ chunksize: 1 }, /Unknown option "chunksize". Did you mean `chunkSize`/],
  [{ chunkSize: 0 }, /`chunkSize` must be a whole number, at least 1, not 0/],
  [{ ifExists: 'replace' }, /`ifExists` must be one of error, overwrite, append/],
  [{ fileName: '../x.parquet' }, /`fileName`/],
  [{ fileName: '_x.parquet' }, /`fileName`/],
  [{ chunkColumn: 'a=b' }, /`chunkColumn`/],
  [{ types: { id: 'integer' } }, /`types` must be .*int64/],
  [{ types: { nope: 'int64' } }, /`types` names the column "nope".*"id", "name"/],
  [{ columns: ['id', 'id'] }, /`columns`/],
  [{ rename: { id: 'NAME' } }, /`rename` gives two columns/],
  [{ rowNumberColumn: 'chunk' }, /must all differ/],
  [{ compressionLevel: 3 }, /`compressionLevel` needs `compression`/],
  [{ memory: '1MB' }, /`memory`.*at least/],
  [{ metadata: { csvhive: 'x' } }, /`metadata`/],
  [{ process: 7 }, /`process` must be a function/],
  [{ process: 'hook.mjs' }, /Cannot load `process` .*hook.mjs/],
  [{ process() {}, parallel: true }, /`parallel` runs a module/],
  [{ process() {}, processTable() {} }, /not both/],
  [{ schema: {} }, /`schema` must be a zod 4 object/],
  ['overwrite', /must be an object/],
])('%o is refused by name', async (options, message) => {
  const { input, root } = setUp(generateNumberedCsv(2))
  await expectRejection(buildDataset(input, root, options), 'OPTION', message)
  expect(existsSync(root)).toBe(false)
})

test.each(['', undefined, 'hdfs://cluster/trips'])('the root %o is refused', async (root) => {
  await expectRejection(buildDataset({ text: generateNumberedCsv(1) }, root), 'OPTION', /output must be/)
})
