import * as z from 'zod/mini'
import { KEEPABLE } from '../csv/records/non-data-lines.ts'
import { CsvhiveError } from '../error.ts'
import { connectionShape } from './connection.ts'
import {
  checkOptions,
  createRecordSchema,
  defineBooleanOption,
  defineCallbackOption,
  defineCountOption,
  defineEnumOption,
  defineNamesOption,
  defineOption,
  defineSizeOption,
  defineStringOption,
  type Option,
  signal,
} from './option.ts'
import type { Progress } from './progress.ts'
import type { Sniffed } from './sniffed.ts'
import { isDateFormat, isLocale, isTimeZone } from './spelling.ts'
import { typesShape } from './writing.ts'
import { isZodSchema } from './zod-schema.ts'

/** Names for characters that are hard to type in a shell, such as a tab. */
const CHARACTER_ALIASES: Record<string, string> = { '\\t': '\t', tab: '\t', space: ' ', none: '' }

/** Returns the schema of a string that matches `pattern` after any name in `CHARACTER_ALIASES` is replaced. */
const createSeparatorSchema = (
  pattern: RegExp,
): z.ZodMiniPipe<z.ZodMiniPipe<z.ZodMiniString<string>, z.ZodMiniTransform<string, string>>, z.ZodMiniString<string>> =>
  z.pipe(
    z.pipe(
      z.string(),
      z.transform((value) => (Object.hasOwn(CHARACTER_ALIASES, value) ? CHARACTER_ALIASES[value] : value)),
    ),
    z.string().check(z.regex(pattern)),
  )

