import { lstatSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Writable } from 'node:stream'
import { setImmediate } from 'node:timers/promises'
import * as arrow from 'apache-arrow'
import { parquetSchema, readParquet, type TableData, type WriteParquetOptions, writeParquet } from 'csvhive'
import { describe, expect, test } from 'vitest'
import { createTestDirectory, readBack, runQuery } from '../support.ts'

async function writeAndRead(data: TableData, options: WriteParquetOptions = {}) {
  const path = join(createTestDirectory(), 'out.parquet')
  await writeParquet(data, { ...options, to: path })
  return { path, ...(await readBack(path)) }
}

async function* iterateAsync(...parts: object[]) {
  yield* parts
}

const createRows = (...values: unknown[]) => values.map((a) => ({ a }))
const createErrorMatcher = (code: string, text: string) => ({ code, message: expect.stringContaining(text) })

function createCollectingStream() {
  const chunks: Buffer[] = []
  const stream = new Writable({
    write(chunk, _encoding, done) {
      chunks.push(chunk)
      setImmediate().then(() => done())
    },
  })
  return { stream, chunks }
}

describe('rows', () => {
  test.each([
    ['boolean', [true, null], ['true', null]],
    ['int64', [1, -(2n ** 63n), undefined], ['1', '-9223372036854775808', null]],
    ['decimal(38,0)', [1, 2n ** 64n], ['1', '18446744073709551616']],
    ['float64', [1, 0.5, Number.NaN, 1e300], ['1.0', '0.5', 'nan', '1e+300']],
    ['string', ['', 'é', `${'x'.repeat(40)}😀`, 'y'.repeat(40)], ['', 'é', `${'x'.repeat(40)}😀`, 'y'.repeat(40)]],
    ['string', [null], [null]],
    ['timestamptz', [new Date(-1)], ['1969-12-31 23:59:59.999+00']],
    ['binary', [Uint8Array.of(65, 0)], ['A\\x00']],
    ['list<float64>', [[], null, [null, 1], [0.5]], ['[]', null, '[NULL, 1.0]', '[0.5]']],
    ['struct<x:int64,y:string>', [{ x: 1 }, null, { y: 'b' }], ["{'x': 1, 'y': NULL}", null, "{'x': NULL, 'y': b}"]],
    ['map<string,int64>', [new Map([['k', 1]]), new Map()], ['{k=1}', '{}']],
  ])('values give %s', async (type, values, texts) => {
    expect(await parquetSchema(createRows(...values))).toEqual([{ name: 'a', type }])
    expect((await writeAndRead(createRows(...values))).rows.flat()).toEqual(texts)
  })

  test.each([
    ['int32', 5n, '5'],
    ['float32', 0.1, '0.1'],
    ['float16', 1.5, '1.5'],
    ['decimal(5,2)', '-1.5', '-1.50'],
    ['decimal(10,8)', 1e-7, '0.00000010'],
    ['date', '2024-02-29', '2024-02-29'],
    ['time', '23:59:59.000001', '23:59:59.000001'],
    ['timestamp(ns)', '1969-12-31T23:59:59.999999999', '1969-12-31 23:59:59.999999999'],
    ['timestamptz', '2024-01-01T00:30:00+01:00', '2023-12-31 23:30:00+00'],
    ['uuid', '123e4567-e89b-12d3-a456-426614174000', '123e4567-e89b-12d3-a456-426614174000'],
  ])('a declared %s takes %s', async (type, value, text) => {
    expect((await writeAndRead(createRows(value), { types: { a: type } })).rows).toEqual([[text]])
  })

  test.each([
    ['int32', 2 ** 31],
    ['int64', 0.5],
    ['int64', Number.NaN],
    ['int64', 2n ** 63n],
    ['uint64', -1],
    ['float32', 16_777_217],
    ['float32', 1e39],
    ['float64', 2n ** 53n + 1n],
    ['decimal(4,2)', '1.005'],
    ['decimal(4,2)', 100],
    ['string', '\ud83d'],
    ['string', 1],
    ['date', new Date(1)],
    ['date', '2023-02-29'],
    ['timestamp', new Date(Number.NaN)],
    ['timestamp', '2024-01-01T00:00:00Z'],
    ['timestamp(ms)', '2024-01-01T00:00:00.0001'],
    ['timestamp(ns)', new Date('2300-01-01')],
    ['binary(2)', Uint8Array.of(1)],
    ['list<int32>', [1, 'x']],
  ])('a declared %s refuses %s', async (type, value) => {
    await expect(writeParquet(createRows(null, value), { types: { a: type } })).rejects.toMatchObject(
      createErrorMatcher('SCHEMA', 'Row 2, column "a"'),
    )
  })

  test('columns are the keys of all rows, whatever they are called', async () => {
    const { names, rows } = await writeAndRead([{ a: 1 }, JSON.parse('{"__proto__": 2, "constructor": 3}')])
    expect(names).toEqual(['a', '__proto__', 'constructor'])
    expect(rows).toEqual([
      ['1', null, null],
      [null, '2', '3'],
    ])
  })

  test.each([
    [createRows(1, 'x'), 'Row 2, column "a": "x" is string, but earlier values are int64'],
    [createRows(2n ** 53n + 1n, 0.5), 'too large for float64'],
    [createRows(new Set()), 'has no Parquet type'],
    [createRows({}), 'an object with no keys'],
    [[{ id: 1, ID: 2 }], 'differ only by case'],
    [[[1, 2]], 'is not a row'],
    [[], 'no columns'],
  ])('%o is refused', async (rows, text) => {
    await expect(writeParquet(rows)).rejects.toMatchObject(createErrorMatcher('SCHEMA', text))
  })

  test('no rows give the declared columns', async () => {
    expect(await writeAndRead([], { types: { a: 'date' } })).toMatchObject({ names: ['a'], types: ['DATE'], rows: [] })
  })
})

