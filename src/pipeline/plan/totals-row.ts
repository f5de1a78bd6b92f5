import { MAX_WINDOW_BYTES } from '../../csv/dialect.ts'
import { makeProblem, type Problem } from '../../csv/problem.ts'
import { createCursor } from '../../csv/records/create-cursor.ts'
import { findWholeLinesEnd } from '../../csv/records/lines.ts'
import { describeSkippedLine } from '../../csv/records/non-data-lines.ts'
import type { RecordDialect } from '../../csv/records/syntax.ts'
import { addToSums, equalsSums, findTotalsCandidate, TOTALS_WINDOW_BYTES } from '../../csv/totals.ts'
import { readFully, type Source } from '../../input/source.ts'

/** The dialect and position of an input's table, needed to sum its columns and verify that its last row holds their totals. */
export interface SummedTable {
  dialect: RecordDialect
  width: number
  /** The byte offset of the table's first data row in the input's text. */
  start: number
  line: number
  /** The `limit` option: the maximum number of rows to read. A totals row past it is never read, so it needs no verification. */
  limit: number | undefined
}

/** An input's final row of column totals: its byte offset, and one problem to report for the row and for each line of notes below it. */
export interface TotalsRow {
  offset: number
  problems: Problem[]
}

const BLOCK_BYTES = 1 << 20
/**
 * The number of records past the `limit` option at which summing columns to verify a totals row stops. It allows for blank and skipped
 * lines, which do not count toward `limit`.
 */
const MAX_NON_DATA_RECORDS = 1 << 20

/**
 * Returns the totals row at the end of `tail`, which is the text of `source` from `tailOffset` on. A candidate row is verified by reading
 * all of `table` and comparing the sums.
 */
export async function findTotalsRow(
  source: Source,
  table: SummedTable,
  tail: Uint8Array,
  tailOffset: number,
): Promise<TotalsRow | undefined> {
  const windowIndex = Math.max(0, tail.length - TOTALS_WINDOW_BYTES, table.start - tailOffset)
  const candidate = findTotalsCandidate(tail.subarray(windowIndex), table.dialect, table.width)
  if (!candidate) return undefined
  const offset = tailOffset + windowIndex + candidate.start
  let [remaining, recordCount, line] = [offset - table.start, 0, table.line]
  let [buffer, filled] = [new Uint8Array(Math.min(BLOCK_BYTES, remaining)), 0]
  const reader = await source.open()
  try {
    await reader.skip(table.start)
    while (remaining > 0) {
      const count = await readFully(reader, buffer.subarray(filled, filled + remaining))
      if (count === 0) return undefined
      filled += count
      remaining -= count
      const end = remaining ? findWholeLinesEnd(buffer, 0, filled) : filled
      const isFinal = remaining === 0 || buffer.length >= MAX_WINDOW_BYTES
      const added = end
        ? addToSums(candidate, createCursor(buffer.subarray(0, end), table.dialect, isFinal, false, table.width))
        : undefined
      recordCount += added?.recordCount ?? 0
      line += added?.lineCount ?? 0
      if (recordCount > (table.limit ?? recordCount) + MAX_NON_DATA_RECORDS) return undefined
      const rest = buffer.subarray(added?.at ?? 0, filled)
      if (rest.length * 2 > buffer.length && buffer.length < MAX_WINDOW_BYTES) buffer = new Uint8Array(buffer.length * 4)
      buffer.set(rest)
      filled = rest.length
    }
  } finally {
    await reader.close()
  }
  if (!equalsSums(candidate, recordCount)) return undefined
  const problems = candidate.lines.flatMap((record, i) =>
    record ? [makeProblem('totals', source.name, { line: line + i, ...describeSkippedLine('totals'), record })] : [],
  )
  return { offset, problems }
}
