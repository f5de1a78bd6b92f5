import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { gzipSync } from 'node:zlib'
import { buildDataset, openParquet } from 'csvhive'
import pLimit from 'p-limit'
import { expect } from 'vitest'
import { generateCsv, listEntries } from '../fixtures.ts'
import { bin, createTestDirectory, listFiles, project, readBack } from '../support.ts'

export async function runTask(line: string, signal?: AbortSignal) {
  const child = spawn(process.execPath, [bin, 'task'], { signal })
  child.stdin.on('error', () => {}).end(`${line}\n`)
  const [stdout, stderr, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'close')])
  return { stdout, stderr, status }
}

/** Implements an engine that runs each task of `lines` in a child process, and yields the responses out of order. */
export async function* runInProcesses(lines: string[], signal: AbortSignal) {
  const limit = pLimit(2)
  const responses = lines.map((line) => limit(() => runTask(line, signal)).catch(() => undefined))
  for (let i = 0; i < responses.length; i += 2) for (const response of responses.slice(i, i + 2).reverse()) yield (await response).stdout
}

/** Runs one build for each of `steps`, and returns everything that a user can observe except row group boundaries. */
async function buildAndDescribe(inputs, steps, extraOptions) {
  const dir = createTestDirectory()
  const root = join(dir, 'out')
  const results = []
  for (const [i, options] of steps.entries()) {
    const job = buildDataset(inputs[i], root, { ...options, ...extraOptions })
    results.push(
      await job.then(
        (result) => ({ ...result, chunks: result.chunks.map(({ path, rows }) => [path, rows]) }),
        ({ code, message }) => ({ code, message }),
      ),
    )
  }
  const siblingFiles = listEntries(dir).map((name) => [name, name === 'out' ? '' : readFileSync(join(dir, name), 'utf8')])
  const dataset = existsSync(root) && {
    files: listFiles(root),
    footers: (await openParquet(root)).metadata.files.map(({ metadata }) => metadata),
    ...(await readBack(root)),
  }
  return JSON.parse(JSON.stringify({ results, beside: siblingFiles, dataset }).replaceAll(dir, ''))
}

/**
 * Runs `steps`, each `{ files, ...options }`, locally and with the options `cluster`, and asserts equal outcomes. Returns the last result.
 */
export async function expectSameAsLocal(cluster, ...steps) {
  const dir = createTestDirectory()
  const writeTestFile = ([name, content]) => {
    writeFileSync(join(dir, name), content)
    return join(dir, name)
  }
  const inputs = steps.map(({ files }) => Object.entries(files).map(writeTestFile))
  const options = steps.map(({ files: _, hook, taskSize: __, ...rest }, i) => ({
    ...rest,
    ...(hook && { process: writeTestFile([`hook-${i}.mjs`, hook]) }),
  }))
  const expected = await buildAndDescribe(inputs, options, {})
  const actual = await buildAndDescribe(inputs, options, { taskSize: steps[0].taskSize ?? '3MB', ...cluster })
  expect(actual.results).toEqual(expected.results)
  expect(actual.beside).toEqual(expected.beside)
  expect({ ...actual.dataset, rows: undefined }).toEqual({ ...expected.dataset, rows: undefined })
  expect(actual.dataset.rows?.findIndex((row, i) => String(row) !== String(expected.dataset.rows[i])) ?? -1).toBe(-1)
  return actual.results.at(-1)
}

const ROWS = 16_000
const FILLER = 'lorem ipsum '.repeat(40)
/** Returns CSV text that is large enough for several tasks, with some short rows, empty rows and repeated headers. */
export const generatePriceCsv = (getPrice = (i: number) => `${i % 97}.10`, getNote = (_: number) => FILLER) =>
  generateCsv('id,zone,price,note', ROWS, (i) =>
    i % 2500 === 0 ? `${i},z0\n,,,\nid,zone,price,note` : `${i},z${i % 3},${getPrice(i)},${getNote(i)}`,
  )

const lateTypeCsv = generatePriceCsv((i) => (i === ROWS - 9 ? 'free' : `${i % 97}.10`))
const generateSmallCsv = (n: number) =>
  generateCsv(n % 4 === 3 ? 'zone;id;more' : 'id,zone', 700, (i) => (n % 4 === 3 ? `z${i};${i};1,5` : i % 300 ? `${i},z${n}` : i))
const zodPath = JSON.stringify(join(project, 'node_modules', 'zod', 'index.js'))

