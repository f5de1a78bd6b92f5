import { appendFileSync, existsSync, mkdirSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { buildDataset } from 'csvhive'
import { expect, test } from 'vitest'
import {
  createFaultEnvironment,
  expectRejection,
  generateLargeCsv,
  isSnapshotSubset,
  listEntries,
  runKilled,
  takeSnapshot,
} from '../fixtures.ts'
import { listFiles, runCommand, runQuery, setUp, toSqlLiteral } from '../support.ts'

const OLD = { text: 'id,name\n1,a\n2\n3,c\n' }
const NEW = 'id,name\n4,d\n5,e\n6,f\n7\n'
const CLEAN_ENTRIES = ['input.csv', 'out', 'out.problems.jsonl']

/**
 * Creates a dataset with a report. Returns the CLI arguments that load `text` into it with `ifExists`, and the snapshots before and after.
 */
async function setUpChange(ifExists: string, text = NEW) {
  const paths = setUp(text)
  const { input, root } = paths
  const resetRoot = () => buildDataset(OLD, root, { chunkSize: 2, ifExists: 'overwrite' })
  await resetRoot()
  await buildDataset(input, root, { chunkSize: 2, ifExists })
  const after = takeSnapshot(root)
  await resetRoot()
  return { ...paths, after, before: takeSnapshot(root), args: ['build', input, root, '--chunk-size', '2', '--if-exists', ifExists] }
}

/** Triggers recovery of `root`. Every build recovers the root first, even a build that then fails with EXISTS. */
const recoverRoot = (root: string) => expectRejection(buildDataset(OLD, root), 'EXISTS', /not empty/)

const secondRename = { call: 'renameSync', path: '/new$' }

test.each([
  ['overwrite', 'while writing', { call: 'writeSync', path: '/stage/1$' }, 'before'],
  ['overwrite', 'between the two renames', secondRename, 'before'],
  ['overwrite', 'before the report is renamed', { call: 'renameSync', path: 'pending$' }, 'after'],
  ['append', 'while linking the old files', { call: 'linkSync', nth: 2 }, 'before'],
  ['append', 'between the two renames', secondRename, 'before'],
  ['append', 'before the report is renamed', { call: 'renameSync', path: 'pending$' }, 'after'],
])('%s, killed %s, is recovered with its report', async (ifExists, _, fault, state) => {
  const job = await setUpChange(ifExists)
  runKilled(job.args, fault)
  await recoverRoot(job.root)
  expect(takeSnapshot(job.root)).toEqual(job[state])
  expect(listEntries(job.dir)).toEqual(CLEAN_ENTRIES)
})

test.each([
  ['among the new directories', { call: 'renameSync', path: '/new/chunk=0\\d$', nth: 2 }, 'before'],
  ['before the root returns', { call: 'renameSync', path: '/old-growing$' }, 'after'],
])('an append that moves its directories into the root, killed %s, is recovered', async (_, fault, state) => {
  const { dir, input, root } = setUp('id\n7\n8\n')
  const resetRoot = () => buildDataset({ text: 'id\n1\n2\n3\n' }, root, { chunkSize: 1, ifExists: 'overwrite' })
  const args = ['build', input, root, '--chunk-size', '1', '--if-exists', 'append']
  await resetRoot()
  const before = takeSnapshot(root)
  expect(runCommand(args, { env: createFaultEnvironment({ call: 'renameSync', path: '/out$', code: 'EXDEV' }) }).status).toBe(0)
  const states = { before, after: takeSnapshot(root) }
  await resetRoot()
  runKilled(args, fault)
  expect(existsSync(root)).toBe(false)
  await recoverRoot(root)
  expect(takeSnapshot(root)).toEqual(states[state])
  expect(listEntries(dir)).toEqual(['input.csv', 'out'])
})

test('a kill before a stale report is removed does not leave it with the new dataset', async () => {
  const { dir, root, args, after } = await setUpChange('overwrite', 'id,name\n4,d\n')
  runKilled(args, { call: 'rmSync', path: 'jsonl$' })
  await recoverRoot(root)
  expect(takeSnapshot(root)).toEqual(after)
  expect(listEntries(dir)).toEqual(['input.csv', 'out'])
})

test('the old dataset returns to a root that was made anew, and never replaces other content', async () => {
  const { root, args, before } = await setUpChange('overwrite')
  runKilled(args, secondRename)
  expect(existsSync(root)).toBe(false)
  mkdirSync(root)
  await recoverRoot(root)
  expect(takeSnapshot(root)).toEqual(before)

  runKilled(args, secondRename)
  mkdirSync(root)
  writeFileSync(join(root, '_SUCCESS'), '')
  const { message } = await expectRejection(buildDataset(OLD, root, { ifExists: 'overwrite' }), 'EXISTS', /killed run left the dataset/)
  expect(takeSnapshot(/ in (.+), and/.exec(message)[1]).files).toEqual(before.files)
})

// A root that is the working directory is handled like a mount point, and needs no privileges to set up.
test.each([
  ['the old chunks leave', { call: 'renameSync', path: '/out/chunk=02/' }, 'before'],
  ['the new chunks arrive', { call: 'renameSync', path: '/new/chunk=02/' }, 'before'],
  ['the report moves', { call: 'renameSync', path: 'pending$' }, 'after'],
])('a root that cannot be renamed, killed while %s, holds no mix and is recovered', async (_, fault, state) => {
  const job = await setUpChange('overwrite')
  runKilled(job.args, fault, job.root)
  expect([job.before, job.after].some((snapshot) => isSnapshotSubset(takeSnapshot(job.root), snapshot))).toBe(true)
  await recoverRoot(job.root)
  expect(takeSnapshot(job.root)).toEqual(job[state])
  expect(listEntries(job.root)).toEqual(['chunk=01', 'chunk=02'])
})

test.each([
  ['overwrite', { call: 'writeSync', path: '/stage/1$' }],
  ['overwrite', { call: 'renameSync', path: '/out/chunk=01/' }],
  ['append', { call: 'linkSync', nth: 2 }],
])('no file that an %s stages inside the root matches **/*.parquet (%o)', async (ifExists, fault) => {
  const { root, args } = await setUpChange(ifExists)
  const before = listFiles(root)
  runKilled(args, fault, root)
  expect(listFiles(root).length).toBeGreaterThan(before.length)
  expect((await runQuery(`from glob(${toSqlLiteral(join(root, '**', '*.parquet'))})`)).flat()).toEqual(
    before.map((name) => join(root, name)),
  )
})

test("a root whose rename fails, as in a container's image, gets its content replaced", async () => {
  const { dir, root, args, after } = await setUpChange('append')
  const { ino } = statSync(root)
  expect(runCommand(args, { env: createFaultEnvironment({ call: 'renameSync', path: '/out$', code: 'EXDEV' }) }).status).toBe(0)
  expect([takeSnapshot(root), statSync(root).ino, listEntries(dir)]).toEqual([after, ino, CLEAN_ENTRIES])
})

test('under a read-only parent nothing is written beside the root, and the report goes to a temporary directory', () => {
  const { dir, input } = setUp(NEW)
  const root = join(dir, 'parent', 'out')
  mkdirSync(root, { recursive: true })
  const readOnly = createFaultEnvironment(
    { call: 'accessSync', path: '/parent$', code: 'EROFS' },
    { call: 'mkdirSync', path: '/parent/\\.', code: 'EROFS' },
  )
  const { stdout } = runCommand(['build', input, root, '--json'], { env: { ...readOnly, TMPDIR: dir } })
  expect(JSON.parse(stdout).problems.file).toMatch(join(dir, 'csvhive-'))
  expect(listFiles(join(dir, 'parent'))).toEqual(['out/chunk=01/data.parquet'])
})

test('a root that would have to be made under a read-only parent is refused as such', () => {
  const { dir, input } = setUp(NEW)
  mkdirSync(join(dir, 'parent'))
  const { stderr } = runCommand(['build', input, join(dir, 'parent', 'out')], {
    env: createFaultEnvironment({ call: 'accessSync', path: '/parent$', code: 'EROFS' }),
  })
  expect(stderr).toMatch(/Cannot write to .*parent: .*read-only/)
})

const noLinks = { call: 'linkSync', code: 'EPERM' }

test('without hard links the stored files are moved, not copied', async () => {
  const { root, args, after } = await setUpChange('append')
  const readInodes = () => ['chunk=01', 'chunk=02'].map((chunk) => statSync(join(root, chunk, 'data.parquet')).ino)
  const oldInodes = readInodes()
  expect(runCommand(args, { env: createFaultEnvironment(noLinks) }).status).toBe(0)
  expect([takeSnapshot(root), readInodes()]).toEqual([after, oldInodes])
})

test.each([false, true])('without hard links, a kill between two moves is undone (root cannot be renamed: %s)', async (isFixed) => {
  const { root, args, before, after } = await setUpChange('append')
  // The marker must be removed, so the whole root is swapped.
  writeFileSync(join(root, '_SUCCESS'), '')
  const env = createFaultEnvironment(noLinks, { call: 'renameSync', path: '/chunk=02/data.parquet$', signal: 'SIGKILL' })
  expect(runCommand(args, { env, cwd: isFixed ? root : undefined }).status).toBeNull()
  expect(!existsSync(root) || [before, after].some((snapshot) => isSnapshotSubset(takeSnapshot(root), snapshot))).toBe(true)
  await recoverRoot(root)
  rmSync(join(root, '_SUCCESS'))
  expect(takeSnapshot(root)).toEqual(before)
})

test('a write that fails in the background fails the run', async () => {
  const { dir, input, root } = setUp(generateLargeCsv())
  await buildDataset(OLD, root)
  const before = takeSnapshot(root)
  const failed = runCommand(['build', input, root, '--if-exists', 'overwrite'], {
    env: createFaultEnvironment({ call: 'write', nth: 2, code: 'ENOSPC' }),
  })
  expect(failed).toMatchObject({ status: 1, stderr: expect.stringMatching(/the disk is full/) })
  expect([takeSnapshot(root), listEntries(dir)]).toEqual([before, CLEAN_ENTRIES])
})

test.each([
  [{ call: 'writeSync', path: '/stage/1$', code: 'ENOSPC' }, /the disk is full/],
  [{ call: 'copyFileSync', path: 'jsonl$', code: 'ENOSPC' }, /the disk is full/],
  [{ ...secondRename, code: 'ENOSPC' }, /the disk is full/],
  [{ call: 'mkdirSync', path: 'csvhive/run-', code: 'EACCES' }, /permission was denied/],
  [{ call: 'accessSync', path: '/chunk=02$', code: 'EACCES' }, /chunk=02: permission was denied/],
])('%o gives a clear error and leaves the old dataset', async (fault, message) => {
  const { dir, root, args, before } = await setUpChange('append')
  expect(runCommand(args, { env: createFaultEnvironment(fault) })).toMatchObject({ status: 1, stderr: expect.stringMatching(message) })
  expect([takeSnapshot(root), listEntries(dir)]).toEqual([before, CLEAN_ENTRIES])
})

test('staging that cannot be removed fails neither its run nor the next', async () => {
  const { dir, root, args, after } = await setUpChange('overwrite')
  expect(runCommand(args, { env: createFaultEnvironment({ call: 'rmSync', path: '/run-[^/]+$', code: 'EBUSY' }) }).status).toBe(0)
  await recoverRoot(root)
  expect([takeSnapshot(root), listEntries(dir)]).toEqual([after, CLEAN_ENTRIES])
})

test('a thread that dies, or an input that changes, leaves the old dataset', async () => {
  const { dir, input, root } = setUp(generateLargeCsv())
  await buildDataset(OLD, root)
  const before = takeSnapshot(root)
  const result = runCommand(['build', input, root, '--if-exists', 'overwrite', '--threads', '2'], {
    env: createFaultEnvironment({ call: 'postMessage', nth: 7 }),
  })
  expect(result).toMatchObject({ status: 1, stderr: expect.stringMatching(/thread stopped.*--threads/) })
  const onProgress = ({ rows }) => rows < 90_000 && appendFileSync(input, '0,z0,1,2024-01-01,late\n')
  await expectRejection(
    buildDataset(input, root, { ifExists: 'overwrite', onProgress }),
    'INPUT',
    /input.csv changed while it was being read/,
  )
  expect([takeSnapshot(root), listEntries(dir)]).toEqual([before, CLEAN_ENTRIES])
})
