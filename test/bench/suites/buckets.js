import { createReadStream } from 'node:fs'
import { startRelay } from '../../buckets/servers/relay.js'
import { getPythonPath, getS3Variables, startSeaweed } from '../../buckets/servers/start.js'
import { OFFLINE } from '../../offline.js'
import { measureJobs } from '../measure.js'
import { formatSeconds, printComparison, printTable } from '../report.js'
import { createCliCommand, createNodeCommand, resolveBenchPath } from '../tools.js'

/** Measures builds from S3 to S3, with a SeaweedFS server on the same machine as the jobs. */
export async function runBucketsSuite(bench) {
  Object.assign(process.env, OFFLINE)
  const { endpoint, stop } = await startSeaweed()
  Object.assign(process.env, getS3Variables(endpoint), { AWS_ALLOW_HTTP: 'true' })
  const sdk = await import('@aws-sdk/client-s3')
  const client = new sdk.S3Client({ forcePathStyle: true, requestChecksumCalculation: 'WHEN_REQUIRED' })
  const { openParquet } = await import('csvhive')
  for (const name of bench.workloads.slice(0, 3)) {
    const input = await bench.workload(name)
    await client.send(
      new sdk.PutObjectCommand({ Bucket: 'lake', Key: `${name}.csv`, Body: createReadStream(input.path), ContentLength: input.bytes }),
    )
    const source = `s3://lake/${name}.csv`
    let root
    const createRoot = () => {
      root = `s3://lake/${name}-${performance.now()}`
      return root
    }
    const createPeerJob = (name) => ({
      name,
      isPeer: true,
      command: () => [getPythonPath(), resolveBenchPath('peers/convert.py'), name.toLowerCase(), source, createRoot(), input.delimiter],
    })
    const jobs = [
      { name: 'command', command: () => createCliCommand('build', source, createRoot()) },
      { name: 'API', command: () => createNodeCommand('jobs/build.js', 'plain', source, createRoot()) },
      ...['Polars', 'pyarrow'].filter((name) => bench.peers.includes(name)).map(createPeerJob),
    ]
    const measureSize = async () => (await openParquet(root)).metadata
    const results = await measureJobs(
      jobs.map((job) => ({ ...job, rows: input.rows, measureSize })),
      bench,
    )
    printComparison(`S3 to S3, ${bench.megabytes} MB of ${name}`, results)
  }
  await measureCommitTimes(endpoint)
  client.destroy()
  stop()
}

/** Measures how long `_SUCCESS` is absent while a dataset overwrites another with the same number of files. */
async function measureCommitTimes(endpoint) {
  const { buildDataset } = await import('csvhive')
  const relay = await startRelay(endpoint)
  process.env.AWS_ENDPOINT_URL = relay.endpoint
  const rows = []
  for (const fileCount of [10, 100, 1000]) {
    for (const _ of ['old', 'new'])
      await buildDataset({ text: `id\n${'1\n'.repeat(fileCount)}` }, 's3://lake/commit', { chunkSize: 1, ifExists: 'overwrite' })
    const [deleteTime, putTime] = ['DELETE', 'PUT'].map(
      (verb) => relay.requests.findLast(({ method, url }) => method === verb && url.includes('_SUCCESS')).time,
    )
    rows.push([fileCount, formatSeconds((putTime - deleteTime) / 1000)])
  }
  relay.stop()
  printTable('The time of a commit', ['files', 'time'], rows)
}
