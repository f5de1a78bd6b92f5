import * as arrow from 'apache-arrow'
import { openParquet, readParquet } from 'csvhive'
import * as wasm from 'parquet-wasm/node'
import { describe, expect, test } from 'vitest'
import { readAllRows, readColumnValues, writeWithDuckdb, writeWithHyparquet } from '../../dataset/read/inputs.ts'

const UUID = '00112233-4455-6677-8899-aabbccddeeff'

describe('types', () => {
  test.each<[string, string, unknown]>([
    ['true', 'boolean', true],
    ['(-128)::tinyint', 'int8', -128],
    ['(-32768)::smallint', 'int16', -32768],
    ['(-2147483648)::int', 'int32', -2147483648],
    ['(-9223372036854775808)::bigint', 'int64', -(2n ** 63n)],
    ['255::utinyint', 'uint8', 255],
    ['65535::usmallint', 'uint16', 65535],
    ['4294967295::uinteger', 'uint32', 4294967295],
    ['18446744073709551615::ubigint', 'uint64', 2n ** 64n - 1n],
    ['0.5::float', 'float32', 0.5],
    [`'nan'::double`, 'float64', Number.NaN],
    [`'\ufeffé😀'`, 'string', '\ufeffé😀'],
    [`'\\xFF\\x00'::blob`, 'binary', Uint8Array.of(255, 0)],
    [`'${UUID}'::uuid`, 'uuid', UUID],
    ['(-1.5)::decimal(9,2)', 'decimal(9,2)', '-1.50'],
    ['(-9007199254740993.01)::decimal(18,2)', 'decimal(18,2)', '-9007199254740993.01'],
    [`'-${'9'.repeat(35)}.001'::decimal(38,3)`, 'decimal(38,3)', `-${'9'.repeat(35)}.001`],
    [`date '1969-12-31'`, 'date', '1969-12-31'],
    [`time '23:59:59.000001'`, 'time', '23:59:59.000001'],
    [`'1969-12-31 23:59:59.123'::timestamp_ms`, 'timestamp(ms)', '1969-12-31T23:59:59.123'],
    [`'2024-01-31 10:00:00.123456789'::timestamp_ns`, 'timestamp(ns)', '2024-01-31T10:00:00.123456789'],
    [`'2024-01-31 10:00:00.123456+02'::timestamptz`, 'timestamptz', '2024-01-31T08:00:00.123456Z'],
    ['[[1, null], [], null]', 'list<list<int32>>', [[1, null], [], null]],
    [`{a: [{b: 'x'}, null, {b: null}]}`, 'struct<a:list<struct<b:string>>>', { a: [{ b: 'x' }, null, { b: null }] }],
    ['map {1: [2]}', 'map<int32,list<int32>>', new Map([[1, [2]]])],
  ])('%s is %s', async (expression, type, value) => {
    const path = await writeWithDuckdb(`select if(i = 1, null, ${expression}) as v from range(3) t(i)`)
    expect((await openParquet(path)).schema).toEqual([{ name: 'v', type, nullable: true }])
    expect(await readColumnValues(path, 'v', { timestamps: 'text' })).toEqual([value, null, value])
    const vector = (await readParquet(path)).getChild('v')
    expect([0, 1, 2].map((row) => vector?.isValid(row))).toEqual([true, false, true])
  })

  test('int64 is a number on request, at any depth, and only where that is exact', async () => {
    const path = await writeWithDuckdb('select n, [n] as list from (values (-9007199254740991), (9007199254740993)) t(n)')
    const options = { int64: 'number', where: { n: { lt: 0 } } } as const
    expect(await readAllRows(path, options)).toEqual([{ n: -9007199254740991, list: [-9007199254740991] }])
    expect((await readParquet(path, options)).getChild('n')?.toArray()).toEqual(Float64Array.of(-9007199254740991))
    await expect(readParquet(path, { int64: 'number' })).rejects.toThrow(/"n" of .*data.parquet holds 9007199254740993.*`int64`/)
  })

  test('a timestamp is a Date only where that is exact', async () => {
    const path = await writeWithDuckdb(`from (values (timestamp '2024-01-01 00:00:00.001'), (timestamp '2024-01-01 00:00:00.0001')) t(at_)`)
    expect(await readColumnValues(path, 'at_', { limit: 1 })).toEqual([new Date('2024-01-01T00:00:00.001Z')])
    await expect(readAllRows(path)).rejects.toThrow(/"at_".*`timestamps`/)
  })

  test('no rows keep the schema', async () => {
    const table = await readParquet(await writeWithDuckdb(`select 1 as a, ['x'] as b limit 0`))
    expect([table.numRows, table.schema.fields.map(String)]).toEqual([0, ['a: Int32', 'b: List<Utf8>']])
  })

  test('zones and dictionaries come back from a stored Arrow schema', async () => {
    const zoned = new arrow.TimestampMillisecond('Asia/Tokyo')
    const original = new arrow.Table({
      at: arrow.vectorFromArray([0, null, 5], zoned),
      times: arrow.vectorFromArray([[1], [], [2]], new arrow.List(new arrow.Field('item', zoned, true))),
      kind: arrow.vectorFromArray(['b', null, 'b'], new arrow.Dictionary(new arrow.Utf8(), new arrow.Int32())),
    })
    const table = await readParquet(wasm.writeParquet(wasm.Table.fromIPCStream(arrow.tableToIPC(original))))
    expect(table.schema.fields.map(String)).toEqual(original.schema.fields.map(String))
    expect(JSON.stringify(arrow.tableFromIPC(arrow.tableToIPC(table)).toArray())).toBe(JSON.stringify(original.toArray()))
  })

  test('a column that no type holds is named, and the others can be read', async () => {
    const schema = [
      { name: 'root', num_children: 2 },
      { name: 'a', type: 'INT32' as const },
      { name: 'huge', type: 'BYTE_ARRAY' as const, converted_type: 'DECIMAL' as const, precision: 90, scale: 0 },
    ].map((element) => ({ ...element, repetition_type: 'REQUIRED' as const }))
    const bytes = writeWithHyparquet({ a: [1], huge: [1n] }, { schema })
    await expect(readParquet(bytes)).rejects.toThrow(/column "huge".*DECIMAL\(90,0\).*`columns`/)
    expect(await readAllRows(bytes, { columns: ['a'] })).toEqual([{ a: 1 }])
  })
})

