import { readFileSync } from 'node:fs'
import { setImmediate } from 'node:timers/promises'
import { expect, test, vi } from 'vitest'
import type { Sizes } from '../../src/executor/budget.ts'
import { ignoreRejection } from '../../src/executor/ignore-rejection.ts'
import { createCallHandler } from '../../src/executor/messages.ts'
import { buildDataset, openParquet } from '../../src/index.ts'
import { Tasks } from '../../src/pipeline/split/tasks.ts'
import { cases, getCaseBytes, parseCaseOptions } from '../csv/cases.ts'
import { createTableRandom } from '../csv/tables.ts'
import { setUp } from '../support.ts'

// No option makes splits of a few bytes, so these tests run the source with its sizes replaced.
// Three workers take turns on this thread, and so guess their boundaries as threads do.

async function turns() {
  for (let turn = 0; turn < 20; turn++) await setImmediate()
}

const tiny = vi.hoisted(() => ({ sizes: {} }))

vi.mock('../../src/executor/budget.ts', async (original) => {
  const budget = await original<typeof import('../../src/executor/budget.ts')>()
  return {
    ...budget,
    computeThreadCount: () => 3,
    computeSizes: (options, workload) => ({ ...budget.computeSizes(options, workload), ...tiny.sizes }),
  }
})

vi.mock('../../src/executor/worker.ts', async (original) => {
  const module = await original<typeof import('../../src/executor/worker.ts')>()
  class Worker extends module.Worker<Tasks> {
    constructor() {
      super(createCallHandler(new Tasks()))
    }

    // A tokenization answers late, so that the next split is handed out before its boundary is known.
    override run(name, ...args) {
      const result = super.run(name, ...args)
      return name === 'tokenizeSplit' ? ignoreRejection(result.finally(turns)) : result
    }
  }
  return { ...module, Worker }
})

vi.mock('../../src/storage/local/sync.ts', () => ({ syncAll: async () => {} }))

async function* trickle(bytes: Buffer) {
  for (let at = 0, size = 1; at < bytes.length; at += size, size = (size % 7) + 1) yield bytes.subarray(at, at + size)
}

/** Everything that a user can see of a build. */
async function outcome(input, root: string, options: object, sizes: Partial<Sizes> = {}) {
  tiny.sizes = sizes
  try {
    const { columns, chunks, problems, rejected } = await buildDataset(input, root, { ...options, ifExists: 'overwrite' })
    const rows = []
    for await (const row of (await openParquet(root, { timestamps: 'text' })).rows()) rows.push(row)
    const report = problems.file && readFileSync(problems.file, 'utf8')
    const { metadata } = await openParquet(root)
    const loads = metadata.files.map((file) => JSON.parse(file.metadata.csvhive).loads)
    const rejects = rejected.files.map((path) => readFileSync(path, 'utf8'))
    return { columns, chunks: chunks.map(({ rows }) => rows), rows, report, loads, rejects }
  } catch (error) {
    if (error.code === 'THREAD' || error.name !== 'CsvhiveError') throw error
    return { error: error.message }
  }
}

async function expectSame(input: () => unknown, root: string, options: object, allSizes: Partial<Sizes>[]) {
  const whole = await outcome(input(), root, options)
  for (const sizes of allSizes) expect(await outcome(input(), root, options, sizes), JSON.stringify(sizes)).toEqual(whole)
  return whole
}

/** Splits of one byte put a boundary before every byte. */
const SIZES = [
  { splitBytes: 1, lookbehindBytes: 1, lookaheadBytes: 1 },
  { splitBytes: 1, lookbehindBytes: 1, lookaheadBytes: 64 },
  { splitBytes: 1, lookbehindBytes: 40, lookaheadBytes: 64 },
  { splitBytes: 7, lookbehindBytes: 9, lookaheadBytes: 3 },
  { splitBytes: 41, lookbehindBytes: 16, lookaheadBytes: 16, batchRows: 2 },
]

