import { type Column, getIdentityIndex } from '../../columns/column.ts'
import { findDistinctValues } from '../../columns/distinct.ts'
import { renumberSlots } from '../../columns/renumber.ts'
import type { Sink } from '../../columns/sink.ts'
import { type Encoding, Encodings, getBitWidth } from '../format.ts'
import { type Encoder, isEncodingSupported } from './encoder.ts'
import { writeHybrid } from './hybrid.ts'
import { measureCompressionRatio, type PageRange, writeDataPage, writeDictionaryPage, writeLengthPrefixed } from './pages.ts'
import { getPhysicalType, type PhysicalLayout, toPhysical } from './physical.ts'
import { collectBooleans, computePlainSize, writePlain } from './plain.ts'
import type { ShreddedLeaf } from './shred.ts'
import { findExtremes, writeStatistics } from './statistics.ts'
import type { ThriftWriter } from './thrift.ts'

/** The target size in bytes of a Parquet data page. A page of this size stays in the CPU cache between encoding and compression. */
const PAGE_BYTES = 1 << 18
/**
 * The maximum ratio of dictionary entries to values at which a column that is dictionary-encoded in memory also gets a Parquet dictionary.
 */
const MAX_DICTIONARY_RATIO = 0.6
/** The size in bytes below which a dictionary-encoded Parquet column chunk may be written uncompressed. */
const TINY_CHUNK_BYTES = 200
const SAMPLE_BYTES = 1 << 13

/**
 * The byte offset of each field in the record that holds a Parquet column chunk's metadata until the footer is written. The record is seven
 * 32-bit integers (`size` bytes), followed by the serialized fields of the Statistics struct.
 */
export const ChunkMetadata = {
  encodings: 0,
  entries: 4,
  uncompressed: 8,
  compressed: 12,
  dictionary: 16,
  /** The byte offset of a flag that is 1 if the column chunk's pages are uncompressed, regardless of the file's codec. */
  stored: 20,
  statistics: 24,
  size: 28,
} as const

interface Dictionary {
  /** For each entry of the Parquet dictionary page, the index of its value among the column's stored values. */
  slots: Int32Array
  /** The index in the dictionary page of each value. */
  codes: Int32Array
}

/**
 * Encodes the Parquet leaf column `leaf` as a column chunk: its pages go to `output`, and its sizes and statistics to `chunkMetadata`. Uses
 * `requestedEncoding` if the physical type supports it. A leaf with only nulls produces the same bytes for every type.
 */
export function writeColumnChunk(
  output: ThriftWriter,
  chunkMetadata: ThriftWriter,
  baseEncoder: Encoder,
  leaf: ShreddedLeaf,
  requestedEncoding: Encoding | undefined,
): void {
  const { type } = leaf.column
  const physical = getPhysicalType(type)
  const column = toPhysical(leaf.column, physical)
  const forcedEncoding =
    requestedEncoding && leaf.slots.length && isEncodingSupported(requestedEncoding, physical.type) ? requestedEncoding : undefined
  const mayUseDictionary = forcedEncoding
    ? forcedEncoding === 'RLE_DICTIONARY'
    : baseEncoder.settings.dictionary && physical.type !== 'BOOLEAN'
  const dictionary = mayUseDictionary ? buildDictionary(column, leaf, forcedEncoding !== undefined) : undefined
  // A dictionary that grows too large falls back to PLAIN, even if RLE_DICTIONARY was requested.
  const fallback = forcedEncoding && forcedEncoding !== 'RLE_DICTIONARY' ? forcedEncoding : 'PLAIN'
  const encoding = dictionary ? 'RLE_DICTIONARY' : fallback

  const values = dictionary?.codes ?? leaf.slots
  const size = dictionary ? values.length : computePlainSize(column, physical, values)
  const skipsCompression =
    baseEncoder.settings.canSkipCompression &&
    (dictionary
      ? isTinyChunk(column, physical, dictionary)
      : encoding === 'PLAIN' && isIncompressible(baseEncoder, column, physical, values, size))
  const encoder = skipsCompression ? { ...baseEncoder, compress: undefined } : baseEncoder

  const start = output.sink.at
  let uncompressedBytes = 0
  if (dictionary)
    uncompressedBytes += writeDictionaryPage(output, encoder, dictionary.slots.length, (sink) =>
      writePlain(sink, column, physical, dictionary.slots),
    )
  const dictionaryBytes = output.sink.at - start
  // The minimum and maximum of each page are found while its values are in the CPU cache.
  const candidates: number[] = []
  let valueOffset = 0
  for (const range of computePageRanges(leaf, size)) {
    const pageValues = values.subarray(valueOffset, valueOffset + range.values)
    valueOffset += range.values
    uncompressedBytes += writeDataPage(output, encoder, leaf, range, encoding, (sink) => {
      if (dictionary) writeDictionaryIndices(sink, pageValues, dictionary.slots.length)
      else writeValues(sink, encoder, encoding, column, physical, pageValues)
    })
    if (!dictionary && pageValues.length) candidates.push(...findExtremes(type, physical, column, pageValues))
  }

  const encodingMask = (1 << Encodings[encoding]) | (1 << Encodings.RLE) | (dictionary ? 1 << Encodings.PLAIN : 0)
  const nullCount = leaf.entries - leaf.slots.length
  writeChunkMetadata(
    chunkMetadata,
    [encodingMask, leaf.entries, uncompressedBytes, output.sink.at - start, dictionaryBytes, Number(skipsCompression)],
    (thrift) =>
      writeStatistics(
        thrift,
        type,
        physical,
        column,
        { all: leaf.slots, candidates: dictionary?.slots ?? Int32Array.from(candidates) },
        nullCount,
      ),
  )
}

