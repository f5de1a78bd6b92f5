import { execFile } from 'node:child_process'
import { createHash } from 'node:crypto'
import { readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { gzipSync } from 'node:zlib'
import { tableFromArrays } from 'apache-arrow'
import { buildDataset, writeDataset, writeParquet } from 'csvhive'
import { expect, test } from 'vitest'
import { generateLargeCsv } from '../fixtures.ts'
import { bin, createTestDirectory, listFiles, project, runCommand } from '../support.ts'

// These hashes pin the bytes that each path writes, so that a refactoring can show that it changes none. A change that is meant to
// alter the output updates them with `npm run test:slow -- test/pinned --update`.

const TEXT = generateLargeCsv('unknown')
const HOOK = `export default (rows) => rows.filter(({ id }) => id % 7).map((row) => ({ ...row, half: row.id < 60_000 ? 1 : row.id / 2 }))`
const SCHEMA = `import * as z from 'zod'\nexport const schema = z.object({ id: z.int().refine((id) => id % 5000 > 0) })`
const ROWS = Array.from({ length: 1000 }, (_, id) => ({ id, zone: `z${id % 3}`, at: new Date(id * 1e9), tags: [id, null] }))
const UPDATE = { text: 'id,zone,price,day,note,extra\n0.5,z1,free,2024-02-01,x,1\n' }

async function* runTasks(tasks: string[]) {
  for (const task of tasks) {
    const running = promisify(execFile)(process.execPath, [bin, 'task'], { maxBuffer: 2 ** 28 })
    running.child.stdin.end(task)
    yield (await running).stdout
  }
}

/** Each writes its output into the directory `resolvePath('out')`. */
const PATHS: Record<
  string,
  (resolvePath: (name: string) => string, build: (options?: object, input?: unknown) => Promise<unknown>) => unknown
> = {
  'a build with a late type': (_, build) => build(),
  'an archive on one thread': (resolvePath, build) => build({ threads: 1 }, readFileSync(resolvePath('input.csv.gz'))),
  partitions: (_, build) => build({ partitionBy: 'zone' }),
  'a hook': (resolvePath, build) => build({ process: resolvePath('hook.mjs') }),
  'a parallel hook with partitions': (resolvePath, build) =>
    build({ process: resolvePath('hook.mjs'), parallel: true, partitionBy: 'zone' }),
  'a table hook': (_, build) => build({ processTable: (table) => table.select(['id', 'day']) }),
  'a schema with rejects': (resolvePath, build) => build({ process: resolvePath('schema.mjs'), badRows: 'reject' }),
  'an append that evolves': (_, build) => build().then(() => build({ ifExists: 'append', evolve: true }, UPDATE)),
  'replaced partitions': (_, build) =>
    build({ partitionBy: 'zone' }).then(() => build({ ifExists: 'replace-partitions', evolve: true }, UPDATE)),
  'a cluster': (_, build) => build({ engine: runTasks, taskSize: '8MB' }),
  convert: (resolvePath) => expect(runCommand(['convert', resolvePath('input.csv'), resolvePath('out/data.parquet')]).status).toBe(0),
  writeDataset: (resolvePath) => writeDataset(ROWS, resolvePath('out/data'), { partitionBy: 'zone' }),
  writeParquet: (resolvePath) =>
    writeParquet(tableFromArrays({ id: Int32Array.of(1, 2), name: ['a', null] }), { to: resolvePath('out/data.parquet') }),
}

test.each(Object.entries(PATHS))('%s', async (_, write) => {
  const directory = createTestDirectory()
  const resolvePath = (name: string) => join(directory, name)
  symlinkSync(join(project, 'node_modules'), resolvePath('node_modules'), 'junction')
  const inputs = { 'input.csv': TEXT, 'input.csv.gz': gzipSync(TEXT), 'hook.mjs': HOOK, 'schema.mjs': SCHEMA }
  for (const [name, content] of Object.entries(inputs)) writeFileSync(resolvePath(name), content)
  await write(resolvePath, (options = {}, input = resolvePath('input.csv')) =>
    buildDataset(input, resolvePath('out/data'), { chunkSize: 40_000, threads: 2, ...options }),
  )
  const hash = createHash('sha256')
  const names = listFiles(resolvePath('out'))
  // A report names its inputs by their paths.
  for (const name of names) hash.update(name).update(readFileSync(resolvePath(`out/${name}`), 'latin1').replaceAll(directory, ''), 'latin1')
  expect(`${names.length} files, ${hash.digest('hex')}`).toMatchSnapshot()
})
