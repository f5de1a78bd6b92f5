import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { writeParquet } from 'csvhive'
import { deserializeTCompactProtocol } from 'hyparquet/src/thrift.js'
import { expect, test } from 'vitest'
import { createTestDirectory, runQuery, toSqlLiteral } from '../support.ts'

test.each([true, false])('floats have their count of NaNs, with dictionary %s', async (dictionary) => {
  const rows = Array.from({ length: 90 }, (_, i) => ({ some: [Number.NaN, 1.5, null][i % 3], none: 0.5, single: Number.NaN, whole: 1 }))
  const bytes = Buffer.from(await writeParquet(rows, { dictionary, types: { single: 'float32' } }))
  const offset = bytes.length - 8 - bytes.readUInt32LE(bytes.length - 8)
  const footer = deserializeTCompactProtocol({ view: new DataView(bytes.buffer, bytes.byteOffset), offset })
  expect(footer.field_4[0].field_1.map((chunk) => chunk.field_3.field_12.field_9)).toEqual([30n, 0n, 90n, undefined])
})

test('a file may have more row groups than an ordinal can count', async () => {
  const path = join(createTestDirectory(), 'many.parquet')
  writeFileSync(
    path,
    await writeParquet(
      Array.from({ length: 32_770 }, () => ({ n: 1 })),
      { rowGroupSize: 1 },
    ),
  )
  expect(await runQuery(`select num_row_groups::int, num_rows::int from parquet_file_metadata(${toSqlLiteral(path)})`)).toEqual([
    [32_770, 32_770],
  ])
})
