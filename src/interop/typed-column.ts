import { type Column, createNullColumn } from '../columns/column.ts'
import { formatType } from '../columns/type-names.ts'
import { type DataType, isFloat, isNested } from '../columns/types.ts'
import { type ObservedType, widenType } from '../columns/widen.ts'
import { fromValues, isNull } from './from-values.ts'
import { NULL_OBSERVED_TYPE, resolveObservedType, stripTypeAnnotations } from './observed-types.ts'
import { RowError } from './row-error.ts'
import { catchMisfit, formatValueForMessage } from './value-misfit.ts'
import { inferValueType } from './value-type.ts'

/** The information about a column that is available before its values are inspected. */
export interface ColumnTypeContext {
  name: string
  /** The name of the option that declares types, for error messages. */
  option: string
  /** The type inferred for the column from earlier rows. */
  currentType: ObservedType
  /** The type of the input column that this column is derived from. */
  inheritedType: DataType | undefined
  /** True if this column is derived from a decimal input column whose values the user's callback received as JavaScript numbers. */
  wasGivenNumbers?: boolean
}

const NULL_TYPE: DataType = { kind: 'null' }

/**
 * Builds a column from `values` with the first type that fits: the column's type in earlier rows (`context.currentType`), the type of the
 * input column that it is derived from (`context.inheritedType`), or the type inferred from `values`.
 */
export function buildTypedColumn(values: unknown[], context: ColumnTypeContext): Column {
  const { currentType, inheritedType } = context
  if (values.every(isNull)) return createNullColumn(inheritedType ?? NULL_TYPE, values.length)
  const tryCandidateType = (type: DataType | undefined, skipsRepresentationCheck = false): Column | undefined =>
    type && (skipsRepresentationCheck || matchesRepresentation(values, type)) ? tryBuildColumn(values, type) : undefined
  // A column that was decimal in earlier rows accepts any number that fits its type.
  const column =
    (currentType.allNull ? undefined : tryCandidateType(stripTypeAnnotations(currentType, NULL_TYPE), currentType.kind === 'decimal')) ??
    (inheritedType && widenType(currentType, inheritedType) && tryCandidateType(inheritedType, context.wasGivenNumbers))
  return column ?? fromValues(values, stripTypeAnnotations(inferType(values, context), NULL_TYPE))
}

/**
 * Returns true if `values` have the JavaScript form in which csvhive returns values of `type`, such as strings for a decimal. Any other
 * form indicates that the user converted the values deliberately.
 */
function matchesRepresentation(values: unknown[], type: DataType): boolean {
  if (type.kind === 'decimal') {
    return values.some((value) => typeof value === 'string') && !values.some((value) => typeof value === 'string' && /^0\d/.test(value))
  }
  if (type.kind === 'timestamp') return !values.some((value) => typeof value === 'string' && !value.includes('T'))
  if (type.kind === 'float32')
    return values.every((value) => isNull(value) || (typeof value === 'number' && Object.is(Math.fround(value), value)))
  return !isFloat(type) || !values.some((value) => typeof value === 'bigint')
}

function tryBuildColumn(values: unknown[], type: DataType): Column | undefined {
  return catchMisfit(() => fromValues(values, type))
}

function inferType(values: unknown[], context: ColumnTypeContext): ObservedType {
  const { name, currentType } = context
  let commonType = currentType.allNull ? NULL_OBSERVED_TYPE : currentType
  const mergedTypes = new Set<ObservedType>()
  for (let row = 0; row < values.length; row++) {
    const value = values[row]
    const type = inferValueType(value)
    if (!type) {
      const supportedValues = 'booleans, numbers, bigints, strings, Dates, Uint8Arrays, and arrays, Maps and plain objects of those'
      throw new RowError(
        row,
        name,
        `${formatValueForMessage(value)} has no Parquet type. Use ${supportedValues}, with one type to an array.`,
      )
    }
    if (mergedTypes.has(type)) continue
    const widened = widenType(commonType, type)
    if (widened) {
      commonType = widened
      if (!isNested(type)) mergedTypes.add(type)
    }
    // A string that is a valid value of the column's earlier type, such as a decimal or a time, is not a conflict.
    else if (currentType.allNull || !tryBuildColumn([value], stripTypeAnnotations(commonType, NULL_TYPE)))
      throw createTypeConflictError(row, value, type, commonType, context)
  }
  if (hasEmptyStruct(commonType)) {
    const row = values.findIndex((value) => hasEmptyStruct(inferValueType(value) as ObservedType))
    throw new RowError(row, name, 'Parquet cannot store an object with no keys. Use null instead.')
  }
  return commonType
}

function hasEmptyStruct(type: DataType): boolean {
  return isNested(type) && (type.fields.length === 0 || type.fields.some((field) => hasEmptyStruct(field.type)))
}

/** Returns the error for `value` at index `row`, whose `type` has no common type with `previousType`, the type of earlier values. */
export function createTypeConflictError(
  row: number,
  value: unknown,
  type: ObservedType,
  previousType: ObservedType,
  { name, option }: ColumnTypeContext,
): RowError {
  const describeType = (observedType: ObservedType): string =>
    `${formatType(resolveObservedType(observedType))}${observedType.inexact ? ', too large for float64 to keep exact' : ''}`
  const remedy = `Give the column values of one type, or name a type that holds both in \`${option}\`.`
  return new RowError(
    row,
    name,
    `${formatValueForMessage(value)} is ${describeType(type)}, but earlier values are ${describeType(previousType)}. ${remedy}`,
  )
}
