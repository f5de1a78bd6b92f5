import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { buildDataset, sniff, writeDataset } from 'csvhive'
import { describe, expect, test } from 'vitest'
import { expectRejection } from '../fixtures.ts'
import { readBack, runCommand, runQuery, setUp, toSqlLiteral } from '../support.ts'

const createInput = (value: string, delimiter = '\t') => ({ text: `v${delimiter}k\n${value}${delimiter}a\n` })
const readValues = async (root: string) => (await readBack(root)).rows.map(([value]) => value)

const storedSpellings = [
  ['1.250,5', {}, '1.250', '1250.0'],
  ['1,250.5', {}, '1,250', '1250.0'],
  ['1.250', {}, '3.500', '3.5'],
  ['7', { decimal: ',' }, '1.250', '1250'],
  ['7', { thousands: '.' }, '1.250', '1250'],
  ['31/01/2024', {}, '01/02/2024', '2024-02-01'],
  ['01/31/2024', {}, '01/02/2024', '2024-01-02'],
  ['31-01-24', { dateFormat: { v: '%d-%m-%y' } }, '01-02-24', '2024-02-01'],
  ['2024-01-31 10:00', { timeZone: 'Asia/Tokyo' }, '2024-02-01 10:00', '2024-02-01 01:00:00+00'],
  ['7', { nullValues: ['-999'] }, '-999', null],
  ['x', { trim: true }, ' y ', 'y'],
] as const

describe.each(storedSpellings)('after %s with %j, %s is %s', (first, options, later, value) => {
  test.each([{}, { process() {} }, { partitionBy: 'k' }])('in an append with %o, also after other appends', async (mode) => {
    const { root } = setUp('')
    await buildDataset(createInput(first), root, { ...options, ...mode })
    await buildDataset(createInput(''), root, { ...mode, ifExists: 'append' })
    await writeDataset([{ v: null, k: 'a' }], root, { ifExists: 'append' })
    await buildDataset(createInput(later), root, { ...mode, ifExists: 'append', strict: true })
    expect((await readValues(root)).at(-1)).toBe(value)
  })

  test('under its schema', async () => {
    const { root } = setUp('')
    const schema = JSON.parse(JSON.stringify(await sniff(createInput(first), options)))
    await buildDataset(createInput(later), root, { schema, strict: true })
    expect(await readValues(root)).toEqual([value])
  })
})

test('the schema file of the command keeps the spelling, and a wrong one is refused', async () => {
  const { dir, input, root } = setUp(createInput('1.250,5').text)
  const schema = join(dir, 'schema.json')
  writeFileSync(schema, runCommand(['sniff', input, '--json']).stdout)
  runCommand(['build', '-', root, '--schema', schema], { input: createInput('1.250').text })
  expect(await readValues(root)).toEqual(['1250.0'])
  await expectRejection(
    sniff(input, { schema: { columns: [{ name: 'v', spelling: { decimal: ';' } }] } }),
    'OPTION',
    /wrong spelling.decimal/,
  )
})

test.each([{}, { process() {} }])(
  'with %o, a stored spelling resolves nothing for another delimiter, or once files have disagreed',
  async (hook) => {
    const { root } = setUp('')
    const append = (input, options = {}) => buildDataset(input, root, { ifExists: 'append', ...hook, ...options })
    await append(createInput('2,5', ';'))
    await expectRejection(append(createInput('1.250', ',')), 'SCHEMA', /"v".*`decimal`/)
    await append(createInput('3.5', ';'))
    await expectRejection(append(createInput('1.250', ';')), 'SCHEMA', /`decimal`/)
    await append(createInput('1.250', ';'), { decimal: '.' })
    await append(createInput('2.250', ';'))
    expect(await readValues(root)).toEqual(['2.5', '3.5', '1.25', '2.25'])
  },
)

test('an append refuses 1.000 in a column of whole numbers, and a version that a number would alter', async () => {
  const { root } = setUp('')
  const append = (row: string) => buildDataset({ text: `n,version\n${row}\n` }, root, { ifExists: 'append' })
  await append('980,1.1')
  await expectRejection(append('1.000,1.2'), 'SCHEMA', /column "n".*`decimal`/)
  await expectRejection(append('1,1.10'), 'SCHEMA', /column "version"/)
})

test('an append keeps the Parquet options, unless it gives others', async () => {
  const { root } = setUp('')
  await buildDataset(createInput('1'), root, { compression: 'zstd', compressionLevel: 19, encodings: { V: 'DELTA_BINARY_PACKED' } })
  await buildDataset(createInput('2'), root, { ifExists: 'append' })
  await buildDataset(createInput('3'), root, { ifExists: 'append', compression: 'gzip' })
  const chunks = `parquet_metadata(${toSqlLiteral(join(root, '*', '*'))}) where path_in_schema = 'v' and encodings like '%DELTA%'`
  expect((await runQuery(`select compression from ${chunks} order by file_name`)).flat()).toEqual(['ZSTD', 'ZSTD', 'GZIP'])
})

test('a decimal separator that is ambiguous in its own file does not resolve the fields of later files', async () => {
  const { root } = setUp('')
  await buildDataset(createInput('"2,5"', ','), root)
  await expectRejection(buildDataset(createInput('1.250', ','), root, { ifExists: 'append' }), 'SCHEMA', /`decimal`/)
})

test('after whole numbers only, an append reads a point as a first build would', async () => {
  const { root } = setUp('')
  for (const value of ['15', '1.125'])
    await buildDataset(createInput(value), root, { ifExists: 'append', types: { v: 'float64' }, strict: true })
  expect(await readValues(root)).toEqual(['15.0', '1.125'])
})
