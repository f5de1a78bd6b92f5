import { buildDataset } from 'csvhive'
import { expect, test } from 'vitest'
import { expectRejection } from '../fixtures.ts'
import { readBack } from '../support.ts'
import { buildAndRead, buildFromText, readFields } from './read.ts'

const BERLIN = { timeZone: 'Europe/Berlin' }

test.each([
  [
    { dateFormat: { v: '%s' } },
    ['0', '-1.25', '1700000000.5'],
    ['1970-01-01 00:00:00+00', '1969-12-31 23:59:58.75+00', '2023-11-14 22:13:20.5+00'],
  ],
  [{ dateFormat: { v: '%Q' } }, ['1700000000123', '-1'], ['2023-11-14 22:13:20.123+00', '1969-12-31 23:59:59.999+00']],
  [
    { locale: 'de' },
    ['3. März 2015', '15. OKT. 2015', '1-Dez-2015', '5 May 2015'],
    ['2015-03-03', '2015-10-15', '2015-12-01', '2015-05-05'],
  ],
  [{ locale: 'fr_FR' }, ['3 févr. 2015', '1 août 2015', '2 juil. 2015'], ['2015-02-03', '2015-08-01', '2015-07-02']],
  [{ locale: 'ru' }, ['3 января 2015'], ['2015-01-03']],
  [{ locale: 'es', dateFormat: '%d de %B de %Y' }, ['3 de enero de 2015'], ['2015-01-03']],
  [{}, ['2019. 04. 19.', '2019.04.20. 10:15', '19.04.2019.'], ['2019-04-19 00:00:00', '2019-04-20 10:15:00', '2019-04-19 00:00:00']],
  [
    BERLIN,
    ['2024-10-27 02:30 CEST', '2024-10-27 02:30 CET', '2024-01-01 12:00 MEZ'],
    ['2024-10-27 00:30:00+00', '2024-10-27 01:30:00+00', '2024-01-01 11:00:00+00'],
  ],
  [{ timeZone: 'America/New_York', dateFormat: '%a %b %d %T %Z %Y' }, ['Mon Jul 15 10:00:00 EDT 2024'], ['2024-07-15 14:00:00+00']],
])('with %o, %j are dates or times', async (options, fields, values) => {
  expect(await readFields(fields, options)).toMatchObject({ values, kinds: [] })
})

test.each([
  [{}, '3. März 2015'],
  [{ locale: 'fr' }, '3 jui 2015'],
  [{}, '2019-04-19.'],
  [{}, '2024-01-01 12:00 CET'],
  [BERLIN, '2024-01-01 12:00 PST'],
  [BERLIN, '2024-01-01 12:00 CEST'],
  [{ dateFormat: { v: '%s' } }, '1700000000123'],
])('with %o, %s stays text', async (options, value) => {
  expect((await readFields([value], options)).values).toEqual([value])
})

test('Unix time for all columns takes only those that could be times of this century', async () => {
  expect((await buildFromText('id,t,big\n1,1700000000,1700000000\n2,1700000060,5\n', { dateFormat: '%s' })).types).toEqual([
    'int64',
    'timestamptz',
    'int64',
  ])
  await expectRejection(buildFromText('a\n1\n', { locale: 'xx' }), 'OPTION', /`locale`/)
})

test.each([
  ['a,b\n01/02/2024,02/28/2024\n', '2024-01-02'],
  ['a;n\n01.02.2024;2,5\n', '2024-02-01'],
  ['a;n\n01/02/2024;2,5\n', '01/02/2024'],
  ['a;n\n01.02.2024;2.5\n', '01.02.2024'],
  ['a,b,c\n01/02/2024,02/28/2024,28/02/2024\n', '01/02/2024'],
  ['a,b\n01/02/2024,2024-02-28\n', '01/02/2024'],
  ['a,b\n01/02/2024,28/02/24\n', '01/02/2024'],
])('the first date of %j is %s', async (text, value) => {
  expect((await buildAndRead(text)).rows[0][0]).toBe(value)
})

test('another column may resolve the day order late, and the dataset remembers it', async () => {
  const { root } = await buildFromText(`a,b\n${'01/02/2024,01/02/2024\n'.repeat(300_000)}01/02/2024,28/02/2024\n`)
  await buildDataset({ text: 'a,b\n03/04/2024,\n' }, root, { ifExists: 'append' })
  const { rows } = await readBack(root)
  expect([rows[0][0], rows.at(-1)[0]]).toEqual(['2024-02-01', '2024-04-03'])
})
