import { parseDecimal } from '../../columns/decimal-text.ts'
import { formatType } from '../../columns/type-names.ts'
import { type DataType, type Field, getItemType, STRING } from '../../columns/types.ts'
import { isNullWord } from '../../csv/records/words.ts'
import type { Row } from '../../interop/to-rows.ts'
import { isDate } from '../../interop/value-stores.ts'
import { type ColumnHint, listZodColumns, readsUndeclaredColumns, type ValidationResult, type ZodType } from '../../options/zod-schema.ts'
import type { Reporter } from './reporter.ts'
import type { HookCall } from './run.ts'

/** One validation error of a row. */
export interface RowValidationError {
  column: string | undefined
  message: string
  /** The original text of the CSV field that failed validation. Set only if the parsed row holds null for that field. */
  field?: string
}

export interface RowCheck {
  /**
   * Applies the schema to `row` in place, and returns its validation errors. Columns that the schema does not list are kept. `misfits` maps
   * a column name to the text of a field that could not be parsed as the column's type.
   */
  checkRow(row: Row, misfits: Map<string, string> | undefined): Promise<RowValidationError[]> | RowValidationError[]
  readsUndeclared: boolean
  /** The names of the decimal columns for which the schema expects a number. */
  decimalsAsNumbers: Set<string>
}

type DecimalType = Extract<DataType, { kind: 'decimal' }>

/** Any decimal of up to this many digits round-trips through a double. */
const DOUBLE_DIGITS = 15
const NO_ERRORS: RowValidationError[] = []
const GENERIC_ERRORS: RowValidationError[] = [{ column: undefined, message: 'a row that passes the schema' }]

/** Returns a validator that applies the zod `schema` to row objects with the columns `inputs`. */
export function compileRowCheck(schema: ZodType, inputs: Field[]): RowCheck {
  const hints = listZodColumns(schema)
  const types = new Map(inputs.map(({ name, type }) => [name, getItemType(type)]))
  const decimals = hints.map(([name, { baseType }]) => {
    const type = types.get(name)
    return baseType === 'number' && type?.kind === 'decimal' ? type : undefined
  })
  // z.coerce.date() copies a Date, which loses its sub-millisecond digits.
  const coercedDates = schema._zod.def.in
    ? []
    : hints.filter(([, { baseType, coerces, isPiped }]) => baseType === 'date' && coerces && !isPiped)
  // A transform of the whole row may remove columns.
  const droppableNames = schema._zod.def.in ? hints.map(([name]) => name) : []
  const nullTextColumns = hints.filter(([, { type = STRING, stringLiterals }]) => stringLiterals.length && type.kind !== 'string')
  // Trying a synchronous parse first would run an async refinement twice, and leave its promise unhandled.
  const mayBeAsync = runsUserCode(schema, new Set())
  const applyResult = (row: Row, { data, error }: ValidationResult): RowValidationError[] => {
    if (error) return error.issues.map(({ message, path }) => ({ column: path?.[0]?.toString(), message }))
    for (const name of droppableNames) if (!Object.hasOwn(Object(data), name)) delete row[name]
    for (const [name] of coercedDates)
      if (isDate(row[name]) && Number((data as Row)[name]) === row[name].getTime()) (data as Row)[name] = row[name]
    Object.assign(row, data)
    for (const [name, { stringLiterals }] of nullTextColumns) if (stringLiterals.includes(row[name] as string)) row[name] = null
    return NO_ERRORS
  }
  const checkRow: RowCheck['checkRow'] = (row, misfits) => {
    let errors = NO_ERRORS
    for (let i = 0; i < hints.length; i++) {
      const [name, hint] = hints[i]
      const validationError = prepareValue(row, name, hint, misfits?.get(name), decimals[i])
      if (validationError) errors = [...errors, validationError]
    }
    if (errors.length) return errors
    return mayBeAsync
      ? schema.safeParseAsync(row).then((validation) => applyResult(row, validation))
      : applyResult(row, schema.safeParse(row))
  }
  const decimalsAsNumbers = new Set(hints.filter((_, i) => decimals[i]).map(([name]) => name))
  return { checkRow, readsUndeclared: readsUndeclaredColumns(schema), decimalsAsNumbers }
}

/**
 * Validates `rows` with `checkRow`, passes each error to `report`, and returns whether each row passed. `problems` are their parse
 * problems, and `firstRow` is the first row's number. Row i always fails if `kept[i]` is false or `isKnownToFail(i)` is true.
 */
