import { crc32 } from 'node:zlib'
import type { PageHeader } from 'hyparquet'
import { parquetHeader } from 'hyparquet/src/column.js'
import type { ByteSource } from '../../byte-source.ts'
import { releaseBuffer } from '../../columns/garbage.ts'
import { BufferPool } from '../../columns/memory.ts'
import { getErrorMessage } from '../../error.ts'
import type { Decompress } from './codecs.ts'
import { createByteCursor, takeBytes, takeRemaining } from './cursor.ts'
import type { ColumnChunk } from './footer.ts'

/** The source and settings needed to read and decompress the pages of a column chunk. */
export interface PageSource {
  source: ByteSource
  /** The file offset at which the pages end. */
  end: number
  checksums: boolean
  decompress: Decompress | undefined
}

/** A decompressed page, with its checksum verified if enabled. It is valid only until the next page is read. */
export interface Page {
  header: PageHeader
  /** The encoded repetition and definition levels of a version 2 data page, which are stored uncompressed before the body. */
  levels: Uint8Array
  body: Uint8Array
}

/** Returns at least `length` bytes starting at file offset `offset`, or fewer if the file's pages end first. */
type FetchBytes = (offset: number, length: number) => Promise<Uint8Array>

const WINDOW_BYTES = 1 << 16
const MAX_HEADER_BYTES = 1 << 24
const windowPool = new BufferPool()

/**
 * Yields the pages of the Parquet column chunk `chunk`, read through `access`, until the caller stops iterating. The size in the footer
 * does not end the iteration, because old parquet-mr understated it.
 */
export async function* readPages(access: PageSource, chunk: ColumnChunk): AsyncGenerator<Page, never> {
  const { source, end } = access
  let buffer = windowPool.acquire(WINDOW_BYTES)
  let window = buffer.subarray(0, 0)
  let windowStart = 0
  // Read ahead by up to `WINDOW_BYTES`, so that small pages do not need one request each.
  const fetchBytes: FetchBytes = async (offset, length) => {
    if (offset < windowStart || offset + length > windowStart + window.length) {
      const size = Math.min(Math.max(length, Math.min(WINDOW_BYTES, chunk.start + chunk.bytes - offset)), end - offset)
      if (size > buffer.length) buffer = windowPool.acquire(size)
      window = await source.read(buffer.subarray(0, size), offset)
      windowStart = offset
    }
    return window.subarray(offset - windowStart)
  }
  try {
    return yield* iteratePages(access, fetchBytes, chunk.start)
  } finally {
    windowPool.release(buffer)
  }
}

async function* iteratePages(access: PageSource, fetchBytes: FetchBytes, startOffset: number): AsyncGenerator<Page, never> {
  for (let offset = startOffset; ; ) {
    if (!(offset > 0 && offset < access.end)) throw new Error('its pages are not where the footer says')
    const { header, size } = await readHeader(fetchBytes, offset)
    const length = header.compressed_page_size
    const storedBytes = takeBytes(createByteCursor(await fetchBytes(offset + size, length)), length)
    if (access.checksums && header.crc !== undefined && crc32(storedBytes) !== header.crc >>> 0) {
      throw new Error(`the page at byte ${offset} fails its checksum. The option \`checksums\` can skip this check`)
    }
    const cursor = createByteCursor(storedBytes)
    const v2 = header.data_page_header_v2
    const levels = takeBytes(cursor, v2 ? v2.repetition_levels_byte_length + v2.definition_levels_byte_length : 0)
    const decompress = v2?.is_compressed === false ? undefined : access.decompress
    const body = decompress
      ? decompressPage(decompress, takeRemaining(cursor), header.uncompressed_page_size - levels.length, offset)
      : takeRemaining(cursor)
    try {
      yield { header, levels, body }
    } finally {
      if (decompress) releaseBuffer(body)
    }
    offset += size + length
  }
}

/**
 * Parses the page header at file offset `offset`, calling `fetchBytes` for more bytes until parsing succeeds. The header's size is unknown
 * until it is parsed, and statistics can make it long.
 */
async function readHeader(fetchBytes: FetchBytes, offset: number): Promise<{ header: PageHeader; size: number }> {
  for (let length = 16; ; length *= 16) {
    const bytes = await fetchBytes(offset, length)
    const cursor = createByteCursor(bytes)
    try {
      return { header: parquetHeader(cursor), size: cursor.offset }
    } catch (error) {
      if (bytes.length < length || length >= MAX_HEADER_BYTES)
        throw new Error(`the page header at byte ${offset} is corrupt`, { cause: error })
    }
  }
}

function decompressPage(decompress: Decompress, storedBytes: Uint8Array, size: number, offset: number): Uint8Array {
  // A page with no values may hold no compressed stream at all.
  if (size === 0) return new Uint8Array(0)
  try {
    const body = decompress(storedBytes, size)
    if (body.length !== size) throw new Error(`it gives ${body.length} bytes, not ${size}`)
    return body
  } catch (error) {
    throw new Error(`the page at byte ${offset} is corrupt and does not decompress (${getErrorMessage(error)})`, { cause: error })
  }
}
