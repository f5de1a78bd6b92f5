import { Readable } from 'node:stream'
import { gzipSync } from 'node:zlib'
import { buildDataset, readParquet, sniff } from 'csvhive'
import { expect, test } from 'vitest'
import { setUp } from '../support.ts'
import { buildAndRead, buildFromText, generateLines } from './read.ts'

/** Builds a dataset from `text`, and returns two strings: its names and rows, and the kinds of its problems. */
async function buildAndSummarize(text: string | string[], options = {}) {
  const { names, rows, kinds, problems } = await buildAndRead(text, options)
  const records = problems.flatMap(({ record }) => record ?? [])
  for (const record of records) expect([text].flat().join()).toContain(record)
  return [[names, ...rows].map((row) => row.join('|')).join(' / '), kinds.join()]
}

const MYSQL = '+----+------+\n| id | name |\n+----+------+\n|  1 | oak  |\n| 20 | elm  |\n+----+------+\n2 rows in set (0.00 sec)\n\n'
const SKIPPED = {
  'one unit': ['site,depth\n,m\nA,1.5\nB,2.5\n', 'site|depth / A|1.5 / B|2.5', 'subheader'],
  "a questionnaire's questions": [
    'StartDate,Q1,Q2\nStart Date,How old are you?,Any comments?\n"{""Id"":""start""}","{""Id"":""Q1""}","{""Id"":""Q2""}"\n2024-01-02,31,no\n2024-01-03,45,yes\n',
    'StartDate|Q1|Q2 / 2024-01-02|31|no / 2024-01-03|45|yes',
    'subheader,subheader',
  ],
  'a second level of names': ['k,price,price\n,mean,std\na,1.5,2.5\nb,3.5,4.5\n', 'k|price|price_2 / a|1.5|2.5 / b|3.5|4.5', 'subheader'],
  'a title as wide as the table': [
    'Sales report, by region\nregion,total\nnorth,1\nsouth,2\n',
    'region|total / north|1 / south|2',
    'title',
  ],
  'a header again, after a byte order mark': ['a,b\r\nx,y\r\n\ufeffa,b\r\nz,w\r\n', 'a|b / x|y / z|w', 'repeated-header'],
  'a header again, with its units': ['t,v\ns,kg\n1,2\nt,v\ns,kg\n3,4\n', 't|v / 1|2 / 3|4', 'subheader,repeated-header,repeated-header'],
  'a header of two lines again': ['"a\nb",c\n1,2\n"a\nb",c\n3,4\n', 'a\nb|c / 1|2 / 3|4', 'repeated-header'],
  'a header again in one column of numbers': ['n\n1\n2\nn\n3\n4\n5\n', 'n / 1 / 2 / 3 / 4 / 5', 'repeated-header'],
  "MySQL's listing": [MYSQL, 'id|name / 1|oak / 20|elm', 'title,rule,rule,row-count'],
  "psql's listing": [' id | name \n----+------\n  1 | oak\n 20 | elm\n(2 rows)\n\n', 'id|name / 1|oak / 20|elm', 'rule,row-count'],
  "psql's listing of one column": [' id \n----\n  1\n 20\n(2 rows)\n\n', 'id / 1 / 20', 'rule,row-count'],
  'a listing in aligned columns': [
    'id  name\n--  ----\n1   oak\n20  elm\n\n2 rows selected.\n',
    'id|name / 1|oak / 20|elm',
    'rule,row-count',
  ],
  'a Markdown table': ['| id | name |\n|---:|:-----|\n| 1 | oak |\n| 2 | elm |\n', 'id|name / 1|oak / 2|elm', 'rule'],
  'comments with no space': ['#made today\n#by hand\nid,n\n1,2\n#a note\n3,4\n', 'id|n / 1|2 / 3|4', 'title,title,comment'],
  'names and units in comments': ['#day  wind\n#no   m/s\n1 2.5\n2 3.5\n', 'day|wind / 1|2.5 / 2|3.5', 'comment'],
  'names with spaces over rows with tabs': ['#Version: 1\n#Fields: n c\n1\tx\n2\ty\n', 'n|c / 1|x / 2|y', 'title'],
  "a questionnaire's kinds of answer": [
    'id,Score,Notes\n,Response,Open\n1,5,ok\n2,4,bad\n',
    'id|Score|Notes / 1|5|ok / 2|4|bad',
    'subheader',
  ],
  'names in a comment': ['# run 7\n# t,Volts\n1,2\n3,4\n', 't|Volts / 1|2 / 3|4', 'title'],
  'labelled names above other comments': [
    '#path\tconn\n#fields\tts\thost\tn\n#types\ttime\tstring\tcount\n#open now\n1.5\ta\t1\n2.5\tb\t2\n',
    'ts|host|n / 1.5|a|1 / 2.5|b|2',
    'title,comment,comment',
  ],
  'a log that starts again': [
    '#Version: 1.0\n#Fields: day code\n2024-01-01 200\n#Version: 1.0\n#Fields: day code\n2024-01-02 404\n2024-01-03 500\n',
    'day|code / 2024-01-01|200 / 2024-01-02|404 / 2024-01-03|500',
    'title,repeated-header,repeated-header',
  ],
  'Ctrl-Z on a line of its own': ['a,b\r\n1,2\r\n\x1a\r\n', 'a|b / 1|2', 'padding'],
  'more padding than a sample': [`a,b\n1,2\n${'\0'.repeat(300_000)}`, 'a|b / 1|2', 'padding'],
}

