import { type Batch, type Column, createNullColumn, reindexColumn, takeRows } from '../columns/column.ts'
import { isSameType } from '../columns/type-names.ts'
import { type DataType, type Field, isNested } from '../columns/types.ts'
import { fromValues } from './from-values.ts'
import { fitsDate, fitsNumber, toValues } from './to-values.ts'

/** Casts `batch` to the wider schema `fields`. Columns are matched by name, and a field that `batch` lacks becomes an all-null column. */
export function castBatch(batch: Batch, fields: Field[]): Batch {
  const columnsByName = new Map(batch.fields.map((field, i) => [field.name, batch.columns[i]]))
  const columns = fields.map(({ name, type }) => castColumn(columnsByName.get(name) ?? createNullColumn(type, batch.rows), type))
  return { fields, columns, rows: batch.rows }
}

/**
 * Casts `column` to `type`, and throws a `ValueMisfit` error if `type` cannot represent a value exactly. Set `usesAllSlots` if every value
 * stored in `column` is referenced by a row, so that a dictionary can be cast instead of the rows.
 */
export function castColumn(column: Column, type: DataType, usesAllSlots = false): Column {
  if (isSameType(column.type, type)) return replaceType(column, type)
  if (column.nulls === column.length) return createNullColumn(type, column.length)
  // Cast each dictionary entry once instead of each row.
  if (usesAllSlots && column.index && column.size * 2 < column.length)
    return takeRows(castColumn(reindexColumn(column, null), type), column.index)
  const values = toValues(column, { int64: fitsNumber(column) ? 'number' : 'bigint', timestamps: fitsDate(column) ? 'date' : 'text' })
  return fromValues(values, type)
}

/**
 * Returns `column` with its type replaced by `type`. Types that `isSameType` accepts may still differ in time zone or nested nullability.
 */
function replaceType(column: Column, type: DataType): Column {
  if (column.type === type) return column
  const children = isNested(type) ? column.children.map((child, i) => replaceType(child, type.fields[i].type)) : column.children
  return { ...column, type, children }
}
