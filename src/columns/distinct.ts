import { type Column, getIdentityIndex, isRange, makeColumn } from './column.ts'
import { createInterner, type Spans } from './intern.ts'
import { createPaddedView, createScratchBuffer } from './memory.ts'
import { getByteWidth } from './types.ts'

const intern = createInterner()
const spanStarts = createScratchBuffer(Int32Array)
const spanEnds = createScratchBuffer(Int32Array)

export interface DistinctValues {
  /** The distinct values, in order of first occurrence. */
  values: Column
  /** For each input value, the row of `values` (the distinct values) that equals it, or -1 for a null. */
  index: Int32Array
}

/**
 * Returns the distinct values among those stored at the indexes `slots` of the non-nested `column`, or null if there are too many for a
 * dictionary to be worthwhile. With `force`, it returns null only if they exceed the hash table's capacity. The result is valid until the
 * next call.
 */
export function findDistinctValues(column: Column, slots: Int32Array, force = false): DistinctValues | null {
  const interned = intern(getSpans(column, slots), force)
  if (!interned) return null
  const { firstIndexes } = interned
  for (let i = 0; i < firstIndexes.length; i++) firstIndexes[i] = slots[firstIndexes[i]]
  const values = makeColumn(column.type, column.size, {
    index: firstIndexes,
    nulls: 0,
    bytes: column.bytes,
    starts: column.starts,
    ends: column.ends,
  })
  return { values, index: interned.index }
}

function getSpans(column: Column, slots: Int32Array): Spans {
  const width = getByteWidth(column.type)
  const spans = { view: createPaddedView(column.bytes), starts: column.starts, ends: column.ends, width: 0 }
  if (!width && isRange(slots) && slots.length === column.size) return spans
  const starts = spanStarts(slots.length)
  if (width && computeByteOffsets(slots, width, starts) >= 0) return { ...spans, starts, ends: starts, width }
  const ends = spanEnds(slots.length)
  for (let i = 0; i < slots.length; i++) {
    const slot = slots[i]
    starts[i] = slot < 0 ? 0 : width ? slot * width : column.starts[slot]
    ends[i] = slot < 0 ? -1 : width ? slot * width + width : column.ends[slot]
  }
  return { ...spans, starts, ends }
}

/**
 * Writes to `target` the byte offset of each value index in `slots`, for values of `width` bytes. Returns a negative number if any index is
 * -1 (null).
 */
function computeByteOffsets(slots: Int32Array, width: number, target: Int32Array): number {
  let signBits = 0
  for (let i = 0; i < slots.length; i++) {
    const start = Math.imul(slots[i], width)
    target[i] = start
    signBits |= start
  }
  return signBits
}

/**
 * Returns, for each value stored in `pool` (a concatenation of dictionaries), the index of the first equal value. Returns null if there are
 * too many distinct values for the hash table.
 */
export function findFirstOccurrences(pool: Column): Int32Array | null {
  const distinct = findDistinctValues(pool, getIdentityIndex(pool.size), true)
  if (!distinct) return null
  const { index } = distinct
  const firstIndexes = distinct.values.index as Int32Array
  for (let slot = 0; slot < index.length; slot++) index[slot] = firstIndexes[index[slot]]
  return index
}

/**
 * Returns the `repeats` flag for the deduplicated concatenation of the columns `parts`: 'some' if all are dictionary-encoded, false if all
 * are known to have few repeated values, and otherwise undefined.
 */
export function mergeRepeatFlags(parts: Pick<Column, 'size' | 'repeats'>[]): Column['repeats'] {
  const nonEmptyParts = parts.filter(({ size }) => size > 0)
  if (nonEmptyParts.every(({ repeats }) => repeats === false)) return false
  return nonEmptyParts.every(({ repeats }) => repeats) ? 'some' : undefined
}
