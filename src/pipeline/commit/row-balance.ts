import type { ChunkSpan } from '../../dataset/commit/write-footers.ts'
import { countFileRows, type StagedFile } from '../../dataset/write/staged-files.ts'
import { createInternalError } from '../../error.ts'

/**
 * Throws unless every input row was written, rejected, or dropped by the user's callback. Compares the tokenizer's count `rowsRead`, the
 * per-chunk counts of converted rows in `chunks`, and the row counts of the Parquet `files`. None includes skipped non-data lines.
 */
export function checkRowBalance(rowsRead: number | undefined, chunks: ChunkSpan[], files: StagedFile[]): void {
  const rowsConverted = chunks.reduce((sum, { rows }) => sum + rows, 0)
  if (rowsRead !== rowsConverted)
    throw createInternalError(`Cannot commit: ${rowsRead ?? 'not all'} rows were read, and ${rowsConverted} were converted`)
  const rowsWritten = chunks.map(() => 0)
  for (const file of files) rowsWritten[file.chunk - 1] = (rowsWritten[file.chunk - 1] ?? 0) + countFileRows(file)
  for (const [i, written = 0] of rowsWritten.entries()) {
    const { rows = 0, rejectedRows = 0, droppedRows = 0 } = chunks[i] ?? {}
    if (rows === written + rejectedRows + droppedRows) continue
    const outcome = `${written} were written, ${rejectedRows} rejected and ${droppedRows} dropped by the hook`
    throw createInternalError(`Cannot commit: chunk ${i + 1} has ${rows} input rows, but ${outcome}`)
  }
}

/** Returns the total number of rows that the `badRows` option or a zod schema rejected, summed over the per-chunk counts `chunks`. */
export function countRejectedRows(chunks: ChunkSpan[]): number {
  return chunks.reduce((sum, { rejectedRows }) => sum + rejectedRows, 0)
}
