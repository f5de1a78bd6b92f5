import { readFileSync } from 'node:fs'
import { buildDataset, openParquet, readParquet, writeParquet } from 'csvhive'
import { describe, expect, test } from 'vitest'
import { runQuery, setUp, toSqlLiteral } from '../support.ts'
import { buildFromText } from './read.ts'
import { createTableRandom, type Random } from './tables.ts'

// A column decoder runs once the column's type is known: from the second row group on. These row groups are longer than a tile.
const ROW_GROUP_SIZE = 2100
const ROW_COUNT = ROW_GROUP_SIZE * 3

/**
 * Builds a dataset with `values` in the first column and, after padding of varying length, in the last. The fields then occur at every
 * alignment, and at the end of each tile.
 */
async function decodeValues(values: string[], options = {}, delimiter = ',') {
  const quoteSome = (value: string, i: number) => (i % 7 === 3 && value ? `"${value}"` : value)
  const rows = values.map((value, i) => [value, `x${'y'.repeat(i % 9)}`, quoteSome(value, i)].join(delimiter))
  const { root, types, problems } = await buildFromText(`${['a', 'pad', 'b'].join(delimiter)}\n${rows.join('\n')}`, {
    rowGroupSize: ROW_GROUP_SIZE,
    ...options,
  })
  const table = await readParquet(root)
  expect([types[2], problems]).toEqual([types[0], []])
  return { type: types[0], root, columns: ['a', 'b'].map((name) => table.getChild(name)) }
}

const generateValues = (drawValue: (random: Random) => string, seed = 1) => {
  const random = createTableRandom(seed)
  return Array.from({ length: ROW_COUNT }, (_, i) => (i % 11 === 5 ? '' : drawValue(random)))
}
const drawSign = ({ pick }: Random) => pick(['', '', '-'])
const drawInteger = (random: Random, digits: number) => `${random.int(1, 9)}${random.digits(digits - 1)}`

test('whole numbers equal BigInt()', async () => {
  const edges = ['0', '-0', '9223372036854775807', '-9223372036854775808', '9007199254740992', '2147483648', '-2147483649', '4294967296']
  const values = generateValues((r) =>
    r.chance(0.02) ? r.pick(edges) : drawSign(r) + r.pick([drawInteger(r, r.int(1, 18)), `${r.int(1, 8)}${r.digits(18)}`]),
  )
  const { type, columns } = await decodeValues(values)
  expect(type).toBe('int64')
  for (const column of columns) expect([...column]).toEqual(values.map((value) => (value ? BigInt(value) : null)))
})

test.each<[string, (random: Random) => string]>([
  ['short', (r) => `${drawSign(r)}${r.int(0, 99_999)}${r.chance(0.2) ? '' : `.${r.digits(r.int(1, 6))}`}`],
  ['of up to 17 digits', (r) => ((digits) => `${drawSign(r)}${drawInteger(r, digits)}.${r.digits(r.int(13, 17) - digits)}`)(r.int(1, 12))],
  ['with leading zeros', (r) => `${drawSign(r)}0.${'0'.repeat(r.int(0, 12))}${r.digits(r.int(1, 17))}`],
  [
    'with exponents',
    (r) => `${drawSign(r)}${r.int(1, 9)}.${r.digits(r.int(1, 18))}${r.pick(['e', 'E', 'e+', 'e-', 'e-0'])}${r.int(0, 99)}`,
  ],
  ['near the ends of the range', (r) => `${drawSign(r)}${r.int(1, 9)}.${r.digits(16)}e${r.pick(['', '-'])}${r.int(200, 307)}`],
  [
    'half way between two doubles',
    (r) => `${drawSign(r)}${(2n ** 53n + BigInt(r.int(0, 1e9) * 2 + 1)).toString().replace(/^./, '$&.')}e+15`,
  ],
])('fractions %s equal Number()', async (_, drawValue) => {
  const values = generateValues(drawValue)
  const { type, columns } = await decodeValues(values)
  expect(type).toBe('float64')
  for (const column of columns) expect([...column]).toEqual(values.map((value) => (value ? Number(value) : null)))
})

test('fractions with a decimal comma equal Number()', async () => {
  const values = generateValues((r) => `${drawSign(r)}${r.int(0, 9999)},${r.digits(r.int(1, 12))}`)
  const { columns } = await decodeValues(values, {}, ';')
  for (const column of columns) expect([...column]).toEqual(values.map((value) => (value ? Number(value.replace(',', '.')) : null)))
})

