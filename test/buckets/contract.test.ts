import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { gzipSync } from 'node:zlib'
import { buildDataset, openParquet, readParquet, sniff, writeDataset, writeParquet } from 'csvhive'
import { describe, expect, test } from 'vitest'
import { expectRejection } from '../fixtures.ts'
import { createTestDirectory } from '../support.ts'
import { createLocation, generateIncompressibleCsv, runCommandAsync, STORES } from './locations.ts'

const TEXT = 'id,zone\n1,a\n2,b\n3,a\n'
const readIds = async (source, options = {}) => Array.from((await readParquet(source, options)).getChild('id'), Number)

describe.each(STORES)('%s', (store) => {
  const getChunkPath = (number: number) => `chunk=${String(number).padStart(store === 'local' ? 2 : 6, '0')}/data.parquet`
  const marker = store === 'local' ? [] : ['out/_SUCCESS']

  test('a build leaves its files, its report and nothing else', async () => {
    const location = createLocation(store)
    const result = await buildDataset(await location.put('in.csv', `${TEXT}4\n`), `${location.url('out')}/`, { chunkSize: 3 })
    expect(await location.list()).toEqual(['in.csv', 'out.problems.jsonl', ...marker, `out/${getChunkPath(1)}`, `out/${getChunkPath(2)}`])
    expect(await location.readRows('out')).toEqual(['1|a', '2|b', '3|a', '4|'])
    expect([result.chunks[1].path, result.problems.file]).toEqual([
      location.url(`out/${getChunkPath(2)}`),
      location.url('out.problems.jsonl'),
    ])
    expect(JSON.parse(String(await location.get('out.problems.jsonl')))).toMatchObject({
      kind: 'short-row',
      source: location.url('in.csv'),
      line: 5,
    })
    expect(await location.listUncommitted()).toEqual([])
  })

  test.each([{}, { partitionBy: 'zone', chunkSize: 9000 }])(
    'with %o, files of many parts and a late type have the bytes of a local build',
    async (options) => {
      const [location, local, text] = [createLocation(store), createLocation('local'), generateIncompressibleCsv(24_000, 'late')]
      await buildDataset(await location.put('in.csv', text), location.url('out'), { chunkDigits: 6, ...options })
      await buildDataset(await local.put('in.csv', text), local.url('out'), { chunkDigits: 6, ...options })
      const [actual, expected] = [await location.readFiles('out'), await local.readFiles('out')]
      expect(Object.keys(actual)).toEqual(Object.keys(expected))
      expect(Object.keys(actual).filter((name) => !actual[name].equals(expected[name]))).toEqual([])
      expect(await readIds(location.url('out'))).toHaveLength(24_000)
      expect(await location.listUncommitted()).toEqual([])
    },
  )

  test('keys, directories and globs are inputs, in natural order', async () => {
    const location = createLocation(store)
    await location.put('in/part 10+%20é.csv.gz', gzipSync('id\n10\n'))
    await location.put('in/part 2.csv', 'id\n2\n')
    await location.put('in/README.md', 'Not data')
    await location.put('in/old/part 1.csv', 'id\n1\n')
    await location.put('in2/part 3.csv', 'id\n3\n')
    const buildAndList = async (input) => {
      const { problems } = await buildDataset(input, location.url('out'), { ifExists: 'overwrite' })
      return [...(await location.readRows('out')), ...problems.first.map(({ source }) => source.slice(location.url('').length))]
    }
    expect(await buildAndList(location.url('in'))).toEqual(['2', '10', 'in/old', 'in/README.md'])
    expect(await buildAndList(location.url('in/part*'))).toEqual(['2', '10'])
    expect(await buildAndList(location.url('in*/**/*.{csv,tsv}'))).toEqual(['1', '2', '3'])
    expect(await buildAndList(location.url('in/part 10+%20é.csv.gz'))).toEqual(['10'])
    expect((await sniff(location.url('in2/'))).rows).toBe(1)
    await expectRejection(buildAndList(location.url('in/none.csv')), 'INPUT', /does not exist/)
    await expectRejection(buildAndList(location.url('in/*.tsv')), 'INPUT', /No file matches/)
  })

  test('a root and its partitions may have spaces, + and %', async () => {
    const [location, root] = [createLocation(store), 'a b+c%20d']
    const text = 'id,zone\n1,x y\n2,1+1\n3,100%\n4,é/ü\n'
    for (const ifExists of ['overwrite', 'overwrite', 'append'] as const)
      await buildDataset({ text }, location.url(root), { partitionBy: 'zone', ifExists })
    expect([...(await readParquet(location.url(root))).getChild('zone')].sort()).toEqual([
      '1+1',
      '1+1',
      '100%',
      '100%',
      'x y',
      'x y',
      'é/ü',
      'é/ü',
    ])
    expect(await location.list(`${root}/zone=100%25/`)).toEqual([getChunkPath(1), getChunkPath(2)])
  })

  test('overwrite replaces the root, and leaves its neighbours', async () => {
    const location = createLocation(store)
    for (const root of ['out', 'out2']) await buildDataset({ text: `${TEXT}4\n` }, location.url(root), { chunkSize: 1 })
    const neighbour = await location.readFiles('out2')
    await location.put('out/_metadata', 'of the old one')
    await expectRejection(buildDataset({ text: TEXT }, location.url('out')), 'EXISTS', /not empty/)
    await buildDataset({ text: 'id\n9\n' }, location.url('out'), { ifExists: 'overwrite' })
    expect((await location.list()).filter((name) => !name.startsWith('out2'))).toEqual([...marker, `out/${getChunkPath(1)}`])
    expect([await location.readRows('out'), await location.readFiles('out2')]).toEqual([['9'], neighbour])
  })

  test.each(['out/notes.txt', 'out/photos/a.parquet', 'out/a=1/b.csv', 'out'])('what is no dataset is not replaced: %s', async (name) => {
    const location = createLocation(store)
    await location.put(name, 'precious')
    await expectRejection(
      buildDataset({ text: TEXT }, location.url('out'), { ifExists: 'overwrite' }),
      'EXISTS',
      /does not look like a dataset|is a file/,
    )
    expect(await location.list()).toEqual([name])
  })

  test('appends skip what is loaded, evolve, replace partitions and add to the rejects', async () => {
    const location = createLocation(store)
    const load = (options = {}) =>
      buildDataset(location.url('in/*.csv'), location.url('out'), {
        ifExists: 'append',
        partitionBy: 'zone',
        badRows: 'reject',
        ...options,
      })
    await location.put('in/1.csv', `${TEXT}4\n`)
    await load()
    await location.put('in/2.csv', 'id,zone\n5,b\n6\n')
    expect(await load()).toMatchObject({ rows: 1, skipped: [location.url('in/1.csv')] })
    expect(String(await location.get('out.rejects.csv'))).toBe('id,zone\n4\n6\n')
    expect(String(await location.get('out.problems.jsonl')).match(/short-row/g)).toHaveLength(2)
    await location.put('in/3.csv', 'id,zone,more\n7.5,c,x\n')
    await expectRejection(load(), 'SCHEMA', /evolve/)
    await load({ evolve: true })
    await buildDataset({ text: 'id,zone,more\n8,b,y\n' }, location.url('out'), { ifExists: 'replace-partitions' })
    expect(await location.readRows('out')).toEqual(['1.0|', '3.0|', '8.0|y', '7.5|x'])
    expect(JSON.parse((await runCommandAsync('inspect', location.url('out'), '--json')).stdout)).toMatchObject({ rows: 4, warnings: [] })
    expect(await location.listUncommitted()).toEqual([])
  })

  test('chunk numbers keep the width that they were given, and a narrow dataset still grows', async () => {
    const location = createLocation(store)
    const text = `id\n${Array.from({ length: 9 }, (_, i) => `${i}\n`).join('')}`
    await buildDataset({ text }, location.url('out'), { chunkSize: 1, chunkDigits: 1 })
    await expectRejection(
      buildDataset({ text }, location.url('out'), { ifExists: 'append', chunkDigits: 1 }),
      'LIMIT',
      /Chunk 10 does not fit/,
    )
    await expectRejection(buildDataset({ text }, location.url('out'), { ifExists: 'append', chunkDigits: 3 }), 'SCHEMA', /have 1 digits/)
    await buildDataset({ text: 'id\n9\n' }, location.url('out'), { ifExists: 'append' })
    expect(Object.keys(await location.readFiles('out'))).toEqual(Array.from({ length: 10 }, (_, i) => getChunkPath(i + 1)))
    expect((await location.readRows('out')).join('')).toBe('0123456789')
  })

  test('a failure leaves the old dataset, and a stop leaves its report', async () => {
    const location = createLocation(store)
    await buildDataset({ text: TEXT }, location.url('out'))
    const before = await location.readFiles('out')
    await expectRejection(
      buildDataset({ text: `${generateIncompressibleCsv(12_000)}1\n` }, location.url('out'), { ifExists: 'overwrite', strict: true }),
      'PROBLEMS',
      /stopped\.jsonl/,
    )
    expect([await location.readFiles('out'), await location.listUncommitted()]).toEqual([before, []])
    expect(await location.list()).toContain('out.problems.stopped.jsonl')
  })

  test('resume continues after the last complete chunk', async () => {
    const location = createLocation(store)
    const input = await location.put('in.csv', generateIncompressibleCsv(20_000))
    const [chunkNumbers, controller] = [[], new AbortController()]
    const processTable = (_, { chunk }) => void (chunkNumbers.push(chunk) && chunk === 4 && controller.abort())
    const options = { chunkSize: 4000, resume: true, threads: 1, processTable }
    await expectRejection(buildDataset(input, location.url('out'), { ...options, signal: controller.signal }), 'ABORTED', /Stopped/)
    await buildDataset(input, location.url('out'), options)
    expect(chunkNumbers).toEqual([1, 2, 3, 4, 4, 5])
    expect([await readIds(location.url('out')), await location.listUncommitted()]).toEqual([[...Array(20_000).keys()], []])
  })

  test('progress is reported, and a signal or a failing onProgress stops a build', async () => {
    const location = createLocation(store)
    const [input, controller, rows] = [await location.put('in.csv', generateIncompressibleCsv(20_000)), new AbortController(), []]
    await expectRejection(
      buildDataset(input, location.url('out'), { signal: controller.signal, onProgress: () => controller.abort() }),
      'ABORTED',
      /Stopped/,
    )
    await expectRejection(buildDataset(input, location.url('out'), { onProgress: () => JSON.parse('') }), 'HOOK', /onProgress/)
    expect(await location.list()).toEqual(['in.csv'])
    await buildDataset(input, location.url('out'), { onProgress: (progress) => rows.push(progress.rows) })
    expect(rows.at(-1)).toBe(20_000)
  })

  test('a second writer is refused', async () => {
    const location = createLocation(store)
    const process = () => expectRejection(buildDataset({ text: TEXT }, location.url('out')), 'LOCKED', /Another run/).then(() => undefined)
    await buildDataset({ text: TEXT }, location.url('out'), { process })
    expect(await location.readRows('out')).toHaveLength(3)
  })

  test('another program that writes to the root stops an append', async () => {
    const location = createLocation(store)
    await buildDataset({ text: TEXT }, location.url('out'))
    const process = async () => void (await location.put('out/chunk=77/data.parquet', 'PAR1'))
    await expectRejection(
      buildDataset({ text: TEXT }, location.url('out'), { ifExists: 'append', process }),
      'EXISTS',
      /Another program changed/,
    )
    expect(await location.listUncommitted()).toEqual([])
  })

  test('an input that changes fails the build', async () => {
    const location = createLocation(store)
    const text = generateIncompressibleCsv(30_000)
    const input = await location.put('in.csv', text)
    const processTable = async (_, { firstRow }) => void (firstRow === 1 && (await location.put('in.csv', text.replace('\n1,', '\n2,'))))
    await expectRejection(
      buildDataset(input, location.url('out'), { processTable, threads: 1 }),
      'INPUT',
      /changed while it was being read/,
    )
    expect(await location.list()).toEqual(['in.csv'])
  })

  test('Parquet is written and read', async () => {
    const location = createLocation(store)
    await writeParquet([{ id: 0 }], { to: location.url('one.parquet') })
    await writeParquet([{ id: 1 }, { id: 2 }], { to: location.url('one.parquet') })
    await writeDataset(
      [
        { id: 3, zone: 'a' },
        { id: 4, zone: 'b' },
      ],
      location.url('out'),
      { partitionBy: 'zone' },
    )
    expect(await readIds(location.url('one.parquet'), { where: { id: 2 } })).toEqual([2])
    expect([await readIds(location.url('out/zone=b')), await readIds(location.url('out/*/*/*.parquet'))]).toEqual([[4], [3, 4]])
    const reader = await openParquet(location.url('out'))
    await buildDataset({ text: TEXT }, location.url('out'), { ifExists: 'overwrite', partitionBy: 'zone' })
    await expectRejection(reader.readRowGroups([0]), 'INPUT', /changed/)
    await expectRejection(readParquet(location.url('none')), 'INPUT', /does not exist/)
  })

  test('the commands accept paths in this store', async () => {
    const location = createLocation(store)
    const input = await location.put('in.csv', TEXT)
    expect((await runCommandAsync('convert', input, location.url('one.parquet'))).stderr).toContain('Wrote 3 rows')
    expect((await runCommandAsync('convert', input, location.url('one.parquet'))).stderr).toContain('already exists')
    expect((await runCommandAsync('cat', location.url('one.parquet'))).stdout).toBe(TEXT)
    await buildDataset(input, location.url('out'))
    expect((await runCommandAsync('ddl', location.url('out'), '--for', 'duckdb')).stdout).toContain(`'${location.url('out')}'`.slice(0, -1))
  })

  test('a report may go to another store', async () => {
    const [location, local, text] = [createLocation(store), createLocation('local'), `${TEXT}4\n`]
    for (const _ of [1, 2])
      await buildDataset({ text }, location.url('out'), { problemsFile: local.url('report.jsonl'), ifExists: 'append' })
    expect(readFileSync(local.url('report.jsonl'), 'utf8').match(/short-row/g)).toHaveLength(2)
    await buildDataset({ text }, join(createTestDirectory(), 'out'), { problemsFile: location.url('built.jsonl') })
    await sniff({ text }, { problemsFile: location.url('sniffed.jsonl') })
    for (const name of ['built.jsonl', 'sniffed.jsonl']) expect(String(await location.get(name))).toContain('short-row')
    expect([await location.listUncommitted(), await local.list()]).toEqual([[], ['report.jsonl']])
  })
})
