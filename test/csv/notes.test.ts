import { gzipSync } from 'node:zlib'
import { buildDataset } from 'csvhive'
import { expect, test } from 'vitest'
import { setUp } from '../support.ts'
import { buildAndRead, buildFromText, generateLines } from './read.ts'

const NUMBERED = 'id,name,n\n1,oak,5\n2,elm,6\n3,fir,7\n4,ash,8\n'
const NAMED = 'name,kind,n\noak,a,5\nelm,b,6\nfir,a,7\nash,b,8\n'

test.each([
  ['an end marker', NUMBERED, '>>> End of data <<<\n', [6]],
  ['the terminator of a PostgreSQL dump', NUMBERED, '\\.\n\n', [6]],
  ['a line of underscores above a note', NUMBERED, '________\nRevised\n', [6, 7]],
  ['a padded line', NUMBERED, 'Exported at: 2023-06-14 18:05,,\n', [6]],
  ['a source after a blank line', NAMED, '\nSource: our count, 2020\n', [7]],
  ['a source after an empty row', NAMED, ',,\nSource: our count,,\n,,\n', [7]],
  ['footnotes', NAMED, '\n\nFootnotes:\n1,"Counted by hand, twice."\n\n-----\nhttps://example.com/trees\n', [8, 9, 11, 12]],
  ['a quoted note of two lines', NAMED, '\n"Note: the first line,\nand the second"\nRevised', [7, 9]],
])('%s is skipped and reported with its line', async (_, table, notes, lines) => {
  const [built, clean] = [await buildAndRead(table + notes), await buildAndRead(table)]
  expect([built.rows, built.types]).toEqual([clean.rows, clean.types])
  expect(built.problems.filter(({ kind }) => kind !== 'empty-rows').map(({ kind, line }) => [kind, line])).toEqual(
    lines.map((line) => ['note', line]),
  )
})

test.each([
  ['prose in a column of text with no blank line', `${NAMED}Old Scots pine,,\n`, 5],
  ['a heading that a row follows', `${NAMED}\nPlanted this year:,,\nyew,a,9\n`, 6],
  ['prose above a row with a value past the last column', `${NAMED}\nPlanted this year:,,\n,,,9\n`, 6],
  ['a last date with no values', 'day,n\n"Mon, 1 Jan 2024",1\n"Tue, 2 Jan 2024",2\n"Wed, 3 Jan 2024",2\n\n"Thu, 4 Jan 2024",\n', 4],
  ['a last number with no values', `${NUMBERED}\n5,,\n`, 5],
  ['the last lines of a quoted field', 'id,text\n1,a\n2,b\n3,"c\n\nSource: our count"\n', 3],
  ['the last of rows that all have a blank line above them', 'name,n\n\noak,1\n\nelm,2\n\nfir,3\n\nOld Scots pine,\n', 4],
])('%s is a row', async (_, text, rowCount) => {
  const { result, kinds } = await buildFromText(text)
  expect([result.rows, kinds.includes('note')]).toEqual([rowCount, false])
})

test('`keep` reads notes as rows, and reports them', async () => {
  const { result, kinds } = await buildFromText(`${NUMBERED}Source: our count,,\n`, { keep: ['note'] })
  expect([result.rows, kinds]).toEqual([5, ['closing-note']])
})

test('a line that only looks like the end of the file where a split ends is a row', async () => {
  const groupCount = 3000
  const formatGroup = (i) => `${generateLines(20, (j) => `${i * 20 + j},${'x'.repeat(100)},5`)}\nHeading of group ${i},,`
  const text = `id,name,n\n${generateLines(groupCount, formatGroup)}7,oak,5\n\nSource: our count\n`
  for (const content of [text, gzipSync(text)]) {
    const { input, root } = setUp(content)
    const { rows, problems } = await buildDataset(input, root, { threads: 2 })
    expect([rows, problems.byKind.note]).toEqual([groupCount * 21 + 1, 1])
  }
})
