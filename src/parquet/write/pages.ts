import { crc32 } from 'node:zlib'
import { discardPageBuffer } from '../../columns/garbage.ts'
import { Sink } from '../../columns/sink.ts'
import { type Encoding, Encodings, getBitWidth, PageTypes } from '../format.ts'
import type { Encoder } from './encoder.ts'
import { writeHybrid, writeRun } from './hybrid.ts'
import type { ShreddedLeaf } from './shred.ts'
import type { ThriftWriter } from './thrift.ts'

/**
 * The range of a Parquet leaf column's entries that one data page holds, from index `from` to `to` (exclusive). `values` is the number of
 * non-null entries.
 */
export interface PageRange {
  from: number
  to: number
  values: number
}

type WriteValues = (sink: Sink) => void

const page = new Sink(1 << 20)

/**
 * Writes a dictionary page to `output`, compressed by `encoder`. `writeValues` writes its `entryCount` values. Returns the page's
 * uncompressed size in bytes, including the header.
 */
export function writeDictionaryPage(output: ThriftWriter, encoder: Encoder, entryCount: number, writeValues: WriteValues): number {
  writeValues(page.reset())
  return writePage(output, encoder, PageTypes.DICTIONARY_PAGE, 0, () => output.struct(7).i32(1, entryCount).i32(2, Encodings.PLAIN))
}

/** Writes the entries of `leaf` in `range` to `output` as a data page, and returns its uncompressed size in bytes, including the header. */
export function writeDataPage(
  output: ThriftWriter,
  encoder: Encoder,
  leaf: ShreddedLeaf,
  range: PageRange,
  encoding: Encoding,
  writeValues: WriteValues,
): number {
  const { from, to, values } = range
  const isV1 = encoder.settings.pageVersion === 1
  page.reset()
  const repetitionBytes = writeLevels(leaf.repetitions, leaf.maxRepetition, range, isV1)
  const definitionBytes = writeLevels(leaf.definitions, leaf.maxDefinition, range, isV1)
  writeValues(page)
  if (isV1) {
    const openHeader = (): ThriftWriter =>
      output
        .struct(5)
        .i32(1, to - from)
        .i32(2, Encodings[encoding])
        .i32(3, Encodings.RLE)
        .i32(4, Encodings.RLE)
    return writePage(output, encoder, PageTypes.DATA_PAGE, 0, openHeader)
  }
  const rowCount = leaf.repetitions?.subarray(from, to).reduce((sum, level) => sum + (level ? 0 : 1), 0) ?? to - from
  return writePage(output, encoder, PageTypes.DATA_PAGE_V2, repetitionBytes + definitionBytes, () => {
    output
      .struct(8)
      .i32(1, to - from)
      .i32(2, to - from - values)
      .i32(3, rowCount)
      .i32(4, Encodings[encoding])
    output
      .i32(5, definitionBytes)
      .i32(6, repetitionBytes)
      .boolean(7, encoder.compress !== undefined)
  })
}

/** Compresses the bytes that `writeValues` writes, and returns their compressed size divided by their original size. */
export function measureCompressionRatio({ compress }: Encoder, writeValues: WriteValues): number {
  writeValues(page.reset())
  return (compress?.(page.getBytesFrom()).length ?? page.at) / page.at
}

/** Calls `write`, and prefixes the bytes that it appends to `sink` with their length as a 32-bit integer. */
export function writeLengthPrefixed(sink: Sink, write: () => void): void {
  const start = sink.at
  sink.writeInt32(0)
  write()
  sink.view.setInt32(start, sink.at - start - 4, true)
}

function writeLevels(levels: Int32Array | null, maxLevel: number, { from, to }: PageRange, isLengthPrefixed: boolean): number {
  if (maxLevel === 0) return 0
  const start = page.at
  const write = (): void =>
    levels
      ? writeHybrid(page, levels.subarray(from, to), getBitWidth(maxLevel))
      : writeRun(page, maxLevel, to - from, getBitWidth(maxLevel))
  if (isLengthPrefixed) writeLengthPrefixed(page, write)
  else write()
  return page.at - start
}

/**
 * Writes the module's `page` buffer to `output` as a Parquet page of `type`, and returns its uncompressed size, including the header. The
 * first `levelBytes` bytes stay uncompressed. `openHeader` writes the header fields that are specific to `type`.
 */
function writePage(output: ThriftWriter, { compress }: Encoder, type: number, levelBytes: number, openHeader: () => void): number {
  const { sink } = output
  const start = sink.at
  const body = compress ? compress(page.getBytesFrom(levelBytes)) : page.getBytesFrom(levelBytes)
  output
    .struct()
    .i32(1, type)
    .i32(2, page.at)
    .i32(3, levelBytes + body.length)
    .i32(4, computePageChecksum(page.bytes.subarray(0, levelBytes), body))
  openHeader()
  output.end().end()
  const headerBytes = sink.at - start
  if (levelBytes) sink.append(page.bytes.subarray(0, levelBytes))
  sink.append(body)
  if (compress) discardPageBuffer(body)
  return headerBytes + page.at
}

/**
 * Returns the CRC-32 of a Parquet page: its uncompressed repetition and definition `levels`, followed by `body`. Empty arrays are skipped,
 * because zlib resets the CRC when given a null pointer.
 */
function computePageChecksum(levels: Uint8Array, body: Uint8Array): number {
  const levelsChecksum = levels.length ? crc32(levels) : 0
  return (body.length ? crc32(body, levelsChecksum) : levelsChecksum) | 0
}