test.each<[string, (iso: string, random: Random) => [value: string, instant: string], object?]>([
  ['to the second', (iso) => [iso.slice(0, 19).replace('T', ' '), `${iso.slice(0, 19)}Z`]],
  ['with any zone', (iso, { pick }) => Array(2).fill(iso.slice(0, 23) + pick(['Z', '+05:30', '-11:00', '+00:00'])) as [string, string]],
  ['with a fraction of any length', (iso, { int }) => ((text) => [text, `${text}Z`])(iso.slice(0, int(21, 23))) as [string, string]],
  ['day first', (iso) => [`${iso.slice(8, 10)}.${iso.slice(5, 7)}.${iso.slice(0, 4)} ${iso.slice(11, 19)}`, `${iso.slice(0, 19)}Z`]],
  ['with AM and PM', (iso) => [`${iso.slice(0, 10)} ${new Date(iso).toLocaleTimeString('en-US', twelveHours)}`, `${iso.slice(0, 19)}Z`]],
  ['in a given zone', (iso) => [iso.slice(0, 19), `${iso.slice(0, 19)}-05:00`], { timeZone: 'Etc/GMT+5' }],
])('timestamps %s equal Date', async (_, formatValue, options = {}) => {
  const instants: (number | null)[] = []
  const values = generateValues((random) => {
    // Most values fall on a few days, since the decoder caches days.
    const day = random.chance(0.9) ? random.int(19_000, 19_005) : random.int(-40_000, 60_000)
    const [value, instant] = formatValue(new Date(day * 86_400_000 + random.int(0, 86_399_999)).toISOString(), random)
    instants.push(Date.parse(instant))
    return value
  })
  const { root, type } = await decodeValues(values, options)
  expect(type).toMatch(/^timestamp/)
  const actual = await runQuery(
    `select epoch_ms(a)::double, epoch_ms(b)::double from read_parquet(${toSqlLiteral(`${root}/*/*.parquet`)}) where a is not null`,
  )
  expect(actual).toEqual(instants.map((instant) => [instant, instant]))
})

test('a column declared without a zone is not moved by `timeZone`, though its first fields would not show it', async () => {
  const values = Array.from({ length: 300 }, (_, day) => new Date(Date.UTC(2024, 0, 1 + day, 12)).toISOString().slice(0, 19))
  const { root } = await buildFromText(`at\n${values.join('\n')}\n`, { types: { at: 'timestamp' }, timeZone: 'Europe/London' })
  expect([...(await readParquet(root)).getChild('at')]).toEqual(values.map((value) => Date.parse(`${value}Z`)))
})

const twelveHours = { timeZone: 'UTC', hour: '2-digit', minute: '2-digit', second: '2-digit' } as const

test('wide decimals and UUIDs keep every digit', async () => {
  const random = createTableRandom(3)
  const drawHex = (count: number) => Array.from({ length: count }, () => random.pick([...'0123456789abcdefABCDEF'])).join('')
  const rows = Array.from({ length: 2000 }, () => [
    `${drawSign(random)}${drawInteger(random, random.int(1, 28))}.${random.digits(10)}`,
    [8, 4, 4, 4, 12].map(drawHex).join('-'),
  ])
  const { root } = await buildFromText(`n,id\n${rows.join('\n')}\n`, { types: { n: 'decimal(38,10)', id: 'uuid' } })
  const actual = await runQuery(`select n::varchar, id::varchar from read_parquet(${toSqlLiteral(`${root}/*/*.parquet`)})`)
  expect(actual).toEqual(rows.map(([n, id]) => [n, id.toLowerCase()]))
})

/** Builds a dataset from `text`, and returns everything that a user can observe except row group boundaries. */
async function buildAndDescribe(text: string, options: object) {
  const { input, root } = setUp(text)
  const { columns, problems } = await buildDataset(input, root, options)
  const rows = []
  for await (const row of (await openParquet(root, { timestamps: 'text' })).rows()) rows.push(row)
  return {
    columns: columns.map(({ spelling: _, ...column }) => column),
    rows,
    report: problems.file && readFileSync(problems.file, 'utf8').replaceAll(JSON.stringify(input), '""'),
  }
}

