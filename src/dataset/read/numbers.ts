import { type Column, getSlots } from '../../columns/column.ts'
import { materializeColumn } from '../../columns/copy.ts'
import { asBytes } from '../../columns/memory.ts'
import { type DataType, type Field, isNested } from '../../columns/types.ts'
import { CsvhiveError, quoteForMessage } from '../../error.ts'
import { createComparableReader } from './comparable.ts'

function hasInt64(type: DataType): boolean {
  return isNested(type) ? type.fields.some((field) => hasInt64(field.type)) : type.kind === 'int64' || type.kind === 'uint64'
}

/** Returns `field` with its 64-bit integer types, at any depth, replaced by float64. */
export function toFloat64Field(field: Field): Field {
  const { type } = field
  if (!hasInt64(type)) return field
  return { ...field, type: isNested(type) ? { ...type, fields: type.fields.map(toFloat64Field) } : { kind: 'float64' } }
}

/**
 * Converts the 64-bit integers in `column` to float64; `type` is the resulting type. Throws, naming the column `name` and `file`, if a
 * row's value is not a safe integer. Stored values that no row refers to, such as unused dictionary entries, are ignored.
 */
export function toNumbers(column: Column, type: DataType, name: string, file: string): Column {
  if (!hasInt64(column.type)) return column
  if (isNested(type)) {
    const materialized = materializeColumn(column)
    return { ...materialized, type, children: materialized.children.map((child, i) => toNumbers(child, type.fields[i].type, name, file)) }
  }
  const numbers = new Float64Array(column.size)
  const readValue = createComparableReader(column)
  for (const slot of getSlots(column)) {
    const value = slot < 0 ? 0 : readValue(slot)
    if (typeof value !== 'number') {
      throw new CsvhiveError(
        'SCHEMA',
        `Column ${quoteForMessage(name)} of ${file} holds ${value}, which a number cannot hold exactly. Set \`int64\` to bigint.`,
      )
    }
    if (slot >= 0) numbers[slot] = value
  }
  return { ...column, type, bytes: asBytes(numbers) }
}