const HARD = {
  'quoted line breaks': 'id,text\n1,"a\nb"\n2,"\n"\n3,"c\r\n\r\nd ""e""\n"\n4,f\n',
  'fields that hold whole rows': 'id,text\n1,"x\n2,b\n3,c\n4,d\n5,e"\n6,"7,""g""\n8,""h""\n"\n9,i\n',
  'stray quotes': 'id,size,text\n1,"5,a\n2,6",b\n3,7,"c\n4,8,d"e\n5,9,f\n6,1,"g\n',
  'CRLF, blank lines and empty rows': 'id,text\r\n1,a\r\n\r\n,\r\n2,"b\r\n"\r\r\n3\r\n4,c,d\r\n\r\nTotal,10',
  'CR alone': 'id,text\r1,a\r2,"b\rc"\r\r3,d\r',
  'multi-byte characters': '\uFEFFid;text\n1;é\n2;"🌲\n木"\n3;木🌲é\n4;\u00a0\n',
  'lines that are no rows': 'id,"te\nxt"\n1,a\n-----\n\uFEFFid,"te\nxt"\n# b\n2,="0,1"\n3, "c,d"\n\n(3 rows)\n\x1a\0',
  'escaped line breaks': '1\ta\\\nb\t5\n2\tc\\\td\t6\n3\te\tf\\\n\\\ng\n4\th\ti\\\n',
  'one column': 'n\n1\n\n\n2\n"3"\n\n4\n\n\n',
  'a second table': 'id,price\n1,2.5\n2,3.5\n3,4.5\n\nname,place\nx,y\n',
  'late types': 'n,d,x\n1,01/02/2024,1.250\n2,02/03/2024,3\n3.5,13/02/2024,4.5\nx,,5\n',
}

test.each(Object.entries(HARD))('%s give the same dataset and report wherever the split boundaries fall', async (_, text) => {
  const { input, root } = setUp(text)
  const other = setUp(text).input
  expect((await expectSame(() => input, root, { chunkSize: 2, rowNumberColumn: 'row' }, SIZES)).rows.length).toBeGreaterThan(2)
  await expectSame(() => trickle(Buffer.from(text)), root, { skipFooter: 1 }, SIZES.toSpliced(1, 2))
  await expectSame(() => [input, other, { text }], root, { limit: 9, sourceColumn: 'from' }, SIZES.slice(3))
})

test.each([
  ['partitions', { partitionBy: 'k' }],
  ['partitions by a key that is retyped', { partitionBy: ['n', 'k'], chunkSize: 4 }],
  ['a hook', { process: (rows) => rows.filter(({ k }) => k !== 'b'), batchSize: 2, chunkSize: 5 }],
  ['rejects', { badRows: 'reject', types: { x: 'int32' }, rowNumberColumn: 'row' }],
  ['rejects and partitions', { badRows: 'reject', types: { x: 'int32' }, partitionBy: 'k' }],
  ['a hook and partitions', { processTable: () => {}, partitionBy: 'k' }],
])('so do %s, with late types', async (_, options) => {
  const { input, root } = setUp('k,n,x,tags\na,1,,[1]\nb,1,1,[]\n,,,\na,2,2,\nb\n,2,2.5,"[2,3]"\na,02,,[4]\na,1,3,[5]\n')
  expect((await expectSame(() => input, root, { types: { tags: 'list<int64>' }, ...options }, SIZES)).rows.length).toBeGreaterThan(4)
})

test('so does seeded malformed text', async () => {
  for (let seed = 0; seed < 40; seed++) {
    const { int, pick } = createTableRandom(seed)
    const text = Array.from({ length: 60 }, () => pick(['a', '1', 'é', ' ', ',', ',', '"', '"', '\n', '\n', '\r\n', '\r'])).join('')
    const { input, root } = setUp(`a,b,c\n${text}`)
    const sizes = { splitBytes: pick([1, 1, 2, 5, 13]), lookbehindBytes: int(1, 30), lookaheadBytes: int(1, 9), batchRows: int(1, 4) }
    expect((await expectSame(() => input, root, { delimiter: ',', quote: '"', header: true }, [sizes])).error).toBeUndefined()
  }
})

test('so does every case of the parser, from a file or a stream', async () => {
  for (const [i, found] of cases.entries()) {
    const bytes = getCaseBytes(found)
    const { input, root } = setUp(bytes, found.file)
    const sizes = { splitBytes: Math.ceil(bytes.length / 10) + (i % 3), lookbehindBytes: 1 + (i % 20), lookaheadBytes: 1 + (i % 7) }
    await expectSame(() => (i % 2 ? input : trickle(bytes)), root, parseCaseOptions(found.args), [sizes])
  }
})

test('a wrong guess costs one more tokenization', async () => {
  const tokenization = vi.spyOn(Tasks.prototype, 'tokenizeSplit')
  const { input, root } = setUp(`id,text\n${`1,"${'2,b\n'.repeat(20)}"\n`.repeat(10)}`)
  await outcome(input, root, {}, { splitBytes: 100, lookbehindBytes: 8, lookaheadBytes: 2000 })
  const known = tokenization.mock.calls.filter(([, boundary]) => boundary).length
  expect(tokenization.mock.calls.length - known).toBeGreaterThan(3)
  expect(known).toBeGreaterThan(3)
  expect(known).toBeLessThanOrEqual(9)
})
