// Kills builds with SIGKILL at seeded times, and checks that each leaves the old dataset or the new one, and that the next run works.
// Usage: node test/crash/run.js [runs] [seed]
import { deepStrictEqual, ok, rejects } from 'node:assert'
import { spawnSync } from 'node:child_process'
import { mkdirSync, mkdtempSync, readdirSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { isDeepStrictEqual } from 'node:util'
import { buildDataset, readParquet } from 'csvhive'
import { createRandom } from '../bench/random.js'
import { isSnapshotSubset, takeSnapshot } from '../snapshot.js'

const [runCount = 200, seed = 1] = process.argv.slice(2).map(Number)
const random = createRandom(seed).next
const bin = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url))
const preload = new URL('../faults.js', import.meta.url).href
const directory = realpathSync(mkdtempSync(join(tmpdir(), 'csvhive-crash-')))
const [input, parent] = [join(directory, 'input.csv'), join(directory, 'data')]
const root = join(parent, 'out')

/** The file system calls of a commit, and their approximate counts. A commit is 1% of a run, so a timed kill would seldom hit it. */
const COMMIT_CALL_COUNTS = { linkSync: 8, mkdirSync: 9, renameSync: 6, rmSync: 4, writeSync: 20 }

const generateCsv = (rowCount, name) =>
  `id,zone,name\n${Array.from({ length: rowCount }, (_, i) => (i % 999 === 9 ? `${i},0\n` : `${i},${i % 2},${name}${i}\n`)).join('')}`

/** With `evolve`, the old rows lack a column and have a narrower type. The new rows do not replace the third zone. */
const generateOldCsv = (evolve) => (evolve ? `id,zone\n${'1,0\n2,1\n3,2\n'.repeat(10)}` : `${generateCsv(30, 'old')}30,2,old\n`)

async function resetRoot({ ifExists, partitionBy, evolve, fixed }) {
  rmSync(parent, { recursive: true, force: true })
  mkdirSync(fixed ? root : parent, { recursive: true })
  if (ifExists !== 'error')
    await buildDataset({ text: generateOldCsv(evolve) }, root, { chunkSize: 10, partitionBy, types: evolve ? { id: 'int8' } : {} })
}

/** The working directory cannot be renamed, so with `fixed` the root is treated as a mount point is. */
function runBuild({ ifExists, partitionBy, evolve, fixed, noLinks, chunkSize }, { after, fault } = {}) {
  const faults = [...(noLinks ? [{ call: 'linkSync', code: 'EPERM' }] : []), ...(fault ? [{ ...fault, signal: 'SIGKILL' }] : [])]
  const flags = [
    '--if-exists',
    ifExists,
    '--chunk-size',
    chunkSize,
    ...(partitionBy ? ['--partition-by', partitionBy] : []),
    ...(evolve ? ['--evolve'] : []),
  ]
  return spawnSync(process.execPath, ['--import', preload, bin, 'build', input, root, ...flags], {
    cwd: fixed ? root : directory,
    env: { ...process.env, FAULTS: JSON.stringify(faults) },
    timeout: after,
    killSignal: 'SIGKILL',
  })
}

/** Runs a build without a kill, and returns `options` with its duration, its ids, and the snapshots before and after it. */
async function measureBaseline(options) {
  const job = { chunkSize: 10_000, ...options }
  await resetRoot(job)
  const [old, started] = [takeSnapshot(root), performance.now()]
  const { status, stderr } = runBuild(job)
  ok(status === 0, String(stderr))
  return { ...job, old, milliseconds: performance.now() - started, new: takeSnapshot(root), ids: await readIds(root) }
}

async function readIds(path) {
  return Array.from((await readParquet(path, { columns: ['id'] })).getChild('id'), Number)
}

function drawKillPoint({ milliseconds, fixed, noLinks }) {
  if (random() < 0.5) return { after: Math.ceil(milliseconds * (0.4 + 0.6 * random())) }
  const callCounts = Object.entries({ ...COMMIT_CALL_COUNTS, ...((fixed || noLinks) && { renameSync: 14 }) })
  const [call, count] = callCounts[Math.floor(random() * callCounts.length)]
  return { fault: { call, nth: Math.ceil(random() * count) } }
}

