import { type Column, getSlots } from '../../columns/column.ts'
import { formatType } from '../../columns/type-names.ts'
import { type Field, isFloat, isInteger, isNested } from '../../columns/types.ts'
import { CsvhiveError, quoteForMessage } from '../../error.ts'
import { fromValues } from '../../interop/from-values.ts'
import { isPlainObject } from '../../interop/records.ts'
import type { RowGroupReader } from '../../parquet/read/reader.ts'
import { type Comparable, createComparableReader, narrowBigint, readComparable } from './comparable.ts'

/** A predicate on one column. */
export interface Condition {
  name: string
  passesNull: boolean
  passes(value: Comparable): boolean
  /**
   * Returns whether some value in the [min, max] range `bounds` might pass the predicate. Without `bounds`, considers all non-null values.
   */
  mayPass(bounds?: [Comparable, Comparable]): boolean
}

type Predicate = Omit<Condition, 'name'>

const orderings: Record<string, (value: Comparable, limit: Comparable) => boolean> = {
  lt: (value, limit) => value < limit,
  lte: (value, limit) => value <= limit,
  gt: (value, limit) => value > limit,
  gte: (value, limit) => value >= limit,
}

/** Compiles `filter`, a value to equal or a comparison such as `{ gt: 1 }`, into one predicate per operator on the column `field`. */
export function compileConditions(field: Field, filter: unknown): Condition[] {
  const tests = Object.entries(isPlainObject(filter) ? filter : { eq: filter })
  if (tests.length === 0) throw createWhereError(field, 'has no test. Give a value, or some of eq, ne, lt, lte, gt, gte and in')
  return tests.map(([operator, operand]) => ({ name: field.name, ...compilePredicate(field, operator, operand) }))
}

function compilePredicate(field: Field, operator: string, operand: unknown): Predicate {
  if (operator === 'eq') return createInPredicate(field, [operand])
  if (operator === 'ne') return createNotEqualPredicate(field, operand)
  if (operator === 'in') {
    if (!Array.isArray(operand)) throw createWhereError(field, 'needs a list for "in"')
    return createInPredicate(field, operand)
  }
  if (!Object.hasOwn(orderings, operator))
    throw createWhereError(field, `has the unknown test ${quoteForMessage(operator)}. Use eq, ne, lt, lte, gt, gte or in`)
  const limit = toComparableOperand(field, operand)
  const ordering = orderings[operator]
  const passes = (value: Comparable): boolean => ordering(value, limit)
  return { passesNull: false, passes, mayPass: (bounds) => bounds?.some(passes) ?? true }
}

function createInPredicate(field: Field, operands: unknown[]): Predicate {
  const values = operands.filter((operand) => operand !== null).map((operand) => toComparableOperand(field, operand))
  const set = new Set(values)
  return {
    passesNull: operands.includes(null),
    passes: (value) => set.has(value),
    // The comparison is negated so that NaN, which bounds omit, is never excluded.
    mayPass: (bounds) => values.some((value) => !bounds || !(value < bounds[0] || value > bounds[1])),
  }
}

function createNotEqualPredicate(field: Field, operand: unknown): Predicate {
  const equal = createInPredicate(field, [operand])
  return {
    passesNull: false,
    passes: (value) => !equal.passes(value),
    mayPass: (bounds) => !bounds || isFloat(field.type) || !bounds.every(equal.passes),
  }
}

function toComparableOperand(field: Field, operand: unknown): Comparable {
  const { type } = field
  if (operand === null || operand === undefined)
    throw createWhereError(field, `cannot be compared with ${operand}. To find nulls, use null or { ne: null }`)
  if (isNested(type)) throw createWhereError(field, `is ${formatType(type)}, which can only be tested for null`)
  const isNumeric = typeof operand === 'number' || typeof operand === 'bigint'
  // An operand need not be a value of the column's type: integers can be compared with 2.5.
  if (isNumeric && isInteger(type))
    return typeof operand === 'bigint' || Number.isInteger(operand) ? narrowBigint(BigInt(operand)) : operand
  try {
    return readComparable(fromValues([operand], type), 0)
  } catch (error) {
    if (isNumeric && isFloat(type)) return operand
    const hint = Array.isArray(operand) ? '. For one of several values, use { in: [...] }' : ''
    throw createWhereError(
      field,
      `is ${formatType(type)}, which cannot hold the ${typeof operand} ${quoteForMessage(String(operand))}${hint}`,
      error,
    )
  }
}

function createWhereError({ name }: Field, text: string, cause?: unknown): CsvhiveError {
  return new CsvhiveError('OPTION', `\`where\`: column ${quoteForMessage(name)} ${text}.`, cause)
}

/** Returns false if the statistics of the column at index `column` prove that no row of `group` passes `condition`. */
export function mayMatch(condition: Condition, group: RowGroupReader, column: number): boolean {
  const { nulls, bounds } = group.statistics(column)
  if (condition.passesNull && nulls !== 0) return true
  if (nulls === group.rows) return false
  const range: [Comparable, Comparable] | undefined = bounds && [readComparable(bounds.column, 0), readComparable(bounds.column, 1)]
  // Bounds that are NaN or reversed are ignored.
  return condition.mayPass(range && range[0] <= range[1] ? range : undefined)
}

const UNTESTED = 0
const PASSES = 1
const FAILS = 2

/** Returns the `rows` whose values in `column` pass the condition. Each dictionary value is tested only once. */
export function filterRows({ passes, passesNull }: Condition, column: Column, rows: Int32Array): Int32Array {
  const slots = getSlots(column)
  const readValue = isNested(column.type) ? () => 0 : createComparableReader(column)
  const slotResults = new Uint8Array(column.size)
  const matchingRows = new Int32Array(rows.length)
  let count = 0
  for (let i = 0; i < rows.length; i++) {
    const slot = slots[rows[i]]
    if (slot >= 0 && slotResults[slot] === UNTESTED) slotResults[slot] = passes(readValue(slot)) ? PASSES : FAILS
    if (slot < 0 ? passesNull : slotResults[slot] === PASSES) matchingRows[count++] = rows[i]
  }
  return matchingRows.subarray(0, count)
}
