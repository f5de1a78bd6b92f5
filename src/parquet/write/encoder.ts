import type { Field } from '../../columns/types.ts'
import { CsvhiveError, quoteForMessage } from '../../error.ts'
import type { Encoding, PhysicalType, WriteSettings } from '../format.ts'
import { loadSnappy } from '../snappy.ts'
import { loadPageZstd } from '../zstd.ts'
import { getPhysicalType } from './physical.ts'
import { listLeaves } from './shred.ts'
import { loadSpecialEncoder, type SpecialEncoder } from './special-encodings.ts'

/** The write settings, with the codec and encoder libraries that they require. */
export interface Encoder {
  settings: WriteSettings
  /** The Parquet encodings that the user requested, keyed by lowercase column name. */
  encodings: Map<string, Encoding>
  /** Compresses `page` into a new buffer. Undefined if pages are not compressed. */
  compress: ((page: Uint8Array) => Uint8Array) | undefined
  encodeSpecial: SpecialEncoder | undefined
}

/** Loads the libraries that `settings` requires and returns the encoder. */
export async function loadEncoder(settings: WriteSettings): Promise<Encoder> {
  const encodeSpecial = settings.encodings.length ? await loadSpecialEncoder() : undefined
  return {
    settings,
    encodings: new Map(settings.encodings.map(([name, encoding]) => [name.toLowerCase(), encoding])),
    compress: await loadCodec(settings),
    encodeSpecial,
  }
}

async function loadCodec({ compression, compressionLevel: level }: WriteSettings): Promise<Encoder['compress']> {
  switch (compression) {
    case 'none':
      return undefined
    case 'snappy':
      return loadSnappy().compress
    case 'zstd': {
      const zstd = await loadPageZstd()
      return (page) => zstd.compress(page, level)
    }
    case 'gzip': {
      const { gzipSync } = await import('node:zlib')
      return (page) => gzipSync(page, { level: level ?? 6 })
    }
    case 'brotli': {
      const { brotliCompressSync, constants } = await import('node:zlib')
      // Brotli's default quality, 11, runs at under 1 MB/s.
      return (page) =>
        brotliCompressSync(page, {
          params: { [constants.BROTLI_PARAM_QUALITY]: level ?? 5, [constants.BROTLI_PARAM_SIZE_HINT]: page.length },
        })
    }
  }
}

const NUMERIC_TYPES: PhysicalType[] = ['INT32', 'INT64', 'FLOAT', 'DOUBLE']
const PHYSICAL_TYPES_BY_ENCODING: Record<Encoding, PhysicalType[]> = {
  PLAIN: ['BOOLEAN', ...NUMERIC_TYPES, 'BYTE_ARRAY', 'FIXED_LEN_BYTE_ARRAY'],
  RLE_DICTIONARY: [...NUMERIC_TYPES, 'BYTE_ARRAY', 'FIXED_LEN_BYTE_ARRAY'],
  RLE: ['BOOLEAN'],
  DELTA_BINARY_PACKED: ['INT32', 'INT64'],
  DELTA_LENGTH_BYTE_ARRAY: ['BYTE_ARRAY'],
  DELTA_BYTE_ARRAY: ['BYTE_ARRAY', 'FIXED_LEN_BYTE_ARRAY'],
  BYTE_STREAM_SPLIT: [...NUMERIC_TYPES, 'FIXED_LEN_BYTE_ARRAY'],
}

/** Returns true if values of the physical type `type` can be written with `encoding`. */
export function isEncodingSupported(encoding: Encoding, type: PhysicalType): boolean {
  return PHYSICAL_TYPES_BY_ENCODING[encoding].includes(type)
}

/**
 * Throws an OPTION error if an entry of `encodings` names a column that is not in `fields`, or an encoding that Parquet does not allow for
 * the column's final type.
 */
export function checkEncodings({ encodings }: WriteSettings, fields: Field[]): void {
  for (const [name, encoding] of encodings) {
    const field = fields.find((candidate) => candidate.name.toLowerCase() === name.toLowerCase())
    if (!field) throw new CsvhiveError('OPTION', `\`encodings\` names the column ${quoteForMessage(name)}, which the output does not have.`)
    const physicalTypes = listLeaves(field).map((leaf) => getPhysicalType(leaf.type).type)
    if (physicalTypes.some((type) => isEncodingSupported(encoding, type))) continue
    const supportedEncodings = (Object.keys(PHYSICAL_TYPES_BY_ENCODING) as Encoding[]).filter((alternative) =>
      isEncodingSupported(alternative, physicalTypes[0]),
    )
    throw new CsvhiveError(
      'OPTION',
      `\`encodings\`: ${encoding} cannot hold ${quoteForMessage(name)}, which is stored as ${physicalTypes[0]}. Use ${supportedEncodings.join(', ')}.`,
    )
  }
}
