import { expect, test } from 'vitest'
import { buildAndRead } from './read.ts'
import { createTableRandom, drawStyle, drawTable, formatRecords, makeWritable, type Random } from './tables.ts'

const createSeeds = (count: number, first: number) => Array.from({ length: count }, (_, i) => first + i)

test.each(createSeeds(50, 0))('random table %i comes back with no options', async (seed) => {
  const random = createTableRandom(seed)
  const style = drawStyle(random)
  const table = makeWritable(drawTable(random), style)
  const text = random.pick(['', '\ufeff']) + formatRecords(table, style).join(style.lineEnd) + random.pick(['', style.lineEnd])
  const { names, stored, rows, kinds } = await buildAndRead(text, { chunkSize: 40 })
  expect({ names, types: stored, rows, kinds }).toEqual({ ...table, kinds: [] })
})

function corruptRecord(record: string, { int, pick }: Random, insertions: string[]) {
  const offset = int(0, record.length)
  const [before, after] = [record.slice(0, offset), record.slice(offset)]
  return pick([before + pick(insertions) + after, before + after.slice(1), before, pick(insertions) + record])
}

test.each(createSeeds(25, 1000))('each row of damaged table %i is in the dataset or the report', async (seed) => {
  const random = createTableRandom(seed)
  const style = { ...drawStyle(random), decimalComma: false }
  const table = makeWritable(drawTable(random, 30), style)
  const [header, ...records] = formatRecords(table, style)
  const { delimiter, quote, escape: escaping, spaceAfter, lineEnd } = style
  const written = records.map((record) =>
    random.chance(0.15) ? corruptRecord(record, random, [quote, quote, delimiter, '\n', '\\']) : record,
  )
  // Detection must survive the damage too, but only explicit options define what each field should be.
  const text = [header, ...written].join(lineEnd)
  expect((await buildAndRead(text)).rows.length).toBeGreaterThan(0)
  const { rows, problems } = await buildAndRead(text, {
    delimiter,
    quote,
    escape: escaping,
    spaceAfter,
    skip: 0,
    header: true,
    allText: true,
  })
  const kept = new Set(rows.map((row) => JSON.stringify(row)))
  const reportedText = [...problems.map(({ record }) => record), ...rows.flat()].join('\n')
  const lost = table.rows.filter((row, i) => {
    const values = row.map((value) => value ?? (delimiter === ' ' ? 'NA' : null))
    return (
      written[i] === records[i] && !kept.has(JSON.stringify(values)) && !records[i].split('\n').every((line) => reportedText.includes(line))
    )
  })
  expect(lost).toEqual([])
})
