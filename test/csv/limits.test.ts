import { sniff } from 'csvhive'
import { expect, test } from 'vitest'
import { runQuery, setUp, toParquetScan } from '../support.ts'
import { buildFromText, generateLines } from './read.ts'

const MB = 2 ** 20
const generateWideCsv = (columnCount: number) =>
  ['c', '', ''].map((prefix) => `${Array.from({ length: columnCount }, (_, i) => prefix + i * 2)}\n`).join('')

test.each([0, 300])('a record of 16 MB after %i rows', async (rowCount) => {
  const value = 'some "text", more\n'.repeat(Math.ceil((16 * MB) / 20))
  const { root, kinds } = await buildFromText(`id,v\n${generateLines(rowCount, () => '1,x')}2,"${value.replaceAll('"', '""')}"\n3,y\n`)
  expect(kinds).toEqual([])
  expect(await runQuery(`select id::int, length(v)::int from ${toParquetScan(root)} where id > 1`)).toEqual([
    [2, value.length],
    [3, 1],
  ])
})

test.each([
  ['the first line', '', 1],
  ['a later line', `id,v\n${generateLines(300, () => '1,x')}2,`, 302],
])('a record over 20 MB is refused on %s', async (_, prefix, line) => {
  await expect(buildFromText(`${prefix}${'x'.repeat(21 * MB)}\n3,y\n`)).rejects.toMatchObject({
    code: 'LIMIT',
    message: expect.stringMatching(`line ${line}: .* 20 MB`),
  })
})

test('a quote that nothing closes within the limit is stray', async () => {
  const { result, problems } = await buildFromText(`id,v\n1,"x\n${`2,${'y'.repeat(1021)}\n`.repeat(21 * 1024)}`)
  expect([result.rows, problems]).toMatchObject([21 * 1024 + 1, [{ kind: 'stray-quote', line: 2 }]])
})

test('20,000 columns', async () => {
  const { root, types } = await buildFromText(generateWideCsv(20_000))
  expect(types).toEqual(Array(20_000).fill('int64'))
  expect(await runQuery(`select c0::int, c39998::int from ${toParquetScan(root)}`)).toEqual(Array(2).fill([0, 39_998]))
})

test('over 25,000 columns are refused', async () => {
  await expect(sniff(setUp(generateWideCsv(25_001)).input)).rejects.toMatchObject({
    code: 'LIMIT',
    message: expect.stringContaining('25001 columns'),
  })
})

test.each([
  ['blank lines', '\n \r\n', /empty/],
  ['binary data', Uint8Array.from({ length: 999 }, (_, i) => i * 7), /binary/],
  ['UTF-16 without a byte order mark', Buffer.from('id,n\n1,2\n', 'utf16le'), /utf-16le/],
  ['a legacy byte in the header', Buffer.from('Title\n\ngr\xf6\xdfe,n\n1,2\n', 'latin1'), /line 3.*`encoding`/],
])('a file of %s is refused', async (_, content, message) => {
  await expect(buildFromText(content)).rejects.toThrow(message)
})