test.each(Object.entries(SKIPPED))('%s: skipped, reported, and the same under a sniffed schema', async (_, [text, rows, kinds]) => {
  expect(await buildAndSummarize(text)).toEqual([rows, kinds])
  expect((await buildAndSummarize(text, { schema: await sniff({ text }) }))[0]).toBe(rows)
})

test.each([
  ['a first row that lacks its one value', 'name,age\nBob,unknown\nAl,3\nCy,4\n', 'name|age / Bob|unknown / Al|3 / Cy|4', ''],
  [
    'a first row that lacks them all',
    'name,a,b\nBob,absent,absent\nAl,3,4\nCy,4,5\n',
    'name|a|b / Bob|absent|absent / Al|3|4 / Cy|4|5',
    '',
  ],
  ['a grade that could be a unit', 'name,grade\nBob,A\nAl,3\nCy,4\n', 'name|grade / Bob|A / Al|3 / Cy|4', ''],
  ['a comment for a value', 'name,n\nBob,(did not take it)\nAl,3\nCy,4\n', 'name|n / Bob|(did not take it) / Al|3 / Cy|4', ''],
  ['a first row with one value', 'a,b,c\nlow,high,1\n2,3,4\n5,6,7\n', 'a|b|c / low|high|1 / 2|3|4 / 5|6|7', ''],
  ['a row that is nearly the header', 'a,b\nx,y\na,bb\nA,b\n', 'a|b / x|y / a|bb / A|b', ''],
  ['the name of one column of text', 'word\nname\nword\n---\n(2 rows)\n', 'word / name / word / --- / (2 rows)', ''],
  ['dashes for missing values', 'one,two\n-,-\n1,2\n---,---\n', 'one|two / -|- / 1|2 / ---|---', ''],
  ['fields that start with #', '#id,c\n#1,#ff0\n# 2,#0f0\n3,x\n', '#id|c / #1|#ff0 / # 2|#0f0 / 3|x', ''],
  ['a number sign in a name', '# Staff,Sales\n1,2\n3,4\n', '# Staff|Sales / 1|2 / 3|4', ''],
  ['prose as wide as the table', '# data from Bob\n1 2 3\n4 5 6\n', 'column_1|column_2|column_3 / 1|2|3 / 4|5|6', 'title,no-header'],
  ['a row count in a field', 'a,b\n1,x\n(2 rows),y\n', 'a|b / 1|x / (2 rows)|y', ''],
  ['Ctrl-Z within the rows', 'a,b\n1,x\x1a\n2,y\n', 'a|b / 1|x\x1a / 2|y', ''],
  ['an unnamed first column between bars', '|a|b\n|1|2\nx|3|4\n', 'column_1|a|b / |1|2 / x|3|4', ''],
  ['a formula', 'a,b\n="x"&"y",=1+2\n', 'a|b / ="x"&"y"|=1+2', ''],
  ['a blank before a quote in a row that fits', 'a,b\n1,x\n2, "y" z\n', 'a|b / 1|x / 2| "y" z', ''],
  ['paths that end in a backslash', 'n\tpath\n1\tC:\\\n2\tD:\\\n', 'n|path / 1|C:\\ / 2|D:\\', ''],
  ['an extra last field', 'name\tage\nBob\t3\t4\nAl\t5\t6\n', 'name|age|column_3 / Bob|3|4 / Al|5|6', 'extra-columns'],
  [
    'whole numbers that are data',
    'a,1,2\nb,1.5,2.5\nc,0.5,3.5\n',
    'column_1|column_2|column_3 / a|1.0|2.0 / b|1.5|2.5 / c|0.5|3.5',
    'no-header',
  ],
])('%s stays data', async (_, text, rows, kinds) => {
  expect(await buildAndSummarize(text)).toEqual([rows, kinds])
})

test.each([
  ['subheader', 'a,b\ns,kg\n1,2\n', 'a|b / s|kg / 1|2'],
  ['repeated-header', 'a,b\nx,y\na,b\n', 'a|b / x|y / a|b'],
  ['rule', 'id,no\n--,--\nx,y\n', 'id|no / --|-- / x|y'],
  ['row-count', 'a,b\nx,y\n(1 row)\n', 'a|b / x|y / (1 row)|'],
  ['comment', 'a,b\nx,y\n# z\n', 'a|b / x|y / # z|'],
  ['padding', 'a,b\nx,y\x1a', 'a|b / x|y\x1a'],
  ['formula', 'a,b\n="01",y\n', 'a|b / ="01"|y'],
])('`keep` reads a %s as data', async (kind, text, rows) => {
  expect((await buildAndSummarize(text, { keep: [kind] }))[0]).toBe(rows)
  expect((await buildAndSummarize(text))[0]).not.toBe(rows)
})

