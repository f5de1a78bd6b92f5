import type { Column } from '../../columns/column.ts'
import type { ColumnChunk } from './footer.ts'
import { toLogical } from './logical.ts'
import type { SchemaLeaf } from './schema.ts'
import { createFixedWidthPool, createVariableWidthPool } from './values.ts'

export interface Bounds {
  /** A column of two rows: a lower bound and an upper bound of all values in a Parquet column chunk except NaN. */
  column: Column
  /** True if the lower and upper bounds are actual values of the Parquet column chunk, and false if either was truncated. */
  exact: boolean
}

/**
 * Returns the minimum and maximum in the `statistics` of a Parquet column chunk, or undefined if they are missing or unreliable.
 * `hasColumnOrder` is true if the footer declares the sort order of the column `leaf`.
 */
export function readBounds(leaf: SchemaLeaf, { statistics }: ColumnChunk, hasColumnOrder: boolean): Bounds | undefined {
  const { type, physicalType, width } = leaf
  if (!statistics || physicalType === 'INT96') return undefined
  // The deprecated `min` and `max` may have been computed by signed comparison, as may `min_value` and `max_value` without a column order.
  const hasSignedOrder = !physicalType.endsWith('BYTE_ARRAY') && !type.kind.startsWith('uint')
  const { field_1: deprecatedMax, field_2: deprecatedMin, field_5: maxValue, field_6: minValue } = statistics
  const [min, max]: (Uint8Array | undefined)[] =
    minValue && maxValue && (hasColumnOrder || hasSignedOrder) ? [minValue, maxValue] : hasSignedOrder ? [deprecatedMin, deprecatedMax] : []
  if (!min || !max || (width && (min.length !== width || max.length !== width))) return undefined
  const bytes = Buffer.concat([min, max])
  const pool = width ? createFixedWidthPool(bytes, width) : createVariableWidthPool(bytes, Int32Array.of(0, min.length, bytes.length))
  try {
    return { column: toLogical(leaf, pool), exact: statistics.field_7 !== false && statistics.field_8 !== false }
  } catch {
    // Ignore bounds that do not fit the type. The values themselves are validated when they are read.
    return undefined
  }
}
