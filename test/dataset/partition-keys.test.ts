import { join } from 'node:path'
import { buildDataset, readParquet } from 'csvhive'
import { expect, test } from 'vitest'
import { generateNumberedCsv } from '../fixtures.ts'
import { listFiles, runCommand, runQuery, setUp, toSqlLiteral } from '../support.ts'

const toHiveScan = (root: string) =>
  `read_parquet(${toSqlLiteral(join(root, '**', '*.parquet'))}, hive_partitioning = true, hive_types_autocast = false)`

test.each([
  ['Order Year', 'Order Year'],
  ['Größe (m²)', 'Größe (m²)'],
  ['_src', 'src_key'],
  ['km/h', 'km_h_key'],
  ['../50%', '50__key'],
])('the key %s keeps its name for other readers, in directories named %s', async (name, key) => {
  const { input, root } = setUp(`n,${name}\n1,a\n`)
  await buildDataset(input, root, { partitionBy: name })
  await buildDataset({ text: `n,${name}\n2,b\n` }, root, { ifExists: 'append' })
  expect(listFiles(root)).toEqual([`${key}=a/chunk=01/data.parquet`, `${key}=b/chunk=02/data.parquet`])
  expect((await runQuery(`select "${name}" from ${toHiveScan(root)} order by n`)).flat()).toEqual(['a', 'b'])
  expect((await readParquet(root, { where: { [name]: 'b' } })).toArray().map((row) => row.toJSON())).toEqual([
    { n: 2n, [name]: 'b', chunk: 2n },
  ])
})

test('the word null stays text, and no escape stands for a part of a character', async () => {
  const values = ['Null', 'NULL', 'null', 'a\u0085b']
  const { input, root } = setUp(`n,k\n${values.map((value, i) => `${i},${value}\n`).join('')}`)
  await buildDataset(input, root, { partitionBy: 'k' })
  expect((await runQuery(`select k from ${toHiveScan(root)} order by n`)).flat()).toEqual(values)
  expect(listFiles(root)).toContain('k=a\u0085b/chunk=01/data.parquet')
})

test.each([{}, { process() {} }])('with %o, partitionBy ignores letter case', async (hook) => {
  const { input, root } = setUp('n,Year\n1,2024\n')
  for (const partitionBy of ['year', 'YEAR'])
    await buildDataset(input, root, { partitionBy, ifExists: 'append', ifLoaded: 'append', ...hook })
  expect(listFiles(root)).toEqual(['Year=2024/chunk=01/data.parquet', 'Year=2024/chunk=02/data.parquet'])
})

test('chunks that a hook empties keep their numbers and rows, and are not reported as missing', async () => {
  const { input, root } = setUp(generateNumberedCsv(3))
  const append = (keptId: number) =>
    buildDataset(input, root, {
      ifExists: 'append',
      ifLoaded: 'append',
      partitionBy: 'name',
      chunkSize: 1,
      rowNumberColumn: 'row',
      process: (rows) => rows.filter(({ id }) => id === keptId),
    })
  for (const keptId of [1, 0, 2]) await append(keptId)
  expect(await runQuery(`select row::int, chunk from ${toHiveScan(root)} order by 1`)).toEqual([
    [1, '01'],
    [8, '08'],
  ])
  expect(JSON.parse(runCommand(['inspect', root, '--json']).stdout).warnings).toEqual([])
})