/**
 * Appends the metadata of one Parquet column chunk to `chunkMetadata`: `integerFields` in the order of `ChunkMetadata`, then the Statistics
 * fields that `writeStatisticsFields` writes.
 */
export function writeChunkMetadata(
  chunkMetadata: ThriftWriter,
  integerFields: number[],
  writeStatisticsFields: (thrift: ThriftWriter) => void,
): void {
  for (const value of integerFields) chunkMetadata.sink.writeInt32(value)
  writeLengthPrefixed(chunkMetadata.sink, () => {
    // Drop the struct's stop byte. The footer writer opens and closes the struct.
    writeStatisticsFields(chunkMetadata.struct())
    chunkMetadata.end().sink.at--
  })
}

/**
 * Returns the Parquet dictionary for the values of `column` that `leaf` selects, or undefined if too many are distinct. `isForced` skips
 * the check that values repeat enough.
 */
function buildDictionary(column: Column, leaf: ShreddedLeaf, isForced: boolean): Dictionary | undefined {
  if (leaf.slots.length === 0 || (column.repeats === false && !isForced)) return undefined
  // Inside a struct or list, a null ancestor may leave some slots of the pool unused.
  if (column.repeats === true && leaf.entries === column.length && leaf.slots.length === column.length - column.nulls) {
    return { slots: getIdentityIndex(column.size), codes: leaf.slots }
  }
  if (column.repeats) {
    const { used: usedSlots, codes } = renumberSlots(leaf.slots, getIdentityIndex(leaf.slots.length), column.size)
    return isForced || usedSlots.length <= codes.length * MAX_DICTIONARY_RATIO ? { slots: usedSlots, codes } : undefined
  }
  const distinct = findDistinctValues(column, leaf.slots, isForced)
  return distinct ? { slots: distinct.values.index as Int32Array, codes: distinct.index } : undefined
}

/**
 * Returns true if `column`, dictionary-encoded as the Parquet type `physical`, takes under `TINY_CHUNK_BYTES`. Compressing its dictionary
 * page and data page would save few bytes and take longer than encoding them.
 */
function isTinyChunk(column: Column, physical: PhysicalLayout, { slots, codes }: Dictionary): boolean {
  return (
    codes.length < 8 * TINY_CHUNK_BYTES &&
    computePlainSize(column, physical, slots) + (codes.length * getBitWidth(slots.length)) / 8 < TINY_CHUNK_BYTES
  )
}

/**
 * Returns true if the codec of `encoder` saves under 10% on a sample of the stored values of `column` at the indexes `slots`. `size` is
 * their PLAIN-encoded size in bytes as the Parquet type `physical`; if it is small, returns false without sampling.
 */
function isIncompressible(encoder: Encoder, column: Column, physical: PhysicalLayout, slots: Int32Array, size: number): boolean {
  const count = Math.floor((slots.length * SAMPLE_BYTES) / size)
  if (size < SAMPLE_BYTES * 16 || count === 0 || physical.type === 'BOOLEAN') return false
  const first = (slots.length - count) >> 1
  return measureCompressionRatio(encoder, (sink) => writePlain(sink, column, physical, slots.subarray(first, first + count))) > 0.9
}

/** Divides a Parquet leaf column whose values take `byteLength` bytes into data pages of about equal size, at row boundaries. */
function computePageRanges({ entries, slots, definitions, repetitions, maxDefinition }: ShreddedLeaf, byteLength: number): PageRange[] {
  if (byteLength <= PAGE_BYTES) return [{ from: 0, to: entries, values: slots.length }]
  const entriesPerPage = Math.ceil(entries / Math.ceil(byteLength / PAGE_BYTES))
  const ranges: PageRange[] = []
  for (let from = 0, to = 0; from < entries; from = to) {
    to = Math.min(from + entriesPerPage, entries)
    while (repetitions && to < entries && repetitions[to] !== 0) to++
    ranges.push({ from, to, values: to - from - (definitions ? countLevelsBelow(definitions.subarray(from, to), maxDefinition) : 0) })
  }
  return ranges
}

function countLevelsBelow(levels: Int32Array, level: number): number {
  let count = 0
  for (let i = 0; i < levels.length; i++) count = (count + ((levels[i] - level) >>> 31)) | 0
  return count
}

function writeDictionaryIndices(sink: Sink, codes: Int32Array, dictionarySize: number): void {
  // Some readers fail on a width of 0.
  const bitWidth = Math.max(1, getBitWidth(dictionarySize - 1))
  sink.writeByte(bitWidth)
  writeHybrid(sink, codes, bitWidth)
}

function writeValues(
  sink: Sink,
  { encodeSpecial }: Encoder,
  encoding: Encoding,
  column: Column,
  physical: PhysicalLayout,
  slots: Int32Array,
): void {
  if (encoding === 'RLE') writeLengthPrefixed(sink, () => writeHybrid(sink, collectBooleans(column, slots), 1))
  else if (encodeSpecial && encoding !== 'PLAIN') sink.append(encodeSpecial(encoding, column, physical, slots))
  else writePlain(sink, column, physical, slots)
}
