import { readFileSync } from 'node:fs'
import { crc32 } from 'node:zlib'
import { CsvhiveError, readParquet } from 'csvhive'
import fc from 'fast-check'
import { parquetWriteBuffer } from 'hyparquet-writer'
import { describe, expect, test } from 'vitest'
import {
  corruptColumnChunks,
  createFileTree,
  readAllRows,
  readColumnValues,
  writeWithDuckdb,
  writeWithHyparquet,
} from '../../dataset/read/inputs.ts'

const QUERY = `select i * 1000003 as n, i / 8 as x, if(i % 7 = 0, null, 'é' || i) as text, 'k' || i % 5 as kind, i % 3 = 0 as flag,
  if(i % 5 = 0, null, range(i % 3)) as list from range(3000) t(i)`

const expected = Array.from({ length: 3000 }, (_, i) => ({
  n: BigInt(i * 1000003),
  x: i / 8,
  text: i % 7 ? `é${i}` : null,
  kind: `k${i % 5}`,
  flag: i % 3 === 0,
  list: i % 5 ? [0n, 1n].slice(0, i % 3) : null,
}))

describe('codecs and encodings', () => {
  const codecs = ['uncompressed', 'snappy', 'gzip', 'zstd', 'brotli', 'lz4_raw'].map((codec) => `compression ${codec}`)
  test.each([...codecs, 'parquet_version v2'])('%s', async (options) => {
    expect(await readAllRows(await writeWithDuckdb(QUERY, `${options}, row_group_size 2048`))).toEqual(expected)
  })

  test('DELTA_BYTE_ARRAY', async () => {
    const data = ['', 'apple', 'apply', null, 'ap', 'é'.repeat(100), `${'é'.repeat(100)}!`]
    const bytes = parquetWriteBuffer({ columnData: [{ name: 'v', data, type: 'STRING', encoding: 'DELTA_BYTE_ARRAY' }] })
    expect(await readColumnValues(bytes, 'v')).toEqual(data)
  })

  test('any limit gives the first rows of nested columns over many pages', async () => {
    const lists = fc.option(fc.array(fc.option(fc.array(fc.option(fc.string()), { maxLength: 3 })), { maxLength: 3 }))
    const createListElements = (name: string) => [
      { name, repetition_type: 'OPTIONAL' as const, converted_type: 'LIST' as const, num_children: 1 },
      { name: 'list', repetition_type: 'REPEATED' as const, num_children: 1 },
    ]
    const item = { name: 'element', repetition_type: 'OPTIONAL', type: 'BYTE_ARRAY', converted_type: 'UTF8' } as const
    const schema = [{ name: 'root', num_children: 1 }, ...createListElements('v'), ...createListElements('element'), item]
    await fc.assert(
      fc.asyncProperty(fc.array(lists, { minLength: 1, maxLength: 40, size: 'max' }), fc.nat(45), async (v, limit) => {
        const bytes = writeWithHyparquet({ v }, { schema, pageSize: 32, rowGroupSize: 25 })
        expect(await readColumnValues(bytes, 'v', { limit })).toEqual(v.slice(0, limit))
        const table = await readParquet(bytes, { limit })
        expect(JSON.stringify(table.toArray().map((row) => row.v))).toBe(JSON.stringify(v.slice(0, limit)))
      }),
    )
  })

  test('a limit reads no page beyond its rows', async () => {
    const n = Array.from({ length: 1000 }, (_, i) => i)
    const bytes = writeWithHyparquet({ n }, { pageSize: 400, codec: 'UNCOMPRESSED' }).fill(0xff, 2000, 3000)
    expect(await readColumnValues(bytes, 'n', { limit: 10 })).toEqual(n.slice(0, 10))
    await expect(readParquet(bytes)).rejects.toThrow(/corrupt/)
  })
})

describe('damaged files', () => {
  const validFile = writeWithHyparquet({ a: ['first', 'second'] }, { codec: 'UNCOMPRESSED', statistics: false })
  const replaceBytes = (bytes: Buffer, from: string, to: string) => Buffer.from(bytes.toString('latin1').replace(from, to), 'latin1')

  test.each<[string, Uint8Array | string]>([
    ['it is empty', ''],
    ['it is not a Parquet file', 'a,b\n1,2\n3,4\n5,6\n'],
    ['it is truncated', validFile.subarray(0, -10)],
    ['it is truncated or corrupt', Buffer.concat([validFile.subarray(0, 4), validFile.subarray(-20)])],
    ['it is encrypted', Buffer.concat([validFile.subarray(0, -1), Buffer.from('E')])],
    ['its footer is corrupt', Buffer.from(validFile).fill(0xff, validFile.length - 60, validFile.length - 8)],
    ['column "a" of row group 0: the page header at byte 4 is corrupt', corruptColumnChunks(validFile, () => true)],
    ['column "a" of row group 0: it is marked as text, but holds bytes that are not UTF-8', replaceBytes(validFile, 'first', 'f\xffrst')],
  ])('%s', async (cause, content) => {
    const error = await readParquet(createFileTree({ 'bad.parquet': content })).catch((caught) => caught)
    expect([error.code, error.message]).toEqual(['PARQUET', expect.stringContaining(`bad.parquet: ${cause}`)])
  })

  test('a wrong page checksum is caught, unless checksums are off', async () => {
    // The header starts with three one-byte numbers, the last being the page's size. The checksum goes after them.
    const pageEnd = validFile.indexOf('second') + 6
    const crc = crc32(validFile.subarray(pageEnd - validFile[9] / 2, pageEnd)) | 0
    const zigzag = ((crc << 1) ^ (crc >> 31)) >>> 0
    const varint = [0, 7, 14, 21, 28].map((shift) => ((zigzag >>> shift) & 127) | (shift < 28 ? 128 : 0))
    const fileWithChecksum = Buffer.concat([
      validFile.subarray(0, 10),
      Uint8Array.of(0x15, ...varint, validFile[10] - 16),
      validFile.subarray(11),
    ])
    expect(await readColumnValues(fileWithChecksum, 'a')).toEqual(['first', 'second'])
    const damaged = replaceBytes(fileWithChecksum, 'first', 'worst')
    await expect(readParquet(damaged)).rejects.toThrow(/column "a" of row group 0: the page at byte 4 fails its checksum/)
    expect(await readColumnValues(damaged, 'a', { checksums: false })).toEqual(['worst', 'second'])
  })

  test('whatever byte is changed, the result is a table or our error', async () => {
    const bytes = readFileSync(await writeWithDuckdb(`${QUERY} limit 20`, 'compression uncompressed, parquet_version v2'))
    await fc.assert(
      fc.asyncProperty(fc.nat(bytes.length - 1), fc.nat(255), async (offset, byte) => {
        await readParquet(Buffer.from(bytes).fill(byte, offset, offset + 1)).catch((error) => expect(error).toBeInstanceOf(CsvhiveError))
      }),
      { numRuns: 300 },
    )
  })
})
