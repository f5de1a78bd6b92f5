import { execFileSync } from 'node:child_process'
import { fileURLToPath } from 'node:url'
import { buildDataset, readParquet } from 'csvhive'
import { expect, test } from 'vitest'
import { createUserDirectory, followGuide } from '../guides.ts'
import { BUCKETS, clients, createLocation, endpoints, generateIncompressibleCsv, startTestRelay } from './locations.ts'
import { AZURITE_KEY } from './servers/start.js'

test.each(BUCKETS)("a caller's %s client is used instead of the environment", async (store) => {
  const location = createLocation(store)
  const { requests } = await startTestRelay(store, () => 403)
  await buildDataset(await location.put('in.csv', 'id\n1\n'), location.url('out'), { clients })
  expect([(await readParquet(location.url('out'), { clients })).numRows, requests]).toEqual([1, []])
})

test.each(['s3', 'az'] as const)('pyarrow and Polars read a dataset from %s', async (store) => {
  const location = createLocation(store)
  await buildDataset({ text: generateIncompressibleCsv(20_000) }, location.url('out'), { partitionBy: 'zone', chunkSize: 19_000 })
  const script = fileURLToPath(new URL('read.py', import.meta.url))
  const output = execFileSync(process.env.PEER_PYTHON as string, [script, location.url('out'), endpoints[store], AZURITE_KEY], {
    encoding: 'utf8',
  })
  const expected = { rows: 20_000, id: 199_990_000, zone: 19_999, noise: 20_000_000 }
  expect(JSON.parse(output)).toEqual({ pyarrow: expected, polars: expected })
})

test('Azure joins the parts of a file by itself where it can', async () => {
  const [location, local, text] = [createLocation('az'), createLocation('local'), generateIncompressibleCsv(12_000)]
  const container = clients.az.getContainerClient('lake')
  const getBlobKey = (url) => decodeURIComponent(new URL(url, endpoints.az).pathname).replace('/devstoreaccount1/lake/', '')
  let copyCount = 0
  // Azurite lacks Put Block From URL. This reads the source by its signed URL, as the service does.
  await startTestRelay('az', async ({ url, headers }) => {
    const id = /blockid=([^&]+)/.exec(url)?.[1]
    if (!id || !headers['x-ms-copy-source']) return undefined
    const source = new URL(headers['x-ms-copy-source'])
    const response = await fetch(endpoints.az + source.pathname + source.search, { headers: { range: headers['x-ms-source-range'] } })
    const bytes = Buffer.from(await response.arrayBuffer())
    await container.getBlockBlobClient(getBlobKey(url)).stageBlock(id, bytes, bytes.length)
    copyCount++
    return 201
  })
  for (const target of [location, local]) await buildDataset({ text }, target.url('out'), { chunkDigits: 6 })
  const name = 'out/chunk=000001/data.parquet'
  expect([(await location.get(name)).equals(await local.get(name)), copyCount > 1]).toEqual([true, true])
})

test('the guide to buckets can be followed', () => followGuide('docs/guides/bucket.md', createUserDirectory()))
