import { type Column, getSlots, takeRows } from '../columns/column.ts'
import { createView } from '../columns/memory.ts'
import { type DataType, type Field, isNested, STRING } from '../columns/types.ts'
import type { ObservedType } from '../columns/widen.ts'
import { fitsNumber } from './to-values.ts'
import { isExactDouble } from './value-stores.ts'

/** The type inferred for a column that has had only nulls so far. */
export const NULL_OBSERVED_TYPE: ObservedType = { kind: 'null', allNull: true }

/**
 * Returns `field` with what the values of `column` show: whether it has nulls, only nulls (`allNull`), or integers that float64 would round
 * (`inexact`). `parentNullCount` is the number of nulls in `column` that are due to a null parent struct.
 */
export function observeField(field: Field, column: Column, parentNullCount = 0): Field {
  const { required, ...rest } = field
  return { ...rest, type: observeType(field.type, column), ...(required && column.nulls === parentNullCount && { required }) }
}

function observeType(type: DataType, column: Column): ObservedType {
  const annotations = column.nulls === column.length ? { allNull: true as const } : {}
  if (!isNested(type)) return { ...type, ...annotations, ...(hasInexactInteger(column) && { inexact: true }) }
  const fields = type.fields.map((field, i) => {
    const child = column.children[i]
    return type.kind === 'struct' && column.index
      ? observeField(field, takeRows(child, column.index), column.nulls)
      : observeField(field, child)
  })
  return { kind: type.kind, fields, ...annotations }
}

function hasInexactInteger(column: Column): boolean {
  if (fitsNumber(column)) return false
  const view = createView(column.bytes)
  const readInteger = (offset: number): bigint =>
    column.type.kind === 'int64' ? view.getBigInt64(offset, true) : view.getBigUint64(offset, true)
  return getSlots(column).some((slot) => slot >= 0 && !isExactDouble(readInteger(slot * 8)))
}

/**
 * Returns the type to write for a column whose inferred type is `observedType`. The null type becomes string, which all readers support.
 */
export function resolveObservedType(observedType: ObservedType): DataType {
  return stripTypeAnnotations(observedType, STRING)
}

/**
 * Returns `observedType` without the inference flags `allNull` and `inexact`, and with `fallbackType` replacing the null type at any depth.
 */
export function stripTypeAnnotations(observedType: ObservedType, fallbackType: DataType): DataType {
  const { allNull: _allNull, inexact: _inexact, ...type } = observedType
  if (!isNested(type)) return type.kind === 'null' ? fallbackType : type
  return { kind: type.kind, fields: type.fields.map((field) => ({ ...field, type: stripTypeAnnotations(field.type, fallbackType) })) }
}
