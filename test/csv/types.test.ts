import { describe, expect, test } from 'vitest'
import { buildAndRead, generateLines, readFields } from './read.ts'

const splitValues = (values: string) => values.split(' | ')
const parseValues = (values: string) => splitValues(values).map((value) => (value === '∅' ? null : value))

test.each([
  ['-0 | +1 |  7  | NA | ""', 'int64', '0 | 1 | 7 | ∅ | ∅'],
  ['1,234,567 | 1,250', 'int64', '1234567 | 1250'],
  ['9223372036854775808 | 1', 'decimal(38,0)', '9223372036854775808 | 1'],
  ['9007199254740993 | 0.5', 'decimal(38,1)', '9007199254740993.0 | 0.5'],
  ['0.1234567890123456789', 'decimal(38,19)', '0.1234567890123456789'],
  ['.5 | 1. | 1e5 | -Inf | NaN', 'float64', '0.5 | 1.0 | 100000.0 | -inf | nan'],
  ['1.250 | 1e5', 'float64', '1.25 | 100000.0'],
  ['1,234 | 12.5', 'float64', '1234.0 | 12.5'],
  ['1.234 | 1.012,5', 'float64', '1234.0 | 1012.5'],
  ['1.125 | 2 | 3.375', 'float64', '1.125 | 2.0 | 3.375'],
  ['1.250 | 0', 'float64', '1.25 | 0.0'],
  ['1.250 | 1200', 'float64', '1.25 | 1200.0'],
  ['1 234 | 1\u00a0234,5', 'float64', '1234.0 | 1234.5'],
  ["1'234.5", 'float64', '1234.5'],
  ['0,250 | 1,250', 'float64', '0.25 | 1.25'],
  ['True | FALSE | null', 'boolean', 'true | false | ∅'],
  ['2024/1/31 | Jan 31, 2024 | 31-jan-2024 | 31.1.2024', 'date', '2024-01-31 | 2024-01-31 | 2024-01-31 | 2024-01-31'],
  ['03/04/2024 | 12/25/2024', 'date', '2024-03-04 | 2024-12-25'],
  ['01/01/2024 | 02/02/2024', 'date', '2024-01-01 | 2024-02-02'],
  ['1/31/2024, 1:05\u202fPM | 2/1/2024', 'timestamp', '2024-01-31 13:05:00 | 2024-02-01 00:00:00'],
  ['2024-01-31T10:00:00.123456789', 'timestamp(ns)', '2024-01-31 10:00:00.123456789'],
  ['2024-01-31 10:00:00 +0530 | 2024-01-31 10:00 UTC', 'timestamptz', '2024-01-31 04:30:00+00 | 2024-01-31 10:00:00+00'],
])('%s is %s', async (fields, type, values) => {
  expect(await readFields(splitValues(fields))).toMatchObject({ type, values: parseValues(values), kinds: [] })
})

test.each([
  '007 | 1',
  '-01',
  '+15551234567',
  '1E5 | 2E7',
  '2.5e999 | 1.5',
  '1e-400 | 1.5',
  '1, | 2,',
  '1.5 | 2,5',
  '12345678901234567890 | NaN',
  '1234567890123456789012345678901234567890',
  'true | 1',
  'Y | N',
  'NA | null',
  '4711-1-5',
  '2024.1.5',
  '2023-02-29',
  '13/01/2024 | 01/13/2024',
  '2024-01-31T10:00:00Z | 2024-01-31T10:00:00',
  '2024-01-31 24:00:00',
  '2024-01-31 13:00 PM',
  '9999-01-01 00:00:00.000000001',
  '10:30:00',
])('%s stays text as written', async (values) => {
  expect(await readFields(splitValues(values))).toMatchObject({ type: 'string', values: splitValues(values), kinds: [] })
})

test.each([
  ['1,250 | 3', 'ambiguous-number', '`decimal`'],
  ['1.250 | 3.125 | 2,5', 'ambiguous-number', '`decimal`'],
  ['15.312 | 980', 'ambiguous-number', '`decimal`'],
  ['1.000 | 12', 'ambiguous-number', '`decimal`'],
  ['555 123 456', 'ambiguous-number', '`thousands`'],
  ['03.04.2021', 'ambiguous-date', '`dateFormat`'],
  ['31-Jan-24', 'ambiguous-date', '`dateFormat`'],
])('%s stays text, with a problem that names the option', async (values, kind, option) => {
  const [actual] = splitValues(values)
  const expected = expect.stringContaining(option)
  expect(await readFields(splitValues(values))).toMatchObject({
    values: splitValues(values),
    reason: expected,
    problems: [{ kind, line: 2, row: 1, column: 'v', actual, expected }],
  })
})

test('1.250 is ambiguous only where the file suggests decimal commas', async () => {
  expect((await buildAndRead('a,b\n1.250,2\n')).rows).toEqual([['1.25', '2']])
  expect((await buildAndRead('a;b\n1.250;2.5\n')).rows).toEqual([['1.25', '2.5']])
  expect((await buildAndRead('a;b\n1.250;2\n')).kinds).toEqual(['ambiguous-number'])
  expect((await buildAndRead('a\tb\n1.250\t2,5\n')).kinds).toEqual(['ambiguous-number'])
})

