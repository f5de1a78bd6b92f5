import { expect, test } from 'vitest'
import { runQuery, toParquetScan } from '../support.ts'
import { buildFromText, readFields } from './read.ts'
import { createTableRandom, type Random } from './tables.ts'

/** Builds a column of `count` fields from `drawField`, and returns the fields, the type, and the DuckDB `expression` of each value. */
async function buildColumn(count: number, drawField: (random: Random) => string, expression: string, options = {}) {
  const random = createTableRandom(count)
  const values = Array.from({ length: count }, () => drawField(random))
  const { root, types } = await buildFromText(`v\n${values.join('\n')}\n`, { delimiter: '\t', ...options })
  return {
    fields: values,
    type: types[0],
    values: (await runQuery(`select ${expression} from ${toParquetScan(root)}`)).map(([value]) => value),
  }
}

const drawSign = ({ pick }: Random) => pick(['', '-'])

/** Returns the exact midpoint between two adjacent doubles, or a number that differs from it by 1 in the last digit. */
function drawHalfway(random: Random) {
  const odd = 2n ** 53n + BigInt(random.digits(15)) * 2n + 1n
  const power = random.int(-60, 40)
  const digits = String((power < 0 ? odd * 5n ** BigInt(-power) : odd << BigInt(power)) + BigInt(random.int(-1, 1)))
  return `${digits[0]}.${digits.slice(1)}e${digits.length - 1 + Math.min(power, 0)}`
}

test.each<[string, (random: Random) => string]>([
  ['short', (r) => `${drawSign(r)}${r.int(0, 99_999)}.${r.digits(r.int(1, 9))}`],
  ['of 17 digits', (r) => `${drawSign(r)}${r.int(1, 9)}.${r.digits(16)}`],
  ['small', (r) => `0.${'0'.repeat(r.int(0, 30))}${r.digits(17)}`],
  ['with exponents', (r) => `${drawSign(r)}${r.int(1, 9)}.${r.digits(r.int(1, 35))}${r.pick(['e', 'E'])}${r.int(-322, 307)}`],
  ['halfway between two doubles', drawHalfway],
])('floats equal Number(): %s', async (_, value) => {
  const { fields, type, values } = await buildColumn(20_000, value, 'v')
  expect(type).toBe('float64')
  expect(fields.filter((text, i) => values[i] !== Number(text))).toEqual([])
})

test('whole numbers equal BigInt()', async () => {
  const drawEdge = (r: Random) => r.pick([2n ** 31n, 2n ** 32n, 10n ** 15n, 2n ** 53n, 2n ** 63n - 3n]) + BigInt(r.int(-2, 2))
  const value = (r: Random) => String(BigInt.asIntN(64, (r.chance(0.2) ? drawEdge(r) : BigInt(r.digits(r.int(1, 20)))) * r.pick([1n, -1n])))
  const { fields, type, values } = await buildColumn(20_000, value, 'v::varchar')
  expect([type, values]).toEqual(['int64', fields])
})

test('decimals keep every digit', async () => {
  const { fields, type, values } = await buildColumn(
    5000,
    (r) => `${drawSign(r)}${r.int(1, 9)}${r.digits(r.int(0, 33))}.${r.digits(4)}`,
    'v::varchar',
  )
  expect([type, values]).toEqual(['decimal(38,4)', fields])
})

const drawInstant = ({ int }: Random) => new Date(int(Date.parse('0001-01-02T00:00Z'), Date.parse('9999-12-30T00:00Z'))).toISOString()

test.each<[string, (iso: string) => string]>([
  ['$1-$2-$3', (value) => value],
  ['$3.$2.$1', (value) => value.split('.').reverse().join('-')],
  ['$2/$3/$1', (value) => value.replace(/(..).(..).(.*)/, '$3-$1-$2')],
])('dates spelled %s equal Date', async (spelling, toIso) => {
  const { fields, type, values } = await buildColumn(
    10_000,
    (r) => drawInstant(r).replace(/(....)-(..)-(..).*/, spelling),
    'epoch_ms(v)::double',
  )
  expect([type, values]).toEqual(['date', fields.map((value) => Date.parse(toIso(value)))])
})

test('timestamps with offsets equal Date', async () => {
  const value = (r: Random) => drawInstant(r).replace('Z', r.pick(['Z', '+05:30', '-03:30', '+14:00', '-00:45']))
  const { fields, type, values } = await buildColumn(10_000, value, 'epoch_ms(v)::double')
  expect([type, values]).toEqual(['timestamptz', fields.map((text) => Date.parse(text))])
})

test.each(['America/New_York', 'Australia/Lord_Howe'])('times in %s print back as written', async (timeZone) => {
  const formatter = new Intl.DateTimeFormat('sv', { timeZone, dateStyle: 'short', timeStyle: 'medium' })
  const { fields, values } = await buildColumn(3000, ({ int }) => formatter.format(int(1.6e12, 1.7e12)), 'epoch_ms(v)::double', {
    timeZone,
  })
  expect(values.map((value) => formatter.format(value as number))).toEqual(fields)
})

test('a null word among repeated text leaves no trace in the dictionary', async () => {
  const fields = Array.from({ length: 300 }, (_, i) => ['ash', 'none', 'yew'][i % 3])
  const { values } = await readFields(fields, { nullValues: ['none'] })
  expect(values).toEqual(fields.map((value) => (value === 'none' ? null : value)))
})

test('a date is not mistaken for the damaged one before it', async () => {
  const { values } = await readFields(['May 12, 201?', 'May 12, 2019'], { types: { v: 'date' } })
  expect(values).toEqual([null, '2019-05-12'])
})

test('a number that overflows through its many digits stays text', async () => {
  const values = ['1.5', `${'9'.repeat(70)}.5e+245`]
  expect(await readFields(values)).toMatchObject({ type: 'string', values })
})