describe('Arrow', () => {
  const table = new arrow.Table({
    at: arrow.vectorFromArray([0, 1000], new arrow.TimestampMillisecond('Europe/Oslo')),
    tag: arrow.vectorFromArray(['a', 'a'], new arrow.Dictionary(new arrow.Utf8(), new arrow.Int32())),
  })

  test.each([2, 0])('zones and dictionaries survive with %i rows', async (rows) => {
    const { schema } = await readParquet(await writeParquet(table.slice(0, rows)))
    expect(schema.fields.map((field) => String(field.type))).toEqual(table.schema.fields.map((field) => String(field.type)))
  })

  test('types that Parquet lacks take the nearest that holds them', async () => {
    const { rows } = await writeAndRead(
      new arrow.Table({
        seconds: arrow.vectorFromArray([0, 2000], new arrow.TimestampSecond()),
        day: arrow.vectorFromArray([null, new Date('2024-01-31')], new arrow.DateMillisecond()),
        pair: arrow.vectorFromArray([null, [1, 2]], new arrow.FixedSizeList(2, new arrow.Field('item', new arrow.Int8(), true))),
        view: arrow.vectorFromArray(['short', 'longer than twelve bytes'], new arrow.Utf8View()),
      }).slice(1),
    )
    expect(rows).toEqual([['1970-01-01 00:00:02', '2024-01-31', '[1, 2]', 'longer than twelve bytes']])
  })

  test('a Null column keeps its type, until a later table gives it another', async () => {
    const nullTable = new arrow.Table({ a: arrow.vectorFromArray([null, null], new arrow.Null()) })
    expect(await parquetSchema(nullTable)).toEqual([{ name: 'a', type: 'null' }])
    const { path, rows } = await writeAndRead(nullTable)
    expect(rows).toEqual([[null], [null]])
    expect(String((await readParquet(path)).schema.fields[0].type)).toBe('Null')
    const widened = await writeAndRead(iterateAsync(nullTable, arrow.tableFromArrays({ a: Int32Array.of(7) })), { rowGroupSize: 2 })
    expect(widened).toMatchObject({ types: ['INTEGER'], rows: [[null], [null], ['7']] })
  })

  test('a large batch keeps its order', async () => {
    const ids = Int32Array.from({ length: 200_000 }, (_, i) => i)
    const actual = await readParquet(await writeParquet(arrow.tableFromArrays({ ids })))
    expect(Buffer.from(actual.getChild('ids')?.toArray().buffer).equals(Buffer.from(ids.buffer))).toBe(true)
  })

  test('`types` converts a column, and must name one', async () => {
    const integerTable = arrow.tableFromArrays({ a: Float64Array.of(1, 2) })
    expect((await writeAndRead(integerTable, { types: { a: 'int32' } })).types).toEqual(['INTEGER'])
    await expect(writeParquet(integerTable, { types: { b: 'int32' } })).rejects.toMatchObject(createErrorMatcher('OPTION', '"b"'))
  })

  test('a struct may not have two members of one name', async () => {
    const duplicateStruct = new arrow.Struct([new arrow.Field('x', new arrow.Int8(), true), new arrow.Field('x', new arrow.Int8(), true)])
    const pairs = new arrow.Table({ pair: arrow.vectorFromArray([{ x: 1 }], duplicateStruct) })
    await expect(writeParquet(pairs)).rejects.toMatchObject(createErrorMatcher('SCHEMA', 'Column "pair" holds the Arrow type Struct'))
  })

  test('an unsupported type is named with its column', async () => {
    const spans = new arrow.Table({ span: arrow.vectorFromArray([1n], new arrow.DurationSecond()) })
    await expect(writeParquet(spans)).rejects.toMatchObject(createErrorMatcher('SCHEMA', 'Column "span" holds the Arrow type Duration'))
  })
})

