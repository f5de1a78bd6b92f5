import { buildDataset } from 'csvhive'
import { describe, expect, test, vi } from 'vitest'
import { readInterruptedCommit } from '../dataset/stored/interrupted.ts'
import { createLatch, expectRejection, generateCsv } from '../fixtures.ts'
import { BUCKETS, createLocation, startCommand, startTestRelay } from './locations.ts'

const createText = (label: string, rowCount: number) => generateCsv('id', rowCount, (i) => `${label}${i}`)
const createRows = (label: string, rowCount: number) => Array.from({ length: rowCount }, (_, i) => `${label}${i + 1}`)
const OVERWRITE = { ifExists: 'overwrite', chunkSize: 1 } as const

describe.each(BUCKETS)('%s', (store) => {
  test('a writer that is paused in its commit deletes nothing of the run that takes over', async () => {
    const location = createLocation(store)
    await buildDataset({ text: createText('old', 5) }, location.url('out'), OVERWRITE)
    const input = await location.put('paused.csv', createText('paused', 1))
    const [paused, resumed] = [createLatch(), createLatch()]
    let deleteCount = 0
    // The relay holds the deletes, so they reach the server after the takeover whatever the writer checks before it sends them.
    await startTestRelay(store, async ({ method, url }) => {
      if (!url.includes('?delete') && !(method === 'DELETE' && url.includes('out/chunk='))) return
      if (deleteCount++ === 0) writer.child.kill('SIGSTOP')
      paused.open()
      await resumed.opened
    })
    const writer = startCommand(['build', input, location.url('out'), '--if-exists', 'overwrite', '--timeout', '300000'])
    vi.unstubAllEnvs()
    await paused.opened
    try {
      // A run on another machine would take the lock over after 20 seconds of silence. A local run sees a live process.
      await location.put(
        '.out.csvhive/lock',
        JSON.stringify({ ...JSON.parse(String(await location.get('.out.csvhive/lock'))), ended: true }),
      )
      await buildDataset({ text: createText('new', 5) }, location.url('out'), OVERWRITE)
    } finally {
      resumed.open()
      writer.child.kill('SIGCONT')
    }
    await writer.ended
    expect(await location.readRows('out')).toEqual(createRows('new', 5))
    expect(await location.list()).toContain('out/_SUCCESS')
  })

  test('after a 400 on any request of a commit, an overwrite succeeds', async () => {
    let remainingCount = Number.POSITIVE_INFINITY
    await startTestRelay(store, ({ method }) => (method !== 'GET' && method !== 'HEAD' && --remainingCount === 0 ? 400 : undefined))
    const location = createLocation(store)
    let failureCount = 0
    for (let requestIndex = 1; remainingCount <= 0 || requestIndex === 1; requestIndex++) {
      await buildDataset({ text: createText('old', 2) }, location.url('out'), OVERWRITE)
      expect(await location.readRows('out')).toEqual(createRows('old', 2))
      remainingCount = requestIndex
      await buildDataset({ text: createText('new', 1) }, location.url('out'), OVERWRITE).catch(() => failureCount++)
    }
    expect(failureCount).toBeGreaterThan(3)
  })

  test('a commit that the service refuses permanently names `overwrite`, which replaces it', async () => {
    const location = createLocation(store)
    await buildDataset({ text: createText('old', 1) }, location.url('out'), OVERWRITE)
    await startTestRelay(store, ({ method, url, headers }) => {
      const isPublishing = (method === 'POST' && /uploadId=|rewriteTo/.test(url)) || 'x-ms-copy-source' in headers
      return isPublishing && url.includes('out/chunk=000002') ? 400 : undefined
    })
    await expectRejection(buildDataset({ text: createText('bad', 2) }, location.url('out'), OVERWRITE), 'NETWORK', /400/)
    await expect(buildDataset({ text: createText('more', 1) }, location.url('out'), { ifExists: 'append' })).rejects.toThrow(/overwrite/)
    await buildDataset({ text: createText('new', 1) }, location.url('out'), OVERWRITE)
    expect([await location.readRows('out'), await location.listUncommitted()]).toEqual([['new1'], []])
  })
})

// An upload that is pending on S3 is no object, so its commit cannot be kept in a file.
test.each(['az', 'gs'] as const)('a commit that 0.2.0 left half done on %s is finished', async (store) => {
  const location = createLocation(store)
  for (const [name, content] of readInterruptedCommit(store, location.prefix))
    await location.put(name, name.endsWith('/lock') ? JSON.stringify({ ...JSON.parse(String(content)), ended: true }) : content)
  expect(await location.readRows('out')).toEqual(['4|d', '5|e', '3|c'])
  await expectRejection(buildDataset({ text: 'id\n1\n' }, location.url('out')), 'EXISTS', /not empty/)
  expect([await location.readRows('out'), await location.listUncommitted()]).toEqual([['4|d', '5|e', '6|f', '7|'], []])
})
