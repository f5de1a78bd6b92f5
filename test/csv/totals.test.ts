import { gzipSync } from 'node:zlib'
import { buildDataset } from 'csvhive'
import { expect, test } from 'vitest'
import { runCommand, setUp } from '../support.ts'
import { buildAndRead, buildFromText, generateLines } from './read.ts'

const listProblems = (problems) => problems.map(({ kind, line, record }) => `${kind} ${line} ${record}`)

test.each([
  ['amounts', 'item,paid\na,"$1,200.50"\nb,($0.25)\nc,$3.00\n', 'TOTAL:,"$1,203.25"'],
  ['decimal commas', 'id;paid\n1;1.200,5\n2;0,25\n', 'Summe;1.200,75'],
  ['a rounded sum', 'id,share\n1,0.333\n2,0.333\n3,0.333\n', 'Total,1.0'],
  ['a label in a later column', 'id,item,n\n1,a,2\n2,b,NA\n3,c,5\n', ',Grand total,7'],
  ['a longer label', 'id,n\n1,2\n2,5\n', 'Total for May,7'],
  ['a Chinese label', 'id,n\n1,2\n2,5\n', '合计,7'],
])('a row of totals with %s is skipped and reported', async (_, table, totals) => {
  const { result, problems } = await buildFromText(`${table}${totals}\n`)
  const rowCount = table.split('\n').length - 2
  expect([result.rows, listProblems(problems)]).toEqual([rowCount, [`totals ${rowCount + 2} ${totals}`]])
})

test.each([
  ['one number differs', 'Total,3,12', ['totals-row']],
  ['it has no label', 'c,3,11', []],
  ['a row of text follows it', 'Total,3,11\nc,x,y', ['totals-row']],
])('the last row is kept if %s', async (_, ending, kinds) => {
  const built = await buildFromText(`k,a,b\na,1,5\nb,2,6\n${ending}\n`)
  expect([built.result.rows, built.kinds]).toEqual([2 + ending.split('\n').length, kinds])
})

test('the notes under a row of totals are skipped with it, unless `keep` lists both', async () => {
  const text = 'id,note,n\n1,"a\nb",5\n2,c,6\nTotal,,11\n\nSource: our count,,\n'
  const { types, problems } = await buildFromText(text)
  expect([types[0], listProblems(problems)]).toEqual(['int64', ['totals 5 Total,,11', 'totals 7 Source: our count,,']])
  expect((await buildAndRead(text, { keep: ['totals', 'note'] })).rows.map(([id]) => id)).toEqual(['1', '2', 'Total', 'Source: our count'])
})

const LARGE = `id,zone,paid,note\n${generateLines(200_000, (i) => `${i},z${i % 3},0.10,${'x'.repeat(50)}`)}Total,,20000.00,\n`

test.each([
  ['a plain file', LARGE, {}],
  ['partitions', LARGE, { partitionBy: 'zone' }],
  ['an archive and a hook', gzipSync(LARGE), { process() {} }],
])('totals are proved over several splits, with %s', async (_, content, options) => {
  const { input, root } = setUp(content)
  const { rows, columns, problems } = await buildDataset(input, root, { threads: 2, ...options })
  expect([rows, columns[0].type, listProblems(problems.first)]).toEqual([200_000, 'int64', ['totals 200002 Total,,20000.00,']])
})

test('totals are proved on standard input', () => {
  const { stdout } = runCommand(['build', '-', setUp('').root, '--json'], { input: LARGE })
  expect(JSON.parse(stdout)).toMatchObject({ rows: 200_000, problems: { byKind: { totals: 1 } } })
})

test.each([
  ['a,n\nx,1\ny,2\nPrinted on 5 May,\n', ['closing-note']],
  ['a,n,m\nx,1,2\ny,2,3\n数据来源：某某,,\n', ['closing-note']],
  ['day,n\n2024-01-02,1\n2024-01-03,2\n2024-01-04,2\n2024-01-05,1\nAccount Total,9\n', ['totals-row']],
  ['a,n\nx,1\ny,2\nAnn Lee,\n', []],
])('the last row of %j is kept, and reported as %j', async (text, kinds) => {
  const built = await buildFromText(text)
  expect([built.result.rows, built.kinds]).toEqual([text.split('\n').length - 2, kinds])
})
