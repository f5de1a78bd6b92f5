import * as z from 'zod/mini'
import { isPlainObject } from '../../interop/records.ts'
import { connectionShape } from '../../options/connection.ts'
import { defineBooleanOption, defineCountOption, defineEnumOption, defineNamesOption, defineOption, signal } from '../../options/option.ts'

/** A Parquet file or many. A string is a file, a directory, a glob, or `-` for standard input. */
export type ParquetSource = string | URL | Uint8Array | ArrayBuffer | AsyncIterable<Uint8Array> | ReadableStream<Uint8Array>

/** A value to compare a column with in a `where` row filter, in any form that the reader's `rows()` returns for that column. */
export type WhereValue = string | number | bigint | boolean | Date | Uint8Array

/**
 * The comparisons that a column's value must all pass in a `where` row filter. A null passes only `eq: null`, or an `in` that lists null.
 */
export interface Comparison {
  eq?: WhereValue | null
  ne?: WhereValue | null
  lt?: WhereValue
  lte?: WhereValue
  gt?: WhereValue
  gte?: WhereValue
  in?: readonly (WhereValue | null)[]
}

/** A row filter: for each column name, the value that the column must have or the comparisons that it must pass. */
export type Where = Record<string, WhereValue | null | Comparison>

/** The options that select a source's files, shared by every function and command that reads Parquet. */
export const locatingShape = {
  extensions: defineOption(z.array(z.string()).check(z.minLength(1)), {
    expects: 'a list of file extensions, in which "" stands for none',
    help: 'extensions of the files to read in a directory, "" for none (default .parquet,.parq,.pq)',
    form: 'list',
    value: 'list',
  }),
  ...connectionShape,
}

/** The options that select and decode values, shared by the library and `csvhive cat`. */
export const scanningShape = {
  columns: defineNamesOption('read only these columns, in this order'),
  limit: defineCountOption(0, 'rows', 'stop after this many rows'),
  ...locatingShape,
  checksums: defineBooleanOption('do not verify page checksums'),
  int96: defineEnumOption(['ms', 'us', 'ns'], 'unit for INT96 timestamps (default ns, or us in files from Spark)'),
}

const readingShape = {
  ...scanningShape,
  where: defineOption(z.custom<Where>(isPlainObject), { expects: 'an object with a value or a comparison for each column' }),
  int64: defineOption(z.enum(['bigint', 'number']), { expects: 'bigint or number' }),
  signal,
}

export const readOptions = z.strictObject(readingShape)
export const openOptions = z.strictObject({
  ...readingShape,
  timestamps: defineOption(z.enum(['date', 'text']), { expects: 'date or text' }),
})

export type ReadOptions = z.input<typeof readOptions>
export type OpenOptions = z.input<typeof openOptions>