/** Returns the state of the root after a kill: old, new or in the swap. Throws if the root has a mix of old and new files. */
function classifyRoot(job) {
  const snapshot = takeSnapshot(root)
  const completeState = ['old', 'new'].find((state) => isDeepStrictEqual(snapshot.files, job[state].files))
  const inSwap = job.fixed
    ? isSnapshotSubset(snapshot, job.old) || isSnapshotSubset(snapshot, job.new)
    : !readdirSync(parent).includes('out')
  ok(completeState ?? inSwap, 'The root holds a mix.')
  return completeState ?? 'in the swap'
}

/** Checks recovery alone with a build that fails on its options. Then repeats `job`, as an append if it has created the dataset. */
async function checkNextRun(job, resume) {
  await rejects(buildDataset(input, root, { resume, columns: ['none'], ifExists: 'overwrite' }), { code: 'OPTION' })
  const isPublished = isDeepStrictEqual(takeSnapshot(root), job.new)
  if (!isPublished) deepStrictEqual(takeSnapshot(root), job.old)
  const { partitionBy, evolve, chunkSize } = job
  const ifExists = isPublished && job.ifExists === 'error' ? 'append' : job.ifExists
  await buildDataset(input, root, { resume, ifExists, partitionBy, evolve, chunkSize })
  // A second replacement has the same rows under later chunk numbers.
  if (isPublished && ifExists === 'replace-partitions') deepStrictEqual(await readIds(root), job.ids)
  else deepStrictEqual(takeSnapshot(root), job.new)
  deepStrictEqual(readdirSync(parent).sort(), ['out', 'out.problems.jsonl'])
  ok(!readdirSync(root).includes('.csvhive'), 'Staging was left in the root.')
}

writeFileSync(input, generateCsv(45_000, 'new'))
const jobs = []
for (const variant of [{}, { partitionBy: 'zone' }, { fixed: true }, { noLinks: true }]) {
  for (const ifExists of ['error', 'overwrite', 'append']) jobs.push(await measureBaseline({ ifExists, ...variant }))
  jobs.push(await measureBaseline({ ifExists: 'append', evolve: true, ...variant }))
  jobs.push(await measureBaseline({ ifExists: 'replace-partitions', partitionBy: 'zone', evolve: 'partitionBy' in variant, ...variant }))
}

// A few new directories are moved into the root, and one needs a single rename.
for (const chunkSize of [20_000, 50_000]) jobs.push(await measureBaseline({ ifExists: 'append', chunkSize }))

const outcomeCounts = {}
for (let killed = 0; killed < runCount; ) {
  const job = jobs[killed % jobs.length]
  const [killPoint, resume] = [drawKillPoint(job), random() < 0.5]
  await resetRoot(job)
  const { signal, status, stderr } = runBuild(job, killPoint)
  if (status === 0) continue
  try {
    ok(signal === 'SIGKILL', String(stderr))
    const state = classifyRoot(job)
    await checkNextRun(job, resume)
    const name = `${job.ifExists === 'error' ? 'create' : job.ifExists}${job.evolve ? ', evolve' : ''}${job.fixed ? ', fixed root' : ''}${job.noLinks ? ', no hard links' : ''}`
    outcomeCounts[name] ??= { old: 0, new: 0, 'in the swap': 0 }
    outcomeCounts[name][state]++
    killed++
  } catch (error) {
    console.error(`Kill ${killed + 1} failed; its files are in ${directory}.`, {
      ...job,
      old: '…',
      new: '…',
      ids: '…',
      ...killPoint,
      resume,
    })
    throw error
  }
}
console.table(outcomeCounts)
console.log(`${runCount} kills with seed ${seed}: no mix, and every next run succeeded.`)
rmSync(directory, { recursive: true })
