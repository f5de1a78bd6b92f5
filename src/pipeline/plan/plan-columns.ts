import { formatType, parseType } from '../../columns/type-names.ts'
import { type DataType, type Field, getItemType, STRING } from '../../columns/types.ts'
import { cleanName, makeNamesUnique } from '../../csv/detect/names.ts'
import { getFieldReader } from '../../csv/fields/readers.ts'
import { NO_VALUES } from '../../csv/infer/explain.ts'
import type { ColumnPlan } from '../../csv/plan.ts'
import type { Problem } from '../../csv/problem.ts'
import type { Spelling } from '../../csv/spelling.ts'
import { CsvhiveError, quoteForMessage } from '../../error.ts'
import { createUnknownColumnError } from '../../options/option.ts'
import type { ReadingOptions } from '../../options/reading.ts'
import type { Sniffed } from '../../options/sniffed.ts'
import { spellingSchema } from '../../options/spelling.ts'
import { parseDeclaredTypes } from '../../options/writing.ts'
import { isZodSchema, listZodColumns } from '../../options/zod-schema.ts'
import { matchSchemaColumns } from './schema-columns.ts'

/** A column of the input, under the name that the input gives it. */
export interface InputColumn {
  name: string
  optional: boolean
  /** Whether any input pads the column's fields to align them. */
  padded: boolean
}

/**
 * A column to read. `from` holds its indexes among the input columns: several if `rename` merged columns, and none if no input has it.
 * `input` is its name in the input.
 */
export type PlannedColumn = ColumnPlan & { from: number[]; input: string }

interface PlanningContext {
  /** The names that input columns must not have, such as the name of the generated column that holds the dataset chunk number. */
  reserved: string[]
  /** The columns of the existing dataset in an append. */
  stored?: Field[] | undefined
  spellings?: Map<string, Spelling> | undefined
  evolve?: boolean | undefined
  /** Returns true if any input has both of the input columns at the indexes `a` and `b`. */
  shareInput(a: number, b: number): boolean
  /** Receives the problems found while matching columns. Their `source` is not set. */
  problems: Problem[]
}

/** Selects, names and types the columns of `inputs` according to `options` and `context`. */
export function planColumns(inputs: InputColumn[], options: ReadingOptions, context: PlanningContext): PlannedColumn[] {
  const { reserved, spellings: stored = new Map<string, Spelling>() } = context
  const { rowNumberColumn, sourceColumn, schema, dateFormat } = options
  let columns: PlannedColumn[] = inputs.map(({ name, optional, padded }, from) => ({
    name,
    input: name,
    from: [from],
    optional,
    role: 'data',
    declared: options.allText ? STRING : undefined,
    fieldOptions: { dateFormat: typeof dateFormat === 'string' ? dateFormat : undefined, trim: padded || undefined },
  }))
  const generatedColumns = [
    ...planGeneratedColumn(rowNumberColumn, 'row', { kind: 'int64' }),
    ...planGeneratedColumn(sourceColumn, 'source', STRING),
  ]
  const reservedNames = [...reserved, ...generatedColumns.map(({ name }) => name)]
  if (new Set(reservedNames.map((name) => name.toLowerCase())).size < reservedNames.length) {
    throw new CsvhiveError('OPTION', '`rowNumberColumn`, `sourceColumn` and `chunkColumn` must all differ.')
  }
  columns = nameColumns(columns, options, reservedNames, context.shareInput)
  if (schema && !isZodSchema(schema)) columns = applySniffedSchema(columns, schema as Sniffed, generatedColumns, context)
  columns = [...columns, ...planAbsentColumns(columns, options, reservedNames, context)]

  const findColumn = createColumnFinder(columns)
  for (const [name, hint] of schema && isZodSchema(schema) ? listZodColumns(schema) : []) {
    if (
      generatedColumns.some((column) => column.name === name) ||
      (hint.acceptsUndefined && !columns.some((column) => column.name === name))
    )
      continue
    Object.assign(
      findColumn(name, 'schema', true),
      hint.type && { declared: hint.type, anyDateTime: getItemType(hint.type).kind === 'timestamp' },
      {
        optional: false,
      },
    )
  }
  for (const [name, type] of parseDeclaredTypes(options.types))
    Object.assign(findColumn(name, 'types'), { declared: type, anyDateTime: false, optional: false })
  for (const [name, format] of Object.entries(typeof dateFormat === 'object' ? dateFormat : {}))
    findColumn(name, 'dateFormat').fieldOptions.dateFormat = format
  if (options.columns) {
    const requested = options.columns.map((name) => generatedColumns.find((column) => column.name === name) ?? findColumn(name, 'columns'))
    columns = [...new Set(requested)].map((column) => Object.assign(column, { optional: false }))
  }
  const planned = [...columns, ...generatedColumns.filter((column) => !columns.includes(column))]
  const spellings = new Map(Array.from(stored, ([name, spelling]) => [name.toLowerCase(), spelling]))
  for (const column of planned) {
    checkReadable(column, 'OPTION')
    column.remembered ??= spellings.get(column.name.toLowerCase())
    column.fieldOptions = getFieldOptions(column, options)
  }
  return planned
}

