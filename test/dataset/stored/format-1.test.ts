import { cpSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { buildDataset } from 'csvhive'
import { expect, test } from 'vitest'
import { expectRejection } from '../../fixtures.ts'
import { createTestDirectory, listFiles, runCommand, runQuery, toParquetScan, toSqlLiteral } from '../../support.ts'

const stored = (name: string) => fileURLToPath(new URL(`format-1/${name}`, import.meta.url))
const rowsOf = (text: string) =>
  text
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line))
const cat = (root: string) => rowsOf(runCommand(['cat', root, '--format', 'jsonl']).stdout)
const second = readFileSync(stored('second.csv'), 'utf8')
const fourth = { id: 4, 'Order Year': 2024, zip: '10115', price: 9.75, at: '2024-02-01T08:00:00', paid: true, note: 'd' }

function copyOf(name: string) {
  const root = join(createTestDirectory(), name)
  cpSync(stored(name), root, { recursive: true })
  return root
}

test.each([
  ['chunked', { rowNumberColumn: 'n' }, { n: 4, chunk: 3 }],
  ['appended', {}, { price: '9.75', chunk: 3 }],
  ['partitioned', {}, { part: 2 }],
])('%s opens, and takes an append', async (name, options, added) => {
  const root = copyOf(name)
  const rows = rowsOf(readFileSync(stored(`${name}.jsonl`), 'utf8'))
  expect(cat(root)).toEqual(rows)
  await buildDataset(stored('second.csv'), root, { ifExists: 'append', strict: true, ...options })
  expect(cat(root)).toEqual([...rows, { ...fourth, ...added }])
  expect((await runQuery(`select id::int from ${toParquetScan(root)} order by 1`)).flat()).toEqual([...rows, fourth].map(({ id }) => id))
  expect(JSON.parse(runCommand(['inspect', root, '--json']).stdout).warnings).toEqual([])
})

test('a cell in doubt is refused with the option that settles it, which is then remembered', async () => {
  const root = copyOf('partitioned')
  const append = (price: string, options = {}) =>
    buildDataset({ text: second.replace('9.75', price) }, root, { ifExists: 'append', ...options })
  await append('9')
  await expectRejection(append('1.250'), 'SCHEMA', /"price".*`decimal`/)
  await append('1.250', { decimal: ',' })
  await append('2.250')
  expect(
    cat(root)
      .slice(3)
      .map(({ price }) => price),
  ).toEqual([9, 1250, 2250])
  expect(listFiles(root).filter((path) => !path.startsWith('Order%20Year='))).toEqual([])
})

test('a dataset grows in its own spelling of names and values, and with its own codec', async () => {
  const root = copyOf('escaped')
  await buildDataset({ text: '_src,n\nNull,3\na\u0085b,4\n' }, root, { ifExists: 'append' })
  expect(listFiles(root).map((path) => path.split('/')[0])).toEqual(['%5Fsrc=Null', '%5Fsrc=Null', '%5Fsrc=a%C2%85b', '%5Fsrc=a%C2%85b'])
  expect(cat(root).map(({ _src, n }) => _src + n)).toEqual(['Null1', 'a\u0085b2', 'Null3', 'a\u0085b4'])
  expect(await runQuery(`select distinct compression from parquet_metadata(${toSqlLiteral(join(root, '**', '*.parquet'))})`)).toEqual([
    ['ZSTD'],
  ])
})

test('a schema file still builds', () => {
  const root = join(createTestDirectory(), 'out')
  expect(runCommand(['build', stored('second.csv'), root, '--schema', stored('schema.json'), '--strict']).status).toBe(0)
  expect(cat(root)).toEqual([{ ...fourth, chunk: 1 }])
})

test('it evolves, has a partition replaced and remembers its new loads, though not its old ones', async () => {
  const root = copyOf('partitioned')
  const rows = rowsOf(readFileSync(stored('partitioned.jsonl'), 'utf8'))
  const text = `${second.trimEnd().replace('\n', ',extra\n').replace('\n4,', '\n4.5,')},7\n`
  await buildDataset({ text }, root, { ifExists: 'replace-partitions', evolve: true, badRows: 'reject' })
  const kept = rows.filter((row) => row['Order Year'] !== 2024).map((row) => ({ ...row, extra: null }))
  expect(cat(root)).toEqual([...kept, { ...fourth, id: 4.5, extra: 7, part: 2 }])
  const append = () => buildDataset(stored('first.csv'), root, { ifExists: 'append', evolve: true })
  expect([(await append()).rows, (await append()).rows]).toEqual([3, 0])
  expect(JSON.parse(runCommand(['inspect', root, '--json']).stdout).warnings).toEqual([])
})
