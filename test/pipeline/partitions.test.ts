import { execFileSync } from 'node:child_process'
import { join } from 'node:path'
import { buildDataset, readParquet, writeDataset } from 'csvhive'
import { expect, test, vi } from 'vitest'
import {
  createFaultEnvironment,
  expectRejection,
  generateCsv,
  generateLargeCsv,
  LARGE_ROWS,
  listEntries,
  takeSnapshot,
} from '../fixtures.ts'
import { bin, listFiles, runCommand, runQuery, setUp, toParquetScan, toSqlLiteral } from '../support.ts'

const toHiveScan = (root: string) => `read_parquet(${toSqlLiteral(join(root, '**', '*.parquet'))}, hive_partitioning = true)`

test('keys become directories above the chunk, in the order given, and leave the files', async () => {
  const { input, root } = setUp('id,year,city\n1,2024,a\n2,2023,\n3,2024,a\n')
  const { rows, columns } = await buildDataset(input, root, { partitionBy: ['city', 'year'], chunkSize: 2 })
  expect(listFiles(root)).toEqual([
    'city=__HIVE_DEFAULT_PARTITION__/year=2023/chunk=01/data.parquet',
    'city=a/year=2024/chunk=01/data.parquet',
    'city=a/year=2024/chunk=02/data.parquet',
  ])
  expect([rows, columns.map(({ name, nulls }) => `${name} ${nulls}`)]).toEqual([3, ['id 0', 'year 0', 'city 1']])
  expect(await runQuery(`from ${toParquetScan(root)}`)).toEqual([['2'], ['1'], ['3']])
})

test('any text stays inside the root and reads back as it was', async () => {
  const values = [
    '..',
    '../../x',
    '/etc',
    'a\\b',
    'c=d',
    '%2F',
    ' e ',
    'é',
    '07',
    '7',
    '',
    'NULL',
    '__HIVE_DEFAULT_PARTITION__',
    'x\ny',
    null,
  ]
  const { dir, input, root } = setUp(
    generateCsv('id,k', values.length, (i) => `${i},${values[i - 1] === null ? '' : `"${values[i - 1]}"`}`),
  )
  await buildDataset(input, root, { partitionBy: 'k' })
  expect(listEntries(dir)).toEqual(['input.csv', 'out'])
  expect(listEntries(root)).toHaveLength(values.length)
  expect((await runQuery(`select k from ${toHiveScan(root)} order by id`)).flat()).toEqual(values)
  const readRows = (await readParquet(root)).toArray().sort((a, b) => Number(a.id - b.id))
  expect(readRows.map(({ k }) => k)).toEqual(values)
})

test('keys that differ only in case are refused where the file system would merge them', () => {
  const { dir, input, root } = setUp('id,k\n1,a\n2,A\n')
  const env = createFaultEnvironment({ call: 'mkdirSync', path: '/k=a$', code: 'EEXIST' })
  expect(runCommand(['build', input, root, '--partition-by', 'k'], { env }).stderr).toMatch(/ignores letter case.*"k=a"/)
  expect(listEntries(dir)).toEqual(['input.csv'])
})

test('our reader gives keys their types back', async () => {
  const { dir, input, root } = setUp('id,zip,n,x,ok,day,at,big\n1,12,-5,1.5,true,2024-01-31,2024-01-31T10:00:00.123456Z,1.50\n')
  const options = { types: { zip: 'string', big: 'decimal(9,2)' } }
  await buildDataset(input, root, { ...options, partitionBy: ['zip', 'n', 'x', 'ok', 'day', 'at', 'big'] })
  await buildDataset(input, join(dir, 'flat'), options)
  const [partitioned, flat] = await Promise.all([root, join(dir, 'flat')].map((path) => readParquet(path)))
  expect(partitioned.schema.fields.map(String)).toEqual(flat.schema.fields.map(String))
  expect(String(partitioned)).toBe(String(flat))
})

test('a hook may add the key, and an input with no rows still has a schema', async () => {
  const { input, root } = setUp('day,n\n2023-12-31,1\n2024-01-01,2\n')
  const options = { partitionBy: 'year', process: (rows) => rows.map((row) => ({ ...row, year: row.day.getUTCFullYear() })) }
  await buildDataset(input, root, options)
  expect(listEntries(root)).toEqual(['year=2023', 'year=2024'])
  await buildDataset(input, root, { ...options, limit: 0, ifExists: 'overwrite' })
  expect(await runQuery(`select count(n)::int, count(year)::int from ${toHiveScan(root)}`)).toEqual([[0, 0]])
})

