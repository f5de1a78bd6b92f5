import { rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { buildDataset, writeDataset } from 'csvhive'
import { expect, test } from 'vitest'
import { expectRejection } from '../fixtures.ts'
import { listFiles, readBack, runCommand, setUp } from '../support.ts'

const REPLACE = { ifExists: 'replace-partitions' } as const
const readIds = async (root: string) => (await readBack(root)).rows.map(([id]) => Number(id)).sort((a, b) => a - b)
const readWarnings = (root: string) => JSON.parse(runCommand(['inspect', root, '--json']).stdout).warnings

async function createDataset() {
  const paths = setUp('id,k\n1,a\n2,b\n3,b\n4,\n5,c\n')
  await buildDataset(paths.input, paths.root, { partitionBy: 'k', chunkSize: 1 })
  return paths
}

test('exactly the partitions that get rows are replaced, and only chunks that are really missing give a warning', async () => {
  const { root } = await createDataset()
  await buildDataset({ text: 'id,k\n6,b\n7,\n8,d\n' }, root, REPLACE)
  expect([await readIds(root), readWarnings(root)]).toEqual([[1, 5, 6, 7, 8], []])
  await writeDataset([{ id: 9, k: 'c' }], root, REPLACE)
  await buildDataset({ text: 'id,k\n10,b\n11,\n12,d\n' }, root, REPLACE)
  expect([await readIds(root), readWarnings(root)]).toEqual([[1, 9, 10, 11, 12], []])
  rmSync(join(root, 'k=a'), { recursive: true })
  expect(readWarnings(root)).toEqual(['Missing chunks: 1 to 6.'])
})

test('an input whose rows were replaced stays loaded, and the replacement can be repeated', async () => {
  const { dir, input, root } = await createDataset()
  const corrected = join(dir, 'mended.csv')
  writeFileSync(corrected, 'id,k\n6,c\n')
  for (let i = 0; i < 2; i++) await buildDataset(corrected, root, REPLACE)
  expect((await buildDataset(join(dir, '*.csv'), root, { ifExists: 'append' })).skipped).toEqual([input, corrected])
  expect(await readIds(root)).toEqual([1, 2, 3, 4, 6])
})

test('a run with no rows replaces nothing', async () => {
  const { root } = await createDataset()
  await buildDataset({ text: 'id,k\n6,c\n' }, root, { ...REPLACE, process: () => [] })
  await buildDataset({ text: 'id,k\n' }, root, REPLACE)
  expect(await readIds(root)).toEqual([1, 2, 3, 4, 5])
})

test('it builds a new root, and refuses one without partitions', async () => {
  const { input, root } = setUp('id,k\n1,a\n')
  await expectRejection(buildDataset(input, root, REPLACE), 'OPTION', /needs a dataset with `partitionBy`/)
  await buildDataset(input, root, { ...REPLACE, partitionBy: 'k' })
  expect(listFiles(root)).toEqual(['k=a/chunk=01/data.parquet'])
})
