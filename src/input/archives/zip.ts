import { crc32 } from 'node:zlib'
import type { FileEntry } from '@zip.js/zip.js'
import { asBuffer } from '../../columns/memory.ts'
import { CsvhiveError } from '../../error.ts'
import { createUnsupportedArchiveError, rejectWorkbook } from '../formats.ts'
import { Lookahead } from '../lookahead.ts'
import { shouldReportSkipped } from '../names.ts'
import { type Chunks, fillFrom, type Origin } from '../origin.ts'
import type { Entry } from '../text-source.ts'
import { createCorruptArchiveError, wrapCorruptionErrors } from './corruption.ts'
import { inflateRaw } from './deflate.ts'
import { decompressDeflate64 } from './deflate64.ts'
import { type Decoder, loadDecoder } from './unpack.ts'
import { chooseEntries } from './zip-choice.ts'
import { listZipFiles } from './zip-directory.ts'

const LOCAL_HEADER_BYTES = 30

/**
 * Maps each zip compression method number to a function that loads its decoder. These decoders are faster than those of zip.js, and use
 * bounded memory.
 */
const decoderLoaders: Record<number, (() => Promise<Decoder>) | undefined> = {
  0: async () => (input) => input.readRemaining(),
  8: async () => inflateRaw,
  9: async () => decompressDeflate64,
  12: loadDecoder.bzip2,
  93: loadDecoder.zstd,
  95: loadDecoder.xz,
}

/**
 * Returns the entries that match the globs `patterns` in the zip file that `origin` reads, whose size must be known. Without `patterns`,
 * returns the only data file, and lists the other files in `skippedPaths`.
 */
export async function selectZipEntries(
  origin: Origin,
  patterns: string[] | undefined,
): Promise<{ entries: Entry[]; skippedPaths: string[] }> {
  try {
    const files = await listZipFiles(origin)
    rejectWorkbook(
      origin.name,
      files.map((file) => file.filename),
    )
    const entries: Entry[] = []
    const selected = await chooseEntries(origin.name, files, patterns)
    for (const file of selected) entries.push(await createEntry(origin, file))
    const skipped = patterns?.length ? [] : files.filter((file) => file !== selected[0] && shouldReportSkipped(file.filename))
    return { entries, skippedPaths: skipped.map(({ filename }) => `${origin.name}/${filename}`) }
  } catch (error) {
    throw createCorruptArchiveError(error, origin.name, 'zip')
  }
}

async function createEntry(origin: Origin, file: FileEntry): Promise<Entry> {
  const name = `${origin.name}/${file.filename}`
  if (file.encrypted) throw new CsvhiveError('ARCHIVE', `${name} is encrypted. Unpack it with its password first.`)
  const decoder = await decoderLoaders[file.compressionMethod]?.()
  if (!decoder) throw createUnsupportedArchiveError(name, `a zip entry compressed with method ${file.compressionMethod}`)
  const unpack = (stored: Chunks): Chunks => wrapCorruptionErrors(verifyChunks(decoder(new Lookahead(stored), name), file), name, 'zip')
  return { name, start: await readDataOffset(origin, file), size: file.compressedSize, unpack }
}

/**
 * Returns the offset of the compressed data of the entry `file` in the zip that `origin` reads. The entry's local header must be read,
 * because the central directory does not record that header's length.
 */
async function readDataOffset(origin: Origin, file: FileEntry): Promise<number> {
  const header = asBuffer(await fillFrom(origin, new Uint8Array(LOCAL_HEADER_BYTES), file.offset))
  if (header.length < LOCAL_HEADER_BYTES || header.toString('hex', 0, 4) !== '504b0304') throw new Error('an entry has no header')
  return file.offset + LOCAL_HEADER_BYTES + header.readUInt16LE(26) + header.readUInt16LE(28)
}

async function* verifyChunks(chunks: Chunks, file: FileEntry): Chunks {
  let checksum = 0
  let size = 0
  for await (const chunk of chunks) {
    // zlib resets the CRC when it is passed a null pointer, which an empty view may have.
    if (chunk.length > 0) checksum = crc32(chunk, checksum)
    size += chunk.length
    yield chunk
  }
  if (size !== file.uncompressedSize) throw new Error('wrong length')
  if (checksum !== file.crc32) throw new Error('wrong checksum')
}
