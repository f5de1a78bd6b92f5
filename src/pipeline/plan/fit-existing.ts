import { formatType, isSameType } from '../../columns/type-names.ts'
import type { DataType, Field } from '../../columns/types.ts'
import { CsvhiveError, quoteForMessage } from '../../error.ts'
import { checkReadable, createAbsentColumn, type PlannedColumn } from './plan-columns.ts'

interface ExistingSchema {
  stored: Field[]
  evolve?: boolean | undefined
  untyped?: string[] | undefined
  keys?: string[] | undefined
}

/** Returns `columns` in the order and with the types of `stored`, the schema of the existing dataset. New columns come last. */
export function fitToStored(columns: PlannedColumn[], { stored, evolve, untyped = [], keys = [] }: ExistingSchema): PlannedColumn[] {
  const byName = new Map(columns.map((column) => [column.name.toLowerCase(), column]))
  const untypedNames = new Set(untyped)
  const fitted = stored.map(({ name, type }) => {
    const mayBeAbsent = evolve && !keys.includes(name)
    const column = byName.get(name.toLowerCase()) ?? (mayBeAbsent ? createAbsentColumn(name) : undefined)
    byName.delete(name.toLowerCase())
    if (!column)
      throw createMissingColumnError(
        name,
        keys.includes(name) ? 'Add it, or use `rename`' : 'Use `rename`, or set `evolve` to leave it null',
      )
    if (untypedNames.has(name)) return { ...column, name, optional: false }
    const { declared = type } = column
    if (!isSameType(declared, type) && !evolve) throw createTypeMismatchError(name, type, declared)
    return checkReadable(
      { ...column, name, declared: isSameType(declared, type) ? type : declared, inherited: !column.declared, optional: false },
      'SCHEMA',
    )
  })
  const extra = [...byName.values()]
  const requiredExtra = !evolve && extra.find((column) => !column.optional)
  if (requiredExtra) throw createExtraColumnError(requiredExtra.name)
  return [...fitted, ...extra]
}

/** Returns the error for an append that lacks the dataset's column `name`. The message ends with `remedy`. */
export function createMissingColumnError(name: string, remedy: string): CsvhiveError {
  return new CsvhiveError(
    'SCHEMA',
    `Cannot append: the dataset has the column ${quoteForMessage(name)}, and the new rows do not. ${remedy}.`,
  )
}

/** Returns the error for an append in which the `declared` type of the column `name` differs from its `stored` type. */
export function createTypeMismatchError(name: string, stored: DataType, declared: DataType): CsvhiveError {
  const mismatch = `${quoteForMessage(name)} is ${formatType(stored)} in the dataset, and is declared as ${formatType(declared)}`
  return new CsvhiveError('SCHEMA', `Cannot append: ${mismatch}. Drop the declaration, or set \`evolve\` to widen the type.`)
}

/** Returns the error for an append with a column `name` that the dataset lacks. */
export function createExtraColumnError(name: string): CsvhiveError {
  return new CsvhiveError(
    'SCHEMA',
    `Cannot append: the dataset has no column ${quoteForMessage(name)}. Set \`evolve\` to add it, or leave it out with \`columns\`.`,
  )
}
