import { once } from 'node:events'
import { mkdirSync, renameSync, symlinkSync, utimesSync } from 'node:fs'
import { join } from 'node:path'
import { Worker } from 'node:worker_threads'
import { buildDataset } from 'csvhive'
import { expect, onTestFinished, test, vi } from 'vitest'
import { createFaultEnvironment, createLatch, expectRejection, generateNumberedCsv, listEntries, takeSnapshot } from '../fixtures.ts'
import { listFiles, runCommand, setUp } from '../support.ts'

test('a second run is refused by any path and from any process, and the first is unaffected', async () => {
  const { dir, input, root } = setUp(generateNumberedCsv(2))
  symlinkSync(root, join(dir, 'alias'))
  const [entered, released] = [createLatch(), createLatch()]
  const first = buildDataset(input, root, {
    process() {
      entered.open()
      return released.opened
    },
  })
  await entered.opened
  await expectRejection(buildDataset(input, join(dir, 'alias'), { resume: true }), 'LOCKED', `process ${process.pid}`)
  expect(runCommand(['build', input, root])).toMatchObject({ status: 1, stderr: expect.stringContaining('Another run') })
  released.open()
  expect((await first).rows).toBe(2)
  expect(listEntries(dir)).toEqual(['alias', 'input.csv', 'out'])
})

test('of appends that start together, each completes or is refused', async () => {
  const { input, root } = setUp(generateNumberedCsv(2))
  const results = await Promise.allSettled(
    Array.from({ length: 6 }, () => buildDataset(input, root, { ifExists: 'append', ifLoaded: 'append', chunkSize: 1 })),
  )
  const refused = results.filter(({ status }) => status === 'rejected').map(({ reason }) => reason.code)
  expect(refused).toEqual(refused.map(() => 'LOCKED'))
  expect(listFiles(root)).toHaveLength(2 * (6 - refused.length))
})

test('a run on another machine holds the lock for as long as its heartbeat continues', async () => {
  const { dir, input, root } = setUp(generateNumberedCsv(2))
  const other = join(dir, '.out.csvhive', 'run-elsewhere-7-1-x')
  mkdirSync(other, { recursive: true })
  const heartbeat = setInterval(() => utimesSync(other, new Date(), new Date()), 20)
  await expectRejection(buildDataset(input, root), 'LOCKED', 'process 7').finally(() => clearInterval(heartbeat))
  utimesSync(other, 0, 0)
  await buildDataset(input, root)
  expect(listEntries(dir)).toEqual(['input.csv', 'out'])
})

test('a run that stalled and was taken over writes no more', async () => {
  const { dir, input, root } = setUp(generateNumberedCsv(2))
  const [stagingDirectory, taken] = [join(dir, '.out.csvhive'), join(dir, 'taken')]
  onTestFinished(() => void vi.restoreAllMocks())
  let before: unknown
  const process = (_, { chunk }) => {
    if (chunk === 1) return
    renameSync(join(stagingDirectory, listEntries(stagingDirectory)[0]), taken)
    before = takeSnapshot(taken)
    vi.spyOn(Date, 'now').mockReturnValue(Date.now() + 10_000)
    // With no rows to write, the next write is to the journal, which is open already.
    return []
  }
  const options = { chunkSize: 1, partitionBy: 'name', process }
  await expectRejection(buildDataset(input, root, options), 'LOCKED', /staging directory .* was removed/)
  expect(takeSnapshot(taken)).toEqual(before)
  expect(listEntries(dir)).toEqual(['input.csv', 'taken'])
})

/** Starts a build on a thread, and returns that thread once the build holds the lock. */
async function startBuildThread(input: string, root: string) {
  const entry = new URL('../../dist/index.js', import.meta.url).href
  const hook = `() => new Promise(() => { setInterval(() => {}, 1000); require('node:worker_threads').parentPort.postMessage(0) })`
  const worker = new Worker(
    `import('${entry}').then((api) => api.buildDataset(...${JSON.stringify([input, root])}, { process: ${hook} }))`,
    { eval: true },
  )
  await once(worker, 'message')
  return worker
}

test('the lock ends with the thread that holds it', async () => {
  const { input, root } = setUp(generateNumberedCsv(2))
  const worker = await startBuildThread(input, root)
  await expectRejection(buildDataset(input, root), 'LOCKED', 'Another run')
  await worker.terminate()
  expect((await buildDataset(input, root)).rows).toBe(2)
})

test('with no /proc, a live process of the same id does not keep a lock that has no heartbeat', async () => {
  const { dir, input, root } = setUp(generateNumberedCsv(2))
  const noProc = ['readFileSync', 'readlinkSync'].map((call) => ({ call, path: '^/proc/', code: 'ENOENT' }))
  runCommand(['build', input, root], { env: createFaultEnvironment(...noProc, { call: 'linkSync', signal: 'SIGKILL' }) })
  const stagingDirectory = join(dir, '.out.csvhive')
  const [staleRun] = listEntries(stagingDirectory)
  const reused = join(stagingDirectory, staleRun.split('-').with(2, String(process.pid)).join('-'))
  renameSync(join(stagingDirectory, staleRun), reused)
  utimesSync(reused, 0, 0)
  expect(runCommand(['build', input, root], { env: createFaultEnvironment(...noProc) }).status).toBe(0)
})
