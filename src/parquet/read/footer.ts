import { CompressionCodecs, ConvertedTypes, Encodings, FieldRepetitionTypes, ParquetTypes } from 'hyparquet/src/constants.js'
import { deserializeTCompactProtocol } from 'hyparquet/src/thrift.js'
import type { ByteSource } from '../../byte-source.ts'
import { asBuffer } from '../../columns/memory.ts'
import { createByteCursor } from './cursor.ts'
import { type SkimmedGroup, skimFooter } from './skim.ts'

/** A Thrift struct as hyparquet parses it, keyed by field id. hyparquet's named metadata rounds statistics and omits column orders. */
export type Struct = ReturnType<typeof deserializeTCompactProtocol>

export type StoredType = (typeof ParquetTypes)[number]
export type StoredCodec = (typeof CompressionCodecs)[number]

export interface Footer {
  schema: SchemaElement[]
  groups: SkimmedGroup[]
  metadata: Map<string, string>
  createdBy: string | undefined
  /** For each Parquet leaf column, whether the footer declares the sort order of its `min_value` and `max_value` statistics. */
  hasColumnOrder: boolean[]
  /** The file offset at which the pages end and the footer starts. */
  start: number
}

export interface SchemaElement {
  name: string
  type: StoredType | undefined
  typeLength: number | undefined
  repetition: (typeof FieldRepetitionTypes)[number] | undefined
  children: number
  converted: (typeof ConvertedTypes)[number] | undefined
  scale: number | undefined
  precision: number | undefined
  logical: Struct | undefined
}

/** The metadata of one leaf column's pages in one row group. */
export interface ColumnChunk {
  codec: StoredCodec
  encodings: string[]
  entries: number
  start: number
  /** The file offset of the first data page, which follows the dictionary page if there is one. */
  dataStart: number
  bytes: number
  uncompressedBytes: number
  nulls: number | undefined
  statistics: Struct | undefined
  /** The reason why the pages cannot be read, or undefined if they can. */
  unreadableReason: string | undefined
}

const MAGIC_BYTES = 4
const TAIL_BYTES = 8

/** Reads the serialized FileMetaData from `source`. Throws if the file is empty, encrypted, truncated or not Parquet. */
export async function readFooterBytes(source: ByteSource): Promise<Uint8Array> {
  const { size } = source
  if (size === 0) throw new Error('it is empty')
  const tail = asBuffer(await source.read(new Uint8Array(Math.min(size, TAIL_BYTES)), Math.max(0, size - TAIL_BYTES)))
  const magic = size < MAGIC_BYTES + TAIL_BYTES ? '' : tail.toString('latin1', 4)
  if (magic === 'PARE') throw new Error('it is encrypted, which csvhive does not support')
  if (magic !== 'PAR1') {
    const head = asBuffer(await source.read(new Uint8Array(Math.min(size, MAGIC_BYTES)), 0)).toString('latin1')
    throw new Error(
      head === 'PAR1'
        ? 'it is truncated: it starts as Parquet but has no footer'
        : 'it is not a Parquet file. For delimited text, use sniff or convert',
    )
  }
  const length = tail.readUInt32LE(0)
  if (length > size - MAGIC_BYTES - TAIL_BYTES) throw new Error(`it is truncated or corrupt: its footer claims ${length} of ${size} bytes`)
  return source.read(new Uint8Array(length), size - TAIL_BYTES - length)
}

/** Parses the FileMetaData in `bytes`, from a file of `fileSize` bytes. Row groups stay serialized until `parseChunks` is called. */
export function parseFooter(bytes: Uint8Array, fileSize: number): Footer {
  const { rest, groups } = skimFooter(bytes)
  const file = deserializeTCompactProtocol(createByteCursor(rest))
  if (!file.field_2?.length) throw new Error('it has no schema')
  return {
    schema: file.field_2.map(parseElement),
    groups,
    metadata: new Map(file.field_5?.map((pair: Struct) => [decodeString(pair.field_1), decodeString(pair.field_2)])),
    createdBy: file.field_6 && decodeString(file.field_6),
    // TYPE_ORDER, or IEEE_754_TOTAL_ORDER, which differs only for NaN and the zeros.
    hasColumnOrder: file.field_7?.map((order: Struct) => Boolean(order.field_1 ?? order.field_2)) ?? [],
    start: fileSize - TAIL_BYTES - bytes.length,
  }
}

function decodeString(bytes: Uint8Array | undefined): string {
  return bytes ? asBuffer(bytes).toString() : ''
}

function parseElement(element: Struct): SchemaElement {
  return {
    type: ParquetTypes[element.field_1],
    typeLength: element.field_2,
    repetition: FieldRepetitionTypes[element.field_3],
    name: decodeString(element.field_4),
    children: element.field_5 ?? 0,
    converted: ConvertedTypes[element.field_6],
    scale: element.field_7,
    precision: element.field_8,
    logical: element.field_10,
  }
}

/** Parses the metadata of the Parquet column chunks in the serialized row group `group`. */
export function parseChunks(group: SkimmedGroup): ColumnChunk[] {
  return deserializeTCompactProtocol(createByteCursor(group.thrift)).field_1.map(parseChunk)
}

function parseChunk(chunk: Struct): ColumnChunk {
  const metadata: Struct = chunk.field_3 ?? {}
  const [dataOffset, dictionaryOffset] = [Number(metadata.field_9 ?? 0), Number(metadata.field_11 ?? 0)]
  const nullCount = metadata.field_12?.field_3
  return {
    codec: CompressionCodecs[metadata.field_4] ?? `codec ${metadata.field_4}`,
    encodings: metadata.field_2?.map((encoding: number) => Encodings[encoding] ?? `encoding ${encoding}`) ?? [],
    entries: Number(metadata.field_5 ?? 0),
    // Some writers store the offset 0 for a page that does not exist.
    start: dictionaryOffset > 0 && (dictionaryOffset < dataOffset || dataOffset === 0) ? dictionaryOffset : dataOffset,
    dataStart: dataOffset,
    bytes: Number(metadata.field_7 ?? 0),
    uncompressedBytes: Number(metadata.field_6 ?? 0),
    nulls: nullCount === undefined || nullCount < 0 ? undefined : Number(nullCount),
    statistics: metadata.field_12,
    unreadableReason: chunk.field_8 ? 'it is encrypted' : chunk.field_1?.length ? 'its pages are in another file' : undefined,
  }
}