describe('sequences', () => {
  const iterateWideningRows = () => iterateAsync([{ a: 1, b: null }], [{ a: 0.5, b: [] }], [{ b: [true], c: 'late' }])

  test('row groups that are already written are rewritten under the final types', async () => {
    const { path, types, rows } = await writeAndRead(iterateWideningRows(), { rowGroupSize: 1 })
    expect(types).toEqual(['DOUBLE', 'BOOLEAN[]', 'VARCHAR'])
    expect(rows).toEqual([
      ['1.0', null, null],
      ['0.5', '[]', null],
      [null, '[true]', 'late'],
    ])
    expect(readdirSync(join(path, '..'))).toEqual(['out.parquet'])
    expect(Buffer.from(await writeParquet(iterateWideningRows(), { rowGroupSize: 1 }))).toEqual(readFileSync(path))
  })

  test('a stream takes a late type for a column of nulls, and otherwise asks for `types`', async () => {
    const { stream, chunks } = createCollectingStream()
    await writeParquet(iterateAsync(createRows(null), createRows(7)), { to: stream, rowGroupSize: 1 })
    expect([...((await readParquet(Buffer.concat(chunks))).getChild('a') ?? [])]).toEqual([null, 7n])
    const failingStream = createCollectingStream().stream
    await expect(writeParquet(iterateWideningRows(), { to: failingStream, rowGroupSize: 1 })).rejects.toMatchObject(
      createErrorMatcher('SCHEMA', '`types`'),
    )
    expect(failingStream.destroyed).toBe(true)
  })

  test('single rows may reuse their object, and errors count rows from the start', async () => {
    function* generateReusedRow() {
      const row = { a: 0 }
      for (; row.a < 3; row.a++) yield row
    }
    expect((await writeAndRead(generateReusedRow())).rows.flat()).toEqual(['0', '1', '2'])
    await expect(writeParquet(iterateAsync(createRows(1, 2), createRows('x')))).rejects.toMatchObject(
      createErrorMatcher('SCHEMA', 'Row 3,'),
    )
  })

  test('row groups are bounded in rows and in bytes', async () => {
    const readRowGroupSizes = async (path: string) =>
      (await runQuery(`select row_group_num_rows::int from parquet_metadata('${path}')`)).flat()
    const small = await writeAndRead(iterateAsync(...Array.from({ length: 500 }, (_, i) => createRows(i))), { rowGroupSize: 200 })
    expect(await readRowGroupSizes(small.path)).toEqual([200, 200, 100])
    const path = join(createTestDirectory(), 'long.parquet')
    await writeParquet(createRows(...Array(20).fill('x'.repeat(2 ** 20))), { to: path })
    expect(await readRowGroupSizes(path)).toEqual([16, 4])
  })
})