export const dialectShape = {
  delimiter: defineOption(createSeparatorSchema(/^[^\r\n]*$/), {
    expects: 'one or more characters other than line breaks',
    help: 'between fields; also tab, space or none',
    form: 'text',
    value: 'text',
  }),
  quote: defineOption(createSeparatorSchema(/^[!-/:-@[\]-`{-~]{0,2}$/), {
    expects: 'one or two ASCII punctuation marks, or none',
    help: 'around fields, or none',
    form: 'text',
    value: 'char',
  }),
  escape: defineEnumOption(['double', 'backslash', 'c-style'], 'how a quote is escaped'),
  escapeInQuotes: defineBooleanOption('a backslash escapes only between quotes'),
  spaceAfter: defineBooleanOption('a space after the delimiter belongs to it'),
  comment: defineOption(z.string().check(z.regex(/^[^\r\n]*$/)), {
    expects: 'a text without line breaks',
    help: 'ignore lines that start with this',
    form: 'text',
    value: 'text',
  }),
  skip: defineCountOption(0, 'lines', 'lines to skip at the top'),
  header: defineOption(z.union([z.boolean(), z.array(z.string()).check(z.minLength(1))]), {
    expects: 'true, false or a list of names',
    help: 'the first row is data',
    form: 'switch',
  }),
  encoding: defineStringOption('name', 'such as windows-1252 (default utf-8)'),
}

export const rowsShape = {
  skipFooter: defineCountOption(0, 'lines', 'lines to skip at the end'),
  keepEmptyRows: defineBooleanOption('keep rows of bare separators'),
  keep: defineOption(z.array(z.enum(KEEPABLE)), {
    expects: `a list of ${KEEPABLE.join(', ')}`,
    help: `read these as data: ${KEEPABLE.join(', ')}`,
    form: 'list',
    value: 'kinds',
  }),
  badRows: defineEnumOption(['keep', 'reject'], 'what becomes of short, long and misfitting rows'),
  limit: defineCountOption(0, 'rows', 'read no more rows than this'),
}

const defineStringListOption = (help: string): Option<z.ZodMiniArray<z.ZodMiniString<string>>> =>
  defineOption(z.array(z.string()), { expects: 'a list of texts', help, form: 'list', value: 'texts' })

export const typingShape = {
  ...typesShape,
  allText: defineBooleanOption('keep undeclared columns as text'),
  schema: defineOption(
    z.custom<object | Sniffed>((value) => typeof value === 'object' && value !== null && ('_zod' in value || 'columns' in value)),
    {
      expects: 'a zod 4 object schema, or what sniff() returns',
    },
  ),
  nullValues: defineStringListOption('fields that are null in any column'),
  trueValues: defineStringListOption('other words for true'),
  falseValues: defineStringListOption('other words for false'),
  trim: defineBooleanOption('trim spaces in text columns too'),
  decimal: defineOption(z.enum(['.', ',']), { expects: '"." or ","', help: 'the decimal mark', form: 'text', value: 'char' }),
  thousands: defineOption(createSeparatorSchema(/^[., ']$/), {
    expects: `".", ",", "'" or a space`,
    help: 'the thousands mark',
    form: 'text',
    value: 'char',
  }),
  dateFormat: defineOption(z.union([z.string().check(z.refine(isDateFormat)), createRecordSchema(isDateFormat)]), {
    expects:
      'a strftime pattern with a year, such as %d/%m/%Y, or column names with one each (%Y %y %m %b %B %d %e %j %a %A %H %I %p %M %S %f %z %F %T %D %R); or %s or %Q alone',
    help: 'strftime pattern, for all columns or one',
    form: 'pattern',
    value: '[name=]pattern',
  }),
  timeZone: defineOption(z.string().check(z.refine(isTimeZone)), {
    expects: 'a time zone such as Europe/Berlin',
    help: 'the zone of zoneless timestamps',
    form: 'text',
    value: 'zone',
  }),
  locale: defineOption(z.string().check(z.refine(isLocale)), {
    expects: 'a language such as de or pt-BR',
    help: "the language of months' names",
    form: 'text',
    value: 'tag',
  }),
}

export const columnsShape = {
  columns: defineNamesOption('the columns to keep, in order'),
  rename: defineOption(
    createRecordSchema((name) => name !== ''),
    { expects: 'column names, each with its new name', help: 'rename a column', form: 'pairs', value: 'old=new' },
  ),
  cleanNames: defineBooleanOption('make names lower_snake_case ASCII'),
  rowNumberColumn: defineStringOption('name', 'add a column of row numbers'),
  sourceColumn: defineStringOption('name', "add a column of each row's file"),
}

export const sourcesShape = {
  entry: defineOption(z.union([z.string(), z.array(z.string())]), {
    expects: 'a name or glob, or a list of them',
    help: 'the entries to read from a zip',
    form: 'list',
    value: 'globs',
  }),
  headers: defineOption(createRecordSchema(), {
    expects: 'an object of texts',
    help: 'an HTTP request header',
    form: 'pairs',
    value: 'name=value',
  }),
  ...connectionShape,
}

export const runningShape = {
  strict: defineBooleanOption('fail on the first problem'),
  maxProblems: defineCountOption(0, 'n', 'fail after this many problems'),
  memory: defineSizeOption('budget for the process (default 128MB, more on many cores)'),
  threads: defineCountOption(1, 'n', 'threads that convert'),
  onProgress: defineCallbackOption<(progress: Progress) => void>(),
  signal,
}

export const readingShape = { ...dialectShape, ...rowsShape, ...typingShape, ...columnsShape, ...sourcesShape, ...runningShape }

export const problemsFile = defineStringOption('path', 'default <output>.problems.jsonl')
export const sniffOptions = z.strictObject({ ...readingShape, problemsFile })

export type ReadingOptions = z.output<typeof sniffOptions>

/**
 * Returns the CSV dialect options (delimiter, quote, etc.) in `schema`, validated, if it is a result of the format detector `sniff()`.
 * Otherwise returns an empty object.
 */
export function getSniffedDialect(schema: ReadingOptions['schema']): ReadingOptions {
  const dialect = Object.entries((schema && !isZodSchema(schema) && (schema as Sniffed).dialect) || {})
  return checkOptions(sniffOptions, Object.fromEntries(dialect.filter(([name]) => name in dialectShape)))
}

/**
 * Returns `options` with unset CSV dialect options (delimiter, quote, etc.) taken from `options.schema`, if that is a result of the format
 * detector `sniff()`. The number of leading lines to skip is not taken, because it is detected for each file.
 */
export function withSniffedDialect<T extends ReadingOptions>(options: T): T {
  const { skip: _, header, ...dialect } = getSniffedDialect(options.schema)
  const merged = {
    ...dialect,
    ...((header !== true || options.skip !== undefined) && header !== undefined && { header }),
    ...Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined)),
  }
  checkOptionConflicts(merged)
  return merged as T
}

/** Throws if options that are valid individually conflict with each other. */
function checkOptionConflicts({
  delimiter,
  quote = '"',
  escape: style,
  decimal,
  thousands,
  trueValues,
  falseValues,
}: ReadingOptions): void {
  const conflictingWord = trueValues?.find((word) => falseValues?.some((other) => other.toLowerCase() === word.toLowerCase()))
  if (conflictingWord !== undefined)
    throw new CsvhiveError('OPTION', `\`trueValues\` and \`falseValues\` both have ${JSON.stringify(conflictingWord)}.`)
  if ([...quote].some((character) => delimiter?.includes(character)))
    throw new CsvhiveError('OPTION', '`delimiter` must not hold the `quote`.')
  if (style && style !== 'double' && delimiter?.includes('\\'))
    throw new CsvhiveError('OPTION', '`delimiter` must not hold a backslash when that is the `escape`.')
  if (decimal && decimal === thousands) throw new CsvhiveError('OPTION', '`decimal` and `thousands` must differ.')
}

/** Returns true if `columns` or `schema` is set, so that the output may omit input columns. */
export function mayOmitColumns({ columns, schema }: ReadingOptions): boolean {
  return columns !== undefined || schema !== undefined
}
