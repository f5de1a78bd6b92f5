import { appendFileSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { Readable } from 'node:stream'
import { buildDataset } from 'csvhive'
import { expect, test } from 'vitest'
import { expectRejection, generateNumberedCsv, listEntries, takeSnapshot } from '../fixtures.ts'
import { createTestDirectory, listFiles, runCommand, setUp } from '../support.ts'
import { expectSameAsLocal, generatePriceCsv, JOBS, runInProcesses, runTask } from './alike.ts'

// test/spark runs every job of JOBS.
test.each(['quoted line breaks at split boundaries', 'many gzip files', 'a hook whose output changes late'])(
  '%s: the result is that of one machine',
  async (name) => {
    const [steps, expected] = JOBS[name]()
    expect(await expectSameAsLocal({ engine: runInProcesses }, ...steps)).toMatchObject(expected)
  },
)

test('tasks that run twice at once give the bytes of one machine', async () => {
  const [{ input, root }, local, phases] = [setUp(generatePriceCsv()), join(createTestDirectory(), 'out'), new Set()]
  const engine = (lines, signal) =>
    runInProcesses(
      lines.flatMap((line) => [line, line]),
      signal,
    )
  await buildDataset(input, root, { engine, taskSize: '4MB', chunkSize: 7000, onProgress: ({ phase }) => phases.add(phase) })
  await buildDataset(input, local, { chunkSize: 7000 })
  expect(listFiles(root).filter((name) => !readFileSync(join(root, name)).equals(readFileSync(join(local, name))))).toEqual([])
  expect([listFiles(root).length, [...phases]]).toEqual([3, ['scan', 'convert']])
})

test('a failed engine, a stop and a changed input leave the old dataset', async () => {
  const { dir, input, root } = setUp(generateNumberedCsv(5))
  await buildDataset(input, root)
  const before = takeSnapshot(root)
  /** Builds with an engine that calls `action` at `round`. If `action` returns a stream, that replaces the round's responses. */
  const build = (round, action, options = {}) => {
    const engine = (lines, signal) => (JSON.parse(lines[0]).round === round && action()) || runInProcesses(lines, signal)
    return buildDataset(input, root, { engine, ifExists: 'overwrite', ...options })
  }
  const controller = new AbortController()
  await expectRejection(
    build('round-3', () => JSON.parse('')),
    'CLUSTER',
    /`engine` failed/,
  )
  await expectRejection(
    build('round-3', () => Readable.from([])),
    'CLUSTER',
    /no answer to task 2/,
  )
  await expectRejection(
    build('round-3', () => Readable.from(['Killed'])),
    'CLUSTER',
    /"Killed", which is no answer/,
  )
  await expectRejection(
    build('round-2', () => controller.abort(), { signal: controller.signal }),
    'ABORTED',
    /Stopped/,
  )
  await expectRejection(
    build('round-2', () => appendFileSync(input, '6,n\n')),
    'INPUT',
    /changed while it was being read/,
  )
  expect([takeSnapshot(root), listEntries(dir)]).toEqual([before, ['input.csv', 'out']])
})

test('a task names the path that it cannot access, and refuses another release', async () => {
  const { input, root } = setUp(generateNumberedCsv(5))
  const createEditingEngine = (change) => ({
    engine: (lines, signal) =>
      runInProcesses(
        lines.map((line) => JSON.stringify(change(JSON.parse(line)))),
        signal,
      ),
  })
  await expectRejection(
    buildDataset(
      input,
      root,
      createEditingEngine((task) => ({ ...task, csvhive: '9.0.0' })),
    ),
    'CLUSTER',
    /same release/,
  )
  await expectRejection(
    buildDataset(
      input,
      root,
      createEditingEngine((task) => ({ ...task, stagingPath: `${task.stagingPath}-not` })),
    ),
    'CLUSTER',
    /cannot see the output's staging/,
  )
  const replaceInputPath = (task) => JSON.parse(JSON.stringify(task).replaceAll('input.csv', 'elsewhere.csv'))
  await expectRejection(
    buildDataset(input, root, createEditingEngine(replaceInputPath)),
    'CLUSTER',
    /cannot see .*elsewhere.csv.*same path/,
  )
  expect(await runTask('nonsense')).toMatchObject({ status: 2, stdout: '', stderr: expect.stringContaining('must have a task') })
})

test('a transient failure has its own exit status', async () => {
  const { input, root } = setUp(generateNumberedCsv(5))
  let outcome: object
  async function* engine([line]) {
    const task = JSON.parse(line)
    const response = await runTask(JSON.stringify({ ...task, round: '.' }))
    outcome = { status: response.status, ...JSON.parse(response.stdout) }
    yield response.stdout
  }
  await expectRejection(buildDataset(input, root, { engine }), 'IO', /Cannot/)
  expect(outcome).toMatchObject({ status: 75, version: 1, id: 0, error: { code: 'IO' } })
})

test.each([
  [{ text: 'a\n1\n' }, {}, /cannot read a stream or text. Save it/],
  ['-', {}, /cannot read a stream/],
  ['http://127.0.0.1:9/a.csv', {}, /cannot read a download/],
  ['a.csv', { process() {} }, /path of a module/],
  ['a.csv', { limit: 5 }, /sample on one machine/],
  ['a.csv', { resume: true }, /Leave out `resume`/],
])('%o with %o is refused before anything starts', async (input, options, message) => {
  const root = join(createTestDirectory(), 'out')
  await expectRejection(buildDataset(input, root, { spark: 'spark://127.0.0.1:9', ...options }), 'OPTION', message)
  expect(listEntries(dirname(root))).toEqual([])
})

test('without Spark, the command says what to install', () => {
  const { dir, input, root } = setUp(generateNumberedCsv(5))
  const outcome = runCommand(['build', input, root, '--spark', 'local'], { env: { ...process.env, SPARK_HOME: dir } })
  expect(outcome).toMatchObject({ status: 2, stderr: expect.stringMatching(/--spark needs .*spark-submit.*SPARK_HOME/) })
  expect(listEntries(dir)).toEqual(['input.csv'])
})