export async function validateRows(
  { problems, firstRow }: HookCall,
  rows: Row[],
  kept: boolean[] | undefined,
  { checkRow }: RowCheck,
  report: Reporter['reject'],
  isKnownToFail: (index: number) => boolean,
): Promise<boolean[]> {
  const misfits = new Map<number | null, Map<string, string>>()
  for (const { kind, row, column, actual } of problems)
    if (kind === 'misfit') misfits.set(row, (misfits.get(row) ?? new Map()).set(column, actual))
  const passed: boolean[] = []
  for (const [i, row] of rows.entries()) {
    if (kept?.[i] === false) {
      passed.push(false)
      continue
    }
    const rowMisfits = misfits.get(firstRow + i)
    const pending = isKnownToFail(i) ? explainFailure(() => checkRow(row, rowMisfits)) : checkRow(row, rowMisfits)
    const errors = pending instanceof Promise ? await pending : pending
    passed.push(errors.length === 0)
    for (const { column, message, field: value } of errors)
      report({ kind: 'schema', row, column, expected: message, actual: value ?? (column === undefined ? undefined : row[column]) })
  }
  return passed
}

/** Returns the errors that `check` finds in a row that lacks some values, or a generic error if it finds none or throws. */
async function explainFailure(check: () => Promise<RowValidationError[]> | RowValidationError[]): Promise<RowValidationError[]> {
  try {
    const errors = await check()
    return errors.length ? errors : GENERIC_ERRORS
  } catch {
    return GENERIC_ERRORS
  }
}

/**
 * Converts `row[column]` in place to what `hint`, the column's zod schema, expects. `decimal` is the column's type if it must become a
 * number. Returns an error if the schema rejects `misfitText` (the text of an unparsable field) or would coerce a null to a value.
 */
function prepareValue(
  row: Row,
  column: string,
  hint: ColumnHint,
  misfitText: string | undefined,
  decimal: DecimalType | undefined,
): RowValidationError | undefined {
  const { type = STRING, baseType, stringLiterals, nullable, acceptsUndefined } = hint
  const value = row[column]
  if (value !== null && value !== undefined) {
    if (typeof value !== 'number' && (baseType === 'number' || baseType === 'date')) row[column] = narrowValue(value, decimal)
  } else if (misfitText !== undefined) {
    if (stringLiterals.includes(misfitText)) row[column] = misfitText
    else if (!hint.catches) return { column, message: `a field that can be read as ${formatType(type)}`, field: misfitText }
  } else if (nullable) return undefined
  else if (acceptsUndefined) row[column] = undefined
  else if (stringLiterals.includes('')) row[column] = ''
  // In a typed column, a word such as NA has been read as null.
  else if (type.kind !== 'string' && stringLiterals.some(isNullText)) row[column] = stringLiterals.find(isNullText)
  else if (hint.coerces) return { column, message: 'a value', field: '' }
  return undefined
}

function isNullText(text: string): boolean {
  return isNullWord(Buffer.from(text), 0, Buffer.byteLength(text))
}

/**
 * Converts `value` to a number or a Date if that is lossless; `decimal` is its column's type, if decimal. One oversized value makes its
 * whole column bigint or text, but only that value's row should fail validation.
 */
function narrowValue(value: unknown, decimal: DecimalType | undefined): unknown {
  if (Array.isArray(value)) return value.map((item) => narrowValue(item, decimal))
  if (decimal && typeof value === 'string') {
    const { precision, scale } = decimal
    const isExact =
      precision <= DOUBLE_DIGITS || parseDecimal(String(Number(value)), precision, scale) === parseDecimal(value, precision, scale)
    return isExact ? Number(value) : value
  }
  if (typeof value === 'bigint') return Number.isSafeInteger(Number(value)) ? Number(value) : value
  const [, day, time = 'T00:00'] =
    typeof value === 'string' ? (/^(\d{4}-\d\d-\d\d)(?:(T[\d:]+(?:\.\d{1,3})?)0*Z?)?$/.exec(value) ?? []) : []
  return day ? new Date(`${day}${time}Z`) : value
}

/**
 * Returns true if `part`, a zod schema or a member of one, contains a refinement or a transform, which may be async. `seen` holds the
 * objects already visited.
 */
function runsUserCode(part: unknown, seen: Set<unknown>): boolean {
  if (typeof part !== 'object' || part === null || seen.has(part)) return false
  seen.add(part)
  const def = '_zod' in part ? ((part as ZodType)._zod.def as Record<string, unknown>) : undefined
  if (def && (def.check === 'custom' || def.transform || def.getter || def.type === 'promise')) return true
  return Object.values(def ?? part).some((member) => runsUserCode(member, seen))
}
