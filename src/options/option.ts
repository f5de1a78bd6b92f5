import * as z from 'zod/mini'
import { CsvhiveError, quoteForMessage } from '../error.ts'
import { MEMORY_SIZE } from '../executor/budget.ts'

/** The metadata of an option, for error messages and command-line flags. */
export interface OptionMetadata {
  /** The description of valid values, which completes "must be ...". */
  expects: string
  /** The option's one-line description in `--help`. An option without it has no command-line flag. */
  help?: string
  /**
   * How the flag's text is parsed: `list` is comma-separated, `pairs` is a repeatable NAME=VALUE, and `pattern` is pairs or a single VALUE.
   */
  form?: 'switch' | 'number' | 'text' | 'list' | 'pairs' | 'pattern'
  /** The placeholder for the flag's argument in `--help`, such as `rows` or `path`. */
  value?: string
  /** The flag's name, if it is not the option's name in kebab case. */
  flag?: string
}

export const optionMetadataRegistry = z.registry<OptionMetadata>()

export type Option<T extends z.ZodMiniType> = z.ZodMiniOptional<T>

/** Returns `schema` as an optional schema, and registers `metadata` for it. */
export function defineOption<T extends z.ZodMiniType>(schema: T, metadata: OptionMetadata): Option<T> {
  const optional = z.optional(schema)
  optionMetadataRegistry.add(optional as z.ZodMiniType, metadata)
  return optional
}

/** Defines a boolean option, whose flag takes no value and has the help text `help`. */
export function defineBooleanOption(help: string): Option<z.ZodMiniBoolean<boolean>> {
  return defineOption(z.boolean(), { expects: 'true or false', help, form: 'switch' })
}

/** Defines an integer option of at least `min`. `valueName` and `help` appear in `--help`. */
export function defineCountOption(min: number, valueName: string, help: string): Option<z.ZodMiniNumberFormat> {
  return defineOption(z.int().check(z.gte(min)), { expects: `a whole number, at least ${min}`, help, form: 'number', value: valueName })
}

/** Defines an option for a byte count or a size such as 256MB, with the help text `help`. */
export function defineSizeOption(help: string): Option<z.ZodMiniUnion<[z.ZodMiniNumber<number>, z.ZodMiniString<string>]>> {
  const schema = z.union([z.number().check(z.positive()), z.string().check(z.regex(MEMORY_SIZE))])
  return defineOption(schema, { expects: 'a number of bytes, or a size such as 256MB', help, form: 'number', value: 'size' }) as never
}

/** Defines an option for a non-empty string. `valueName` and `help` appear in `--help`. */
export function defineStringOption(valueName: string, help: string): Option<z.ZodMiniString<string>> {
  return defineOption(z.string().check(z.minLength(1)), { expects: 'a text that is not empty', help, form: 'text', value: valueName })
}

/** Defines an option for a non-empty list of distinct column names, with the help text `help`. */
export function defineNamesOption(help: string): Option<z.ZodMiniArray<z.ZodMiniString<string>>> {
  const schema = z.array(z.string()).check(z.refine((list) => list.length > 0 && new Set(list).size === list.length))
  return defineOption(schema, { expects: 'a list of different column names', help, form: 'list', value: 'names' })
}

/** Defines an option that takes one of `values`, which are appended to the help text `help`. */
export function defineEnumOption<const T extends readonly string[]>(
  values: T,
  help: string,
): Option<z.ZodMiniEnum<{ [K in T[number]]: K }>> {
  return defineOption(z.enum(values), {
    expects: `one of ${values.join(', ')}`,
    help: `${help}: ${values.join(', ')}`,
    form: 'text',
    value: 'name',
  }) as never
}

type RecordSchema<T extends string> = z.ZodMiniPipe<
  z.ZodMiniCustom<Record<string, T>, Record<string, T>>,
  z.ZodMiniTransform<Record<string, T>, Record<string, T>>
>

/**
 * Returns the schema of an object of strings that all pass `accepts`. Its output is a plain copy, since a Proxy cannot be sent to
 * a thread. `z.record` would lose a key named `__proto__`.
 */
export function createRecordSchema<T extends string = string>(accepts: (value: string) => boolean = () => true): RecordSchema<T> {
  const isValid = (record: unknown): boolean =>
    typeof record === 'object' &&
    record !== null &&
    !(Symbol.iterator in record) &&
    Object.values(record).every((value) => typeof value === 'string' && accepts(value))
  return z.pipe(
    z.custom<Record<string, T>>(isValid),
    z.transform((record) => Object.fromEntries(Object.entries(record))),
  )
}

/** Defines an option that takes a function. It has no flag. */
export function defineCallbackOption<T>(): Option<z.ZodMiniCustom<T, T>> {
  return defineOption(
    z.custom<T>((value) => typeof value === 'function'),
    { expects: 'a function' },
  )
}

export const signal = defineOption(
  z.custom<AbortSignal>((value) => value instanceof AbortSignal),
  { expects: 'an AbortSignal' },
)

/** Returns `options` parsed by `schema`. Throws an error that names the first unknown or invalid option. */
export function checkOptions<T extends z.ZodMiniObject>(schema: T, options: unknown): z.output<T> {
  const result = schema.safeParse(options ?? {})
  if (result.success) return result.data
  const [issue] = result.error.issues
  const name = issue.path[0] as string | undefined
  if (name === undefined) {
    if (issue.code !== 'unrecognized_keys') throw new CsvhiveError('OPTION', 'The options must be an object.')
    const normalizeKey = (key: string): string => key.toLowerCase().replace(/[-_]|s$/g, '')
    const suggestion = Object.keys(schema.shape).find((key) => normalizeKey(key) === normalizeKey(issue.keys[0]))
    throw new CsvhiveError(
      'OPTION',
      `Unknown option ${quoteForMessage(issue.keys[0])}. ${suggestion ? `Did you mean \`${suggestion}\`?` : `The options are ${Object.keys(schema.shape).join(', ')}.`}`,
    )
  }
  // No part of an option that may hold credentials is shown. For another object, only the invalid entry's value is.
  const value = ['headers', 'sparkConf', 'clients'].includes(name) ? undefined : (options as Record<string, unknown>)[name]
  const isRecord = typeof value === 'object' && value !== null && !Array.isArray(value)
  const invalidValue = isRecord
    ? Object.entries(value).find(([key, text]) => !schema.safeParse({ [name]: { [key]: text } }).success)?.[1]
    : value
  const valueSuffix =
    typeof invalidValue === 'string'
      ? `, not ${quoteForMessage(invalidValue)}`
      : ['number', 'boolean'].includes(typeof invalidValue)
        ? `, not ${invalidValue}`
        : ''
  throw new CsvhiveError('OPTION', `\`${name}\` must be ${optionMetadataRegistry.get(schema.shape[name])?.expects}${valueSuffix}.`)
}

/** Returns the error for an `option` that refers to the column `name`, which is not among `columns`. */
export function createUnknownColumnError(option: string, name: string, columns: { name: string }[]): CsvhiveError {
  const columnList = columns
    .slice(0, 20)
    .map((column) => quoteForMessage(column.name))
    .join(', ')
  return new CsvhiveError(
    'OPTION',
    `\`${option}\` names the column ${quoteForMessage(name)}, which is not there. The columns are ${columnList}${columns.length > 20 ? ', ...' : '.'}`,
  )
}
