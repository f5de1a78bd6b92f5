import { appendFileSync, readdirSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { gzipSync } from 'node:zlib'
import { expect, onTestFinished, test, vi } from 'vitest'
import { resolveSources } from '../../src/input/resolve.ts'
import type { Input, Source } from '../../src/input/source.ts'
import { createTestDirectory, setUp } from '../support.ts'
import { iterateInChunks, moreTrees, readFixture, trees } from './tables.ts'

// Tests reader behaviour that a build's output does not show: closing early, skipping, and bounded read-ahead.

vi.mock('clipboardy', () => ({ default: { read: async () => 'id\tname\n1\té\n' } }))

const longText = trees.repeat(400)

async function resolveSource(input: Input): Promise<{ source: Source; getSpoolSize: () => number }> {
  const dir = createTestDirectory()
  const [source] = await resolveSources(input, { spoolPath: () => join(dir, 'spool') })
  onTestFinished(() => source.close())
  return { source, getSpoolSize: () => readdirSync(dir).reduce((sum, name) => sum + statSync(join(dir, name)).size, 0) }
}

async function readText(source: Source, skip = 0, limit = Number.POSITIVE_INFINITY): Promise<string> {
  const reader = await source.open()
  const target = new Uint8Array(new SharedArrayBuffer(100_003))
  let text = ''
  await reader.skip(skip)
  for (let count = -1; count !== 0 && text.length < limit; text += Buffer.from(target.subarray(0, count))) count = await reader.read(target)
  await reader.close()
  return text.slice(0, limit)
}

const repeatFixture = (name: string): Buffer => Buffer.concat(Array(20).fill(readFixture(name)))

test.each([
  ['a file', () => setUp(`\uFEFF${longText}`).input, longText],
  ['a stream', () => iterateInChunks(longText, 70_001), longText],
  ['a gzip stream', () => iterateInChunks(gzipSync(longText, { level: 1 }), 70_001), longText],
  ['bzip2', () => repeatFixture('trees.bz2'), trees.repeat(20)],
  ['xz', () => repeatFixture('more.xz'), moreTrees.repeat(20)],
  ['zstd', () => repeatFixture('more.zst'), moreTrees.repeat(20)],
])('%s can be left early, read again and skipped into', async (_, createInput, text) => {
  const { source } = await resolveSource(createInput())
  await (await source.open()).close()
  expect(await readText(source, 0, 10)).toBe(text.slice(0, 10))
  expect((await readText(source)) === text).toBe(true)
  expect(await readText(source, text.length - 1000)).toBe(text.slice(-1000))
})

test('the spool is compressed', async () => {
  const resolved = await resolveSource(iterateInChunks(longText, 70_001))
  await readText(resolved.source)
  expect(resolved.getSpoolSize()).toBeGreaterThan(0)
  expect(resolved.getSpoolSize()).toBeLessThan(longText.length * 0.6)
})

test('read-ahead continues between reads, up to a bound', async () => {
  const { source } = await resolveSource(iterateInChunks(longText.repeat(3), 70_001))
  const reader = await source.open()
  await reader.skip(5e6)
  await vi.waitFor(() => expect(reader.getConsumedBytes()).toBeGreaterThan(11e6))
  await sleep(50)
  expect(reader.getConsumedBytes()).toBeLessThan(12e6)
})

test('a file that changes is noticed', async () => {
  const { input } = setUp(trees)
  const { source } = await resolveSource(input)
  source.checkUnchanged()
  appendFileSync(input, '0,yew\n')
  expect(() => source.checkUnchanged()).toThrow(/changed while it was being read/)
})

test('the clipboard is read as text', async () => {
  expect(await readText((await resolveSource({ clipboard: true })).source)).toBe('id\tname\n1\té\n')
})
