import { writeParquet } from 'csvhive'
import fc from 'fast-check'
import Papa from 'papaparse'
import { expect, test } from 'vitest'
import { runCommand } from '../support.ts'

const text = fc.string({ unit: fc.constantFrom(...'ab ,"\n\r\t\\\0\x1f\x7f=é\ufeff\uff1d🌲'), maxLength: 12 })
const shortDecimal = fc.tuple(fc.integer(), fc.nat(8)).map(([digits, scale]) => Number(`${digits}e-${scale}`))
const row = fc.record({
  text: fc.option(text),
  few: fc.option(fc.constantFrom('', ' x', 'y"')),
  x: fc.option(
    fc.oneof(
      shortDecimal,
      fc.double({ noNaN: true, noDefaultInfinity: true }).map((x) => x + 0),
    ),
  ),
  n: fc.option(fc.oneof(fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n), fc.integer().map(BigInt), fc.constantFrom(0n, 999_999_999n, 10n ** 9n))),
  at: fc.option(fc.date({ noInvalidDate: true, min: new Date('-000100-01-01'), max: new Date('+020000-01-01') })),
})
const rows = fc.sample(row, { numRuns: 6000, seed: 15 })
const formatIso = (date: Date) => date.toISOString().replace('.000', '')

async function runCat(format: string) {
  const input = await writeParquet(rows, { types: { x: 'float64', n: 'int64' } })
  return runCommand(['cat', '-', '--format', format], { input }).stdout
}

test('CSV is what papaparse writes of the values', async () => {
  const values = rows.map(({ text, few, x, n, at }) => [
    text,
    few,
    ...[x, n].map((value) => value?.toString() ?? null),
    at && formatIso(at),
  ])
  const expected = Papa.unparse([Object.keys(rows[0]), ...values], { newline: '\n', quotes: (field) => field === '' })
  expect((await runCat('csv')).split('\n')).toEqual(`${expected}\n`.split('\n'))
})

test('JSON lines are what JSON.stringify writes', async () => {
  const formatLine = ({ text, few, x, n, at }) =>
    `${JSON.stringify({ text, few, x }).slice(0, -1)},"n":${n},"at":${JSON.stringify(at && formatIso(at))}}`
  expect((await runCat('jsonl')).split('\n')).toEqual([...rows.map(formatLine), ''])
})
