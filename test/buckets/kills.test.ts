import { setTimeout as sleep } from 'node:timers/promises'
import { buildDataset, readParquet } from 'csvhive'
import { expect, test, vi } from 'vitest'
import { createRandom } from '../bench/random.js'
import { expectRejection, generateCsv } from '../fixtures.ts'
import { createLocation, generateIncompressibleCsv, startCommand, startTestRelay } from './locations.ts'

// KILLS and RACES set the counts, and SEED seeds the kill times.
const [killCount, raceCount] = [Number(process.env.KILLS ?? 12), Number(process.env.RACES ?? 4)]
const { next } = createRandom(Number(process.env.SEED ?? 1))

const OLD = generateCsv('id,zone,late,noise', 9, (i) => `${-i},${i % 4},1,x`)
const JOBS = [
  { ifExists: 'overwrite' },
  { ifExists: 'append' },
  { ifExists: 'append', partitionBy: 'zone', evolve: true },
  { ifExists: 'replace-partitions', partitionBy: 'zone' },
] as const

const toFlags = (options) =>
  Object.entries(options).flatMap(([name, value]) => [
    `--${name.replace(/[A-Z]/g, '-$&').toLowerCase()}`,
    ...(value === true ? [] : [String(value)]),
  ])
const readIds = async (root) => Array.from((await readParquet(root, { columns: ['id'] })).getChild('id'), Number).join()

async function createOldDataset(job) {
  const location = createLocation('s3')
  await buildDataset({ text: OLD }, location.url('out'), {
    partitionBy: job.partitionBy,
    chunkSize: 3,
    types: job.evolve ? { id: 'int8' } : {},
  })
  return { location, root: location.url('out') }
}

test(`${killCount} kills leave the old dataset or the new one, and no upload`, { timeout: 60_000 + killCount * 10_000 }, async () => {
  const input = await createLocation('s3').put('in.csv', generateIncompressibleCsv(8000))
  const outcomeCounts = { old: 0, new: 0, 'in the commit': 0 }
  for (const [i, job] of JOBS.entries()) {
    const options = { ...job, chunkSize: 6000 }
    let [run, remainingRequestCount] = [undefined, Number.POSITIVE_INFINITY]
    // The kill is triggered by a request, and arrives just before or just after the server executes it.
    const { requests } = await startTestRelay('s3', () => {
      if (--remainingRequestCount === 0) sleep(next() < 0.5 ? 0 : 15).then(() => run.child.kill('SIGKILL'))
      return remainingRequestCount < 0 ? 'stall' : undefined
    })
    const baseline = await createOldDataset(job)
    const [before, firstRequestIndex] = [await readIds(baseline.root), requests.length]
    expect(await startCommand(['build', input, baseline.root, ...toFlags(options)]).ended).toMatchObject({ status: 0 })
    const requestCount = requests.length - firstRequestIndex
    const after = await readIds(baseline.root)

    for (let killed = i; killed < killCount; ) {
      const { location, root } = await createOldDataset(job)
      const [oldFiles, resume] = [await location.readFiles('out'), next() < 0.5]
      remainingRequestCount = Math.ceil(requestCount * Math.sqrt(next()))
      run = startCommand(['build', input, root, ...toFlags({ ...options, ...(resume && { resume }) })])
      const { status } = await run.ended
      remainingRequestCount = Number.POSITIVE_INFINITY
      if (status === 0) continue
      killed += JOBS.length
      // The server may still be processing the last requests.
      await sleep(200)

      const actualIds = await readIds(root).catch((error) => expect(error.message).toMatch(/cut short in its commit/) && undefined)
      expect([before, after, undefined].indexOf(actualIds)).not.toBe(-1)
      if (actualIds === before) expect(await location.readFiles('out')).toEqual(oldFiles)
      outcomeCounts[actualIds === before ? 'old' : actualIds === after ? 'new' : 'in the commit']++
      if (resume) await buildDataset(input, root, { ...options, resume })
      else await expectRejection(buildDataset(input, root, { ifExists: 'overwrite', columns: ['none'] }), 'OPTION', /none/)
      expect((await readIds(root)) === (actualIds === before && !resume ? before : after)).toBe(true)
      expect([await location.listUncommitted(), (await location.list()).includes('out/_SUCCESS')]).toEqual([[], true])
    }
    vi.unstubAllEnvs()
  }
  console.table(outcomeCounts)
})

test(`in ${raceCount} races of two writers, each wins or is refused`, { timeout: 60_000 + raceCount * 10_000 }, async () => {
  const inputs = await Promise.all(
    [1, 2].map((n) =>
      createLocation('s3').put(
        `${n}.csv`,
        generateCsv('id,zone,late,noise', 4, () => `${n},1,1,x`),
      ),
    ),
  )
  let refusedCount = 0
  for (let race = 0; race < raceCount; race++) {
    const { location, root } = await createOldDataset({})
    const [old, ifExists] = [await readIds(root), race % 2 ? 'append' : 'overwrite']
    const results = await Promise.all(
      inputs.map(async (input) => {
        await sleep(race < 2 ? 0 : next() * 600)
        return startCommand(['build', input, root, '--if-exists', ifExists, '--chunk-size', '1']).ended
      }),
    )
    const winners = ['1,1,1,1', '2,2,2,2'].filter((_, i) => results[i].status === 0)
    for (const { status, stderr } of results) if (status !== 0 && ++refusedCount) expect(stderr).toMatch(/Another run/)
    const expected = ifExists === 'append' ? [winners, winners.toReversed()].map((order) => [old, ...order].join()) : winners
    expect(winners).not.toEqual([])
    expect(expected).toContain(await readIds(root))
    expect(await location.listUncommitted()).toEqual([])
  }
  console.log(`${refusedCount} of ${raceCount} races had a writer refused.`)
})
