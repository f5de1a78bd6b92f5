import { spawnSync } from 'node:child_process'
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { availableParallelism, tmpdir } from 'node:os'
import { join } from 'node:path'
import { tableToIPC } from 'apache-arrow'
import { openParquet, readParquet } from 'csvhive'
import { afterAll, beforeAll, expect, test } from 'vitest'
import { expectRejection } from '../../fixtures.ts'
import { project, runCommand } from '../../support.ts'
import { corruptColumnChunks, createFileTree, writeWithDuckdb } from './inputs.ts'

const dir = mkdtempSync(join(tmpdir(), 'csvhive-test-'))
const path = join(dir, 'large.parquet')
const QUERY = `select i id, repeat(md5(i::text), 3) note, nullif(i % 7, 0) few, [i, null] items, {'a': i % 2 = 0} flags,
  '2024-01-01'::timestamp + to_seconds(i) stamp from range(150000) t(i)`

beforeAll(() => writeWithDuckdb(QUERY, 'compression uncompressed, row_group_size 70000', path))
afterAll(() => rmSync(dir, { recursive: true }))

/** A source of bytes is read on the caller's thread, so it gives the single-threaded result to compare with. */
test.each([{}, { where: { few: { in: [1, null] }, id: { gt: 80_000 } }, int64: 'number' as const }, { where: { few: { gt: 1 } } }])(
  'with %j, threads give the batches that one thread does',
  async (options) => {
    let threadCount = 0
    const countThread = () => threadCount++
    process.on('worker', countThread)
    const table = await readParquet(path, options)
    process.off('worker', countThread)
    expect(threadCount > 0).toBe(availableParallelism() > 1)
    expect(Buffer.compare(tableToIPC(table), tableToIPC(await readParquet(readFileSync(path), options)))).toBe(0)
    const sizes = []
    for await (const batch of (await openParquet(path, options)).batches()) sizes.push(batch.numRows)
    expect(sizes).toEqual(table.batches.map(({ numRows }) => numRows))
  },
)

test.each(['csv', 'jsonl'])('cat prints the same %s on threads, also of row groups that take several buffers', (format) => {
  const { bytes } = runCommand(['cat', path, '--format', format])
  expect([bytes.length > 2e7, bytes.equals(runCommand(['cat', '-', '--format', format], { input: readFileSync(path) }).bytes)]).toEqual([
    true,
    true,
  ])
})

test('keys reach the threads, and a damaged row group fails in order and is named', async () => {
  const root = createFileTree({
    'k=1/a.parquet': readFileSync(path),
    'k=2/a.parquet': corruptColumnChunks(path, (group, column) => group === 1 && column === 0),
  })
  const keys = []
  const job = (async () => {
    for await (const batch of (await openParquet(root)).batches()) keys.push(batch.get(0).k)
  })()
  await expectRejection(job, 'PARQUET', /k=2.a.parquet: column "id" of row group 1/)
  expect(keys).toEqual([1n, 1n, 1n, 2n])
})

test('a reader that is dropped half way lets the process end', () => {
  const script = join(dir, 'drop.mjs')
  const entry = JSON.stringify(new URL('dist/index.js', `file://${project}`))
  writeFileSync(script, `import { openParquet } from ${entry}\nawait (await openParquet(process.argv[2])).batches().next()`)
  expect(spawnSync(process.execPath, [script, path], { timeout: 20_000 }).status).toBe(0)
})
