import * as z from 'zod/mini'
import { parseType } from '../columns/type-names.ts'
import type { Spelling } from '../csv/spelling.ts'
import { CsvhiveError } from '../error.ts'
import { spellingSchema } from '../options/spelling.ts'
import { writingShape } from '../options/writing.ts'
import { DATE_PARTS } from './partition-keys.ts'

export const FOOTER_KEY = 'csvhive'
export const FOOTER_FORMAT = 2

const { compression, compressionLevel, dictionary, pageVersion, encodings } = writingShape

/** The Parquet options that an append inherits from the existing dataset. */
export const parquetOptions = z.object({ compression, compressionLevel, dictionary, pageVersion, encodings })

const optionalNumber = z.optional(z.number())

const numberPair = z.tuple([z.number(), z.number()])

/** The record of one input that was fully read into the dataset. csvhive 0.2.0 did not write `head`, `records` or `footerLines`. */
const loadSchema = z.object({
  name: z.nullable(z.string()),
  /** The byte length and CRC-32 of the input's text. The next property, `packed`, holds the same pair for its compressed bytes. */
  text: numberPair,
  packed: z.optional(numberPair),
  /**
   * The CRC-32 of the first bytes of a long input. A later input that starts differently cannot be this input with rows appended, so it
   * need not be read completely to find that out.
   */
  head: optionalNumber,
  /** The concatenated checksums of a sample of the input's records. */
  records: z.optional(z.string()),
  /** The number of trailing lines that `skipFooter` skipped. */
  footerLines: optionalNumber,
  /** The first and last numbers of the dataset chunks (`chunk=NN` directories) that were written when this input was added. */
  chunks: numberPair,
})
export type Load = z.output<typeof loadSchema>

/** The footer's record of a file, beside the output, that holds rejected input rows. `number` is the number in the file's name. */
const rejectFileSchema = z.object({ number: z.int(), headerless: z.optional(z.boolean()) })
export type RejectFileRecord = z.output<typeof rejectFileSchema>

/** The schema of the JSON that csvhive stores in each Parquet footer. Version 1 of this JSON has only the fields up to `partitionBy`. */
const entrySchema = z.object({
  format: z.literal([1, FOOTER_FORMAT]),
  /** The number in the name of the file's `chunk=NN` directory. Absent for a standalone file that is not part of a dataset. */
  chunk: optionalNumber,
  chunkColumn: z.optional(z.string()),
  /** The input row number, counting from 1, at which this file's dataset chunk (a batch of consecutive input rows) starts. */
  firstRow: z.number(),
  inputRows: z.number(),
  /** The byte count of the input text behind this file's dataset chunk (a batch of input rows). All files of the chunk repeat it. */
  inputBytes: optionalNumber,
  /**
   * The dataset's partition keys, outermost directory first. `type` is the type of the values in the directory names. If `folder` is set,
   * it is the key's name in paths, and the files also store the source column.
   */
  partitionBy: z.optional(
    z.array(
      z.object({
        name: z.string(),
        type: z.string().check(z.refine(parseType)),
        folder: z.optional(z.string()),
        part: z.optional(z.enum(DATE_PARTS)),
        timeZone: z.optional(z.string()),
      }),
    ),
  ),
  /**
   * The number of dataset chunks (batches of input rows) just before this file's that have no file, because the user's transform function
   * dropped all their rows. `emptyAfter` counts such chunks at the end of the write.
   */
  emptyBefore: optionalNumber,
  emptyAfter: z.optional(z.object({ chunks: z.number(), inputRows: z.number() })),
  /** The text formats (decimal mark, date pattern, etc.) used to parse the input. Each item lists the columns that share a format. */
  spellings: z.optional(z.array(z.extend(spellingSchema, { columns: z.array(z.string()) }))),
  parquet: z.optional(parquetOptions),
  /** The names of the columns whose type defaulted to string because all their values so far are null. */
  untyped: z.optional(z.array(z.string())),
  rejectFiles: z.optional(z.array(rejectFileSchema)),
  /** True if input rows were rejected and saved to a separate file. Only csvhive 0.2.0 wrote this; later versions write `rejectFiles`. */
  rejects: z.optional(z.boolean()),
  /**
   * The records of inputs that were added to the dataset. This and the following fields are in only one file per write: the first file of
   * the last `chunk=NN` directory. `earlierLoads` is the number of the chunk whose footer lists the older inputs.
   */
  loads: z.optional(z.array(loadSchema)),
  earlierLoads: optionalNumber,
  /**
   * The number of a dataset chunk (`chunk=NN` directory) whose input files are unknown, because another program rewrote or removed the
   * Parquet file whose footer listed them.
   */
  unknownLoadsChunk: optionalNumber,
  /** The row and file counts of the whole dataset after the write that produced this file. */
  totals: z.optional(z.object({ rows: z.number(), files: z.number() })),
  /** The inclusive ranges of chunk numbers (NN in `chunk=NN`) that have no file left because their partitions were replaced. */
  replaced: z.optional(z.array(z.tuple([z.number(), z.number()]))),
})

/** A file's provenance, stored as JSON under the footer key `csvhive`. */
export type FooterEntry = z.output<typeof entrySchema>

/** Parses the csvhive entry in a footer's `metadata`. Returns undefined if another program wrote the file. */
export function readFooterEntry(metadata: Map<string, string>): FooterEntry | undefined {
  const text = metadata.get(FOOTER_KEY)
  if (text === undefined) return undefined
  const entry = parseJson(text)
  if (typeof entry?.format === 'number' && entry.format > FOOTER_FORMAT) {
    throw new CsvhiveError('PARQUET', `A newer csvhive wrote this file, in format ${entry.format}. Upgrade csvhive to use it.`)
  }
  const { data } = entrySchema.safeParse(entry)
  if (!data) throw new CsvhiveError('PARQUET', `The footer's "${FOOTER_KEY}" entry is corrupt.`)
  return data
}

function parseJson(text: string): { format?: unknown } | null {
  try {
    return JSON.parse(text)
  } catch {
    return null
  }
}

/**
 * Converts `spellings`, the text format (decimal mark, date pattern, etc.) of each column by name, to the list stored in a Parquet footer,
 * in which columns with equal formats share an item. Empty formats are omitted.
 */
export function groupSpellings(spellings: Map<string, Spelling>): FooterEntry['spellings'] {
  const groups = new Map<string, Spelling & { columns: string[] }>()
  for (const [name, spelling] of spellings) {
    const key = JSON.stringify(spelling)
    if (!groups.has(key)) groups.set(key, { ...spelling, columns: [] })
    groups.get(key)?.columns.push(name)
  }
  groups.delete('{}')
  return groups.size ? [...groups.values()] : undefined
}

/** Returns the text formats (decimal mark, date pattern, etc.) that a footer entry records in `spellings`, keyed by column name. */
export function getSpellings({ spellings = [] }: FooterEntry): Map<string, Spelling> {
  return new Map(spellings.flatMap(({ columns, ...spelling }) => columns.map((name) => [name, spelling])))
}
