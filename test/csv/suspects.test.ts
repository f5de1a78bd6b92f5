import { expect, test } from 'vitest'
import { buildAndRead, buildFromText, generateLines } from './read.ts'

const generateRows = (count: number) => generateLines(count, (i) => `p${i},${i},${i % 7}`)

test.each([
  ['a header after a blank line', '\nday,views,clicks\nmon,1,2\n', 'second-table'],
  ['a header after an empty row', ',,\nday,views,clicks\nmon,1,2\n', 'second-table'],
  ['a padded title after a blank line', '\nBy day,,\nmon,1,2\n', 'second-table'],
  ['a last row of totals', 'Total,10,20\n', 'totals-row'],
  ['quoted totals above a note', '"Grand total:","10","20"\n\nFrom the shop,,\n', 'totals-row'],
  ['totals in the second field', ',Summe,20', 'totals-row'],
  ['stray quotes on two lines', '"x,1,2\ny",3,4\n', 'suspect-quote'],
])('%s is reported, early or late', async (_, ending, kind) => {
  for (const rowCount of [20, 300_000]) {
    const { problems } = await buildFromText(`page,views,clicks\n${generateRows(rowCount)}${ending}`)
    expect(problems[0]).toMatchObject({ kind, row: rowCount + 1 })
  }
})

test.each([
  ['rows after a blank line', `${generateRows(9)}\n${generateRows(2)}\noak,NA,\n`],
  ['a row named Total among the others', `Total,1,2\n${generateRows(2)}`],
  ['a name that starts with Total', `${generateRows(2)}Total Energies,1,2\n`],
  ['an address with commas', `${generateRows(2)}"4 Elm Row, Headingley\nLeeds, UK",1,2\n`],
])('%s is no problem', async (_, body) => {
  expect((await buildFromText(`page,views,clicks\n${body}`)).kinds).toEqual([])
})

test('a guessed backslash escapes only between quotes, and only where it is doubled throughout', async () => {
  const text = 'a,b\n"say \\"hi\\"",\\\\srv\\\n"\\\\srv\\share","c:\\\\tmp"\n'
  const { rows, result } = await buildAndRead(text)
  expect(rows).toEqual([
    ['say "hi"', '\\\\srv\\'],
    ['\\\\srv\\share', 'c:\\tmp'],
  ])
  expect((await buildAndRead(text, result.dialect)).rows).toEqual(rows)
  expect((await buildAndRead(`${text}"c:\\\\a\\nb",x\n`)).rows[2][0]).toBe('c:\\a\\nb')
  expect((await buildAndRead('a,b\n"say \\"hi\\"",x\\,y\n"b",c\\\\d\n')).rows.map(([, b]) => b)).toEqual(['x,y', 'c\\d'])
})

test('CR CR LF is one line end, in line numbers too', async () => {
  const { rows, problems } = await buildAndRead('a,b\r\r\n1,"x\r\r\ny"\r\r\n2\r\r\n')
  expect([rows[0], problems]).toMatchObject([['1', 'x\r\r\ny'], [{ kind: 'short-row', line: 4 }]])
})

test.each([
  ['name,type\nname,string\nage,int\ncity,string\n', 'name'],
  ['key,English,German\nlanguage,English,German\nyes,Yes,Ja\n', 'key'],
  ['sample,Na\na,140\nb,138\n', 'sample'],
  [`key,value\n${generateLines(60, (i) => `k${i},v${i}`)}key,Key\nlabel,value\n`, 'key'],
  [',name\n0,oak\n1,elm\n', 'column_1'],
])('the header of %j is kept as the header', async (text, first) => {
  const { result } = await buildFromText(text)
  expect([result.dialect.header, result.columns[0].name]).toEqual([true, first])
})
