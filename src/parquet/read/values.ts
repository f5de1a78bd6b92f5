import { alpDecode } from 'hyparquet/src/alp.js'
import { deltaBinaryUnpack } from 'hyparquet/src/delta.js'
import { type Column, makeColumn, offsetsToSpans } from '../../columns/column.ts'
import { copySpan } from '../../columns/copy.ts'
import { allocateBytes, asBytes, createPaddedView, createView } from '../../columns/memory.ts'
import { type ByteCursor, takeBytes, takeLengthPrefixed, takeRemaining } from './cursor.ts'
import { readBits, readHybrid } from './hybrid.ts'
import type { SchemaLeaf } from './schema.ts'

/** Decodes `count` physical values of the Parquet column `leaf`, stored with `encoding` at `cursor`, into a new column without nulls. */
export function readValues(cursor: ByteCursor, encoding: string, leaf: SchemaLeaf, count: number): Column {
  const { physicalType, width } = leaf
  if (count === 0)
    return width ? createFixedWidthPool(new Uint8Array(0), width) : createVariableWidthPool(new Uint8Array(0), new Int32Array(1))
  if (physicalType === 'BYTE_ARRAY') {
    if (encoding === 'PLAIN') return readPlainArrays(takeRemaining(cursor), count)
    if (encoding === 'DELTA_LENGTH_BYTE_ARRAY') return readDeltaLengthArrays(cursor, count)
    if (encoding === 'DELTA_BYTE_ARRAY') return readDeltaArrays(cursor, count)
  }
  const bytes =
    physicalType === 'BOOLEAN'
      ? readBooleans(cursor, encoding, count)
      : width
        ? readFixedWidthValues(cursor, encoding, leaf, count)
        : undefined
  if (!bytes) throw new Error(`its ${physicalType} values have the encoding ${encoding}, which csvhive does not support`)
  return createFixedWidthPool(bytes, width)
}

/** Wraps `bytes` as a column of values of `width` bytes each. */
export function createFixedWidthPool(bytes: Uint8Array, width: number): Column {
  return makeColumn({ kind: 'fixed', size: width }, bytes.length / width, { bytes })
}

/** Wraps `bytes` as a binary column whose value `i` spans `offsets[i]` to `offsets[i + 1]`. */
export function createVariableWidthPool(bytes: Uint8Array, offsets: Int32Array): Column {
  return makeColumn({ kind: 'binary' }, offsets.length - 1, { bytes, ...offsetsToSpans(offsets) })
}

function readBooleans(cursor: ByteCursor, encoding: string, count: number): Uint8Array | undefined {
  const bytes = allocateBytes(count)
  if (encoding === 'PLAIN') readBits(takeBytes(cursor, Math.ceil(count / 8)), bytes)
  else if (encoding === 'RLE') readHybrid(takeLengthPrefixed(cursor), 1, bytes)
  else return undefined
  return bytes
}

function readFixedWidthValues(
  cursor: ByteCursor,
  encoding: string,
  { physicalType, width }: SchemaLeaf,
  count: number,
): Uint8Array | undefined {
  if (encoding === 'PLAIN') return copyBytes(takeBytes(cursor, count * width))
  if (encoding === 'BYTE_STREAM_SPLIT') return interleaveStreams(takeBytes(cursor, count * width), width, count)
  if (encoding === 'ALP') return asBytes(alpDecode(cursor, count, physicalType) as Float32Array | Float64Array)
  if (encoding === 'DELTA_BINARY_PACKED' && (physicalType === 'INT32' || physicalType === 'INT64')) {
    const bytes = allocateBytes(count * width)
    deltaBinaryUnpack(
      cursor,
      count,
      physicalType === 'INT32' ? new Int32Array(bytes.buffer, 0, count) : new BigInt64Array(bytes.buffer, 0, count),
    )
    return bytes
  }
  if (encoding !== 'DELTA_BYTE_ARRAY') return undefined
  const { bytes, ends } = readDeltaArrays(cursor, count)
  if (ends.some((end, i) => end !== (i + 1) * width)) throw new Error(`a value is not ${width} bytes long`)
  return bytes
}

function copyBytes(bytes: Uint8Array): Uint8Array {
  const copy = allocateBytes(bytes.length)
  copy.set(bytes)
  return copy
}

function interleaveStreams(streams: Uint8Array, width: number, count: number): Uint8Array {
  const bytes = allocateBytes(streams.length)
  for (let k = 0; k < width; k++) for (let i = 0; i < count; i++) bytes[i * width + k] = streams[k * count + i]
  return bytes
}

function readPlainArrays(page: Uint8Array, count: number): Column {
  const capacity = page.length - count * 4
  if (capacity < 0) throw new Error('a page is too short for its values')
  const bytes = allocateBytes(capacity)
  const offsets = new Int32Array(count + 1)
  const source = createPaddedView(page)
  const target = createView(bytes)
  let usedBytes = 0
  for (let i = 0; i < count; i++) {
    const start = usedBytes + i * 4 + 4
    const length = source.getInt32(start - 4, true)
    if (length < 0 || length > capacity - usedBytes) throw new Error('a value runs past the end of its page')
    copySpan(source, start, length, target, usedBytes)
    usedBytes += length
    offsets[i + 1] = usedBytes
  }
  return createVariableWidthPool(bytes.subarray(0, usedBytes), offsets)
}

function readLengths(cursor: ByteCursor, count: number): Int32Array {
  const lengths = new Int32Array(count)
  deltaBinaryUnpack(cursor, count, lengths)
  return lengths
}

function lengthsToOffsets(lengths: Int32Array): Int32Array {
  const offsets = new Int32Array(lengths.length + 1)
  for (let i = 0; i < lengths.length; i++) {
    offsets[i + 1] = offsets[i] + lengths[i]
    if (offsets[i + 1] < offsets[i]) throw new Error('a value has an impossible length')
  }
  return offsets
}

function readDeltaLengthArrays(cursor: ByteCursor, count: number): Column {
  const offsets = lengthsToOffsets(readLengths(cursor, count))
  return createVariableWidthPool(copyBytes(takeBytes(cursor, offsets[count])), offsets)
}

/** Decodes DELTA_BYTE_ARRAY, in which each value is a prefix of the previous value followed by a stored suffix. */
function readDeltaArrays(cursor: ByteCursor, count: number): Column {
  const prefixLengths = readLengths(cursor, count)
  const suffixes = readDeltaLengthArrays(cursor, count)
  const { starts, ends } = suffixes
  const offsets = lengthsToOffsets(prefixLengths.map((prefix, i) => prefix + ends[i] - starts[i]))
  const bytes = allocateBytes(offsets[count])
  const source = createView(suffixes.bytes)
  const target = createView(bytes)
  for (let i = 0, previousOffset = 0; i < count; previousOffset = offsets[i++]) {
    if (prefixLengths[i] < 0 || prefixLengths[i] > offsets[i] - previousOffset)
      throw new Error('a prefix is longer than the value before it')
    bytes.copyWithin(offsets[i], previousOffset, previousOffset + prefixLengths[i])
    copySpan(source, starts[i], ends[i] - starts[i], target, offsets[i] + prefixLengths[i])
  }
  return createVariableWidthPool(bytes, offsets)
}
