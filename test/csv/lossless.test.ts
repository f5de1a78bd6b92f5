import { expect, test } from 'vitest'
import { buildAndRead, buildFromText, generateLines } from './read.ts'

const OUTLINE = generateLines(400, (i) => `${Math.ceil(i / 5)}.${((i - 1) % 5) + 1},x`)

test.each([
  ['outline numbers in any order', 'item,t\n2.11,a\n2.1,b\n3.2,c\n2.10,d\n', []],
  ['outline numbers whose tenth comes late', `item,t\n${OUTLINE}80.10,x\n`, []],
  ['a dotted key', 'order_key,t\n17.50,a\n18.25,b\n', []],
  ['only NaN', 'v,t\nNaN,a\nNaN,b\n', []],
  ['lists between tabs', 'v\tt\n1,3\t2.5\n2,4\t3.75\n', ['ambiguous-number']],
  ['clock times between tabs', 'v\tt\n9.30\t2,5\n17.05\t3,75\n', ['ambiguous-number']],
  ['Thai years', 'v,t\n15/01/2567,a\n16/02/2567,b\n', ['ambiguous-date']],
  ['Hijri years with times', 'v,t\n1445-06-12 10:00,a\n1445-07-01 11:00,b\n', ['ambiguous-date']],
])('a column of %s stays text', async (_, text, kinds) => {
  const built = await buildFromText(text)
  expect([built.types[0], built.kinds]).toEqual(['string', kinds])
  expect(built.result.columns[0].reason).toMatch(/on line \d/)
})

test.each([
  ['prices', 'v,t\n2.10,a\n2.5,b\n2.05,c\n2.1,d\n', 'float64'],
  ['even steps', `v,t\n${generateLines(30, (i) => `${(i / 10).toFixed(1)},x`)}3.10,x\n`, 'float64'],
  ['coordinates beside decimal commas', 'v;t\n52.5200;2,5\n13.4050;3,75\n', 'float64'],
  ['quoted decimal commas alone', 'v,t\n"1,3",a\n"2,4",b\n', 'float64'],
  ['INF beside a zero', 'v,t\nINF,a\n0,b\n', 'float64'],
  ['a late number after NaN', `v,t\n${generateLines(300_000, () => 'NaN,a')}1,b\n`, 'float64'],
  ['dates with a far end', 'v,t\n2024-01-31,a\n2500-01-01,b\n', 'date'],
])('a column of %s is typed', async (_, text, type) => {
  const { types, kinds } = await buildFromText(text)
  expect([types[0], kinds]).toEqual([type, []])
})

test('`types` resolves an ambiguity', async () => {
  expect((await buildAndRead('v,t\n1401-11-20,a\n', { types: { v: 'date' }, strict: true })).rows).toEqual([['1401-11-20', 'a']])
  expect((await buildAndRead('v,t\n"1,3",2.5\n', { types: { v: 'float64' }, strict: true })).rows).toEqual([['1.3', '2.5']])
})

test('columns that group thousands determine the separators of the others, unless a column contradicts them', async () => {
  const { rows, result } = await buildAndRead('a;b\n1.204;1.310,25\n980;2,5\n')
  expect([rows[0], result.columns[0].spelling?.decimal]).toEqual([['1204', '1310.25'], ','])
  expect((await buildFromText('a\tb\tc\n1,204\t1,310.25\t2,55\n')).types[0]).toBe('string')
})
