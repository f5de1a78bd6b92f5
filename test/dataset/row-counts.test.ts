import { Worker } from 'node:worker_threads'
import { buildDataset, writeDataset } from 'csvhive'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import * as z from 'zod'
import { expectRejection, generateCsv, generateLargeCsv, generateNumberedCsv, listEntries, takeSnapshot } from '../fixtures.ts'
import { readBack, runCommand, setUp } from '../support.ts'

const createCounts = (inserted: number, deleted: number, unchanged: number) => ({ inserted, updated: 0, deleted, unchanged })
const ZONES = generateCsv('id,zone', 3000, (i) => `${i},z${i % 3}`)
const CORRECTION = 'id,zone\n1,z1\n4,z1\n7,z1\n'

test('each result counts the rows that it inserted, deleted and kept, and a dry run gives the same counts and changes nothing', async () => {
  const { dir, input, root } = setUp(ZONES)
  const steps = [
    [(options) => buildDataset(input, root, { partitionBy: 'zone', ...options }), createCounts(3000, 0, 0)],
    [(options) => buildDataset({ text: CORRECTION }, root, { ifExists: 'replace-partitions', ...options }), createCounts(3, 1000, 2000)],
    [(options) => buildDataset({ text: CORRECTION }, root, { ifExists: 'append', ...options }), createCounts(3, 0, 2003)],
    [(options) => writeDataset([{ id: 1, zone: 'z2' }], root, { ifExists: 'replace-partitions', ...options }), createCounts(1, 1000, 1006)],
    [(options) => buildDataset({ text: generateNumberedCsv(2) }, root, { ifExists: 'overwrite', ...options }), createCounts(2, 1007, 0)],
  ] as const
  for (const [build, expected] of steps) {
    const before = takeSnapshot(dir)
    expect((await build({ dryRun: true })).rowCounts).toEqual(expected)
    expect(takeSnapshot(dir)).toEqual(before)
    expect((await build({})).rowCounts).toEqual(expected)
    expect((await readBack(root)).rows).toHaveLength(expected.inserted + expected.unchanged)
  }
})

test('the summary gives the rows removed', async () => {
  const { input, root } = setUp(CORRECTION)
  await buildDataset({ text: ZONES }, root, { partitionBy: 'zone' })
  const args = ['build', input, root, '--if-exists', 'replace-partitions']
  expect(runCommand([...args, '--dry-run']).stderr).toMatch(/Would remove 1,000 rows of the 3,000.*Would write 3 rows/s)
  expect(runCommand(args).stderr).toMatch(/Removed 1,000 rows of the 3,000.*Wrote 3 rows/s)
})

test.each([
  [['month(at)'], /year\(at\)/],
  [['year(at)', 'day(at)'], /month\(at\)/],
])('partitions of %j cannot be replaced, since each holds rows of several periods', async (partitionBy, message) => {
  const { root } = setUp('')
  await buildDataset({ text: 'id,at\n1,2025-01-05\n' }, root, { partitionBy })
  await expectRejection(buildDataset({ text: 'id,at\n2,2026-01-05\n' }, root, { ifExists: 'replace-partitions' }), 'OPTION', message)
  expect((await readBack(root)).rows).toHaveLength(1)
})

test('rows that a schema rejects are counted without `badRows`', async () => {
  const { input, root } = setUp(generateNumberedCsv(10))
  const result = await buildDataset(input, root, { schema: z.object({ id: z.int().max(7) }), process: (rows) => rows.slice(2) })
  expect(result).toMatchObject({ rows: 5, rejected: { rows: 3 } })
})

/** Applies `corrupt` to every object in every reply of a worker thread, until the test ends. */
function corruptReplies(corrupt) {
  const { emit } = Worker.prototype
  const visit = (value) => {
    if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) return
    corrupt(value)
    Object.values(value).forEach(visit)
  }
  const spy = vi.spyOn(Worker.prototype, 'emit').mockImplementation(function (name, message) {
    if (name === 'message') visit(message)
    return emit.call(this, name, message)
  })
  onTestFinished(() => spy.mockRestore())
}

describe.each([{}, { partitionBy: 'zone' }, { schema: z.object({}), badRows: 'reject' }])('configuration %#', (options) => {
  test.each([
    ['read', (value) => value.ranges && value.rows++, /Expected rows 1 to \d+, and a worker returned/],
    [
      'converted',
      (value) => value.rows > 0 && Array.isArray(value.columns) && value.rows--,
      /Cannot commit: 100000 rows were read, and \d+ were converted/,
    ],
    ['written', (value) => value.pages && value.rows--, /Cannot commit: chunk 1 has \d+ input rows, but \d+ were written/],
  ])('fails without a commit if a worker miscounts the rows %s', async (_, corrupt, message) => {
    const { dir, input, root } = setUp(generateLargeCsv())
    corruptReplies(corrupt)
    await expectRejection(buildDataset(input, root, { threads: 2, ...options }), 'INTERNAL', message)
    expect(listEntries(dir)).toEqual(['input.csv'])
  })
})
