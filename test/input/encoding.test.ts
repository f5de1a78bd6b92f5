import { gzipSync } from 'node:zlib'
import { expect, test } from 'vitest'
import { buildAndFormat, captureBuildError, iterateInChunks, trees } from './tables.ts'

const text = 'id,tree\n1,Ċič\n2,🌲\n'
const encodeUtf16 = (content: string): Buffer => Buffer.from(`\uFEFF${content}`, 'utf16le')

test.each([
  ['UTF-8', Buffer.from(`\uFEFF${text}`)],
  ['UTF-16LE', encodeUtf16(text)],
  ['UTF-16BE', encodeUtf16(text).swap16()],
  ['gzipped UTF-16', gzipSync(encodeUtf16(text))],
])('the byte order mark of %s overrides the option', async (_, bytes) => {
  expect(await buildAndFormat(bytes, { encoding: 'windows-1252' })).toBe(text)
})

test('the option decodes bytes, and leaves strings alone', async () => {
  expect(await buildAndFormat(Buffer.from('id,s\n1,\x80x\n', 'latin1'), { encoding: 'latin1' })).toBe('id,s\n1,€x\n')
  expect(await buildAndFormat({ text }, { encoding: 'latin1' })).toBe(text)
  expect(await buildAndFormat(iterateInChunks(text, 5), { encoding: 'latin1' })).toBe(text)
})

test('characters may lie across buffers', async () => {
  const bytes = Buffer.concat([Buffer.from('id,s\n1,'), Buffer.alloc(300_000, '96d8', 'hex'), Buffer.from('\n')])
  expect(await buildAndFormat(bytes, { encoding: 'shift_jis' })).toBe(`id,s\n1,${'木'.repeat(150_000)}\n`)
})

test.each(['\n', '\r\n', '\r'])('invalid bytes are refused with their line, which ends in %j', async (lineBreak) => {
  const bytes = encodeUtf16(`${trees}3001,\uD800x\n3002,ash\n`.replaceAll('\n', lineBreak))
  expect(await captureBuildError(iterateInChunks(bytes, 999))).toMatch(/^ENCODING: Line 3002 of the input stream .* utf-16le.*`encoding`/)
})

test('text that ends inside a character is refused', async () => {
  expect(await captureBuildError(encodeUtf16(text).subarray(0, -3))).toMatch(/^ENCODING: Line 3 /)
})

test('UTF-32 and unknown labels are refused', async () => {
  expect(await captureBuildError(Buffer.from('fffe000061000000', 'hex'))).toMatch(/^ENCODING: .*UTF-32/)
  expect(await captureBuildError({ text }, { encoding: 'klingon' })).toMatch(/^OPTION: .*`encoding`/)
})
