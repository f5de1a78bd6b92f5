import { execFileSync, spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { buildDataset } from 'csvhive'
import { afterAll, expect, test, vi } from 'vitest'
import setUpBuckets from '../buckets/servers/setup.js'
import { expectSameAsLocal, generatePriceCsv, JOBS, runInProcesses } from '../cluster/alike.ts'
import { expectRejection, generateNumberedCsv, listEntries, takeSnapshot } from '../fixtures.ts'
import { createUserDirectory, followGuide } from '../guides.ts'
import { bin, createTestDirectory, project, readBack, setUp } from '../support.ts'
import { getSparkBinDirectory, getSparkVariables, SPARK_CONF, startSpark } from './start.js'

const stopBuckets = await setUpBuckets()
const { BUCKETS, generateIncompressibleCsv, createLocation } = await import('../buckets/locations.ts')
Object.assign(process.env, getSparkVariables())
const cluster = await startSpark()
const onSpark = { spark: cluster.master, sparkConf: SPARK_CONF }
afterAll(() => {
  cluster.stop()
  stopBuckets()
})

test('the driver passes ruff and mypy', () => {
  const runLinter = (name, ...args) =>
    execFileSync(join(getSparkBinDirectory(), name), [...args, 'src/cluster/driver.py'], { cwd: project, encoding: 'utf8' })
  expect(runLinter('ruff', 'check', '--no-cache', '--line-length', '140')).toContain('All checks passed')
  expect(runLinter('mypy', '--strict', '--cache-dir', createTestDirectory())).toContain('Success')
})

test('the guide to querying can be followed', () =>
  followGuide('docs/guides/query.md', createUserDirectory(), { python: join(getSparkBinDirectory(), 'python') }))

// Each application takes a while to start, so the rarer jobs go to plain processes.
const ON_SPARK = [
  'quoted line breaks at split boundaries',
  'a late retype',
  'many gzip files',
  'a hook whose output changes late',
  'partitions',
  'a hook that throws',
]

test.each(Object.keys(JOBS))('%s: the result is that of one machine', async (name) => {
  const [steps, expected] = JOBS[name]()
  expect(await expectSameAsLocal(ON_SPARK.includes(name) ? onSpark : { engine: runInProcesses }, ...steps)).toMatchObject(expected)
})

test.each(BUCKETS)('with %s at both ends, the files are those of one machine', async (store) => {
  const [location, text] = [createLocation(store), `${generateIncompressibleCsv(20_000, 'late')}1\n`]
  const duplicatingEngine = {
    engine: (lines, signal) =>
      runInProcesses(
        lines.flatMap((line) => [line, line]),
        signal,
      ),
  }
  const input = await location.put('in.csv', text)
  await buildDataset(input, location.url('one'), { chunkSize: 8000 })
  for (const clusterOptions of store === 's3' ? [onSpark, duplicatingEngine] : [duplicatingEngine]) {
    await buildDataset(input, location.url('out'), { chunkSize: 8000, taskSize: '6MB', ifExists: 'overwrite', ...clusterOptions })
    const [actual, expected] = [await location.readFiles('out'), await location.readFiles('one')]
    expect(Object.keys(actual)).toEqual(Object.keys(expected))
    expect(Object.keys(actual).filter((name) => !actual[name].equals(expected[name]))).toEqual([])
    expect(String(await location.get('out.problems.jsonl'))).toBe(String(await location.get('one.problems.jsonl')))
    expect(await location.listUncommitted()).toEqual([])
  }
})

/** Writes a hook module to `dir` that logs its pid at each call for the last chunk, and runs `statement` at the first such call. */
function writeHookModule(dir: string, statement: string) {
  const [hook, callsPath] = [join(dir, 'hook.mjs'), join(dir, 'calls')]
  writeFileSync(
    hook,
    `import { appendFileSync, readFileSync } from 'node:fs'
    export default async (_, { chunk }) => {
      if (chunk !== 4) return
      appendFileSync(${JSON.stringify(callsPath)}, process.pid + '\\n')
      if (readFileSync(${JSON.stringify(callsPath)}, 'utf8').split('\\n').length === 2) ${statement}
    }`,
  )
  const readPids = () => (existsSync(callsPath) ? readFileSync(callsPath, 'utf8').trim().split('\n').map(Number) : [])
  return { hook, readPids, waitForFirstCall: () => vi.waitFor(() => expect(readPids()).not.toEqual([]), { timeout: 120_000 }) }
}
const HANG = 'await new Promise((resolve) => setTimeout(resolve, 200_000))'
const hasExited = (pid: number) => !existsSync(`/proc/${pid}`) || / Z /.test(readFileSync(`/proc/${pid}/stat`, 'utf8'))

test('Ctrl-C stops the tasks, and leaves the old dataset', async () => {
  const { dir, input, root } = setUp(generatePriceCsv())
  await buildDataset({ text: generateNumberedCsv(3) }, root)
  const [before, { hook, readPids, waitForFirstCall }] = [takeSnapshot(root), writeHookModule(createTestDirectory(), HANG)]
  const conf = Object.entries(SPARK_CONF).flatMap((pair) => ['--spark-conf', pair.join('=')])
  const child = spawn(process.execPath, [
    bin,
    'build',
    input,
    root,
    '--if-exists',
    'overwrite',
    '--chunk-size',
    '4000',
    '--process',
    hook,
    '--spark',
    cluster.master,
    ...conf,
  ])
  await waitForFirstCall()
  child.kill('SIGINT')
  expect((await once(child, 'close'))[0]).toBe(130)
  await vi.waitFor(async () => expect([readPids().every(hasExited), (await cluster.state()).activeapps]).toEqual([true, []]), {
    timeout: 20_000,
  })
  expect([takeSnapshot(root), listEntries(dir)]).toEqual([before, ['input.csv', 'out']])
})

test('a command that the executors lack, and a master that is not there, are named', async () => {
  const { dir, input, root } = setUp(generateNumberedCsv(3))
  await expectRejection(buildDataset(input, root, { ...onSpark, sparkCommand: '/no/csvhive' }), 'CLUSTER', /No such file.*`sparkCommand`/)
  await expectRejection(buildDataset(input, root, { ...onSpark, spark: 'nowhere' }), 'CLUSTER', /Spark ended early: .*Master must/)
  expect(listEntries(dir)).toEqual(['input.csv'])
})

test.each(['a task', 'a worker'])('%s that dies in mid-job changes nothing', async (target) => {
  const [{ dir, input, root }, local] = [setUp(generatePriceCsv()), join(createTestDirectory(), 'out')]
  const { hook, readPids, waitForFirstCall } = writeHookModule(
    createTestDirectory(),
    target === 'a task' ? 'process.kill(process.pid, "SIGKILL")' : HANG,
  )
  const job = buildDataset(input, root, { ...onSpark, process: hook, chunkSize: 4000, taskSize: '2MB' })
  if (target === 'a worker') {
    await waitForFirstCall()
    await cluster.addWorker()
    // One of the two original workers is running the task.
    cluster.killWorker()
    cluster.killWorker()
  }
  await job
  await buildDataset(input, local, { chunkSize: 4000 })
  expect(await readBack(root)).toEqual(await readBack(local))
  expect([readPids().length, readPids().every(hasExited), listEntries(dir)]).toEqual([2, true, ['input.csv', 'out', 'out.problems.jsonl']])
})
