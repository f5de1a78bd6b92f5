import { readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { buildDataset, readParquet } from 'csvhive'
import { describe, expect, test } from 'vitest'
import { createTestDirectory } from '../support.ts'
import { BUCKETS, createLocation, generateIncompressibleCsv, startCommand, startTestRelay } from './locations.ts'

describe.each(BUCKETS)('%s', (store) => {
  test('reading a column fetches that column and the footer', async () => {
    const location = createLocation(store)
    await buildDataset({ text: generateIncompressibleCsv(12_000) }, location.url('out'))
    const { requests } = await startTestRelay(store)
    expect((await readParquet(location.url('out'), { columns: ['id'] })).numRows).toBe(12_000)
    expect(requests.reduce((sum, { bytes }) => sum + bytes, 0)).toBeLessThan(200_000)
  })

  test('listings of over 1,000 keys are complete', async () => {
    const location = createLocation(store)
    await Promise.all(Array.from({ length: 1010 }, (_, i) => location.put(`in/${i}.csv`, `id\n${i}\n`)))
    await buildDataset(location.url('in/*.csv'), location.url('out'), { chunkSize: 1 })
    expect(Array.from((await readParquet(location.url('out'))).getChild('id'), Number)).toEqual([...Array(1010).keys()])
    await buildDataset({ text: 'id\n1\n' }, location.url('out'), { ifExists: 'overwrite' })
    expect([await location.list('out/'), await location.listUncommitted()]).toEqual([['_SUCCESS', 'chunk=000001/data.parquet'], []])
  })
})

test.each([[[]], [['--partition-by', 'zone']]])('with %o the local disk holds a few chunks, not the input', async (flags) => {
  const [location, temporaryDirectory] = [createLocation('s3'), createTestDirectory()]
  const text = generateIncompressibleCsv(30_000)
  for (let i = 0; i < 8; i++) await location.put(`in/${i}.csv`, text)
  let maxBytes = 0
  const getFileSize = (name) => statSync(join(temporaryDirectory, name), { throwIfNoEntry: false })?.size ?? 0
  const timer = setInterval(() => {
    try {
      maxBytes = Math.max(
        maxBytes,
        readdirSync(temporaryDirectory, { recursive: true }).reduce((sum, name) => sum + getFileSize(name), 0),
      )
    } catch {
      // A directory was removed while it was listed.
    }
  }, 10)
  const { stderr } = await startCommand(['build', location.url('in'), location.url('out'), '--chunk-size', '10000', ...flags], {
    TMPDIR: temporaryDirectory,
  }).ended
  clearInterval(timer)
  expect(stderr).toContain('240,000 rows')
  expect(maxBytes).toBeGreaterThan(1e6)
  expect(maxBytes).toBeLessThan(100e6)
  expect(readdirSync(temporaryDirectory)).toEqual([])
})
