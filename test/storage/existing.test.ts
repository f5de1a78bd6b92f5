import { chmodSync, lstatSync, mkdirSync, statSync, symlinkSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { buildDataset } from 'csvhive'
import { expect, onTestFinished, test, vi } from 'vitest'
import { expectRejection, generateNumberedCsv, listEntries, takeSnapshot } from '../fixtures.ts'
import { listFiles, setUp } from '../support.ts'

const overwrite = { ifExists: 'overwrite' }

async function createDataset() {
  const paths = setUp(generateNumberedCsv(3))
  await buildDataset(paths.input, paths.root, { chunkSize: 1 })
  return paths
}

test('a root with content is refused, and so is a file', async () => {
  const { input, root } = await createDataset()
  const before = takeSnapshot(root)
  await expectRejection(buildDataset(input, root), 'EXISTS', /not empty. Set `ifExists`/)
  await expectRejection(buildDataset(input, input, overwrite), 'EXISTS', /is a file/)
  expect(takeSnapshot(root)).toEqual(before)
})

test("overwrite leaves no old chunk or marker, and keeps the directory's mode", async () => {
  const { dir, input, root } = await createDataset()
  writeFileSync(join(root, '_SUCCESS'), '')
  chmodSync(root, 0o750)
  const { mode } = statSync(root)
  await buildDataset(input, root, overwrite)
  expect(listFiles(root)).toEqual(['chunk=01/data.parquet'])
  expect(statSync(root).mode).toBe(mode)
  expect(listEntries(dir)).toEqual(['input.csv', 'out'])
})

test.each(['notes.txt', 'chunk=01/notes.txt', 'photos/a.parquet', 'single.parquet', '.git/HEAD'])(
  'a root that holds %s is not overwritten',
  async (name) => {
    const { input, root } = await createDataset()
    mkdirSync(dirname(join(root, name)), { recursive: true })
    writeFileSync(join(root, name), 'mine')
    const before = takeSnapshot(root)
    await expectRejection(buildDataset(input, root, overwrite), 'EXISTS', /does not look like a dataset/)
    expect(takeSnapshot(root)).toEqual(before)
  },
)

test('a root that holds the input is not overwritten, whatever its name', async () => {
  const { root } = await createDataset()
  const input = join(root, 'chunk=01', 'text.parquet')
  writeFileSync(input, generateNumberedCsv(1))
  await expectRejection(buildDataset(input, root, overwrite), 'EXISTS', /holds the input/)
})

test('the home directory is not overwritten, even behind a link', async () => {
  const { dir, input, root } = await createDataset()
  symlinkSync(root, join(dir, 'home'))
  for (const name of ['HOME', 'USERPROFILE']) vi.stubEnv(name, join(dir, 'home'))
  onTestFinished(() => void vi.unstubAllEnvs())
  await expectRejection(buildDataset(input, root, overwrite), 'EXISTS', /home directory/)
})

test('a root that is put to other use during the run is left alone', async () => {
  const { input, root } = setUp(generateNumberedCsv(1))
  const onProgress = () => {
    mkdirSync(root)
    writeFileSync(join(root, 'notes.txt'), 'mine')
  }
  await expectRejection(buildDataset(input, root, { ...overwrite, onProgress }), 'EXISTS', /notes.txt/)
  expect(listFiles(root)).toEqual(['notes.txt'])
})

test('a root that is a symbolic link stays a link, even before its directory exists', async () => {
  const { dir, input, root } = setUp(generateNumberedCsv(2))
  symlinkSync(join('disk', 'data'), root)
  for (const ifExists of ['error', 'overwrite', 'append']) await buildDataset(input, root, { ifExists, ifLoaded: 'append' })
  expect(lstatSync(root).isSymbolicLink()).toBe(true)
  expect(listFiles(join(dir, 'disk'))).toEqual(['data/chunk=01/data.parquet', 'data/chunk=02/data.parquet'])
})