/**
 * Returns a column's parsing options: the user's `options` and the column's `fieldOptions`, with defaults from `remembered`, the value
 * format recorded for earlier input. `declared` is the column's user-specified type.
 */
function getFieldOptions({ declared, fieldOptions, remembered = {} }: ColumnPlan, options: ReadingOptions): ColumnPlan['fieldOptions'] {
  const { decimal, thousands, timeZone = remembered.timeZone, locale = remembered.locale, nullValues = remembered.nullValues } = options
  const { trueValues = remembered.trueValues, falseValues = remembered.falseValues, trim = remembered.trim ?? fieldOptions.trim } = options
  const dateFormat = fieldOptions.dateFormat ?? remembered.dateFormat
  const isFormatForAllColumns = typeof options.dateFormat === 'string' && !declared && !remembered.dateFormat
  return {
    decimal,
    thousands,
    dateFormat,
    isFormatForAllColumns,
    timeZone,
    locale,
    trueValues,
    falseValues,
    nullValues,
    trim,
  }
}

function planGeneratedColumn(name: string | undefined, role: 'row' | 'source', declared: DataType): PlannedColumn[] {
  return name === undefined ? [] : [{ name, input: name, from: [], role, declared, fieldOptions: {}, optional: false }]
}

/** Returns a column called `name` that no input has, and that is null in every row. */
export function createAbsentColumn(name: string): PlannedColumn {
  return { name, input: name, from: [], role: 'data', declared: undefined, fieldOptions: {}, optional: false }
}

/**
 * Returns an all-null column for each name in the `types` option that is in neither `columns` nor `reservedNames`. Such a name throws as a
 * likely typo, unless the existing dataset (`stored`) has it or `evolve` allows new columns.
 */
function planAbsentColumns(
  columns: PlannedColumn[],
  { types = {} }: ReadingOptions,
  reservedNames: string[],
  { stored = [], evolve }: PlanningContext,
): PlannedColumn[] {
  const toLowerCase = (name: string): string => name.toLowerCase()
  const knownNames = new Set([...reservedNames, ...columns.flatMap(({ name, input }) => [name, input])].map(toLowerCase))
  const inDataset = new Set(stored.map(({ name }) => toLowerCase(name)))
  const unknownNames = Object.keys(types).filter((name) => !knownNames.has(toLowerCase(name)))
  const invalidName = evolve ? undefined : unknownNames.find((name) => !inDataset.has(toLowerCase(name)))
  if (invalidName === undefined) return [...new Map(unknownNames.map((name) => [toLowerCase(name), createAbsentColumn(name)])).values()]
  const { message } = createUnknownColumnError('types', invalidName, columns)
  throw new CsvhiveError('OPTION', `${message} A build with \`evolve\` may declare a column before any input has it.`)
}

function nameColumns(
  columns: PlannedColumn[],
  { rename = {}, cleanNames }: ReadingOptions,
  reservedNames: string[],
  shareInput: PlanningContext['shareInput'],
): PlannedColumn[] {
  const names = makeNamesUnique(
    columns.map(({ name }) => (cleanNames ? cleanName(name) : name)),
    reservedNames,
  )
  for (const [i, name] of names.entries()) columns[i].name = name
  const findColumn = createColumnFinder(columns)
  const presentNames = new Set(columns.flatMap(({ name, input }) => [name.toLowerCase(), input.toLowerCase()]))
  const pairs = Object.entries(rename)
  const matchedNewNames = new Set(pairs.filter((pair) => pair.some((name) => presentNames.has(name.toLowerCase()))).map(([, to]) => to))
  // A missing old name is not an error if some input has the new name, or another name that is renamed to it.
  const renamed = pairs
    .filter(([from, to]) => presentNames.has(from.toLowerCase()) || !matchedNewNames.has(to))
    .map(([from, to]) => [findColumn(from, 'rename'), to] as const)
  for (const [column, to] of renamed) Object.assign(column, { name: to, optional: false })
  const merged = new Map<string, PlannedColumn>()
  for (const column of columns) {
    const key = column.name.toLowerCase()
    const existing = merged.get(key)
    if (reservedNames.some((name) => name.toLowerCase() === key) || existing?.from.some((input) => shareInput(input, column.from[0])))
      throw new CsvhiveError(
        'OPTION',
        `\`rename\` gives two columns the name ${quoteForMessage(column.name)}. Names in one input must differ in more than letter case.`,
      )
    merged.set(key, existing ? { ...existing, from: [...existing.from, ...column.from], optional: false } : column)
  }
  return [...merged.values()]
}

