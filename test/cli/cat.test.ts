import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { expect, test } from 'vitest'
import { createFileTree, writeWithDuckdb, writeWithHyparquet } from '../dataset/read/inputs.ts'
import { bin, runCommand } from '../support.ts'

const EXACT = `from (values (9007199254740993, -1.50::decimal(5,2), 'nan'::double, 'a,"b"', '\\xFF'::blob, [map {'k': 1}]),
  (null, null, '-0'::double, '', null, [])) t(n, "1", x, text, bytes, nested)`

const runCat = (input: Uint8Array, ...args: string[]) => runCommand(['cat', '-', ...args], { input })

test('csv and jsonl are exact', async () => {
  const path = await writeWithDuckdb(EXACT)
  expect(runCommand(['cat', path]).stdout).toBe(
    'n,1,x,text,bytes,nested\n9007199254740993,-1.50,NaN,"a,""b""",0xff,"[{""k"":1}]"\n,,-0,"",,[]\n',
  )
  expect(runCommand(['cat', path, '--format', 'jsonl']).stdout.split('\n')).toEqual([
    '{"n":9007199254740993,"1":"-1.50","x":"NaN","text":"a,\\"b\\"","bytes":"0xff","nested":[{"k":1}]}',
    '{"n":null,"1":null,"x":-0,"text":"","bytes":null,"nested":[]}',
    '',
  ])
})

test('excel keeps formulas as text, and numbers as numbers', () => {
  const { stdout } = runCat(writeWithHyparquet({ '@a': ['=1+1\n2', '-x'], n: [-1, 2] }), '--format', 'excel')
  expect(stdout).toBe(`\ufeff'@a,n\r\n"'=1+1\n2",-1\r\n'-x,2\r\n`)
})

test('table lines up wide characters and escapes control characters', () => {
  const { stdout } = runCat(writeWithHyparquet({ a: ['\x1b[2J\n', '日本', null], n: [1, 20, 3] }), '--format', 'table')
  expect(stdout.split('\n')).toEqual([
    'a                n',
    'string       int32',
    '───────────  ─────',
    '\\u001b[2J\\n      1',
    '日本            20',
    '∅                3',
    '',
  ])
})

test('a limit opens no more files than it needs; without one, the bad file is named', () => {
  const root = createFileTree({ 'k=1/a.parquet': writeWithHyparquet({ a: [1, 2], b: [3, 4] }), 'k=2/a.parquet': 'PAR1 and no more' })
  expect(runCommand(['cat', root, '--columns', 'k,b', '--limit', '2'])).toMatchObject({ status: 0, stdout: 'k,b\n1,3\n1,4\n' })
  expect(runCommand(['cat', root, '--limit', '0']).stdout).toBe('a,b,k\n')
  expect(runCommand(['cat', root])).toMatchObject({ status: 1, stderr: expect.stringMatching(/k=2.a.parquet: it is truncated/) })
  expect(runCommand(['cat', root, '--columns', 'c'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('--columns names the column "c"'),
  })
})

test('a closed pipe ends the command with status 0 and no message', async () => {
  const child = spawn(process.execPath, [bin, 'cat', await writeWithDuckdb('from range(500000)')])
  child.stdout.once('data', () => child.stdout.destroy())
  const [messages, [status]] = await Promise.all([child.stderr.toArray(), once(child, 'close')])
  expect([status, messages]).toEqual([0, []])
})

const SALES = `from (values (1, 'JFK', 9.5, '2024-06-01'::date, true, '007'), (2, 'O''Hare, IL', null, '2024-07-01', false, 'a and b'),
  (9007199254740993, null, 50, null, null, '')) t(id, zone, "net fare", day, paid, code)`

test.each([
  [['net fare >= 9.5 and day<2024-07-01'], '1'],
  [['id = 9007199254740993'], '9007199254740993'],
  [['id != 1', 'id<>2'], '9007199254740993'],
  [['id > 1.5', 'id < 3'], '2'],
  [["zone in (JFK, 'O''Hare, IL')"], '1 2'],
  [["zone=O'Hare, IL"], '2'],
  [['"net fare" IS NULL'], '2'],
  [['zone is not null and paid = TRUE'], '1'],
  [['code = 007'], '1'],
  [["code == 'a and b'"], '2'],
  [["code = ''"], '9007199254740993'],
  [['{"id": {"in": [2, 3]}}'], '2'],
])('--where %j', async (conditions, ids) => {
  const { stdout } = runCommand([
    'cat',
    await writeWithDuckdb(SALES),
    '--columns',
    'id',
    ...conditions.flatMap((text) => ['--where', text]),
  ])
  expect(stdout.trim().split('\n').slice(1).join(' ')).toBe(ids)
})

test.each([
  ['zone = a or zone = b', /has "or"/],
  ['zone', /is not a test/],
  ['Zone = a', /--where names the column "Zone"/],
  ['day > soon', /"day" is date, which cannot hold/],
  ['{"id": 9007199254740993}', /too long for JSON/],
])('--where %s is refused', async (text, message) => {
  expect(runCommand(['cat', await writeWithDuckdb(SALES), '--where', text])).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(message),
  })
})
