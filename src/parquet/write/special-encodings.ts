import type { Column } from '../../columns/column.ts'
import { copyValues } from '../../columns/copy.ts'
import type { Encoding } from '../format.ts'
import type { PhysicalLayout } from './physical.ts'

/**
 * Encodes the stored values of `column` at the indexes `slots`, whose Parquet type is `physical`. `encoding` is one of the three DELTA
 * encodings or BYTE_STREAM_SPLIT.
 */
export type SpecialEncoder = (encoding: Encoding, column: Column, physical: PhysicalLayout, slots: Int32Array) => Uint8Array

type Library = typeof import('hyparquet-writer/src/bytewriter.js') &
  typeof import('hyparquet-writer/src/delta.js') &
  typeof import('hyparquet-writer/src/splitstream.js')

/** Imports the encoders of hyparquet-writer, which are needed only if the `encodings` option is set. */
export async function loadSpecialEncoder(): Promise<SpecialEncoder> {
  const library = {
    ...(await import('hyparquet-writer/src/bytewriter.js')),
    ...(await import('hyparquet-writer/src/delta.js')),
    ...(await import('hyparquet-writer/src/splitstream.js')),
  }
  return (...args) => encodeSpecial(library, ...args)
}

function encodeSpecial(
  library: Library,
  encoding: Encoding,
  column: Column,
  { type, width }: PhysicalLayout,
  slots: Int32Array,
): Uint8Array {
  const { ByteWriter, deltaBinaryPack, deltaByteArray, deltaLengthByteArray, writeByteStreamSplit } = library
  const writer = new ByteWriter()
  const { bytes, starts, ends } = column
  if (type === 'BYTE_ARRAY' || type === 'FIXED_LEN_BYTE_ARRAY') {
    const values = Array.from(slots, (slot) =>
      width ? bytes.subarray(slot * width, (slot + 1) * width) : bytes.subarray(starts[slot], ends[slot]),
    )
    if (encoding === 'BYTE_STREAM_SPLIT') writeByteStreamSplit(writer, values, type, width)
    else if (encoding === 'DELTA_BYTE_ARRAY') deltaByteArray(writer, values)
    else deltaLengthByteArray(writer, values)
  } else {
    const buffer = new ArrayBuffer(slots.length * width)
    copyValues(bytes, width, slots, new DataView(buffer), 0)
    // Floats are passed as integers of the same width, which preserves every bit.
    const [values, integerType] = width === 8 ? [new BigInt64Array(buffer), 'INT64' as const] : [new Int32Array(buffer), 'INT32' as const]
    if (encoding === 'BYTE_STREAM_SPLIT') writeByteStreamSplit(writer, values, integerType, undefined)
    else deltaBinaryPack(writer, values, integerType)
  }
  return writer.getBytes()
}
