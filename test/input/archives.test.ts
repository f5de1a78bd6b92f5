import { crc32, deflateRawSync, gzipSync } from 'node:zlib'
import { Uint8ArrayReader, Uint8ArrayWriter, ZipWriter, type ZipWriterAddDataOptions } from '@zip.js/zip.js'
import { describe, expect, test } from 'vitest'
import { setUp } from '../support.ts'
import { buildAndFormat, captureBuildError, iterateInChunks, moreTrees, readFixture, trees } from './tables.ts'

const archives: Record<string, [Buffer, Buffer]> = {
  gzip: [gzipSync(trees), gzipSync(moreTrees)],
  bzip2: [readFixture('trees.bz2'), readFixture('more.bz2')],
  xz: [readFixture('trees.xz'), readFixture('more.xz')],
  'xz with SHA-256': [readFixture('trees-sha256.xz'), readFixture('more.xz')],
  zstd: [readFixture('trees.zst'), readFixture('more.zst')],
}

function flipBit(bytes: Uint8Array, offset: number): Buffer {
  const copy = Buffer.from(bytes)
  copy[offset] ^= 0x10
  return copy
}

async function createZip(files: Record<string, string | Uint8Array>, options: ZipWriterAddDataOptions = {}): Promise<Uint8Array> {
  const zip = new ZipWriter(new Uint8ArrayWriter(), { useWebWorkers: false })
  for (const [name, content] of Object.entries(files)) {
    await zip.add(name, new Uint8ArrayReader(new Uint8Array(Buffer.from(content))), options)
  }
  return zip.close()
}

/** Returns a zip of `trees` whose entry is `bytes`, which are already compressed with `compressionMethod`. */
function createTreesZip(compressionMethod: number, bytes: Uint8Array): Promise<Uint8Array> {
  return createZip({ 'trees.csv': bytes }, { passThrough: true, compressionMethod, uncompressedSize: trees.length, crc32: crc32(trees) })
}

describe.each(Object.entries(archives))('%s', (_, [first, second]) => {
  test('is detected by content, and every member is read', async () => {
    expect(await buildAndFormat(setUp(Buffer.concat([first, second]), 'plain.csv').input)).toBe(trees + moreTrees)
  })

  test('is read from a stream of small pieces', async () => {
    expect(await buildAndFormat(iterateInChunks(first, 7))).toBe(trees)
  })

  test('is refused when it is cut anywhere', async () => {
    const both = Buffer.concat([first, second])
    for (const length of [11, first.length >> 1, first.length - 1, first.length + 9, both.length - 1]) {
      expect(await captureBuildError(both.subarray(0, length))).toMatch(/^ARCHIVE: the input bytes is a truncated or corrupt/)
    }
  })

  test('is refused when it is damaged or followed by something else', async () => {
    for (const bytes of [
      flipBit(first, first.length - 40),
      flipBit(first, first.length - 3),
      Buffer.concat([first, Buffer.from('9,yew\n')]),
    ]) {
      expect(await captureBuildError(bytes)).toMatch(/^ARCHIVE: .*corrupt/)
    }
  })
})

test('zeros between gzip members do not end the input', async () => {
  const zeros = Buffer.alloc(700)
  expect(await buildAndFormat(Buffer.concat([gzipSync(trees), zeros, gzipSync('0,yew\n'), zeros]))).toBe(`${trees}0,yew\n`)
})

test('a wrong SHA-256 is noticed', async () => {
  const archive = readFixture('trees-sha256.xz')
  const indexBytes = (archive.readUInt32LE(archive.length - 8) + 1) * 4
  expect(await captureBuildError(flipBit(archive, archive.length - 12 - indexBytes - 1))).toContain('wrong checksum')
})

test('a file that was compressed twice is read', async () => {
  expect(await buildAndFormat(gzipSync(readFixture('trees.zst')))).toBe(trees)
})

