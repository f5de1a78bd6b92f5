import { spawnSync } from 'node:child_process'
import { createReadStream } from 'node:fs'
import { PassThrough, Readable } from 'node:stream'
import { gzipSync } from 'node:zlib'
import { expect, test } from 'vitest'
import { bin, runCommand, setUp } from '../support.ts'
import { buildAndFormat, captureBuildError, iterateInChunks, readDatasetAsCsv, trees } from './tables.ts'

test.each([
  ['bytes', () => Buffer.from(trees)],
  ['an ArrayBuffer', () => new Uint8Array(Buffer.from(trees)).buffer],
  ['text', () => ({ text: trees })],
  ['a Node stream', () => createReadStream(setUp(trees).input)],
  ['a web stream', () => new Blob([trees]).stream()],
  ['strings', () => iterateInChunks(trees, 100)],
])('%s', async (_, createInput) => {
  expect(await buildAndFormat(createInput())).toBe(trees)
})

test('strings may be cut inside a character', async () => {
  expect(await buildAndFormat(iterateInChunks('id,tree\n1,🌲\n', 1))).toBe('id,tree\n1,🌲\n')
})

test('several streams make one table', async () => {
  expect(await buildAndFormat([iterateInChunks('n,s\n1,a\n', 3), Readable.from([gzipSync('n,s\n2,b\n')])])).toBe('n,s\n1,a\n2,b\n')
})

test('a late value widens a type although the stream can be read only once', async () => {
  const text = `n,s\n${`4.10,${'x'.repeat(500)}\n`.repeat(20_000)}none,y\n`
  expect((await buildAndFormat(iterateInChunks(text, 50_000), { chunkSize: 5000 })) === text).toBe(true)
})

test.each(['-', '/dev/stdin'])('%s is standard input', async (name) => {
  const { root } = setUp('')
  expect(runCommand(['build', name, root], { input: gzipSync(trees) }).status).toBe(0)
  expect(await readDatasetAsCsv(root)).toBe(trees)
})

test.skipIf(process.platform === 'win32')('a pipe is read by its path', async () => {
  const { input, root } = setUp(trees)
  const script = 'cat "$1" | "$2" "$3" build /dev/fd/3 "$4" 3<&0'
  expect(spawnSync('sh', ['-c', script, 'sh', input, process.execPath, bin, root]).status).toBe(0)
  expect(await readDatasetAsCsv(root)).toBe(trees)
})

test('a stream that fails leaves no dataset, even before it is read', async () => {
  const failing = new PassThrough()
  async function* generateFirstInput(): AsyncGenerator<string> {
    failing.destroy(new Error('unplugged'))
    await new Promise((resolve) => setTimeout(resolve, 10))
    yield trees
  }
  expect(await captureBuildError([generateFirstInput(), failing])).toMatch(/^INPUT: Cannot read the input stream.*unplugged/)
})

test('a stream of objects is refused', async () => {
  expect(await captureBuildError(Readable.from([{ id: 1 }]))).toMatch(/^INPUT: .*writeDataset/)
})

test('a signal ends the wait for a silent stream', async () => {
  const silent = new PassThrough()
  silent.write(trees)
  expect(await captureBuildError(silent, { signal: AbortSignal.timeout(100) })).toMatch(/^ABORTED/)
  expect(silent.destroyed).toBe(true)
})
