import { createReadStream, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Readable } from 'node:stream'
import { pathToFileURL } from 'node:url'
import { openParquet, readParquet } from 'csvhive'
import { describe, expect, test } from 'vitest'
import { createFileTree, readAllRows, readColumnValues, writeChunkBytes, writeWithHyparquet } from './inputs.ts'

const writeOneRow = (n: number) => writeWithHyparquet({ n: [n] })

describe('sources', () => {
  test('bytes, streams, paths and file URLs', async () => {
    const path = join(createFileTree({ 'any [name]': writeOneRow(1) }), 'any [name]')
    const bytes = readFileSync(path)
    const streams = [createReadStream(path, { highWaterMark: 7 }), new Blob([bytes]).stream()]
    for (const source of [path, pathToFileURL(path), bytes, new Uint8Array(bytes).buffer, ...streams]) {
      expect(await readAllRows(source)).toEqual([{ n: 1 }])
    }
  })

  test('a stream too long for memory', async () => {
    const bytes = writeOneRow(1)
    const footerOffset = bytes.length - 8 - bytes.readUInt32LE(bytes.length - 8)
    const gap = Array.from({ length: 20 }, () => Buffer.alloc(1 << 20))
    expect(await readAllRows(Readable.from([bytes.subarray(0, footerOffset), ...gap, bytes.subarray(footerOffset)]))).toEqual([{ n: 1 }])
  })

  test('a directory or a glob, in natural order, without hidden names or other extensions', async () => {
    const hidden = { '_tmp/x.parquet': 'no', '.x.parquet': 'no', '_x.parquet': 'no', _SUCCESS: '' }
    const root = createFileTree({
      'p10.parquet': writeOneRow(10),
      'p2.PQ': writeOneRow(2),
      'sub/p1.parq': writeOneRow(11),
      'p.bin': writeOneRow(3),
      bare: writeOneRow(4),
      ...hidden,
    })
    expect(await readColumnValues(root, 'n')).toEqual([2, 10, 11])
    expect(await readColumnValues(`${root}/**/*`, 'n')).toEqual([2, 10, 11])
    expect(await readColumnValues(`${root}/*.bin`, 'n')).toEqual([3])
    expect(await readColumnValues(root, 'n', { extensions: ['bin', ''] })).toEqual([4, 3])
  })

  test('errors say what to change', async () => {
    const root = createFileTree({ 'a.txt': 'a', 'b/data.parquet': writeOneRow(1) })
    await expect(readParquet(join(root, 'nothing'))).rejects.toThrow(/nothing does not exist/)
    await expect(readParquet(`${root}/*.parquet`)).rejects.toThrow(/has no Parquet files.*`extensions`/)
    await expect(readParquet(root, { columns: ['m'] })).rejects.toThrow(/`columns` names the column "m".* It has "n"/)
    await expect(readParquet(Readable.from(['text']))).rejects.toThrow(/not bytes/)
    await expect(readParquet(7 as never)).rejects.toMatchObject({ code: 'INPUT' })
    await expect(readParquet(root, { column: ['n'] } as never)).rejects.toThrow(/Did you mean `columns`/)
    await expect(readParquet(root, { signal: AbortSignal.abort() })).rejects.toMatchObject({ code: 'ABORTED' })
  })

  test('files must agree on types, and may have their columns in any order or lack some', async () => {
    const root = createFileTree({
      '1.pq': writeWithHyparquet({ a: [1], b: ['x'] }),
      '2.pq': writeWithHyparquet({ b: ['y', null], a: [2, 3] }),
    })
    expect(await readColumnValues(root, 'b')).toEqual(['x', 'y', null])
    writeFileSync(join(root, '3.pq'), writeWithHyparquet({ a: [4], b: [5] }))
    await expect(readParquet(root)).rejects.toThrow(/3.pq has "b" as int32, not string, unlike .*1.pq/)
    writeFileSync(join(root, '3.pq'), writeWithHyparquet({ a: [4], b: ['z'], c: [1] }))
    writeFileSync(join(root, '4.pq'), writeWithHyparquet({ c: [2] }))
    expect((await readParquet(root)).toArray().map((row) => `${row.a} ${row.c}`)).toEqual(['1 null', '2 null', '3 null', '4 1', 'null 2'])
    expect(await readColumnValues(root, 'a', { columns: ['a'], where: { c: null } })).toEqual([1, 2, 3])
    expect(await readColumnValues(root, 'a', { columns: ['a'], where: { c: { gt: 0 } } })).toEqual([4, null])
    writeFileSync(join(root, '4.pq'), writeWithHyparquet({ c: ['two'] }))
    await expect(readParquet(root)).rejects.toThrow(/4.pq has "c" as string, not int32/)
    expect(await readColumnValues(root, 'a', { columns: ['a'] })).toEqual([1, 2, 3, 4, null])
  })
})

