import { execFileSync } from 'node:child_process'
import { PassThrough } from 'node:stream'
import { gzipSync } from 'node:zlib'
import { expect, test } from 'vitest'
import { generateLargeCsv, LARGE_ROWS } from '../fixtures.ts'
import { project, setUp } from '../support.ts'
import { buildAndFormat, getFixturePath, readDatasetAsCsv, readFixture, trees } from './tables.ts'

const runHostProgram = (code: string, input?: string) =>
  execFileSync(process.execPath, ['--input-type=module', '-e', `import { buildDataset } from 'csvhive'\n${code}`], {
    cwd: project,
    input,
    encoding: 'utf8',
  })

test('reading standard input leaves the chunks that the host holds', () => {
  const text = `a,b\n${'1,2\n'.repeat(200_000)}`
  const code = `const held = []
    const { emit } = process.stdin
    process.stdin.emit = (name, chunk) => { if (name === 'data') held.push(chunk); return emit.call(process.stdin, name, chunk) }
    await buildDataset('-', ${JSON.stringify(setUp('').root)})
    console.log(Buffer.concat(held).length)`
  expect(Number(runHostProgram(code, text))).toBe(text.length)
})

test('zstd is read when the host has loaded the same library', async () => {
  const { root } = setUp('')
  runHostProgram(`import { ZSTDDecoder } from 'zstddec/stream'
    await new ZSTDDecoder().init()
    await buildDataset(...${JSON.stringify([getFixturePath('trees.zst'), root])})`)
  expect(await readDatasetAsCsv(root)).toBe(trees)
})

test('xz inside xz is read', async () => {
  expect(await buildAndFormat(readFixture('trees.xz.xz'))).toBe(trees)
})

test('an xz stream that waits for its bytes does not block other streams', async () => {
  const slow = new PassThrough()
  const bytes = readFixture('trees.xz')
  slow.write(bytes.subarray(0, -100))
  const first = buildAndFormat(slow)
  await new Promise((resolve) => setTimeout(resolve, 200))
  expect(await Promise.all([buildAndFormat(bytes), buildAndFormat(bytes)])).toEqual([trees, trees])
  slow.end(bytes.subarray(-100))
  expect(await first).toBe(trees)
})

test("no buffer is transferred on the host's thread, which would slow all its typed arrays", () => {
  const { input, root } = setUp(gzipSync(generateLargeCsv()), 'input.csv.gz')
  const code = `import { MessagePort } from 'node:worker_threads'
    import { readParquet } from 'csvhive'
    let transfers = 0
    const { postMessage } = MessagePort.prototype
    MessagePort.prototype.postMessage = function (message, list) {
      transfers += list?.filter((item) => item instanceof ArrayBuffer).length ?? 0
      return postMessage.call(this, message, list)
    }
    const [input, root] = ${JSON.stringify([input, root])}
    await buildDataset(input, root, { threads: 1 })
    await buildDataset(input, root, { threads: 2, ifExists: 'overwrite', process: (rows) => rows })
    console.log((await readParquet(root)).numRows, transfers)`
  expect(runHostProgram(code).trim()).toBe(`${LARGE_ROWS} 0`)
})
