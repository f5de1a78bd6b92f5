import type { Column } from '../../columns/column.ts'
import { loadBigInt, loadInt64 } from '../../columns/int64.ts'
import { asBuffer, createView } from '../../columns/memory.ts'
import { getByteWidth } from '../../columns/types.ts'
import { createSlotReader, LOSSLESS_STYLE } from '../../interop/to-values.ts'

/** A value that `<` compares in Parquet's sort order, and that is `===` to an equal value of its type. */
export type Comparable = number | bigint | string

/**
 * Returns a function that reads the value at an index (`slot`) in the storage of the non-nested `column`, in a form that `<` and `===` can
 * compare. Bytes become Latin-1 text, which has the same sort order.
 */
export function createComparableReader(column: Column): (slot: number) => Comparable {
  const { type, bytes, starts, ends } = column
  const width = getByteWidth(type)
  const view = createView(bytes)
  const buffer = asBuffer(bytes)
  switch (type.kind) {
    case 'string':
    case 'binary':
      return (slot) => buffer.toString('latin1', starts[slot], ends[slot])
    case 'uuid':
    case 'fixed':
      return (slot) => buffer.toString('latin1', slot * width, (slot + 1) * width)
    case 'decimal':
      return (slot) => loadBigInt(view, slot * width, width)
    case 'float16':
    case 'float32':
    case 'float64':
      return createSlotReader(column, LOSSLESS_STYLE) as (slot: number) => number
    case 'uint64':
      return (slot) => narrowBigint(view.getBigUint64(slot * 8, true))
    default:
      if (width === 8) return (slot) => readInt64(view, slot * 8)
      return type.kind.startsWith('uint')
        ? (slot) => buffer.readUIntLE(slot * width, width)
        : (slot) => buffer.readIntLE(slot * width, width)
  }
}

/** Returns the value at `row` of `column` as a number, bigint or string that `<` and `===` can compare. The value must not be null. */
export function readComparable(column: Column, row: number): Comparable {
  return createComparableReader(column)(column.index?.[row] ?? row)
}

/** Returns `integer` as a number if it is a safe integer, and otherwise as a bigint. */
export function narrowBigint(integer: bigint): number | bigint {
  return Number.isSafeInteger(Number(integer)) ? Number(integer) : integer
}

function readInt64(view: DataView, offset: number): number | bigint {
  const approximation = loadInt64(view, offset)
  return Number.isSafeInteger(approximation) ? approximation : view.getBigInt64(offset, true)
}
