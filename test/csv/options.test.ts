import type { BuildOptions } from 'csvhive'
import { expect, test } from 'vitest'
import { readBack, runCommand, setUp } from '../support.ts'
import { buildAndRead, buildFromText, generateLines, readFields } from './read.ts'

/** Each case has options, an input, and the expected names and rows, with "|" between fields and "∅" for null. */
const tables: [BuildOptions, string, string[]][] = [
  [{ delimiter: ';' }, 'a,b;c\nx,y;z\n', ['a,b|c', 'x,y|z']],
  [{ delimiter: '<>' }, 'a<>b\nx<y<>"z<>"\n', ['a|b', 'x<y|z<>']],
  [{ delimiter: '§' }, 'a§b\n©§¨\n', ['a|b', '©|¨']],
  [{ delimiter: 'tab' }, 'a\tb,c\nx\ty,z\n', ['a|b,c', 'x|y,z']],
  [{ delimiter: 'none' }, 'a,b\nx,y\n', ['a,b', 'x,y']],
  [{ quote: '~' }, 'a,b\n~x,~~~,"y"\n', ['a|b', 'x,~|"y"']],
  [{ quote: 'none' }, 'a,b\n"x,y"\n', ['a|b', '"x|y"']],
  [{ quote: 'none' }, 'a, b\n"x, y\n', ['a|b', '"x|y']],
  [{ escape: 'backslash' }, 'a,b\nx\\,y,"\\\\\\"\\n"\n', ['a|b', 'x,y|\\"\\n']],
  [{ spaceAfter: false }, 'a, b\nx, y\n', ['a|b', 'x| y']],
  [{ spaceAfter: true }, 'a,b\nx, y\n', ['a|b', 'x|y']],
  [{ comment: '//' }, '//;;;\na,b\n// "\nx,//\n', ['a|b', 'x|//']],
  [{ skip: 2 }, '"x\r\n\ra,b\n1,2\n', ['a|b', '1|2']],
  [{ skip: 0 }, 'Title,,\na,b,c\nx,y,z\n', ['Title|column_2|column_3', 'a|b|c', 'x|y|z']],
  [{ skipFooter: 2 }, 'a,b\n1,2\nTotal,"2\n\nEnd\n\n', ['a|b', '1|2']],
  [{ header: true }, '1,2\n3,4\n', ['1|2', '3|4']],
  [{ header: false }, 'a,b\nx,y\n', ['column_1|column_2', 'a|b', 'x|y']],
  [{ header: ['x', 'y'] }, '1,2\n', ['x|y', '1|2']],
  [{ header: ['x', 'y'] }, 'x,y\n1,2\n', ['x|y', '1|2']],
  [{ header: ['x', 'y'], skip: 1 }, 'a,b\n1,2\n', ['x|y', '1|2']],
  [{ keepEmptyRows: true }, 'a,b\n1,2\n,\n\n', ['a|b', '1|2', '∅|∅']],
  [{ limit: 1 }, 'a,b\n01,2\n1,x,y\n', ['a|b', '01|2']],
  [{ nullValues: ['-', ''] }, 'a,b\n1,NA\n - ,""\n', ['a|b', '1|NA', '∅|∅']],
  [{ trim: true }, 'a,b\n x ," y "\nz, \n', ['a|b', 'x|y', 'z|∅']],
  [{ allText: true, types: { b: 'int32' } }, 'a,b\n1.50,02\n', ['a|b', '1.50|2']],
  [{ columns: ['c', 'a'], rename: { b: 'c' } }, 'a,b,d\n1,2,3\n', ['c|a', '2|1']],
  [{ cleanNames: true }, 'Größe (cm),unitPrice,2020\nx,y,z\n', ['grosse_cm|unit_price|_2020', 'x|y|z']],
  [{ rowNumberColumn: 'a' }, 'a,b\nx,y\n\nz,w\n', ['a_2|b|a', 'x|y|1', 'z|w|2']],
  [{ dateFormat: { b: '%Y%m%d' } }, 'a,b\n20240131,20240131\n', ['a|b', '20240131|2024-01-31']],
]

