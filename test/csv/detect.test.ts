import { sniff } from 'csvhive'
import { describe, expect, test } from 'vitest'
import { setUp } from '../support.ts'
import * as groups from './hard-files.ts'
import { buildAndRead, generateLines } from './read.ts'

describe.each(Object.entries(groups))('%s', (_, files) => {
  test.each(files)('%s', async (...[, text, names, rows, dialect = {}]) => {
    const { input } = setUp(text)
    const sniffed = await sniff(input)
    expect(sniffed.dialect.header ? sniffed.columns.map(({ name }) => name).join('|') : sniffed.columns.length).toBe(names)
    expect(sniffed).toMatchObject({ rows, dialect })
    expect(
      await sniff(input, { schema: { dialect: sniffed.dialect, columns: sniffed.columns.map(({ name }) => ({ name })) } }),
    ).toMatchObject({
      rows,
      columns: sniffed.columns,
    })
  })
})

test('titles are reported with their line and text', async () => {
  const { problems, result } = await buildAndRead('Trees,,\r\n\r\n"Counted in\r\nMay",,\r\nid,tree,n\r\n1,oak,5\r\n2,elm,6\r\n')
  expect(problems).toMatchObject([
    { kind: 'title', line: 1, row: null, record: 'Trees,,' },
    { kind: 'title', line: 3, row: null, record: '"Counted in\r\nMay",,' },
  ])
  expect(result.dialect.skip).toBe(4)
})

test('a missing header, extra columns and a stray quote in the header are reported', async () => {
  expect((await buildAndRead('1,oak\n2,elm\n')).problems).toMatchObject([{ kind: 'no-header', line: 1, record: '1,oak' }])
  expect(await buildAndRead('id\tn\n1\t5\tx\n2\t6\ty\n')).toMatchObject({ names: ['id', 'n', 'column_3'], kinds: ['extra-columns'] })
  expect((await buildAndRead('id,"tree\n1,oak\n')).problems).toMatchObject([{ kind: 'stray-quote', line: 1, row: null }])
})

test.each([
  [' a ,,A,a_2,chunk\n1,2,3,4,5\n', ['a', 'column_2', 'A_3', 'a_2', 'chunk_2']],
  ['a,b,,\n1,2,,\n', ['a', 'b']],
  ['a,,\n1,,\n1,,3\n', ['a', 'column_2', 'column_3']],
])('names of %j', async (text, names) => {
  expect((await buildAndRead(text)).names).toEqual(names)
})

test.each([
  ['tabs', '\t', 60, 9],
  ['commas', ',', 24, 5],
])('a short table of %s is found under a longer preamble', async (_, delimiter, titleCount, rowCount) => {
  const names = Array.from({ length: 12 }, (_, i) => `probe${'abcdefghijkl'[i]}`)
  const preamble = generateLines(titleCount, (i) => `Setting ${'x'.repeat(i % 7)}   ${i}`)
  const rows = generateLines(rowCount, (i) => names.map((_, j) => i * j).join(delimiter))
  const built = await buildAndRead(`INSTRUMENT LOG\n${preamble}\n${names.join(delimiter)}\n${rows}`)
  expect([built.names, built.rows.length]).toEqual([names, rowCount])
})