describe('destinations', () => {
  test('a slow stream applies backpressure to the producer', async () => {
    const { stream, chunks } = createCollectingStream()
    let maxBacklog = 0
    function* generateBatches() {
      for (let i = 0; i < 20; i++) {
        maxBacklog = Math.max(maxBacklog, i - chunks.length)
        yield createRows('x'.repeat(100_000))
      }
    }
    await writeParquet(generateBatches(), { to: stream, rowGroupSize: 1, compression: 'none' })
    expect(maxBacklog).toBeLessThan(3)
    expect(stream.writableFinished).toBe(true)
  })

  test('a web stream gets the same bytes', async () => {
    const chunks: Uint8Array[] = []
    await writeParquet(createRows(1), { to: new WritableStream({ write: (chunk) => void chunks.push(chunk) }) })
    expect(new Uint8Array(Buffer.concat(chunks))).toEqual(await writeParquet(createRows(1)))
  })

  test('a failure or an abort leaves the old file and nothing else', async () => {
    const dir = createTestDirectory()
    const to = join(dir, 'old.parquet')
    writeFileSync(to, 'old')
    const controller = new AbortController()
    async function* generateInterrupted(interrupt: () => void) {
      yield createRows(1)
      interrupt()
      yield createRows(2)
    }
    const cause = new Error('source failed')
    const fail = () => {
      throw cause
    }
    await expect(writeParquet(generateInterrupted(fail), { to, rowGroupSize: 1 })).rejects.toMatchObject({ code: 'INPUT', cause })
    const aborting = generateInterrupted(() => controller.abort())
    await expect(writeParquet(aborting, { to, signal: controller.signal })).rejects.toMatchObject({ code: 'ABORTED' })
    expect([readdirSync(dir), readFileSync(to, 'utf8')]).toEqual([['old.parquet'], 'old'])
  })

  test('a link is written through', async () => {
    const { path } = await writeAndRead(createRows(1))
    symlinkSync(path, `${path}.link`)
    await writeParquet(createRows(2), { to: `${path}.link` })
    expect([lstatSync(`${path}.link`).isSymbolicLink(), (await readBack(path)).rows]).toEqual([true, [['2']]])
  })

  test('metadata reaches the footer', async () => {
    const { path } = await writeAndRead(createRows(1), { metadata: { owner: 'é' } })
    expect(await runQuery(`select decode(key), decode(value) from parquet_kv_metadata('${path}')`)).toEqual([['owner', 'é']])
  })

  test.each([
    [{ to: 5 }, '`to`'],
    [{ codec: 'zstd' }, 'Unknown option "codec"'],
    [{ compressionLevel: 3 }, '`compressionLevel`'],
    [{ encodings: { a: 'RLE' } }, 'RLE cannot hold "a"'],
  ])('%o is refused by name', async (options, text) => {
    await expect(writeParquet(createRows(1), options as never)).rejects.toMatchObject(createErrorMatcher('OPTION', text))
  })
})

test('rows without keys are refused with the option that names the columns', async () => {
  await expect(writeParquet([{}])).rejects.toThrow(/no columns.*`types`/)
})
