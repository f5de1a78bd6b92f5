import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { buildDataset, sniff } from 'csvhive'
import { expect, test } from 'vitest'
import * as z from 'zod'
import { expectRejection, generateCsv, generateLargeCsv, listEntries, readReport, takeSnapshot } from '../fixtures.ts'
import { readBack, runCommand, setUp } from '../support.ts'

const REJECT = { badRows: 'reject' } as const
const HEADER = 'id,"name",price\r\n'
const BAD = ['2,Bo, Jr,3.5\r\n', '4,"D\n""d"""\r\n', 'five,Eve,n/k\r\n']
const TEXT = `# Export\r\n\r\n${HEADER}1,Al,1.5\r\n${BAD[0]}3,"Cy,2\r\n${BAD[1]}${BAD[2]}6,Flo,6`
const readRejects = (root: string, suffix = '') => readFileSync(`${root}.rejects${suffix}.csv`, 'utf8')

test.each([{}, { chunkSize: 1 }, { partitionBy: 'id' }, { process() {} }, { processTable() {} }, { schema: z.object({}), batchSize: 2 }])(
  'with %o, bad rows stay out, do not affect types, and are kept byte for byte',
  async (options) => {
    const { input, root } = setUp(TEXT)
    const result = await buildDataset(input, root, { ...REJECT, types: { id: 'int32' }, rowNumberColumn: 'row', ...options })
    expect((await readBack(root)).rows.map((row) => row.slice(-3).join('|'))).toEqual(['Al|1.5|1', '"Cy|2.0|3', 'Flo|6.0|6'])
    expect(readRejects(root)).toBe(HEADER + BAD.join(''))
    expect(result).toMatchObject({ rows: 3, rejected: { rows: 3, files: [`${root}.rejects.csv`] } })
    expect(result.columns.map(({ nulls }) => nulls)).toEqual([0, 0, 0, 0])
    expect(result.problems.first.map(({ kind, kept }) => `${kind} ${kept}`)).toEqual([
      'title null',
      'long-row false',
      'stray-quote true',
      'short-row false',
      'misfit false',
    ])
  },
)

test('sniff counts as the build does, and writes its report where it is told', async () => {
  const { dir, input } = setUp(TEXT)
  const problemsFile = join(dir, 'found.jsonl')
  const { rows, columns, problems } = await sniff(input, { ...REJECT, types: { id: 'int32' }, problemsFile })
  expect([rows, columns[2].type, problems.file, readReport(problemsFile)]).toEqual([3, 'float64', problemsFile, problems.first])
  expect(runCommand(['sniff', input, '--max-problems', '1', '--problems-file', problemsFile]).stderr).toMatch(
    /problems so far are in .*found.jsonl/,
  )
  expect([readReport(problemsFile).length, listEntries(dir)]).toEqual([2, ['found.jsonl', 'input.csv']])
})

test('a row that a schema fails is a reject too, and without `badRows` its problems still say that it was left out', async () => {
  const { input, root } = setUp('id,n\n1,1\n2,-1\n3,x\n')
  const schema = z.object({ n: z.int().positive() })
  const { problems } = await buildDataset(input, root, { schema })
  expect([problems.first.map(({ kept }) => kept), existsSync(`${root}.rejects.csv`)]).toEqual([[false, false, false], false])
  await buildDataset(input, root, { schema, ...REJECT, ifExists: 'overwrite' })
  expect(readRejects(root).split('\n').sort()).toEqual(['', '2,-1', '3,x', 'id,n'])
})

test('rejects accumulate across appends, and appending an edited rejects file leaves only the rows that still fail', async () => {
  const { root } = setUp('')
  const append = (input) => buildDataset(input, root, { ...REJECT, ifExists: 'append' })
  await append({ text: 'id,n\n1,1\n2\n3,3\n' })
  await append({ text: 'id,n\n4,four\n' })
  await append({ text: 'n;id\n5;5\n5;5\nsix;6\n' })
  expect([readRejects(root), readRejects(root, '.2')]).toEqual(['id,n\n2\n4,four\n', 'n;id\nsix;6\n'])
  writeFileSync(`${root}.rejects.csv`, 'id,n\n2,2\n4,four')
  await append(`${root}.rejects.csv`)
  expect(readRejects(root)).toBe('id,n\n4,four\n')
  writeFileSync(`${root}.rejects.csv`, 'id,n\n4,4\n')
  await buildDataset(`${root}.rejects.csv`, root, { ifExists: 'append' })
  expect([(await readBack(root)).rows.map(([id]) => id).join(''), existsSync(`${root}.rejects.csv`)]).toEqual(['135524', false])
  await buildDataset({ text: 'id\n1\n' }, root, { ...REJECT, ifExists: 'overwrite' })
  expect(existsSync(`${root}.rejects.2.csv`)).toBe(false)
})