/** Each function returns the steps of a job, and the fields that its last result must have to show that the job covers its case. */
export const JOBS = {
  'quoted line breaks at split boundaries': () => [
    [
      {
        files: { 'in.csv': generatePriceCsv(undefined, (i) => `"${'7,z9,1.5,x\n'.repeat(i % 800 === 1 ? 30_000 : 2)}"`) },
        chunkSize: 2500,
        rowNumberColumn: 'n',
      },
    ],
    { rows: ROWS, problems: { byKind: { 'short-row': 6 } } },
  ],
  'a late retype': () => [
    [{ files: { 'in.csv': lateTypeCsv }, chunkSize: 3000 }],
    { columns: [{}, {}, { type: 'string', reason: expect.stringContaining('line 16004') }, {}] },
  ],
  'many gzip files': () => [
    [
      {
        files: Object.fromEntries(
          Array.from({ length: 12 }, (_, n) =>
            n === 5 ? ['5.csv', generateSmallCsv(n)] : [`${n}.csv.gz`, gzipSync(`${generateSmallCsv(n)}${n === 8 ? '\x1a' : ''}`)],
          ),
        ),
        taskSize: '20KB',
        chunkSize: 1050,
        sourceColumn: 'file',
      },
    ],
    { rows: 8400, problems: { byKind: { padding: 1 } } },
  ],
  'a hook whose output changes late': () => [
    [
      {
        files: { 'in.csv': generatePriceCsv() },
        chunkSize: 2000,
        hook: `export default (rows, { chunk, report }) => {
          for (const row of rows) if (row.id % 5000 === 1) report({ row, actual: 'seen' })
          return rows.filter(({ id }) => chunk !== 3 && id % 2).map(({ id }) => ({ id, chunkWas: chunk, half: id > 9000 ? id / 2 : 0, ...(id > 15000 && { late: true }) }))
        }`,
      },
    ],
    { rows: 7000, columns: [{}, {}, { type: 'float64' }, { name: 'late' }] },
  ],
  partitions: () => [
    [{ files: { 'in.csv': lateTypeCsv }, chunkSize: 5000, partitionBy: 'zone', badRows: 'reject' }],
    { rejected: { rows: 6 } },
  ],
  'an append that evolves': () => [
    [
      { files: { 'old.csv': 'id,zone,price\n0,z1,5\n' } },
      { files: { 'in.csv': generatePriceCsv() }, chunkSize: 7000, ifExists: 'append', evolve: true },
      { files: { 'in.csv': generatePriceCsv(), 'twin.csv.gz': gzipSync(generatePriceCsv()) }, ifExists: 'append' },
    ],
    { rows: ROWS, skipped: [expect.stringContaining('in.csv')], problems: { byKind: { 'same-content': 1 } } },
  ],
  'a stop at a problem': () => [
    [{ files: { 'in.csv': generatePriceCsv() }, chunkSize: 1000, maxProblems: 8 }],
    { code: 'PROBLEMS', message: expect.stringContaining('line 12509') },
  ],

  'rows that fail a schema': () => [
    [
      {
        files: { 'in.csv': lateTypeCsv },
        chunkSize: 6000,
        badRows: 'reject',
        hook: `import { z } from ${zodPath}\nexport const schema = z.object({ id: z.int().refine((id) => id !== ${ROWS - 9} && id !== 7) })`,
      },
    ],
    { rejected: { rows: 8 }, columns: [{}, {}, { type: 'float64' }, {}] },
  ],
  'chunks that grow for their partitions': () => [
    [
      {
        files: { 'in.csv': generateCsv('zone,n', 3_100_000, (i) => `${i < 1_500_000 ? i % 510 : 7},1`) },
        partitionBy: 'zone',
        taskSize: '2MB',
      },
    ],
    { rows: 3_100_000 },
  ],
  'a hook that throws': () => [
    [
      {
        files: { 'in.csv': generatePriceCsv() },
        chunkSize: 4000,
        hook: 'export default (_, { chunk }) => { if (chunk > 2) throw new Error("no") }',
      },
    ],
    { code: 'HOOK', message: expect.stringContaining('8001') },
  ],
  'a record that never ends': () => [
    [{ files: { 'in.csv': `${generatePriceCsv()}1,z,2,${'x'.repeat(22e6)}\n` }, taskSize: '6MB' }],
    { code: 'LIMIT', message: expect.stringMatching(/16,?014/) },
  ],
  'no rows': () => [[{ files: { 'in.csv': 'a,b\n' }, partitionBy: 'a' }], { rows: 0 }],
}