test('a decimal separator that is unusual for the delimiter rescales no other field', async () => {
  expect((await readFields(['1.250', '2,5'], {}, ';')).values).toEqual(['1250.0', '2.5'])
  expect(await readFields(['1,250', '2.5'], {}, ';')).toMatchObject({ values: ['1,250', '2.5'], kinds: ['ambiguous-number'] })
  expect(await readFields(['1.250', '2,5'], { types: { v: 'float64' } })).toMatchObject({ values: [null, '2.5'], kinds: ['misfit'] })
  expect((await buildAndRead('a;b\n1.250;1.5\n2,5;2.5\n')).kinds).toEqual(['ambiguous-number'])
  expect(await readFields(['1.000', '7'], { types: { v: 'int64' } })).toMatchObject({ values: [null, '7'], kinds: ['misfit'] })
})

test.each([
  ['appVersion', '1.10', 'string'],
  ['Version No.', '1.10', 'string'],
  ['icd_code', '250.00', 'string'],
  ['version', '1.5', 'float64'],
  ['cost_per_version', '1.10', 'float64'],
  ['conversion', '1.10', 'float64'],
  ['cross_section', '1.10', 'float64'],
])('a column named %s with %s is %s', async (name, value, type) => {
  expect((await buildAndRead(`${name},n\n1.1,1\n${value},2\n`)).types[0]).toBe(type)
})

test.each([
  ['1 | 2', undefined],
  ['oak | 2', expect.stringContaining('"oak" on line 2')],
  ['oak | elm', undefined],
  ['1 | 2.5', '"2.5" on line 3'],
  ['1 | 007', '"007" on line 3'],
  [' | ', 'no values'],
  ['kg | 1.5 | #DIV/0!', 'would be float64 but for "kg" on line 2, "#DIV/0!" on line 4; for no value, list "#DIV/0!" in `nullValues`'],
  ['yes | no | yes | no | yes | no | 2024-01-31', 'would be date but for "yes" on line 2, "no" on line 3'],
  ['1 | a | b | c | d | e | f', '"a" on line 3'],
])('the reason for %s', async (values, reason) => {
  expect((await readFields(splitValues(values))).reason).toEqual(reason)
})

describe('a declared type', () => {
  test.each([
    ['int32', '007 | 1e3 | 2.0 | -2147483648', '7 | 1000 | 2 | -2147483648', '2.5 | 2147483648 | x'],
    ['int64', '9223372036854775807', '9223372036854775807', '9223372036854775808 | NaN | 1,250'],
    ['float32', '0.1 | 16777216', '0.1 | 16777216.0', '16777217 | 1e39'],
    ['float64', '1.5 | 48213e2', '1.5 | 4821300.0', '9007199254740993 | 2,5 | 1e999'],
    ['decimal(5,2)', '999.99 | -1.5 | 2.500', '999.99 | -1.50 | 2.50', '1000 | 0.001 | Inf'],
    ['boolean', 'TRUE | 0 | 1', 'true | false | true', '2 | maybe'],
    ['date', '2024-01-31 | 2024-01-31 00:00', '2024-01-31 | 2024-01-31', '2024-01-31 10:00 | 03/04/2024 | 2023-02-29'],
    ['time', '9:05 | 1:05:01.5 PM', '09:05:00 | 13:05:01.5', '24:00 | 10'],
    ['timestamp', '2024-01-31', '2024-01-31 00:00:00', '2024-01-31T10:00Z | 2024-01-31 10:00:00.0000001'],
    ['timestamptz', '2024-01-31T10:00+01', '2024-01-31 09:00:00+00', '2024-01-31 10:00'],
    ['list<int64>', '[9007199254740993, null] | []', '[9007199254740993, NULL] | []', '[1.5] | [1 | 1'],
    ['list<list<string>>', '[["a]", "b"], []]', "[['a]', b], []]", '[1]'],
  ])('%s takes what fits exactly and reports the rest', async (type, fitting, values, misfits) => {
    const actualColumn = await readFields([...splitValues(fitting), 'NA', ...splitValues(misfits)], { types: { v: type } })
    expect(actualColumn).toMatchObject({ type, values: [...splitValues(values), null, ...splitValues(misfits).map(() => null)] })
    const first = splitValues(fitting).length + 2
    expect(actualColumn.problems).toMatchObject(
      splitValues(misfits).map((actual, i) => ({
        kind: 'misfit',
        row: first + i,
        column: 'v',
        expected: type,
        actual,
        record: `${actual}\t1`,
      })),
    )
  })

  test('waits for a late field to resolve the day order of earlier ones', async () => {
    const text = `d,n\n${generateLines(270_000, () => '03/04/2024,1')}27/04/2024,2\n`
    const { rows, kinds } = await buildAndRead(text, { types: { d: 'date' } })
    expect([rows[0], rows.at(-1), kinds]).toEqual([['2024-04-03', '1'], ['2024-04-27', '2'], []])
  })
})
