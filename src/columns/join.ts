import type { Batch, Column } from './column.ts'
import { cloneColumn, concatColumns } from './copy.ts'
import { findFirstOccurrences, mergeRepeatFlags } from './distinct.ts'

/**
 * Concatenates `columns`, which must have the same type. Their dictionaries are deduplicated by hashing each dictionary value, not each
 * row.
 */
export function joinColumns(columns: Column[]): Column {
  if (columns.length === 1) return columns[0]
  const joined = concatColumns(columns.map((column) => (isSparse(column) ? cloneColumn(column) : column)))
  const { index } = joined
  const repeats = mergeRepeatFlags(columns)
  const firstSlots = repeats && index && findFirstOccurrences(joined)
  if (firstSlots) for (let row = 0; row < index.length; row++) if (index[row] >= 0) index[row] = firstSlots[index[row]]
  return { ...joined, repeats: repeats && (firstSlots ? repeats : undefined) }
}

/**
 * Returns true if the column's buffers may hold much data that no row uses, as when it is a row range of a longer column or points into CSV
 * text.
 */
function isSparse({ size, length, starts, ends, bytes, children }: Column): boolean {
  if (size > length || children.length) return true
  return starts.length > 0 && bytes.length > 2 * (ends[size - 1] - starts[0])
}

/** Concatenates `batches`, which must have the same fields, using `joinColumns` for each column. */
export function joinBatches(batches: Batch[]): Batch {
  const { fields } = batches[0]
  const rows = batches.reduce((sum, batch) => sum + batch.rows, 0)
  return { fields, rows, columns: fields.map((_, i) => joinColumns(batches.map((batch) => batch.columns[i]))) }
}