test.each(tables)('%j on %j', async (options, text, expected) => {
  const { names, rows, kinds } = await buildAndRead(text, options)
  expect([names, ...rows].map((row) => row.map((value) => value ?? '∅').join('|'))).toEqual(expected)
  expect(kinds).toEqual([])
})

test.each<[BuildOptions, string, string]>([
  [{ decimal: ',' }, '1.250', '1250'],
  [{ decimal: ',' }, '1,250', '1.25'],
  [{ decimal: '.' }, '1,250', '1250'],
  [{ thousands: '.' }, '1.250', '1250'],
  [{ thousands: 'space' }, '1 250', '1250'],
  [{ dateFormat: '%m/%d/%Y' }, '03/04/2024', '2024-03-04'],
  [{ dateFormat: '%d/%m/%Y' }, '03/04/2024 10:00', '2024-04-03 10:00:00'],
  [{ dateFormat: '%d-%b-%y' }, '31-Jan-69', '1969-01-31'],
  [{ dateFormat: '%Y.%j' }, '2024.366', '2024-12-31'],
  [{ dateFormat: '%Y年%m月%d日' }, '2024年1月31日', '2024-01-31'],
  [{ dateFormat: '%a, %e %B %Y %I:%M:%S.%f %p %z' }, 'Wed, 31 January 2024 1:05:00.25 PM +0100', '2024-01-31 12:05:00.25+00'],
  [{ timeZone: 'Europe/Berlin' }, '2024-07-01 12:00', '2024-07-01 10:00:00+00'],
  [{ timeZone: 'Europe/Berlin' }, '2024-07-01 12:00Z', '2024-07-01 12:00:00+00'],
  [{ timeZone: 'Europe/Berlin' }, '2024-07-01', '2024-07-01'],
])('%j reads %s as %s', async (options, field, value) => {
  expect(await readFields([field], options)).toMatchObject({ values: [value], kinds: [] })
})

test.each(['%d/%m/%Y', { v: '%d/%m/%Y' }])('the format %j is reported when it gives no dates', async (dateFormat) => {
  expect(await readFields(['01/13/2024'], { dateFormat })).toMatchObject({ values: ['01/13/2024'], kinds: ['date-format'] })
})

test('a format with the day between year and month is not mixed with ISO dates', async () => {
  expect((await readFields(['2024-31-01', '2024-01-31'], { dateFormat: '%Y-%d-%m' })).type).toBe('string')
})

test.each([
  ['2021-03-28 02:30', '2021-03-28 01:30:00+00'],
  ['2021-10-31 02:30', '2021-10-31 00:30:00+00'],
])('%s, when the clocks change, is reported', async (field, value) => {
  expect(await readFields([field], { timeZone: 'Europe/Berlin' })).toMatchObject({ values: [value], kinds: ['clock-change'] })
})

test('a footer is left out when the input is many splits long', async () => {
  const { result, types, kinds } = await buildFromText(`a,b\n${generateLines(600_000, (i) => `${i},1`)}Total,"x\n\nEnd`, { skipFooter: 2 })
  expect([result.rows, types, kinds]).toEqual([600_000, ['int64', 'int64'], []])
})

test.each<BuildOptions>([
  { delimiter: '"' },
  { quote: 'ab' },
  { decimal: ',', thousands: ',' },
  { dateFormat: '%H:%M' },
  { timeZone: 'Mars/Olympus' },
  { types: { missing: 'int64' } },
  { columns: ['missing'] },
  { rename: { a: 'B' } },
])('%j is refused by name', async (options) => {
  await expect(buildFromText('a,b\n1,2\n', options)).rejects.toMatchObject({
    code: 'OPTION',
    message: expect.stringContaining(Object.keys(options)[0]),
  })
})

test('the options are flags of the command', async () => {
  const { input, root } = setUp("Title\nd:n:s\n! note\n03/04/24:1.250:' x '\n05/06/24:-:y\nEnd\n")
  const flags = "--skip 1 --skip-footer 1 --delimiter : --quote ' --comment ! --thousands . --date-format d=%d/%m/%y --null-values - --trim"
  expect(runCommand(['build', input, root, '--strict', ...flags.split(' ')]).status).toBe(0)
  expect((await readBack(root)).rows).toEqual([
    ['2024-04-03', '1250', 'x'],
    ['2024-06-05', null, 'y'],
  ])
})
