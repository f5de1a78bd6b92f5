import { type Column, makeColumn } from '../../columns/column.ts'
import { allocateBytes } from '../../columns/memory.ts'
import { type DataType, getByteWidth } from '../../columns/types.ts'
import type { PhysicalType } from '../format.ts'

export interface PhysicalLayout {
  type: PhysicalType
  /** Bytes per value, or 0 for BYTE_ARRAY. */
  width: number
}

/** Returns the Parquet physical type and byte width that store values of `type`. */
export function getPhysicalType(type: DataType): PhysicalLayout {
  const width = getByteWidth(type)
  switch (type.kind) {
    case 'boolean':
      return { type: 'BOOLEAN', width }
    case 'float32':
      return { type: 'FLOAT', width }
    case 'float64':
      return { type: 'DOUBLE', width }
    case 'string':
    case 'binary':
      return { type: 'BYTE_ARRAY', width }
    case 'float16':
    case 'uuid':
    case 'fixed':
      return { type: 'FIXED_LEN_BYTE_ARRAY', width }
    case 'decimal':
      if (type.precision > 18) return { type: 'FIXED_LEN_BYTE_ARRAY', width: Math.ceil((type.precision * Math.log2(10) + 1) / 8) }
      return type.precision > 9 ? { type: 'INT64', width: 8 } : { type: 'INT32', width: 4 }
    default:
      return width === 8 ? { type: 'INT64', width } : { type: 'INT32', width: 4 }
  }
}

/**
 * Returns `column` with its values converted to the Parquet physical type `physical`. Small integers are widened, decimals are narrowed,
 * and FIXED_LEN_BYTE_ARRAY decimals become big-endian.
 */
export function toPhysical(column: Column, physical: PhysicalLayout): Column {
  const { type, size, bytes } = column
  const sourceWidth = getByteWidth(type)
  const targetWidth = physical.width
  if (sourceWidth === targetWidth && type.kind !== 'decimal') return column
  const physicalBytes = allocateBytes(size * targetWidth)
  const isBigEndian = physical.type === 'FIXED_LEN_BYTE_ARRAY'
  const signed = type.kind.startsWith('int')
  for (let slot = 0; slot < size; slot++) {
    const signExtension = signed && bytes[slot * sourceWidth + sourceWidth - 1] > 127 ? 255 : 0
    for (let k = 0; k < targetWidth; k++)
      physicalBytes[slot * targetWidth + (isBigEndian ? targetWidth - 1 - k : k)] =
        k < sourceWidth ? bytes[slot * sourceWidth + k] : signExtension
  }
  return makeColumn({ kind: 'fixed', size: targetWidth }, size, {
    index: column.index,
    nulls: column.nulls,
    bytes: physicalBytes,
    repeats: column.repeats,
  })
}
