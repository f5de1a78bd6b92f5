import { buildDataset, sniff } from 'csvhive'
import { expect, test } from 'vitest'
import { expectRejection } from '../fixtures.ts'
import { setUp } from '../support.ts'
import { buildAndRead, buildFromText, generateLines } from './read.ts'

test.each([
  [
    'two kinds of quote',
    `'a',b\n'1,"x"',"it's\n""2"" x"\n'y''s',z\n`,
    [
      ['1,"x"', `it's\n"2" x`],
      ["y's", 'z'],
    ],
  ],
  [
    'tildes',
    '~a~,~b~\n~1, x~,~~\n~y~,~z~\n',
    [
      ['1, x', ''],
      ['y', 'z'],
    ],
  ],
  [
    'a text dump',
    'a\tb\n"x"\\ty\t\\N\n\\\\N\tD:\\\\new\\r\\n\n',
    [
      ['"x"\ty', null],
      ['\\N', 'D:\\new\r\n'],
    ],
  ],
  [
    'paths beside \\N',
    'a\tb\nC:\\new\t\\N\nx\ty\n',
    [
      ['C:\\new', '\\N'],
      ['x', 'y'],
    ],
  ],
  [
    'an escaped line break between quotes',
    'a,b\n"say \\"hi\\"","x\\\ny"\n"c","d"\n',
    [
      ['say "hi"', 'x\ny'],
      ['c', 'd'],
    ],
  ],
  [
    'blanks after closing quotes',
    'a,b\n"x,1" \t,"y"\t\n"z"\t,w\n',
    [
      ['x,1', 'y'],
      ['z', 'w'],
    ],
  ],
])('a file with %s is read, also under its sniffed schema', async (_, text, rows) => {
  expect(await buildAndRead(text)).toMatchObject({ names: ['a', 'b'], rows, kinds: [] })
  expect((await buildAndRead(text, { schema: await sniff({ text }) })).rows).toEqual(rows)
})

test('a delimiter between quotes does not outweigh the one between fields', async () => {
  const text = `note;id;tag\n${generateLines(100, (i) => `"${generateLines(14, () => '1,lorem,2024-01-31,x')}end";${i};t${'x'.repeat(6000)}`)}`
  expect(await sniff({ text })).toMatchObject({ rows: 100, dialect: { delimiter: ';' } })
})

test.each(['3,c,"x\ny",extra', 'c,d,"x\ny,z",extra'])('the long row %j is one row', async (record) => {
  const { result, problems } = await buildFromText(`k,a,b\n${generateLines(20, (i) => `${i},a,b`)}${record}\n4,d,e\n`)
  expect([result.rows, problems]).toMatchObject([22, [{ kind: 'long-row', record }]])
})

test.each([
  ['{"a": 1, "b": [2, 3]}\n{"a": 2}\n', 'JSON lines'],
  ['[1,2]\n[3,4]\n', 'JSON lines'],
  ['{\n  "rows": [\n    {"a": null}\n  ]\n}', 'a JSON document'],
  [JSON.stringify(Array.from({ length: 200_000 }, (_, i) => ({ id: i, name: 'a b' }))), 'a JSON document'],
])('JSON is refused by name (%#), unless `delimiter` is given', async (text, kind) => {
  const { input, root } = setUp(text)
  await expectRejection(buildDataset(input, root), 'INPUT', `is ${kind}, not delimited text`)
  expect((await buildDataset(input, root, { delimiter: 'none', header: false })).rows).toBe(text.trimEnd().split('\n').length)
})

test.each(['{"a":1}\t5\n{"a":2}\t6\n', '[Data]\nid,n\n1,5\n2,6\n', '[1],n\n1,5\n2,6\n'])('%j is no JSON', async (text) => {
  expect((await buildFromText(text)).result).toMatchObject({ rows: 2, columns: { length: 2 } })
})

test.each([
  ['qualified numbers', 'k,a,b,c\nP1,1.2*,10-20,>5\nP2,1,2,3\nP3,4,5,6\n', 3, []],
  ['qualified numbers alone', 'a,b\n<0.5,~3\n1,2\n4,5\n', 3, []],
  ['a unit under an empty key', 'area,2019,2020\n,Persons,\nNorth,1,2\nSouth,4,5\n', 2, ['subheader']],
  ['names in another language', 'a,b,c,d,e\nTag,Art,Dauer,Stand,Kennung\n2024-01-02,1,2,3,x\n2024-01-03,4,5,6,y\n', 2, ['subheader']],
  ['field formats', 'k,a,b\n5s,15n,8n\nP2,1,2\nP3,4,5\n', 2, ['subheader']],
  ['two words', 'k,a,b\nP1,trace,absent\nP2,1,2\nP3,4,5\n', 3, ['suspect-header']],
])('a first row of %s is skipped only on proof', async (_, text, rowCount, kinds) => {
  const built = await buildFromText(text)
  expect([built.result.rows, built.kinds]).toEqual([rowCount, kinds])
})

test('a spaced table under prose is found, though its last rows have a trailing comment', async () => {
  const rows = generateLines(20, (i) => `  ${1990 + i}   1    8.${i}   ${i > 16 ? '5  Provisional' : '5'}`)
  const { names, rows: stored } = await buildAndRead(`Hill station\nEstimates are marked with a star.\n  yyyy  mm   tmax  af\n${rows}`)
  expect([names, stored.length]).toEqual([['yyyy', 'mm', 'tmax', 'af'], 20])
})

test('one column whose lines split alike is reported', async () => {
  const { result, problems } = await buildFromText('colour\nred;big;new\nblue;small;old\ngreen;big;old\n')
  expect([result.columns.length, problems]).toMatchObject([1, [{ kind: 'one-column', actual: expect.stringContaining('";"') }]])
})

test('a word for a missing value in the first row does not hide the names in a comment', async () => {
  const rows = generateLines(8, (i) => `${i} ${i % 4 === 1 ? 'MM' : '2.5'} ${i % 4 === 1 ? 'MM' : '7'}`)
  expect((await buildAndRead(`#day wind wave\n#no m/s m\n${rows}`)).names).toEqual(['day', 'wind', 'wave'])
})

test('rows that have a value in common with all the others are neither titles nor a header', async () => {
  const { result } = await buildFromText(`A;01;Crops\nA;01.1;Grain\n${generateLines(9, (i) => `A;01.11.1${i};Kind ${i}`)}`)
  expect([result.rows, result.dialect.header]).toEqual([11, false])
})

test('lines of settings between the header and the rows are reported', async () => {
  const { problems } = await buildFromText(`Label;Index\nid;010537\nUpdated;05/04/2022\n${generateLines(9, (i) => `2022-0${i};9${i}.5`)}`)
  expect(problems).toMatchObject([{ kind: 'suspect-header', line: 2 }])
})