describe('directory keys', () => {
  test('keys written by csvhive get their types back, in chunk order', async () => {
    const partitionBy = [
      { name: 'a/b', type: 'string' },
      { name: 'day', type: 'date' },
    ]
    const writeChunk = (n: number) => writeChunkBytes({ n: [n] }, { chunk: n, chunkColumn: '_part', partitionBy })
    const root = createFileTree({
      'a%2Fb=1/day=2024-01-31/_part=10/data.parquet': writeChunk(10),
      'a%2Fb=/day=__HIVE_DEFAULT_PARTITION__/_part=02/data.parquet': writeChunk(2),
      'a%2Fb=%5F_HIVE_DEFAULT_PARTITION__/day=2024-01-31/_part=01/data.parquet': writeChunk(1),
    })
    const day = new Date('2024-01-31')
    expect(await readAllRows(root)).toEqual([
      { n: 1, 'a/b': '__HIVE_DEFAULT_PARTITION__', day, _part: 1n },
      { n: 2, 'a/b': '', day: null, _part: 2n },
      { n: 10, 'a/b': '1', day, _part: 10n },
    ])
    expect((await readParquet(`${root}/*/*/*/*.parquet`, { columns: ['_part'] })).getChildAt(0)?.toArray()).toEqual(
      BigInt64Array.of(1n, 2n, 10n),
    )
  })

  test("other writers' keys are integers only if no text changes", async () => {
    const root = createFileTree({ 'year=-5/zip=007/n=9/a.parquet': writeOneRow(1), 'year=2024/zip=100%/a.parquet': writeOneRow(2) })
    expect(await readAllRows(root)).toEqual([
      { n: 1, year: -5n, zip: '007' },
      { n: 2, year: 2024n, zip: '100%' },
    ])
  })

  test('a key of the wrong type and a newer format are refused', async () => {
    const bytes = writeChunkBytes({ n: [1] }, { chunk: 1 })
    await expect(readParquet(createFileTree({ 'chunk=old/data.parquet': bytes }))).rejects.toThrow(/"chunk" in .*chunk=old.* is not int64/)
    await expect(readParquet(writeChunkBytes({ n: [1] }, { format: 3 }))).rejects.toThrow(/format 3. Upgrade/)
  })
})

describe('openParquet', () => {
  const files = {
    '1.pq': writeWithHyparquet({ n: [1, 2, 3] }, { rowGroupSize: 2, kvMetadata: [{ key: 'k', value: 'v' }] }),
    '2.pq': writeOneRow(4),
  }

  test('gives metadata, chosen row groups and batches', async () => {
    const reader = await openParquet(createFileTree(files))
    expect(reader.metadata).toMatchObject({ rows: 4, files: [{ rows: 3, metadata: { k: 'v' } }, { rows: 1 }] })
    expect(reader.metadata.rowGroups.map(({ file, rows }) => `${file}:${rows}`)).toEqual(['0:2', '0:1', '1:1'])
    expect((await reader.readRowGroups([2, 1, 0])).getChild('n')?.toArray()).toEqual(Int32Array.of(4, 3, 1, 2))
    await expect(reader.readRowGroups([3])).rejects.toThrow(/This source has 3/)
    const sizes = []
    for await (const batch of reader.batches()) sizes.push(batch.numRows)
    expect(sizes).toEqual([2, 1, 1])
  })

  test('batches stay valid after later ones are read', async () => {
    const n = Array.from({ length: 30_000 }, (_, i) => i)
    const table = await readParquet(writeWithHyparquet({ n, text: n.map(String) }, { rowGroupSize: 10_000 }))
    expect([table.batches.length, table.getChild('n')?.toJSON(), table.getChild('text')?.toJSON()]).toEqual([3, n, n.map(String)])
  })

  test('notices a file that is replaced', async () => {
    const root = createFileTree(files)
    const reader = await openParquet(root)
    writeFileSync(join(root, '1.pq'), writeOneRow(9))
    await expect(reader.rows().next()).rejects.toThrow(/1.pq has changed/)
  })
})
