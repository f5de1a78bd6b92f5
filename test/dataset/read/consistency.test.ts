import { once } from 'node:events'
import { mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { buildDataset, openParquet, readParquet } from 'csvhive'
import { expect, test } from 'vitest'
import { expectRejection, generateCsv, generateNumberedCsv, startCommand } from '../../fixtures.ts'
import { runCommand, setUp } from '../../support.ts'

const createVersion = (label: string) => ({ text: generateCsv('id,version', 200_000, (i) => `${i},${label}`) })

test('`cat` into a slow pipe prints no row of a later overwrite', async () => {
  const { root } = setUp('')
  await buildDataset(createVersion('old'), root, { chunkSize: 5000 })
  const { child, ended } = startCommand(['cat', root])
  await once(child.stdout, 'readable')
  await buildDataset(createVersion('new'), root, { chunkSize: 5000, ifExists: 'overwrite' })
  expect(await text(child.stdout)).not.toContain('new')
  expect(await ended).toEqual({ status: 1, stderr: expect.stringMatching(/changed/) })
})

test('an open dataset fails after an overwrite, and keeps its rows after an append', async () => {
  const { input, root } = setUp(generateNumberedCsv(6))
  await buildDataset(input, root, { chunkSize: 2 })
  const dataset = await openParquet(root)
  const countRows = async () => {
    let rowCount = 0
    for await (const batch of dataset.batches()) rowCount += batch.numRows
    return rowCount
  }
  await buildDataset({ text: generateNumberedCsv(1) }, root, { ifExists: 'append' })
  expect(await countRows()).toBe(6)
  await buildDataset(input, root, { chunkSize: 2, ifExists: 'overwrite' })
  await expectRejection(countRows(), 'INPUT', /changed/)
})

test.each([
  ['Delta Lake', '_delta_log', '00000000000000000000.json', ''],
  ['Hudi', '.hoodie', 'hoodie.properties', ''],
  ['Iceberg', 'metadata', '00001-a.metadata.json', 'data'],
])('a table of %s is refused by name, from any directory or pattern', async (format, logDirectory, logFile, dataDirectory) => {
  const { dir, input, root } = setUp(generateNumberedCsv(2))
  const data = join(root, dataDirectory)
  await buildDataset(input, data)
  mkdirSync(join(root, logDirectory))
  writeFileSync(join(root, logDirectory, logFile), '{}')
  for (const source of [root, dir, join(data, 'chunk=01'), join(data, '*', '*.parquet')])
    await expectRejection(readParquet(source), 'INPUT', format)
  expect(runCommand(['cat', root])).toMatchObject({ status: 1, stdout: '', stderr: expect.stringContaining(format) })
  expect((await readParquet(join(data, 'chunk=01', 'data.parquet'))).numRows).toBe(2)
})
