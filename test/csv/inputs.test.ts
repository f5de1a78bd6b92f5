import { expect, test } from 'vitest'
import { buildAndRead } from './read.ts'

test('each input has its own dialect, and columns are matched by name', async () => {
  const { names, rows, problems, paths } = await buildAndRead(['id,kg\n1,2\n2,3', 'Title\n\nKG;tree;id\r\n2,5;oak;3\r\n4;elm\r\n'], {
    sourceColumn: 'file',
  })
  expect(names).toEqual(['id', 'kg', 'tree', 'file'])
  expect(rows).toEqual([
    ['1', '2.0', null, paths[0]],
    ['2', '3.0', null, paths[0]],
    ['3', '2.5', 'oak', paths[1]],
    [null, '4.0', 'elm', paths[1]],
  ])
  expect(problems).toMatchObject([
    { kind: 'missing-column', source: paths[0], column: 'tree' },
    { kind: 'title', source: paths[1], line: 1 },
    { kind: 'short-row', source: paths[1], line: 5, row: 4 },
  ])
})

test('a part without a header takes the names of the one before', async () => {
  const { names, rows, kinds } = await buildAndRead(['a,b\n1,x\n', '2,y\n3,z\n'])
  expect([names, rows.join(' '), kinds]).toEqual([['a', 'b'], '1,x 2,y 3,z', ['no-header']])
})

test('a quote left open in one input does not reach into the next', async () => {
  expect((await buildAndRead(['a,b\n1,"x', 'a,b\n2,y"\n'])).rows.join(' ')).toBe('1,"x 2,y"')
})

test.each([
  ['a,b\n2,"say \\"y\\""\n', 'say "y"'],
  ["a,b\n2,'y, z'\n", 'y, z'],
  ['a,b\n2, "y, z"\n', 'y, z'],
])('the same header does not hide the other quoting of %j', async (second, value) => {
  expect((await buildAndRead(['a,b\n1,x\n', second])).rows[1]).toEqual(['2', value])
})

test('many small files keep their order, their footers out and their names', async () => {
  const texts = Array.from({ length: 300 }, (_, i) => `id,v\n${i % 50 === 7 ? '' : `${i},${i === 299 ? '007' : '1.50'}\n`}End`)
  const { rows, paths, result } = await buildAndRead(texts, { skipFooter: 1, sourceColumn: 'file', chunkSize: 100 })
  expect(rows).toEqual(paths.flatMap((path, i) => (i % 50 === 7 ? [] : [[String(i), i === 299 ? '007' : '1.50', path]])))
  expect(result.columns[1].reason).toContain(`line 2 of ${paths[299]}`)
})

test('files infer decimal separators and day order together only when they have the same delimiter', async () => {
  const semicolons = 'kg;day\n2,5;31/01/2024\n'
  expect(await buildAndRead([semicolons, 'kg;day\n1.250;01/02/2024\n'])).toMatchObject({ rows: [{}, ['1250.0', '2024-02-01']], kinds: [] })
  expect(await buildAndRead([semicolons, 'kg,day\n1.250,01/02/2024\n'])).toMatchObject({
    rows: [
      ['2.5', '31/01/2024'],
      ['1.25', '01/02/2024'],
    ],
    kinds: ['ambiguous-date'],
  })
  const both = await buildAndRead([`${semicolons}1.250;01/02/2024\n`, 'kg,day\n2.5,01/31/2024\n1.250,01/02/2024\n'])
  expect(both.rows.join(' ')).toBe('2.5,2024-01-31 1250.0,2024-02-01 2.5,2024-01-31 1.25,2024-01-02')
})
