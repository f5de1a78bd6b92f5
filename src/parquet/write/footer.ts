import { createView } from '../../columns/memory.ts'
import { Sink } from '../../columns/sink.ts'
import type { Field } from '../../columns/types.ts'
import { version } from '../../version.ts'
import { type Codec, Codecs, MAGIC, PhysicalTypes } from '../format.ts'
import { ChunkMetadata } from './column-chunk.ts'
import { getPhysicalType } from './physical.ts'
import { writeSchema } from './schema.ts'
import { listLeaves } from './shred.ts'
import { BINARY, I32, STRUCT, ThriftWriter } from './thrift.ts'

/** The footer information that is shared by all files with the same schema. */
export interface FileLayout {
  fields: Field[]
  codec: Codec
  /**
   * The Parquet physical type and schema path of each column chunk of a row group. An element is null if the column chunk is in the file
   * but omitted from the footer.
   */
  leaves: ({ type: number; path: Uint8Array[] } | null)[]
}

/** A row group that has been written to a file. Row groups are contiguous and start after the magic number. */
export interface WrittenRowGroup {
  rows: number
  /**
   * Loads the serialized sizes, encodings and statistics of the row group's column chunks. They are loaded on demand, because those of all
   * row groups of a wide file are too large to keep in memory.
   */
  chunkMetadata: () => Promise<Uint8Array>
}

const FLUSH_BYTES = 1 << 18

/**
 * Returns the footer information shared by Parquet files that contain `writtenFields` compressed with `codec`. Fields for which `isOmitted`
 * returns true are left out of the footer.
 */
export function createFileLayout(writtenFields: Field[], codec: Codec, isOmitted: (field: Field) => boolean = () => false): FileLayout {
  const leaves = writtenFields.flatMap((field) =>
    listLeaves(field).map(({ type, path }) =>
      isOmitted(field) ? null : { type: PhysicalTypes[getPhysicalType(type).type], path: path.map((part) => Buffer.from(part)) },
    ),
  )
  return { fields: writtenFields.filter((field) => !isOmitted(field)), codec, leaves }
}

/**
 * Yields the bytes that end a Parquet file: the FileMetaData, its length and the magic number. `layout` gives the schema and codec,
 * `groups` the row groups, and `metadata` the key-value pairs. Each buffer is valid only until the next iteration.
 */
export async function* encodeFooter(
  layout: FileLayout,
  groups: WrittenRowGroup[],
  metadata: [string, string][],
): AsyncGenerator<Uint8Array> {
  const sink = new Sink()
  const thrift = new ThriftWriter(sink)
  let flushedBytes = 0
  writeSchema(thrift.struct().i32(1, 1), layout.fields)
  thrift.i64(
    3,
    groups.reduce((sum, group) => sum + group.rows, 0),
  )
  thrift.list(4, STRUCT, groups.length)
  let offset = MAGIC.length
  for (const group of groups) {
    offset = writeRowGroup(thrift, layout, group.rows, await group.chunkMetadata(), offset)
    if (sink.at < FLUSH_BYTES) continue
    flushedBytes += sink.at
    yield sink.getBytesFrom()
    sink.reset()
  }
  if (metadata.length) thrift.list(5, STRUCT, metadata.length)
  for (const [key, value] of metadata) thrift.struct().binary(1, key).binary(2, value).end()
  // Readers parse this format of `created_by` to decide whether to trust the statistics.
  thrift.binary(6, `csvhive version ${version} (build ${version})`)
  const includedLeaves = layout.leaves.filter((leaf) => leaf !== null)
  thrift.list(7, STRUCT, includedLeaves.length)
  for (const _ of includedLeaves) thrift.struct().struct(1).end().end()
  thrift.end()
  sink.writeInt32(flushedBytes + sink.at)
  sink.append(MAGIC)
  yield sink.getBytesFrom()
}

/** Writes the RowGroup struct for pages that begin at file offset `start`, and returns the file offset after those pages. */
function writeRowGroup(
  thrift: ThriftWriter,
  { leaves, codec }: FileLayout,
  rowCount: number,
  chunkMetadata: Uint8Array,
  start: number,
): number {
  const view = createView(chunkMetadata)
  let recordOffset = 0
  const readField = (name: keyof typeof ChunkMetadata): number => view.getUint32(recordOffset + ChunkMetadata[name], true)
  let fileOffset = start
  let uncompressedBytes = 0
  let compressedBytes = 0
  thrift.struct().list(
    1,
    STRUCT,
    leaves.reduce((sum, leaf) => sum + (leaf ? 1 : 0), 0),
  )
  for (const leaf of leaves) {
    const nextRecordOffset = recordOffset + ChunkMetadata.size + readField('statistics')
    if (leaf) {
      thrift.struct().i64(2, 0).struct(3).i32(1, leaf.type)
      writeEncodings(thrift, readField('encodings'))
      thrift.list(3, BINARY, leaf.path.length)
      for (const part of leaf.path) thrift.bytes(part)
      thrift
        .i32(4, Codecs[readField('stored') ? 'none' : codec])
        .i64(5, readField('entries'))
        .i64(6, readField('uncompressed'))
        .i64(7, readField('compressed'))
      thrift.i64(9, fileOffset + readField('dictionary'))
      if (readField('dictionary')) thrift.i64(11, fileOffset)
      thrift.struct(12).sink.append(chunkMetadata.subarray(recordOffset + ChunkMetadata.size, nextRecordOffset))
      thrift.end().end().end()
      uncompressedBytes += readField('uncompressed')
      compressedBytes += readField('compressed')
    }
    fileOffset += readField('compressed')
    recordOffset = nextRecordOffset
  }
  thrift.i64(2, uncompressedBytes).i64(3, rowCount).i64(5, start).i64(6, compressedBytes).end()
  return fileOffset
}

function writeEncodings(thrift: ThriftWriter, encodingMask: number): void {
  let count = 0
  for (let remainingBits = encodingMask; remainingBits; remainingBits &= remainingBits - 1) count++
  thrift.list(2, I32, count)
  for (let remainingBits = encodingMask; remainingBits; remainingBits &= remainingBits - 1)
    thrift.integer(31 - Math.clz32(remainingBits & -remainingBits))
}