describe('zip', () => {
  test.each([
    ['stored', () => createZip({ 'trees.csv': trees }, { level: 0 })],
    ['deflated', () => createZip({ 'trees.csv': trees })],
    ['zip64', () => createZip({ 'trees.csv': trees }, { zip64: true })],
    // Deflate with no match of the longest length is also valid Deflate64.
    ['Deflate64', () => createTreesZip(9, deflateRawSync(trees))],
    ['bzip2', () => createTreesZip(12, readFixture('trees.bz2'))],
    ['gzip inside', () => createZip({ 'trees.csv.gz': gzipSync(trees) })],
  ])('%s is read, and refused when damaged', async (_, createInput) => {
    const zip = await createInput()
    expect(await buildAndFormat(iterateInChunks(zip, 1000))).toBe(trees)
    expect(await captureBuildError(flipBit(zip, zip.length >> 1))).toMatch(/^ARCHIVE: .*corrupt/)
    expect(await captureBuildError(zip.subarray(0, zip.length >> 1))).toMatch(/^ARCHIVE: .*truncated/)
  })

  test('leftovers and notes are ignored', async () => {
    const zip = await createZip({ '__MACOSX/._a.csv': '\0\x05', '.DS_Store': '\0', 'README.txt': 'Trees', 'a.csv': trees })
    expect(await buildAndFormat(zip)).toBe(trees)
  })

  test('several tables are refused by name unless entry picks', async () => {
    const { input } = setUp(await createZip({ 'y/m10.csv': 'n,s\n10,c\n', 'y/m2.csv': 'n,s\n2,b\n', 'other.txt': 'n,s\n0,a\n' }), 'all.zip')
    expect(await captureBuildError(input)).toMatch(/^ARCHIVE: .*several tables: "other.txt", "y\/m2.csv", "y\/m10.csv".*`entry`/)
    expect(await buildAndFormat(input, { entry: ['*.csv', 'other.txt'] })).toBe('n,s\n2,b\n10,c\n0,a\n')
    expect(await buildAndFormat(input, { entry: '{m2,m10}.csv' })).toBe('n,s\n2,b\n10,c\n')
    expect(await captureBuildError(input, { entry: ['m3.csv'] })).toMatch(/^ARCHIVE: Nothing in .* matches `entry` "m3.csv"/)
  })

  test('an encrypted or empty zip is refused', async () => {
    expect(await captureBuildError(await createZip({ 'a.csv': trees }, { password: 'x' }))).toMatch(/^ARCHIVE: .*a.csv is encrypted/)
    expect(await captureBuildError(await createZip({}))).toMatch(/^ARCHIVE: .*empty zip/)
  })
})

test('other kinds of file are named', async () => {
  const tar = Buffer.alloc(1024)
  tar.write('trees.csv')
  tar.write('ustar', 257)
  expect(await captureBuildError(gzipSync(tar))).toMatch(/^ARCHIVE: .* is a tar archive/)
  expect(await captureBuildError(Buffer.from('377abcaf271c0004', 'hex'))).toMatch(/^ARCHIVE: .* is a 7z archive/)
  expect(await captureBuildError(Buffer.from('d0cf11e0a1b11ae1', 'hex'))).toMatch(/^INPUT: .*\.xls/)
  expect(await captureBuildError(Buffer.from('PAR1\x15\x04'))).toMatch(/^INPUT: .* is a Parquet file/)
  expect(await captureBuildError(await createZip({ 'xl/workbook.xml': '<a/>' }))).toMatch(/^INPUT: .*\.xlsx/)
  expect(await captureBuildError(await createZip({ mimetype: 'a', 'content.xml': '<a/>' }))).toMatch(/^INPUT: .*\.ods/)
})

test.each(['PAR1', 'BZh9', 'PK'])('a column named %s is not a signature', async (name) => {
  expect(await buildAndFormat({ text: `${name},b\n1,2\n` })).toBe(`${name},b\n1,2\n`)
})