test('interleaved keys keep their order in few row groups, with the same bytes on one thread and two', async () => {
  const { input, root } = setUp(generateLargeCsv())
  await buildDataset(input, root, { partitionBy: 'zone', threads: 1 })
  const before = takeSnapshot(root)
  const { rows, chunks } = await buildDataset(input, root, { partitionBy: 'zone', threads: 2, ifExists: 'overwrite' })
  expect([rows, chunks.length, takeSnapshot(root)]).toEqual([LARGE_ROWS, 5, before])
  const file = toSqlLiteral(chunks[1].path)
  const ids = (await runQuery(`select id::int from ${file}`)).flat()
  expect([ids.length, ids.every((id, i) => id % 5 === 1 && id > (ids[i - 1] ?? 0))]).toEqual([19_997, true])
  expect((await runQuery(`select num_row_groups::int from parquet_file_metadata(${file})`))[0][0]).toBeLessThanOrEqual(3)
})

test.skipIf(process.platform === 'win32')('there may be far more partitions than open files', () => {
  const { input, root } = setUp(generateCsv('id,k', 1200, (i) => `${i},${i % 400}`))
  execFileSync('sh', ['-c', 'ulimit -n 128 && exec "$@"', 'sh', process.execPath, bin, 'build', input, root, '--partition-by', 'k', '-q'])
  expect(listFiles(root)).toHaveLength(400)
})

const changeKeyToTimestamp = (rows, { chunk }) => rows.map((row) => ({ ...row, k: chunk === 1 ? row.k : new Date(5) }))

test.each([
  ['a key that is not there', 'id,k\n1,a\n', { partitionBy: 'nope' }, 'OPTION', /`partitionBy` names the column "nope"/],
  ['keys alone', 'id,k\n1,a\n', { partitionBy: ['id', 'k'] }, 'OPTION', /leaves none/],
  ['a list', 'id,k\n1,[1]\n', { types: { k: 'list<int64>' } }, 'OPTION', /"k", which is list<int64>/],
  ['a long value', `id,k\n1,${'é'.repeat(127)}\n`, {}, 'LIMIT', /over 255 bytes/],
  ['too many values', generateCsv('id,k', 10_001, (i) => `${i},${i}`), { chunkSize: 20_000 }, 'LIMIT', /over 10000 partitions.*coarser/],
  [
    'a key that changes its spelling',
    'id,k\n1,2024-01-01\n2,2024-01-01\n',
    { chunkSize: 1, process: changeKeyToTimestamp },
    'SCHEMA',
    /`outputTypes`/,
  ],
])('%s is refused', async (_, text, options, code, message) => {
  const { dir, input, root } = setUp(text)
  await expectRejection(buildDataset(input, root, { partitionBy: 'k', ...options }), code, message)
  expect(listEntries(dir)).toEqual(['input.csv'])
})

test('more keys than a dictionary holds are refused like any other excess', async () => {
  const rows = Array.from({ length: 200_000 }, (_, k) => ({ k, v: 1 }))
  await expect(writeDataset(rows, setUp('').root, { partitionBy: 'k' })).rejects.toMatchObject({ code: 'LIMIT' })
})

const TIMESTAMPS = 'id,at,utc,on\n1,2023-12-31 23:59:59.999,2024-03-31T00:59:59Z,2024-02-29\n2,1969-12-31 23:00,2024-03-31T01:00:00Z,\n'

test.each([
  [['year(at)', 'month(at)'], {}, ['year=1969/month=12', 'year=2023/month=12']],
  [['DAY(At)', 'hour( "at" )'], {}, ['day=31/hour=23']],
  [['sold=date(on)'], {}, ['sold=2024-02-29', 'sold=__HIVE_DEFAULT_PARTITION__']],
  [['hour(utc)'], {}, ['hour=00', 'hour=01']],
  [['hour(utc)'], { timeZone: 'Europe/Berlin' }, ['hour=01', 'hour=03']],
  [['date(utc)'], { timeZone: 'America/New_York' }, ['date=2024-03-30']],
  [['year(at)'], { timeZone: 'Asia/Tokyo' }, ['year=1969', 'year=2023']],
  [['month(at)'], { types: { at: 'timestamp(ns)' }, process: () => {} }, ['month=12']],
])('%j with %j gives the directories %j, and keeps the column', async (partitionBy, options, directories) => {
  const { input, root } = setUp(TIMESTAMPS)
  await buildDataset(input, root, { partitionBy, ...options })
  expect(listFiles(root)).toEqual(directories.map((directory) => `${directory}/chunk=01/data.parquet`))
  expect((await runQuery(`describe from ${toParquetScan(root)}`)).map(([name]) => name)).toEqual(['id', 'at', 'utc', 'on'])
})