describe('INT96', () => {
  /** Returns a file with one INT96 value. No available writer supports INT96, so this patches the type of a 12-byte column. */
  function writeInt96File(day: number, nanoseconds: bigint, keys: string[] = []) {
    const value = Buffer.alloc(12)
    value.writeBigInt64LE(nanoseconds)
    value.writeInt32LE(2_440_588 + day, 8)
    const bytes = writeWithHyparquet(
      { at: [value] },
      {
        schema: [
          { name: 'root', num_children: 1 },
          { name: 'at', type: 'FIXED_LEN_BYTE_ARRAY', type_length: 12, repetition_type: 'REQUIRED' },
        ],
        kvMetadata: keys.map((key) => ({ key, value: '{}' })),
      },
    )
    bytes[bytes.lastIndexOf(Buffer.from('150e1518', 'hex')) + 1] = 6
    return bytes
  }
  const text = { timestamps: 'text' } as const
  const lastDay = Date.UTC(9999, 11, 31) / 86_400_000

  test('keeps nanoseconds, and never rounds them', async () => {
    expect(await readColumnValues(writeInt96File(-1, 1n), 'at', text)).toEqual(['1969-12-31T00:00:00.000000001'])
    await expect(readParquet(writeInt96File(-1, 1n), { int96: 'us' })).rejects.toThrow(/finer than the unit us/)
  })

  test('reaches far dates in microseconds, which is the default for files from Spark', async () => {
    await expect(readParquet(writeInt96File(lastDay, 0n))).rejects.toThrow(/too far from 1970.*`int96` to us/)
    const fromSpark = writeInt96File(lastDay, 1000n, ['org.apache.spark.sql.parquet.row.metadata'])
    expect(await readColumnValues(fromSpark, 'at', text)).toEqual(['9999-12-31T00:00:00.000001'])
  })
})
