import { buildDataset, readParquet } from 'csvhive'
import { describe, expect, test, vi } from 'vitest'
import { createRandom } from '../bench/random.js'
import { expectRejection } from '../fixtures.ts'
import { BUCKETS, createLocation, endpoints, generateIncompressibleCsv, runCommandAsync, startTestRelay } from './locations.ts'
import { getAzureVariables, getS3Variables } from './servers/start.js'

const TEXT = 'id,zone\n1,a\n2,b\n3,a\n'

describe.each(BUCKETS)('%s', (store) => {
  test.each([503, 'reset', 'stall', 'short', 'stall-body', 'lost'])(
    'with an intermittent fault of %s, an append gives the same files as a local one',
    async (fault) => {
      const [location, local, text] = [createLocation(store), createLocation('local'), generateIncompressibleCsv(9000, 'late')]
      const options = {
        ifExists: 'append',
        evolve: true,
        chunkSize: 7000,
        chunkDigits: 6,
        timeout: /stall|short/.test(String(fault)) ? 1500 : 30_000,
        retries: 6,
      } as const
      const load = async (target) => {
        await buildDataset({ text: generateIncompressibleCsv(3, 'x') }, target.url('out'), options)
        await buildDataset(await target.put('in.csv', text), target.url('out'), options)
      }
      await load(local)
      const [{ next }, fraction] = [createRandom(1), String(fault).startsWith('stall') ? 0.06 : 0.15]
      let faultCount = 0
      await startTestRelay(store, () => (next() < fraction && ++faultCount ? fault : undefined))
      await load(location)
      const [actual, expected] = [await location.readFiles('out'), await local.readFiles('out')]
      expect(Object.keys(actual)).toEqual(Object.keys(expected))
      expect(Object.keys(actual).filter((name) => !actual[name].equals(expected[name]))).toEqual([])
      expect(await location.listUncommitted()).toEqual([])
      expect(faultCount).toBeGreaterThan(1)
    },
  )

  test.each([
    [503, /answered 503.*`retries`/],
    ['stall', /timed out.*`timeout`/],
    ['reset', /closed before the end.*`retries`/],
  ])('with a persistent fault of %s on uploads, a build fails and the old dataset stays', async (fault, message) => {
    const location = createLocation(store)
    await buildDataset({ text: TEXT }, location.url('out'))
    const before = await location.readFiles('out')
    const isUpload = (request) =>
      ['PUT', 'POST'].includes(request.method) && /stage\/|draft-|\.parquet/.test(request.url) && !isCommitRequest(request)
    await startTestRelay(store, (request) => (isUpload(request) ? fault : undefined))
    const options = { ifExists: 'overwrite', retries: 1, timeout: fault === 'stall' ? 700 : 10_000 } as const
    await expectRejection(buildDataset({ text: generateIncompressibleCsv(100) }, location.url('out'), options), 'NETWORK', message)
    expect([await location.readFiles('out'), await location.listUncommitted()]).toEqual([before, []])
  })

  test('an interrupted commit is not read, and the next run finishes it', async () => {
    const location = createLocation(store)
    await buildDataset({ text: TEXT }, location.url('out'), { chunkSize: 1 })
    await startTestRelay(store, (request) => (isCommitRequest(request) && request.url.includes('out/chunk=000002') ? 503 : undefined))
    const job = buildDataset({ text: 'id\n7\n8\n' }, location.url('out'), { chunkSize: 1, ifExists: 'overwrite', retries: 0 })
    await expectRejection(job, 'NETWORK', /next run/)
    vi.unstubAllEnvs()
    expect(await location.list()).not.toContain('out/_SUCCESS')
    // The next release reads these fields to finish the commit.
    const lock = JSON.parse(String(await location.get('.out.csvhive/lock')))
    const record = JSON.parse(String(await location.get(lock.commit.slice(location.prefix.length))))
    expect([lock, record].map((fields) => Object.keys(fields).sort().join())).toEqual([
      'beat,commit,ended,owner',
      'marker,removes,uploads,versions',
    ])
    for (const path of ['out', 'out/chunk=000001', 'out/*/*.parquet'])
      await expectRejection(readParquet(location.url(path)), 'LOCKED', /cut short in its commit/)
    await expectRejection(buildDataset({ text: TEXT }, location.url('out')), 'EXISTS', /not empty/)
    expect([await location.readRows('out'), await location.listUncommitted()]).toEqual([['7', '8'], []])
    expect(await location.list()).toContain('out/_SUCCESS')
  })

  test('a reader waits for a commit that is under way', async () => {
    const location = createLocation(store)
    await buildDataset({ text: TEXT }, location.url('out'), { chunkSize: 1 })
    let catOutput: Promise<string> | undefined
    await startTestRelay(store, async (request) => {
      if (!isCommitRequest(request) || !request.url.includes('out/chunk=000002')) return
      catOutput ??= runCommandAsync('cat', location.url('out'), '--columns', 'id').then(({ stdout, stderr }) => stdout + stderr)
      await new Promise((resolve) => setTimeout(resolve, 2500))
    })
    await buildDataset({ text: 'id\n7\n8\n' }, location.url('out'), { chunkSize: 1, ifExists: 'overwrite' })
    expect(await catOutput).toBe('id\n7\n8\n')
  })

  test.concurrent('the lock of a run that died on another machine is taken over', async () => {
    const location = createLocation(store)
    await location.put('.out.csvhive/lock', JSON.stringify({ owner: 'elsewhere', beat: 3 }))
    await location.put('.out.csvhive/stage/1.0.left', 'PAR1')
    await buildDataset({ text: TEXT }, location.url('out'))
    expect(await location.list()).toEqual(['out/_SUCCESS', 'out/chunk=000001/data.parquet'])
  })

  test('a missing bucket is named', async () => {
    const path = `${store}://no-such-bucket/a`
    await expectRejection(buildDataset(`${path}.csv`, createLocation('local').url('out')), 'NETWORK', /there is no bucket no-such-bucket/)
    await expectRejection(readParquet(path), 'NETWORK', /there is no bucket no-such-bucket/)
    // SeaweedFS makes a bucket that its administrator writes to, and denies it to others.
    if (store !== 's3') await expectRejection(buildDataset({ text: TEXT }, path), 'NETWORK', /there is no bucket no-such-bucket/)
  })

  test('a denied write is named, and no secret is', async () => {
    const secret = btoa('a-secret-that-is-wrong')
    const env = { s3: getS3Variables(endpoints.s3, 'reader'), az: getAzureVariables(endpoints.az, secret), gs: {} }[store]
    await startTestRelay(store)
    for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value as string)
    const error = await expectRejection(
      buildDataset({ text: TEXT }, store === 'gs' ? 'gs://locked/out' : createLocation(store).url('out')),
      'NETWORK',
      /^Cannot write .* 403 .*credentials are right, and may write/,
    )
    expect((await import('node:util')).inspect(error, { depth: 9, showHidden: true })).not.toMatch(
      new RegExp(`${secret}|reader-secret|Signature|SharedKey`),
    )
  })
})

/** Returns true if the request completes an upload or copies an object to its final key. */
function isCommitRequest({ method, url, headers }) {
  return (method === 'POST' && /uploadId=|rewriteTo/.test(url)) || 'x-ms-copy-source' in headers
}
