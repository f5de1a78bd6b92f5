import { expect, test } from 'vitest'
import { buildAndRead } from './read.ts'
import { createTableRandom } from './tables.ts'

const numbers = '1 -20 2.5 2,5 1.250 1,250 1,234,567 1.234,5 1e5 NaN 9007199254740993 92233720368547758080 0.1234567890123456789 007'
const dates = '2024-01-31 03/04/2024 27/04/2024 04/27/2024 03.04.2024 1/2/24 2024-01-31T10:00 2024-01-31T10:00Z 9999-01-01'
const pools = [numbers, `${dates} 2024-01-31T10:00:00.123456789`, 'true false 1 x'].map((pool) => [...pool.split(' '), '', '""', 'NA', ' '])
const declarable = [['int64', 'float64', 'decimal(38,3)'], ['date', 'timestamp', 'timestamptz'], ['boolean']]

// Inputs whose headers differ in spelling are never in the same batch, so each row here is converted after the types of earlier ones.
test.each([1, 2, 3, 4, 5, 6])('values and types are the same whichever batch a field is in, seed %i', async (seed) => {
  const { int, pick, chance } = createTableRandom(seed)
  const families = Array.from({ length: 150 }, () => pick([0, 0, 0, 1, 1, 1, 2]))
  const names = families.map((_, i) => `c${i}`)
  const rows = Array.from({ length: int(2, 4) }, () => families.map((family) => pick(pools[family])))
  const types = Object.fromEntries(families.flatMap((family, i) => (chance(0.3) ? [[names[i], pick(declarable[family])]] : [])))
  const formatTable = (table: string[][], delimiter: string) => table.map((row) => `${row.join(delimiter)}\n`).join('')
  const options = { types, ...(seed % 3 === 0 && { timeZone: 'Asia/Tokyo' }) }
  const buildAndSummarize = async (texts: string[]) => {
    const { rows, types, problems } = await buildAndRead(texts, options)
    return { rows, types, problems: problems.map(({ kind, row, column }) => [kind, row, column]) }
  }
  const singleRowFiles = rows.map((row, i) => formatTable([i % 2 ? names.map((name) => name.toUpperCase()) : names, row], '\t'))
  expect(await buildAndSummarize(singleRowFiles)).toEqual(await buildAndSummarize([formatTable([names, ...rows], '\t')]))
})
