import { execFileSync } from 'node:child_process'
import { readdirSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { createTestDirectory, project, readBack, runCommand, runQuery, toParquetScan } from './support.ts'

const getSamplePath = (name: string) => join(project, 'samples', name)

function runSample(name: string, args: string[] = []) {
  const cwd = createTestDirectory()
  return { cwd, stdout: execFileSync(process.execPath, [getSamplePath(name), ...args], { cwd, encoding: 'utf8' }) }
}

test('build.mjs builds the tidy file and the messy one under out', async () => {
  const { cwd, stdout } = runSample('build.mjs')
  expect(stdout).toMatch(/250 trips in 3 chunks.*title.*short-row.*long-row.*empty-rows/s)
  const { types, rows } = await readBack(join(cwd, 'out', 'orders'))
  expect(types).toEqual(['VARCHAR', 'DATE', 'VARCHAR', 'VARCHAR', 'DOUBLE', 'BOOLEAN', 'VARCHAR'])
  expect([rows.length, rows[0]]).toEqual([8, ['1001', '2024-02-01', 'Bäckerei Nord', '01067', '1234.5', 'true', null]])
})

test('rows.mjs leaves out refunds and partitions by month, in a given directory', () => {
  const { cwd, stdout } = runSample('rows.mjs', ['there'])
  expect(stdout).toContain('246 trips kept; 4 left out')
  expect(readdirSync(join(cwd, 'there', 'trips-by-month'))).toEqual(['month=2024-01', 'month=2024-02'])
})

test('arrow.mjs adds a rate', async () => {
  const rates = toParquetScan(join(runSample('arrow.mjs').cwd, 'out', 'trip-rates'))
  expect(await runQuery(`select count(*)::int from ${rates} where fare_per_km = fare / distance_km`)).toEqual([[250]])
})

test('hook.mjs works with --process', () => {
  const { stdout } = runCommand([
    'build',
    getSamplePath('trips.csv'),
    join(createTestDirectory(), 'paid'),
    '--process',
    getSamplePath('hook.mjs'),
    '--json',
  ])
  const { rows, columns, problems } = JSON.parse(stdout)
  expect([rows, columns.at(-1), problems.byKind]).toEqual([246, { name: 'total', type: 'decimal(8,2)', nulls: 0 }, { refund: 4 }])
})
