import type { ChunkSpan } from '../dataset/commit/write-footers.ts'
import type { Slice } from './split/convert-split.ts'

/** The value of a maximum row count, such as `chunkSize` or `rowGroupSize`, that means "unlimited". */
export const NO_ROW_LIMIT = Number.MAX_SAFE_INTEGER

export const EMPTY_SPAN: ChunkSpan = { rows: 0, textBytes: 0, rejectedRows: 0, droppedRows: 0 }

/** Returns a copy of `span`, an output chunk's row and byte totals, with the counts of `slice` (consecutive input rows) added. */
export function extendSpan(span: ChunkSpan, slice: Slice): ChunkSpan {
  const { rows, keptRowCount: kept, textBytes } = slice
  return { ...span, rows: span.rows + rows, textBytes: span.textBytes + textBytes, rejectedRows: span.rejectedRows + rows - kept }
}
