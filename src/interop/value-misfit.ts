import { inspect } from 'node:util'
import { formatType } from '../columns/type-names.ts'
import type { DataType } from '../columns/types.ts'
import { CsvhiveError, quoteForMessage } from '../error.ts'
import { PreciseDate } from './precise-date.ts'

/** The error for a value that a type cannot represent exactly. */
export class ValueMisfit extends CsvhiveError {
  /** The zero-based index of the row whose value the column's type cannot represent. */
  readonly row: number
  /** The value that the column's type cannot represent or, for a nested value, the offending element or member. */
  readonly value: unknown
  readonly type: DataType

  constructor(row: number, value: unknown, type: DataType) {
    super('SCHEMA', `${formatValueForMessage(value)} does not fit ${formatType(type)}`)
    this.row = row
    this.value = value
    this.type = type
  }
}

/** Formats the user-supplied `value` for an error message. */
export function formatValueForMessage(value: unknown): string {
  if (typeof value === 'string') return quoteForMessage(value)
  if (value instanceof PreciseDate && !Number.isNaN(value.getTime()))
    return value.toISOString().replace('Z', `${String(PreciseDate.getNanoseconds(value)).padStart(6, '0').replace(/0+$/, '')}Z`)
  return inspect(value, { depth: 1, maxArrayLength: 5, maxStringLength: 40, breakLength: Number.POSITIVE_INFINITY })
}

/** Returns the result of `build`, or undefined if it throws a `ValueMisfit` (the error for a value that a type cannot represent). */
export function catchMisfit<T>(build: () => T): T | undefined {
  try {
    return build()
  } catch (error) {
    if (error instanceof ValueMisfit) return undefined
    throw error
  }
}
