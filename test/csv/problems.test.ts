import { expect, test } from 'vitest'
import { runQuery, toParquetScan } from '../support.ts'
import { buildAndRead, buildFromText, generateLines } from './read.ts'

const damaged = 'id,tree\r\n1,"two\r\nlines"\r\n\r\n2\r\n,\r\n3,fir,spare\r\n4,"yew\r\nx,ash\r\n , \r\n6,"elm"\r\n'

test.each([1, 2, 1000])('each problem has its line, row and record, in chunks of %i', async (chunkSize) => {
  const { problems, paths, rows } = await buildAndRead(damaged, { chunkSize, types: { id: 'int64' } })
  expect(problems).toMatchObject([
    { kind: 'short-row', source: paths[0], line: 5, row: 2, column: null, expected: '2 cells', actual: '1 cell', record: '2' },
    { kind: 'long-row', line: 7, row: 3, actual: '3 cells', record: '3,fir,spare' },
    { kind: 'stray-quote', line: 8, row: 4, record: '4,"yew' },
    { kind: 'misfit', line: 9, row: 5, column: 'id', expected: 'int64', actual: 'x', record: 'x,ash' },
    { kind: 'empty-rows', line: 6, row: null, actual: expect.stringContaining('2 rows') },
  ])
  expect(rows.map(([, tree]) => tree)).toEqual(['two\r\nlines', null, 'fir', '"yew', 'ash', 'elm'])
})

test('problems and reasons do not depend on chunk size or threads', async () => {
  const filler = 'x'.repeat(90)
  const formatRow = (i: number) => (i % 9973 ? `${i},"${filler}\n",${i > 120_000 ? `w${i}` : i}` : `${i},"open,1,extra`)
  const text = `id,note,n\n${generateLines(130_000, formatRow)}`
  const expected = Array.from({ length: 13 }, (_, i) => 9973 * (i + 1)).flatMap((rowNumber, i) =>
    ['stray-quote', 'long-row'].map((kind) => ({ kind, row: rowNumber, line: 2 * rowNumber - i, record: formatRow(rowNumber) })),
  )
  for (const options of [{ threads: 1 }, { threads: 2, chunkSize: 7001 }]) {
    const { problems, result } = await buildFromText(text, options)
    expect(problems).toMatchObject(expected)
    expect(result.columns[2].reason).toBe('"w120001" on line 239990')
  }
})

test('quotes that enclose what look like rows are kept as they stand, and reported', async () => {
  const { rows, problems } = await buildAndRead('id,v\n1,"a\n2,b\n3,c\n4,d"\n5,e\n')
  expect(rows.map(([id]) => id)).toEqual(['1', '5'])
  expect(problems).toMatchObject([{ kind: 'suspect-quote', line: 2, record: '1,"a\n2,b\n3,c\n4,d"' }])
})

test('a stray quote does not pair with an inch mark in another column', async () => {
  const { rows, kinds } = await buildAndRead('a,b,c\n1,"x,y\n2,y,5"\n3,z,z\n')
  expect([rows.map(([, b]) => b), kinds]).toEqual([['"x', 'y', 'z'], ['stray-quote']])
})

// If each open quote caused a search of the rest of the input, this test would far exceed its timeout.
test.each(['"open', '"a""b'])('200,000 rows with %s are each read alone', async (value) => {
  const { result, root } = await buildFromText(`id,v\n${generateLines(200_000, (i) => `${i},${value}`)}`)
  expect(result.problems).toMatchObject({ count: 200_000, byKind: { 'stray-quote': 200_000 }, first: { length: 100 } })
  expect(await runQuery(`select count(distinct id)::int, min(v), max(v) from ${toParquetScan(root)}`)).toEqual([[200_000, value, value]])
})

test('strict and maxProblems name the problem that stopped the job', async () => {
  await expect(buildFromText(damaged, { strict: true })).rejects.toMatchObject({
    code: 'PROBLEMS',
    message: expect.stringContaining('line 5'),
  })
  await expect(buildFromText(damaged, { maxProblems: 1 })).rejects.toThrow(/line 7.*maxProblems/)
  expect((await buildFromText(damaged, { maxProblems: 4 })).result.problems.count).toBe(4)
})