describe('an irregular field among plain ones is read the same with and without the column decoders', () => {
  const numbers = [
    '007',
    '+5',
    '1.',
    '.5',
    '1,234',
    '1.250',
    '1.10',
    '1e5',
    '1e+400',
    '2.5e-3',
    '-',
    'NA',
    ' 7 ',
    'NaN',
    '""',
    '12x',
    '9'.repeat(19),
  ]
  const long = ['9007199254740993', '0.1234567890123456789', '12345678901234.567', `1${'0'.repeat(30)}`, '1e40', '00.5', '1e', '1e-0005']
  const clocks = ['24:00:00', '10:60:00', '10:00:60', '10:00', '10:00:00Z', '10:00:00.', '10:00:00.1234567', '10:00:00.000001', '10-00:00']
  const timestamps = [...clocks.map((clock) => `2024-01-01 ${clock}`), '2024-02-30 10:00:00', '2024-01-01', '9999-01-01 10:00:00', 'null']
  test.each<[string, (i: number) => string, string[]]>([
    ['int64', (i) => `${i * 37}`, [...numbers, ...long]],
    ['float64', (i) => `${i}.5`, [...numbers, ...long]],
    ['timestamp', (i) => new Date(1_704_067_200_000 + i * 61_000).toISOString().slice(0, 19).replace('T', ' '), timestamps],
  ])('%s', async (type, getPlainValue, irregularValues) => {
    // Each column has one irregular value in two rows. The last column has all of them.
    const getIrregularValue = (column: number, row: number) =>
      column === irregularValues.length ? irregularValues[row - 100] : row === 150 || row === 170 ? irregularValues[column] : undefined
    const columns = [...irregularValues.keys(), irregularValues.length]
    const rows = Array.from({ length: 200 }, (_, row) =>
      columns.map((column) => getIrregularValue(column, row) ?? getPlainValue(row)).join('\t'),
    )
    const text = `${columns.map((column) => `c${column}`).join('\t')}\n${rows.join('\n')}\n`
    for (const column of columns) {
      const projection = { columns: [`c${column}`] }
      expect(await buildAndDescribe(text, { ...projection, rowGroupSize: 60 }), irregularValues[column]).toEqual(
        await buildAndDescribe(text, projection),
      )
    }
    // A numeric entry in `nullValues` disables the typed decoders.
    const types = Object.fromEntries(columns.map((column) => [`c${column}`, type]))
    expect(await buildAndDescribe(text, { types, nullValues: ['NA'] })).toEqual(
      await buildAndDescribe(text, { types, nullValues: ['NA', '-424242'] }),
    )
  })
})

test('a repeated field is found again whatever its length, and told from one that differs in any byte', async () => {
  const random = createTableRandom(5)
  const generateSimilarValues = (length: number) => {
    const base = Array.from({ length }, () => random.pick([...'abc ']))
    return [base.join(''), base.slice(1).join(''), ...base.map((_, i) => base.with(i, random.pick([...'z,"'])).join(''))].map(
      (text) => `${text}.`,
    )
  }
  const columns = [1, 2, 3, 6, 7, 10, 11, 12, 15, 16, 40].map(generateSimilarValues)
  const rows = Array.from({ length: 3000 }, () => columns.map((values) => (random.chance(0.1) ? null : random.pick(values))))
  const formatValue = (text: string | null) =>
    text !== null && (/[,"]/.test(text) || random.chance(0.01)) ? `"${text.replaceAll('"', '""')}"` : text
  const text = `${columns.map((_, i) => `c${i}`)}\n${rows.map((row) => row.map(formatValue).join()).join('\n')}\n`
  const actual = await buildAndDescribe(text, { allText: true, delimiter: ',', header: true })
  expect(actual.rows.map(({ chunk: _, ...row }) => Object.values(row))).toEqual(rows)
})

test('more distinct fields than a dictionary takes, where the sample shows few, are all kept', async () => {
  const values = Array.from({ length: 140_000 }, (_, i) => (i % 4 ? i % 50 : 1000 + i))
  const { root } = await buildFromText(`n\n${values.join('\n')}\n`)
  expect(Array.from((await readParquet(root)).getChild('n'), Number)).toEqual(values)
})

test('a column that Snappy hardly shrinks has no codec, unless one is asked for', async () => {
  const { int } = createTableRandom(7)
  const rows = Array.from({ length: 30_000 }, (_, i) => ({
    noise: int(0, 2 ** 30) * 2 ** -30 + int(0, 2 ** 30) * 2 ** -60,
    count: BigInt(i),
  }))
  const writeAndListCodecs = async (options: object) => {
    const to = setUp('').root
    await writeParquet(rows, { to, ...options })
    expect(await runQuery(`select noise from read_parquet(${toSqlLiteral(to)})`)).toEqual(rows.map(({ noise }) => [noise]))
    return (await runQuery(`select distinct path_in_schema, compression from parquet_metadata(${toSqlLiteral(to)}) order by 1`)).map(
      ([, codec]) => codec,
    )
  }
  expect(await writeAndListCodecs({})).toEqual(['SNAPPY', 'UNCOMPRESSED'])
  expect(await writeAndListCodecs({ compression: 'snappy' })).toEqual(['SNAPPY', 'SNAPPY'])
})
