import { once } from 'node:events'
import { createReadStream, readFileSync } from 'node:fs'
import * as http from 'node:http'
import * as https from 'node:https'
import { pipeline } from 'node:stream'
import { compressors, createArchive, createSplitInputs } from '../derived.js'
import { measureJobs } from '../measure.js'
import { printComparison } from '../report.js'
import { createCommandJob, createLibraryJob, createPeerJobs, resolveBenchPath } from '../tools.js'

const FILE_COUNT = 2000
/** The maximum total size for the many-files job. Above it, the files would not be small. */
const MAX_SCATTERED_MEGABYTES = 50
const CERTIFICATE = resolveBenchPath('../input/fixtures/loopback.crt')

export async function runSourcesSuite(bench) {
  const trips = await bench.workload('trips')
  await measureSourceKinds(bench, trips)
  await measureSourceKinds(bench, await bench.workload('repetitive'))

  const gz = await createArchive(trips, 'gz')
  if (gz)
    printComparison(
      `gzip, ${bench.megabytes} MB of trips`,
      await measureJobs([createCommandJob(gz), ...createPeerJobs(['DuckDB'], gz)], bench),
    )

  const megabytes = Math.min(bench.megabytes, MAX_SCATTERED_MEGABYTES)
  const singleFile = await bench.workload('trips', megabytes)
  const jobs = [
    createCommandJob(singleFile, 'one file'),
    createCommandJob(await createSplitInputs(singleFile, FILE_COUNT), `${FILE_COUNT} files`),
  ]
  printComparison(`Many files, ${megabytes} MB of trips`, await measureJobs(jobs, bench))
}

async function measureSourceKinds(bench, input) {
  const jobs = [
    createCommandJob(input, 'file'),
    { ...createCommandJob({ ...input, path: '-' }, 'standard input'), stdin: input.path },
    createLibraryJob(input, 'Node stream', 'stream'),
    createLibraryJob(input, 'web stream', 'web'),
  ]
  for (const extension of Object.keys(compressors)) {
    const archive = await createArchive(input, extension)
    if (archive) jobs.push(createCommandJob(archive, `.${extension}`))
    else console.error(`left out .${extension}: ${compressors[extension][0]} is not installed`)
  }
  const servers = createServers(input)
  for (const [scheme, server] of Object.entries(servers)) {
    await once(server.listen(0, '127.0.0.1'), 'listening')
    const path = `${scheme}://127.0.0.1:${server.address().port}/data.csv`
    jobs.push({ ...createCommandJob({ ...input, path }, scheme), env: scheme === 'https' && { NODE_EXTRA_CA_CERTS: CERTIFICATE } })
  }
  printComparison(`Sources, ${bench.megabytes} MB of ${input.name}`, await measureJobs(jobs, bench))
  for (const server of Object.values(servers)) server.close()
}

function createServers({ path, bytes }) {
  // The client's failure is the one that gets reported.
  const send = (_request, response) => pipeline(createReadStream(path), response.writeHead(200, { 'content-length': bytes }), () => {})
  const keys = { cert: readFileSync(CERTIFICATE), key: readFileSync(resolveBenchPath('../input/fixtures/loopback.key')) }
  return { http: http.createServer(send), https: https.createServer(keys, send) }
}
