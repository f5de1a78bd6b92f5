import * as z from 'zod/mini'
import { parseType } from '../columns/type-names.ts'
import type { DataType } from '../columns/types.ts'
import { CsvhiveError } from '../error.ts'
import { type Codec, type Encoding, Encodings, type WriteSettings } from '../parquet/format.ts'
import { createRecordSchema, defineBooleanOption, defineCountOption, defineEnumOption, defineOption, type Option } from './option.ts'

const TYPE_NAMES = 'boolean, int32, int64, float32, float64, decimal(p,s), string, binary, date, time, timestamp, timestamptz or list<T>'

/** Defines an option that maps column names to type names, with the flag name `flag` and the help text `help`. */
export function defineTypesOption(flag: string, help: string): Option<ReturnType<typeof createRecordSchema<string>>> {
  const schema = createRecordSchema((name) => parseType(name) !== undefined)
  return defineOption(schema, {
    expects: `column names, each with one of the types ${TYPE_NAMES}`,
    help,
    form: 'pairs',
    value: 'name=type',
    flag,
  })
}

export const typesShape = { types: defineTypesOption('type', "a column's type, such as zip=string") }

/** Parses `types`, an already validated option, into a map from column name to type. */
export function parseDeclaredTypes(types: Record<string, string> = {}): Map<string, DataType> {
  return new Map(Object.entries(types).map(([name, type]) => [name, parseType(type) as DataType]))
}

/** Returns true if `key` is a footer key that csvhive writes itself. */
const isReservedKey = (key: string): boolean => key === 'csvhive' || key === 'ARROW:schema'

/** The options of every function that writes Parquet. */
export const writingShape = {
  compression: defineEnumOption(['snappy', 'zstd', 'gzip', 'brotli', 'none'], 'codec (default snappy)'),
  compressionLevel: defineCountOption(0, 'n', 'level for zstd, gzip or brotli'),
  rowGroupSize: defineCountOption(1, 'rows', 'most rows in a row group'),
  dictionary: defineBooleanOption('never use dictionary encoding'),
  pageVersion: defineOption(z.literal([1, 2]), { expects: '1 or 2', help: 'data page version (default 1)', form: 'number', value: 'n' }),
  encodings: defineOption(
    createRecordSchema<Encoding>((name) => Object.hasOwn(Encodings, name)),
    {
      expects: `column names, each with one of ${Object.keys(Encodings).join(', ')}`,
      help: "a column's Parquet encoding",
      form: 'pairs',
      value: 'name=encoding',
      flag: 'column-encoding',
    },
  ),
  metadata: defineOption(createRecordSchema().check(z.refine((record) => !Object.keys(record).some(isReservedKey))), {
    expects: 'an object of texts, without the keys csvhive and ARROW:schema',
    help: 'an entry for the footers',
    form: 'pairs',
    value: 'key=value',
  }),
}

export type WritingOptions = z.output<z.ZodMiniObject<typeof writingShape>>

const compressionLevelRanges: Partial<Record<Codec, [number, number]>> = { zstd: [1, 22], gzip: [0, 9], brotli: [0, 11] }

/** Returns the Parquet writer's settings for `options`, with defaults applied. Throws if `compressionLevel` is invalid for the codec. */
export function resolveWriteSettings(options: WritingOptions): WriteSettings {
  const { compression = 'snappy', compressionLevel, dictionary = true, pageVersion = 1, encodings = {} } = options
  const range = compressionLevelRanges[compression]
  if (compressionLevel !== undefined && !(range && compressionLevel >= range[0] && compressionLevel <= range[1])) {
    const requirement = range ? `must be from ${range[0]} to ${range[1]} for ${compression}` : 'needs `compression` zstd, gzip or brotli'
    throw new CsvhiveError('OPTION', `\`compressionLevel\` ${requirement}.`)
  }
  return {
    compression,
    canSkipCompression: options.compression === undefined,
    compressionLevel,
    dictionary,
    pageVersion,
    encodings: Object.entries(encodings),
  }
}