test.each([
  ['a tab before a quote', 'a,b,c\n1,\t"x, y",2\n3,\t"z",4\n', {}, 'a|b|c / 1|x, y|2 / 3|z|4'],
  ["Excel's text, also in quotes, empty, and with a comma", '="a",b\n"=""01""",=""\n="x,y",="2"\n', {}, 'a|b / 01| / x,y|2'],
  ['an escaped line break in the last field', '1\ta\\\nb\n2\tc\\\td\n3\te\\\\\n', {}, 'column_1|column_2 / 1|a\nb / 2|c\td / 3|e\\'],
  ['a closing backslash under a given escape', 'n,p\n1,C:\\\n2,D:\\\n', { escape: 'backslash' }, 'n|p / 1|C:\\ / 2|D:\\'],
  ["R's row numbers", '"id" "x"\n"1" 7 2.5\n"2" 8 3.5\n', {}, 'column_1|id|x / 1|7|2.5 / 2|8|3.5'],
  ['names in a line that `comment` ignores', '% t v\n1 2\n% x\n3 4\n', { comment: '%' }, 't|v / 1|2 / 3|4'],
  [
    "a line of Apache's log",
    '192.0.2.1 - - [10/Oct/2023:13:55:36 -0700] "GET /a,b HTTP/1.0" 200 23\n',
    {},
    `${[1, 2, 3, 4, 5, 6, 7, 8].map((i) => `column_${i}`).join('|')} / 192.0.2.1|-|-|[10/Oct/2023:13:55:36|-0700]|GET /a,b HTTP/1.0|200|23`,
  ],
])('%s is read', async (_, text, options, rows) => {
  expect((await buildAndSummarize(text, options))[0]).toBe(rows)
})

test('a file too short to tell takes the dialect of the others, and one that shows its own keeps it', async () => {
  const long = generateLines(6, (i) => `${i} GET /p${i}`)
  const { rows, names } = await buildAndRead(['x PUT /a,b\n', long, '7;GET;/q\n'])
  expect([names.length, rows[0], rows[7]]).toEqual([3, ['x', 'PUT', '/a,b'], ['7', 'GET', '/q']])
})

test('a second file with the same header may have units of its own', async () => {
  expect(await buildAndSummarize(['t,v\n1,2\n', 't,v\ns,kg\n3,4\n'])).toEqual(['t|v / 1|2 / 3|4', 'subheader'])
})

test.each([{}, { partitionBy: 'k' }, { process() {} }])('with %o, each kind is found a million rows in', async (options) => {
  const late = 'k,n,code\n-------\n# note\n1,2,="007"\n1,3,  "a,b"\n\n(1000002 rows)\n\x1a'
  const { problems, result, types, root } = await buildFromText(`k,n,code\n${'1,1,x\n'.repeat(1e6)}${late}`, options)
  expect(problems.map(({ kind, line, record }) => [kind, line, record])).toEqual([
    ['repeated-header', 1_000_002, 'k,n,code'],
    ['rule', 1_000_003, '-------'],
    ['comment', 1_000_004, '# note'],
    ['row-count', 1_000_008, '(1000002 rows)'],
    ['padding', null, '\x1a'],
  ])
  expect([result.rows, types.sort()]).toEqual([1_000_002, ['int64', 'int64', 'string']])
  expect([...(await readParquet(root, { where: { chunk: 2 } })).getChild('code')]).toEqual(['007', 'a,b'])
})

test.each([{}, { partitionBy: 'a' }, { process() {} }])('with %o, a file of no rows still has its lines reported', async (options) => {
  expect((await buildFromText('a,b\n---,---\n\n(0 rows affected)\n', options)).kinds).toEqual(['rule', 'row-count'])
})

test('a stream and an archive lose their padding too', async () => {
  const text = `a,b\n${'1,2\n'.repeat(100_000)}\0\0`
  for (const input of [Readable.from([text]), gzipSync(text)]) {
    const { rows, problems } = await buildDataset(input, setUp('').root)
    expect([rows, problems.first.map(({ record }) => record)]).toEqual([100_000, ['\0\0']])
  }
})

test('a schema whose last column has no name reads row labels as it did when it was made', async () => {
  const columns = [
    ['a', 'string'],
    ['b', 'int64'],
    ['column_3', 'float64'],
  ].map(([name, type]) => ({ name, type }))
  const { types } = await buildFromText('"a","b"\n"r1",1,2.5\n"r2",3,4.5\n', { schema: { columns } })
  expect(types).toEqual(['string', 'int64', 'float64'])
})