/**
 * Returns a function that finds one of `columns` by its final or input name, ignoring case, or only by its final name if `exact`. The
 * function throws an error that names `option` if there is no match.
 */
export function createColumnFinder(columns: PlannedColumn[]): (name: string, option: string, exact?: boolean) => PlannedColumn {
  const byFinalName = new Map(columns.map((column) => [column.name, column]))
  const byLowercaseName = new Map([
    ...columns.map((column) => [column.input.toLowerCase(), column] as const),
    ...columns.map((column) => [column.name.toLowerCase(), column] as const),
  ])
  return (name, option, exact) => {
    const column = byFinalName.get(name) ?? (exact ? undefined : byLowercaseName.get(name.toLowerCase()))
    if (column) return column
    throw createUnknownColumnError(option, name, columns)
  }
}

/**
 * Returns `columns` selected, ordered, typed and named by `entries`, the columns of a possibly edited `sniff()` result. An entry may also
 * match `generatedColumns` (row number, source name) or, with `evolve`, no column. Matches by position are added to `problems`.
 */
function applySniffedSchema(
  columns: PlannedColumn[],
  { columns: entries }: Sniffed,
  generatedColumns: PlannedColumn[],
  { evolve = false, problems }: PlanningContext,
): PlannedColumn[] {
  if (!Array.isArray(entries) || !entries.length || entries.some((entry) => typeof entry?.name !== 'string')) {
    throw new CsvhiveError('OPTION', '`schema` must list `columns`, each with a name, as sniff gives them.')
  }
  if (new Set(entries.map(({ name }) => name.toLowerCase())).size < entries.length)
    throw new CsvhiveError('OPTION', '`schema` lists a column twice.')
  // With `evolve`, columns may be added or removed, so they are not matched by position.
  const matches = matchSchemaColumns(entries, [...columns, ...generatedColumns], evolve ? undefined : problems)
  return entries.map(({ name, type, reason, spelling }, i) => {
    const column = matches[i] ?? (evolve ? createAbsentColumn(name) : undefined)
    if (!column) {
      const { message } = createUnknownColumnError('schema', name, columns)
      throw new CsvhiveError(
        'OPTION',
        `${message} If it has another name in the input, give that in \`rename\`, or as its inputName in the schema.`,
      )
    }
    const declared = type === undefined ? undefined : parseType(String(type))
    if (type !== undefined && !declared)
      throw new CsvhiveError('OPTION', `\`schema\` gives ${quoteForMessage(name)} the unknown type ${quoteForMessage(String(type))}.`)
    // The string type of a column in which `sniff` found no value is not binding.
    const ignoresType = column.role !== 'data' || (reason === NO_VALUES && declared?.kind === 'string')
    const { data: remembered, error } = spelling === undefined ? {} : spellingSchema.safeParse(spelling)
    if (error)
      throw new CsvhiveError(
        'OPTION',
        `\`schema\` gives ${quoteForMessage(name)} a wrong ${['spelling', ...error.issues[0].path].join('.')}.`,
      )
    return Object.assign(column, { name, remembered, optional: false }, declared && !ignoresType && { declared })
  })
}

/** Returns `column`. Throws an error with `code` if its declared type cannot be parsed from text. */
export function checkReadable(column: PlannedColumn, code: 'OPTION' | 'SCHEMA'): PlannedColumn {
  const type = getItemType(column.declared ?? STRING)
  if (type.kind === 'string' || type.kind === 'binary' || getFieldReader(type)) return column
  throw new CsvhiveError(
    code,
    `${quoteForMessage(column.name)} cannot be read from text as ${formatType(type)}. Make such a column in a hook.`,
  )
}