test("a user's own file of that name is left alone", async () => {
  const { input, root } = setUp('id\n1\n')
  writeFileSync(`${root}.rejects.csv`, 'id\n2\n')
  await buildDataset(input, root)
  await buildDataset(`${root}.rejects.csv`, root, { ifExists: 'append' })
  expect(readRejects(root)).toBe('id\n2\n')
})

test('rejects of another encoding read back with the same options, and are as private as the input', async () => {
  const { input, root } = setUp('')
  writeFileSync(join(input, '..', 'latin.csv'), Buffer.from('id,name\n1,a\n2,b\n3,Zoë,x\n', 'latin1'), { mode: 0o600 })
  await buildDataset(join(input, '..', 'latin.csv'), root, { ...REJECT, encoding: 'latin1' })
  expect([readRejects(root), statSync(`${root}.rejects.csv`).mode & 0o077]).toEqual(['\ufeffid,name\n3,Zoë,x\n', 0])
})

test('a late field determines which rows misfit, on any number of threads', async () => {
  const pad = 'x'.repeat(200)
  const { input, root } = setUp(
    generateCsv('id;price;pad', 70_000, (i) => `${i};${i === 69_999 ? '2,5' : i % 1000 ? '1,250' : 'none'};${pad}`),
  )
  const options = { ...REJECT, types: { price: 'float64' }, ifExists: 'overwrite' } as const
  expect((await buildDataset(input, root, { ...options, threads: 1 })).rejected.rows).toBe(70)
  const before = takeSnapshot(root)
  await buildDataset(input, root, { ...options, threads: 2 })
  expect(takeSnapshot(root)).toEqual(before)
})

test('a late retype keeps the rejects out, and a stopped run writes none', async () => {
  const { dir, input, root } = setUp(generateLargeCsv('free'))
  await expectRejection(buildDataset(input, root, { ...REJECT, strict: true }), 'PROBLEMS', /out.problems.stopped.jsonl/)
  expect(listEntries(dir)).toEqual(['input.csv', 'out.problems.stopped.jsonl'])
  expect(await buildDataset(input, root, { ...REJECT, threads: 2 })).toMatchObject({ rows: 99_989, rejected: { rows: 11 } })
})

test('convert rejects beside its file', () => {
  const { dir, input } = setUp('a,b\n1,2\n3,4\n5\n')
  expect(runCommand(['convert', input, join(dir, 'x.parquet'), '--bad-rows', 'reject']).stderr).toMatch(/Rejected 1 row/)
  expect(readRejects(join(dir, 'x.parquet'))).toBe('a,b\n5\n')
})

test.each([{}, { process() {} }, { threads: 2 }])(
  'with %o, a row that fails the schema does not affect the other columns',
  async (options) => {
    const validRows = Array.from({ length: 'threads' in options ? 400_000 : 3 }, (_, i) => `${i + 1},1.5,2024-01-02\n`).join('')
    const { input, root } = setUp(`id,price,day\n${validRows}-1,free,2024-01-02\n7,2.5,2024-01-03\n-2,3,soon\n`)
    const result = await buildDataset(input, root, { ...REJECT, schema: z.object({ id: z.int().positive() }), ...options })
    expect(result.columns.map(({ type, nulls }) => `${type} ${nulls}`).slice(1)).toEqual(['float64 0', 'date 0'])
    expect(result.rows).toBe(validRows.split('\n').length)
    expect(readRejects(root)).toBe('id,price,day\n-1,free,2024-01-02\n-2,3,soon\n')
  },
)

test('a schema that gives two different results for one row stops the run', async () => {
  const { input, root } = setUp('id,price\n1,free\n2,2.5\n')
  let callCount = 0
  const schema = z.object({ id: z.int().refine(() => callCount++ > 0) })
  await expectRejection(buildDataset(input, root, { ...REJECT, schema }), 'HOOK', /rejected row 1 once and passed it once/)
})
