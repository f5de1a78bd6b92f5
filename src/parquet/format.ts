/** The ids of Parquet's physical types. Like the other enum values in this file, they come from parquet.thrift. */
export const PhysicalTypes = { BOOLEAN: 0, INT32: 1, INT64: 2, FLOAT: 4, DOUBLE: 5, BYTE_ARRAY: 6, FIXED_LEN_BYTE_ARRAY: 7 } as const

export const Encodings = {
  PLAIN: 0,
  RLE: 3,
  DELTA_BINARY_PACKED: 5,
  DELTA_LENGTH_BYTE_ARRAY: 6,
  DELTA_BYTE_ARRAY: 7,
  RLE_DICTIONARY: 8,
  BYTE_STREAM_SPLIT: 9,
} as const

export const Codecs = { none: 0, snappy: 1, gzip: 2, brotli: 4, zstd: 6 } as const

export const PageTypes = { DATA_PAGE: 0, DICTIONARY_PAGE: 2, DATA_PAGE_V2: 3 } as const

export const Repetitions = { REQUIRED: 0, OPTIONAL: 1, REPEATED: 2 } as const

export const ConvertedTypes = {
  UTF8: 0,
  MAP: 1,
  LIST: 3,
  DECIMAL: 5,
  DATE: 6,
  TIME_MILLIS: 7,
  TIME_MICROS: 8,
  TIMESTAMP_MILLIS: 9,
  TIMESTAMP_MICROS: 10,
  UINT_8: 11,
  INT_8: 15,
} as const

/** The Thrift field id of each type in Parquet's LogicalType union. */
export const LogicalTypes = {
  STRING: 1,
  MAP: 2,
  LIST: 3,
  DECIMAL: 5,
  DATE: 6,
  TIME: 7,
  TIMESTAMP: 8,
  INTEGER: 10,
  UNKNOWN: 11,
  UUID: 14,
  FLOAT16: 15,
} as const

export const MAGIC = Uint8Array.of(0x50, 0x41, 0x52, 0x31)

export type PhysicalType = keyof typeof PhysicalTypes
export type Encoding = keyof typeof Encodings
export type Codec = keyof typeof Codecs

/** The options that control how pages are encoded and compressed. They are plain data, so they can be sent to a thread. */
export interface WriteSettings {
  compression: Codec
  /** If true, a column chunk is written uncompressed when compression would save few bytes. */
  canSkipCompression: boolean
  compressionLevel?: number | undefined
  dictionary: boolean
  pageVersion: 1 | 2
  /** Pairs of a column name and the encoding requested for that column. */
  encodings: [string, Encoding][]
}

/** Returns the number of bits needed to store any integer from 0 to `max`, such as a definition level or a dictionary index. */
export function getBitWidth(max: number): number {
  return 32 - Math.clz32(max)
}
