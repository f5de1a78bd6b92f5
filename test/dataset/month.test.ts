import { execFileSync } from 'node:child_process'
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { buildDataset } from 'csvhive'
import { expect, test } from 'vitest'
import { runKilled } from '../fixtures.ts'
import { createTestDirectory, project, runCommand, runQuery, toParquetScan } from '../support.ts'

const { PEER_PYTHON } = process.env
const COLUMNS = ['id', 'amount', 'customer', 'coupon']

/** Returns the rows under `root` as read by DuckDB and, if PEER_PYTHON is set, by Polars and pyarrow. No reader merges schemas. */
async function readWithEachReader(root: string) {
  const schemaRows = await runQuery(`describe from ${toParquetScan(root)}`)
  const tables = [
    { names: schemaRows.map(([name]) => name), rows: await runQuery(`select columns(*)::varchar from ${toParquetScan(root)}`) },
  ]
  for (const reader of PEER_PYTHON ? ['polars', 'pyarrow'] : []) {
    execFileSync(PEER_PYTHON as string, [join(project, 'test', 'readers', 'read.py'), reader, root, `${root}.json`])
    tables.push(JSON.parse(readFileSync(`${root}.json`, 'utf8')))
  }
  return tables.map(({ names, rows }) => {
    const values = rows.map((row) => COLUMNS.map((name) => row[names.indexOf(name)] ?? null))
    return values.map(([id, amount, ...rest]) => [Number(id), Number(amount), ...rest]).sort((a, b) => a[0] - b[0])
  })
}

test('30 nightly appends, with repeats, schema drift, a kill, a replaced partition and fixed rejects', { timeout: 120_000 }, async () => {
  const dir = createTestDirectory()
  const [inputDirectory, root] = [join(dir, 'inbox'), join(dir, 'sales')]
  mkdirSync(inputDirectory)
  const glob = join(inputDirectory, '*.csv')
  const options = { ifExists: 'append', evolve: true, badRows: 'reject', partitionBy: 'date(at)', rename: { cust: 'customer' } } as const
  const flags = ['--if-exists', 'append', '--evolve', '--bad-rows', 'reject', '--rename', 'cust=customer']
  const expected = new Map<number, unknown[]>()
  for (let night = 1; night <= 30; night++) {
    // Amounts get cents on the 8th, coupons start on the 12th and are absent on the 20th, and a column is renamed on the 15th.
    const hasCoupon = night >= 12 && night !== 20
    const header = `id,at,amount,${night < 15 ? 'cust' : 'customer'}${hasCoupon ? ',coupon' : ''}`
    const formatLine = ([id, amount, customer, coupon]: unknown[], day = night) =>
      `${id},2024-03-${String(day).padStart(2, '0')} 10:00,${amount},${customer}${hasCoupon ? `,${coupon}` : ''}\n`
    const rows = [1, 2, 3].map((k) => [night * 10 + k, night < 8 ? k : k + 0.25, `c${k}`, hasCoupon ? `x${night}` : null])
    for (const row of rows) expected.set(row[0] as number, row)
    const bad = night === 22 ? formatLine([229, 1.5, 'Bo, Jr', 'y']) : ''
    writeFileSync(join(inputDirectory, `${night}.csv`), `${header}\n${rows.map((row) => formatLine(row)).join('')}${bad}`)
    if (night === 12) runKilled(['build', glob, root, ...flags], { call: 'renameSync', path: '/new$' })
    if (night === 17) runKilled(['build', glob, root, ...flags], { call: 'rmSync', path: 'report-path$|run-' })
    for (let time = 0; time < (night % 5 ? 1 : 2); time++) await buildDataset(glob, root, options)
    if (night === 25) {
      writeFileSync(`${root}.rejects.csv`, readFileSync(`${root}.rejects.csv`, 'utf8').replace('Bo, Jr', '"Bo, Jr"'))
      await buildDataset(`${root}.rejects.csv`, root, options)
      expected.set(229, [229, 1.5, 'Bo, Jr', 'y'])
    }
    if (night === 27) {
      await buildDataset({ text: `${header}\n${formatLine([39, 9, 'c9', 'z'], 3)}` }, root, { ...options, ifExists: 'replace-partitions' })
      for (const id of [31, 32, 33]) expected.delete(id)
      expected.set(39, [39, 9, 'c9', 'z'])
    }
    for (const actual of await readWithEachReader(root))
      expect(actual, `night ${night}`).toEqual([...expected.values()].sort((a, b) => a[0] - b[0]))
  }
  const { warnings, loads } = JSON.parse(runCommand(['inspect', root, '--json']).stdout)
  expect([warnings, loads.length]).toEqual([[], 32])
})