test('keys from dates are typed for our reader, and an append counts in the stored zone', async () => {
  const { input, root } = setUp(TIMESTAMPS)
  await buildDataset(input, root, { partitionBy: ['d=date(utc)', 'hour(utc)'], timeZone: 'Asia/Kolkata', columns: ['id', 'utc'] })
  await buildDataset({ text: 'id,utc\n3,2024-03-30T18:30:00Z\n' }, root, { ifExists: 'append', timeZone: 'UTC' })
  await writeDataset([{ id: 4, utc: new Date('2024-03-30T18:29:59Z') }], root, {
    ifExists: 'append',
    partitionBy: ['d = DATE(utc)', 'hour(utc)'],
  })
  const table = await readParquet(root, { columns: ['id', 'd', 'hour'], where: { hour: { ne: 6 } } })
  expect(table.toArray().map(({ id, d, hour }) => [id, new Date(d).toJSON().slice(0, 10), hour])).toEqual([
    [3n, '2024-03-31', 0],
    [4n, '2024-03-30', 23],
  ])
  await expectRejection(
    buildDataset(input, root, { ifExists: 'append', partitionBy: 'utc' }),
    'SCHEMA',
    /partitioned by d=date\(utc\), hour\(utc\)/,
  )
})

test('a column that is named like a key from a date is a column', async () => {
  const { input, root } = setUp('id,year(at)\n1,x\n')
  await buildDataset(input, root, { partitionBy: 'year(at)', header: true })
  expect(listEntries(root)).toEqual(['year(at)=x'])
})

test.each([
  ['at,n\n2024-01-01,1\n2024-01-02,1\n2024-01-03,1\nsoon,2\n', 'year(at)', /"at" is string \(.*line 5.*`dateFormat`/],
  ['at,n\n2024-01-01,1\n', 'hour(at)', /"at" is date. Use day or date/],
  ['at,year\n2024-01-01,1\n', 'year(at)', /a column has that name. Name it as in in_year=year\(at\)/],
  ['at,n\n2024-01-01,1\n', 'a/b=year(at)', /no directory can have that name/],
  ['at,n\n2024-01-01,1\n', 'year(when)', /names the column "when"/],
])('%j cannot be partitioned by %s', async (text, partitionBy, message) => {
  const { input, root } = setUp(text)
  await expectRejection(buildDataset(input, root, { partitionBy }), 'OPTION', message)
})

test.each([
  ['a column', 'zone', {}],
  ['the key', 'price', {}],
  ['a column, among small chunks', 'zone', { chunkSize: 9000 }],
])('a late value that retypes %s gives the files of declared types, with no scan', async (_, key, options) => {
  const { input, root } = setUp(generateLargeCsv('free'))
  const phases = new Set()
  const { problems } = await buildDataset(input, root, { partitionBy: key, onProgress: ({ phase }) => phases.add(phase), ...options })
  const optimistic = takeSnapshot(root)
  const declared = await buildDataset(input, root, { partitionBy: key, types: { price: 'string' }, ifExists: 'overwrite', ...options })
  expect([[...phases], problems, optimistic]).toEqual([['convert', 'redo'], declared.problems, takeSnapshot(root)])
})

test('only the chunks that a late value makes stale are converted again', async () => {
  const { input, root } = setUp(generateCsv('id,k,x', 9, (i) => `${i},${i % 2},${i <= 3 ? '' : i <= 6 ? i : `${i}.5`}`))
  await buildDataset(input, root, { partitionBy: 'k', chunkSize: 3 })
  expect((await runQuery(`select x from ${toHiveScan(root)} order by id`)).flat()).toEqual([null, null, null, 4, 5, 6, 7.5, 8.5, 9.5])
})

test('a chunk grows past a million rows only where its files would be tiny', async () => {
  const { input, root } = setUp(generateCsv('k,few,n', 1_000_100, (i) => `${i % 600},${i % 2},1`))
  const countFiles = async (options) => (await buildDataset(input, root, { ifExists: 'overwrite', ...options })).chunks.length
  expect([await countFiles({ partitionBy: 'k' }), await countFiles({ partitionBy: 'few' })]).toEqual([600, 4])
})

test('a partitioned build stops at a failed `onProgress` or an abort, and sends no event to the signal', async () => {
  const { dir, input, root } = setUp(generateCsv('id,k', 1000, (i) => `${i},${i % 7}`))
  const controller = new AbortController()
  const dispatchEvent = vi.spyOn(controller.signal, 'dispatchEvent')
  await buildDataset(input, root, { partitionBy: 'k', signal: controller.signal })
  expect(dispatchEvent).not.toHaveBeenCalled()
  const buildOther = (options) => buildDataset(input, join(dir, 'other'), { partitionBy: 'k', ...options })
  await expectRejection(buildOther({ onProgress: async () => JSON.parse('') }), 'HOOK', /onProgress/)
  await expectRejection(buildOther({ signal: controller.signal, onProgress: () => controller.abort() }), 'ABORTED', /Stopped/)
  expect(listEntries(dir)).toEqual(['input.csv', 'out'])
})
