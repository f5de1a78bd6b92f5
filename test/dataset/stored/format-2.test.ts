import { appendFileSync, cpSync, existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { buildDataset } from 'csvhive'
import { expect, test } from 'vitest'
import { expectRejection } from '../../fixtures.ts'
import { createTestDirectory, listFiles, runCommand, runQuery, toParquetScan } from '../../support.ts'

const APPEND = { ifExists: 'append' } as const
const HEADER = 'Order ID;placed;seen;shop;total\n'
const NEW_RECORD = '9;01.02.2024;2024-02-01 10:00:00;Mill;1.000,5\n'
const parseLines = (text: string) =>
  text
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line))
const readRows = (root: string) => parseLines(runCommand(['cat', root, '--format', 'jsonl']).stdout)

/** Copies the fixtures, and returns a function that resolves a name in the copy. */
function copyFixtures() {
  const directory = createTestDirectory()
  cpSync(fileURLToPath(new URL('format-2', import.meta.url)), directory, { recursive: true })
  return (name: string) => join(directory, name)
}

test.each([
  ['appended', ['first.csv', 'second.csv'], { rowNumberColumn: 'n' }, { n: 5, chunk: 4 }],
  ['evolved', ['first.csv', 'wider.csv'], { evolve: true }, { coupon: null, chunk: 3 }],
  ['replaced', ['first.csv', 'second.csv', 'damaged.csv'], {}, { year: 2024, month: 2, chunk: 4 }],
  ['timestamp-key', ['first.csv'], {}, { chunk: 2 }],
])('%s opens, knows its loads and takes an append', async (name, loadedNames, options, added) => {
  const resolvePath = copyFixtures()
  const [root, loaded] = [resolvePath(name), loadedNames.map(resolvePath)]
  const rows = parseLines(readFileSync(`${root}.jsonl`, 'utf8'))
  expect(readRows(root)).toEqual(rows)
  writeFileSync(resolvePath('new.csv'), HEADER + NEW_RECORD)
  const result = await buildDataset([...loaded, resolvePath('new.csv')], root, { ...APPEND, strict: true, ...options })
  expect(result).toMatchObject({ skipped: loaded, rowCounts: { inserted: 1, unchanged: rows.length } })
  const newRow = { 'Order ID': 9, placed: '2024-02-01', seen: '2024-02-01T10:00:00', shop: 'Mill', total: 1000.5, ...added }
  expect(readRows(root)).toEqual([...rows, newRow])
  expect(await runQuery(`select count(*)::int from ${toParquetScan(root)}`)).toEqual([[rows.length + 1]])
  expect((await buildDataset([...loaded, resolvePath('new.csv')], root, { ...APPEND, ...options })).rows).toBe(0)
  expect(JSON.parse(runCommand(['inspect', root, '--json']).stdout).warnings).toEqual([])
})

test('a timestamp key keeps the spelling of its directories', async () => {
  const root = copyFixtures()('timestamp-key')
  await buildDataset({ text: HEADER + NEW_RECORD + NEW_RECORD.replace('10:00', '11:00') }, root, APPEND)
  const directories = new Set(listFiles(root).map((path) => decodeURIComponent(path.split('/')[0])))
  expect([...directories]).toEqual(['seen=2024-01-31T09:30:00', 'seen=2024-02-01T10:00:00', 'seen=2024-02-01T11:00:00'])
})

test('an input that 0.2.0 loaded is refused when corrected, and adds only its new rows when it has grown', async () => {
  const resolvePath = copyFixtures()
  const [input, root] = [resolvePath('first.csv'), resolvePath('timestamp-key')]
  const original = readFileSync(input, 'utf8')
  writeFileSync(input, original.replace('North', 'South'))
  await expectRejection(buildDataset(input, root, APPEND), 'EXISTS', /repeats rows.*`ifLoaded`/)
  writeFileSync(input, original)
  appendFileSync(input, NEW_RECORD)
  expect((await buildDataset(input, root, APPEND)).rows).toBe(1)
})

test('an overwrite removes the rejects that 0.2.0 wrote', async () => {
  const resolvePath = copyFixtures()
  await buildDataset(resolvePath('second.csv'), resolvePath('replaced'), { ifExists: 'overwrite' })
  expect(existsSync(resolvePath('replaced.rejects.csv'))).toBe(false)
})

test('a schema file still builds', () => {
  const resolvePath = copyFixtures()
  expect(
    runCommand(['build', resolvePath('second.csv'), resolvePath('out'), '--schema', resolvePath('schema.json'), '--strict']).status,
  ).toBe(0)
  expect(readRows(resolvePath('out'))).toEqual([
    { order_id: 4, placed: '2024-03-03', seen: '2024-03-03T08:00:00', shop: 'Mill', total: 2000, chunk: 1 },
  ])
})
