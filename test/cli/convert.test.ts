import { chmodSync, readFileSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { createFaultEnvironment, listEntries, readReport } from '../fixtures.ts'
import { readBack, runCommand, setUp } from '../support.ts'

const TEXT = 'chunk,price\n1,4.10\n2\n3,free\n'

test('a file and a filter give the same bytes, and a filter prints only problems', async () => {
  const { dir, input } = setUp(TEXT)
  const file = join(dir, 'a.parquet')
  expect(JSON.parse(runCommand(['convert', input, file, '--json']).stdout)).toMatchObject({ rows: 3, chunks: [{ path: file, rows: 3 }] })
  const { names, rows } = await readBack(file)
  expect([names, ...rows].map(String)).toEqual(['chunk,price', '1,4.10', '2,', '3,free'])
  expect(listEntries(dir)).toEqual(['a.parquet', 'a.parquet.problems.jsonl', 'input.csv'])

  const piped = runCommand(['convert', '-', '-', '--problems-file', 'bad.jsonl'], {
    input: TEXT,
    cwd: dir,
    env: { ...process.env, TMPDIR: dir },
  })
  expect(piped.bytes).toEqual(readFileSync(file))
  expect(piped.stderr).toMatch(/^1 problem \(1 short-row\), all in bad.jsonl\n$/)
  expect(readReport(join(dir, 'bad.jsonl'))).toMatchObject([{ line: 3 }])
  expect(listEntries(dir)).toHaveLength(4)
})

test('a file is replaced only when asked, only by a whole one, and keeps its mode', async () => {
  const { dir, input } = setUp('a\n1\n')
  const file = join(dir, 'a.parquet')
  writeFileSync(file, 'old')
  chmodSync(file, 0o600)
  const { mode } = statSync(file)
  const overwrite = ['convert', input, file, '--if-exists', 'overwrite']
  expect(runCommand(['convert', input, file])).toMatchObject({ status: 1, stderr: expect.stringContaining('--if-exists') })
  expect(runCommand(overwrite, { env: createFaultEnvironment({ call: 'renameSync', path: '/new$', signal: 'SIGKILL' }) }).status).toBeNull()
  expect(readFileSync(file, 'utf8')).toBe('old')
  runCommand(overwrite)
  expect([(await readBack(file)).rows, statSync(file).mode, listEntries(dir)]).toEqual([[['1']], mode, ['a.parquet', 'input.csv']])
})

test.each([
  ['input.csv input.csv --if-exists overwrite', 1, /is the input/],
  ['input.csv . --if-exists overwrite', 1, /not a plain file/],
  ['input.csv - --json', 2, /cannot share standard output/],
  ['input.csv - --strict', 1, /line 3/],
])('convert %s exits with %i and writes nothing', (args, status, message) => {
  const { dir, input } = setUp(TEXT)
  expect(runCommand(['convert', ...args.split(' ')], { cwd: dir })).toMatchObject({
    status,
    stdout: '',
    stderr: expect.stringMatching(message),
  })
  expect([listEntries(dir), readFileSync(input, 'utf8')]).toEqual([['input.csv'], TEXT])
})
