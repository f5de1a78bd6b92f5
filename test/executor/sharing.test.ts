import { execFileSync } from 'node:child_process'
import { join } from 'node:path'
import { PassThrough } from 'node:stream'
import { buildDataset } from 'csvhive'
import { expect, test } from 'vitest'
import { generateCsv, generateLargeCsv, LARGE_ROWS, takeSnapshot } from '../fixtures.ts'
import { project, setUp } from '../support.ts'

test('concurrent builds share two threads, give the same files, and leave no thread', () => {
  const { dir, input } = setUp(generateLargeCsv())
  const code = `import { buildDataset } from 'csvhive'
    const [input, dir] = ${JSON.stringify([input, dir])}
    let [started, alive] = [0, 0]
    process.on('worker', (thread) => { started++; alive++; thread.on('exit', () => alive--) })
    const build = (name, more) => buildDataset(input, dir + '/' + name, { threads: 2, ...more })
    await Promise.all([build(0), build('a', { compression: 'gzip' }), build('b', { strict: true }).catch(() => {}), build(1), build('c', { partitionBy: 'zone' }), build(2)])
    await build(3)
    for (let waited = 0; alive && waited < 200; waited++) await new Promise((resolve) => setTimeout(resolve, 100))
    console.log(started, alive)`
  expect(execFileSync(process.execPath, ['--input-type=module', '-e', code], { cwd: project, encoding: 'utf8' })).toBe('2 0\n')
  for (const name of ['1', '2', '3']) expect(takeSnapshot(join(dir, name)).files).toEqual(takeSnapshot(join(dir, '0')).files)
})

test('builds that wait for their input or their hook do not block other builds', async () => {
  const [{ dir, input }, streams] = [setUp(generateLargeCsv()), [new PassThrough(), new PassThrough()]]
  const waiting = streams.map((stream, i) => stream.write(generateLargeCsv()) !== null && buildDataset(stream, join(dir, `slow-${i}`)))
  let inner: Promise<{ rows: number }> | undefined
  await buildDataset(input, join(dir, 'outer'), {
    async processTable() {
      inner ??= buildDataset(input, join(dir, 'inner'))
      await inner
    },
  })
  for (const stream of streams) stream.end()
  expect((await Promise.all([inner, ...waiting])).map(({ rows }) => rows)).toEqual([LARGE_ROWS, LARGE_ROWS, LARGE_ROWS])
})

test("builds that overlap on the caller's thread write the same files as each does alone", async () => {
  const texts = [1, 2, 3].map((factor) =>
    generateCsv('id,zone,price,note', 300_000, (i) => `${i * factor},z${i % 7},${i / 8},n${i % (factor * 999)}`),
  )
  const build = async (text, i) => {
    const { input, root } = setUp(text)
    await buildDataset(input, root, { threads: 1, partitionBy: i === 1 ? 'zone' : undefined })
    return takeSnapshot(root)
  }
  const together = await Promise.all(texts.map(build))
  for (const [i, text] of texts.entries()) expect(together[i]).toEqual(await build(text, i))
})
