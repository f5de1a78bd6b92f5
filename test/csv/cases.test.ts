import { existsSync } from 'node:fs'
import { buildDataset } from 'csvhive'
import { expect, test } from 'vitest'
import { listFiles, readBack, runCommand, runQuery, setUp, toParquetScan } from '../support.ts'
import { type Case, cases, getCaseBytes, parseCaseOptions } from './cases.ts'

const KINDS = {
  int: /INT/,
  number: /DOUBLE|DECIMAL/,
  string: /VARCHAR/,
  boolean: /BOOL/,
  timestamptz: /ZONE/,
  timestamp: /STAMP/,
  date: /DATE/,
}
const getTypeKind = (type: unknown) => Object.entries(KINDS).find(([, pattern]) => pattern.test(String(type)))?.[0] as string

function normalizeValue(text: string | null, kind: string) {
  if (text === null) return null
  if (kind === 'number') return text.replace(/(\.\d*?)0+$/, '$1').replace(/\.$/, '')
  return kind.startsWith('timestamp') ? text.replace(' ', 'T').replace(/\+00$/, 'Z') : text
}

async function expectDataset(root: string, problemCount: number, expected: Case) {
  if (expected.problems !== 'any') expect(problemCount > 0).toBe(expected.problems === 'some')
  if (!expected.rows) return
  const { names, types, rows } = await readBack(root)
  const kinds = types.map(getTypeKind)
  let values = rows.map((row) => row.map((text, i) => normalizeValue(text as string | null, kinds[i])))
  if (expected.args.includes('--partition-by')) {
    // These cases have one row a directory, and the key only in its name.
    const keys = listFiles(root).map((path) => decodeURIComponent(path.split(/[=/]/)[1]))
    values = values.map((row, i) => [...row, keys[i] === '__HIVE_DEFAULT_PARTITION__' ? null : keys[i]]).sort()
    names.push(listFiles(root)[0].split('=')[0])
    kinds.push('string')
  }
  expect(names).toEqual(expected.columns.map(([name]) => name))
  for (const [i, [, allowed]] of expected.columns.entries()) if (allowed !== 'any') expect(allowed.split('|')).toContain(kinds[i])
  expect(values).toEqual(expected.rows)
}

async function expectCase(expected: Case, input: Parameters<typeof buildDataset>[0], root: string) {
  const job = buildDataset(input, root, parseCaseOptions(expected.args))
  if (!expected.error) return expectDataset(root, (await job).problems.count, expected)
  await expect(job).rejects.toThrow(new RegExp(expected.error, 'i'))
  expect(existsSync(root)).toBe(false)
}

test.each(cases.map((expected) => [expected.name, expected] as const))('%s', async (_, expected) => {
  const { input, root } = setUp(getCaseBytes(expected), expected.file)
  await expectCase(expected, input, root)
})

const lateCases = cases.filter(({ name }) => name.startsWith('late-'))

test.each(lateCases.map((expected) => [expected.name, expected] as const))(
  '%s, past the sample and the first split',
  async (_, expected) => {
    // More rows than fit in one split.
    const copies = 270_000
    const [header, first, ...rest] = getCaseBytes(expected)
      .toString('latin1')
      .split(/(?<=\n)/)
    // A row of totals must count the copies too.
    const ending = rest
      .join('')
      .replace(/^Total,(\d+)/m, (_, total) => `Total,${Number(total) + Number(first.split(',')[1]) * (copies - 1)}`)
    const { input, root } = setUp(Buffer.from(header + first.repeat(copies) + ending, 'latin1'))
    const job = buildDataset(input, root, { chunkSize: 100_000 })
    if (expected.error) return expect(job).rejects.toThrow(new RegExp(`line ${copies + rest.length + 1}: .*${expected.error}`, 'i'))
    const { problems, rows } = await job
    expect(rows).toBe(copies + rest.filter((line) => !line.startsWith('Total')).length)
    const distinct = `${root}.parquet`
    await runQuery(`copy (select distinct * from ${toParquetScan(root)} order by id) to '${distinct}'`)
    await expectDataset(distinct, problems.count, expected)
  },
)

test.each(['decimal-comma', 'skip-then-comment', 'declared-type-misfit', 'one-row-no-newline'])('%s, through the command', async (name) => {
  const expected = cases.find((testCase) => testCase.name === name) as Case
  const { input, root } = setUp(getCaseBytes(expected))
  const { stdout } = runCommand(['build', input, root, ...expected.args, '--json'])
  await expectDataset(root, JSON.parse(stdout).problems.count, expected)
})
