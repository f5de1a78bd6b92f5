import { chmodSync, mkdirSync, readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { buildDataset, writeParquet } from 'csvhive'
import { expect, test } from 'vitest'
import { expectRejection, listEntries } from '../fixtures.ts'
import { runCommand, setUp } from '../support.ts'

const RAGGED = 'id,secret\n1,a\n2,b\n3,c,extra\n'
const getMode = (...parts: string[]) => (statSync(join(...parts)).mode & 0o777).toString(8)

test('the report is no more readable than the root, the input or the report before it', async () => {
  const { input, root } = setUp(RAGGED)
  const report = `${root}.problems.jsonl`
  const buildAndGetReportMode = async (path: string, mode: number, ifExists: 'append' | 'overwrite') => {
    for (const [resetPath, defaultMode] of [
      [input, 0o644],
      [report, 0o644],
      [root, 0o755],
    ] as const)
      chmodSync(resetPath, defaultMode)
    chmodSync(path, mode)
    await buildDataset(input, root, { ifExists, ifLoaded: 'append' })
    return getMode(report)
  }
  await buildDataset(input, root)
  for (const ifExists of ['append', 'overwrite'] as const) {
    expect([
      await buildAndGetReportMode(root, 0o700, ifExists),
      await buildAndGetReportMode(input, 0o640, ifExists),
      await buildAndGetReportMode(report, 0o600, ifExists),
    ]).toEqual(['600', '640', '600'])
  }
})

test('beside an empty private root, or with columns that the dataset lacks, it is private', async () => {
  const { dir, input, root } = setUp(RAGGED)
  mkdirSync(root, 0o700)
  await buildDataset(input, root)
  await buildDataset(input, join(dir, 'ids'), { columns: ['id'] })
  runCommand(['convert', input, join(dir, 'ids.parquet'), '--columns', 'id'])
  expect(['out', 'ids', 'ids.parquet'].map((name) => getMode(dir, `${name}.problems.jsonl`))).toEqual(['600', '600', '600'])
})

test.each(['append', 'overwrite'] as const)(
  '%s gives every directory and file the modes of the old ones, and stages in private',
  async (ifExists) => {
    const { dir, input, root } = setUp(RAGGED)
    await buildDataset(input, root, { partitionBy: 'secret' })
    const listPaths = () => ['', ...readdirSync(root, { recursive: true })].map((path) => join(root, path))
    for (const path of listPaths()) chmodSync(path, path.endsWith('.parquet') ? 0o640 : 0o750)
    let stagingMode = ''
    const onProgress = () => {
      stagingMode = getMode(dir, '.out.csvhive', listEntries(join(dir, '.out.csvhive'))[0])
    }
    await buildDataset({ text: 'id,secret\n4,a\n5,z\n' }, root, { partitionBy: 'secret', ifExists, onProgress })
    expect(listPaths().map((path) => getMode(path))).toEqual(listPaths().map((path) => (path.endsWith('.parquet') ? '640' : '750')))
    expect(stagingMode).toBe('700')
  },
)

test.each(['600', '664'])('writeParquet keeps the mode %s of the file that it replaces', async (mode) => {
  const { input } = setUp('')
  chmodSync(input, mode)
  await writeParquet([{ n: 1 }], { to: input })
  expect(getMode(input)).toBe(mode)
})

test('a URL never becomes a directory', async () => {
  const { dir, input, root } = setUp(RAGGED)
  await writeParquet([{ n: 1 }], { to: pathToFileURL(join(dir, 'a.parquet')).href })
  await expectRejection(writeParquet([{ n: 1 }], { to: 'hdfs://b/x.parquet' }), 'OPTION', /`to` must be a local path/)
  await expectRejection(buildDataset(input, root, { problemsFile: 'abfs://b/x' }), 'OPTION', /`problemsFile` must be a local path/)
  await expectRejection(buildDataset(input, 'git+ssh://b/x'), 'OPTION', /must be a local path/)
  expect(listEntries(dir)).toEqual(['a.parquet', 'input.csv'])
})
