import { copyArray } from '../../columns/copy.ts'
import { type Allocator, allocateBytes, allocateWords } from '../../columns/memory.ts'
import type { Tokens } from './tokens.ts'

/** The original text and location of a range of rows, copied out of their batch. */
export interface Records {
  text: Uint8Array
  starts: Int32Array
  ends: Int32Array
  lines: Float64Array
  /** The name of each input that the rows come from, with the index of its first row (`from`). */
  sources: { from: number; source: string }[]
}

/** Copies the text and locations of rows `from` to `to` (exclusive) into memory obtained from `allocate`. */
export function copyRecords({ cursor, starts, ends, lines, segments }: Tokens, from: number, to: number, allocate: Allocator): Records {
  const firstOffset = starts[from]
  const { buffer, byteOffset } = allocate((to - from) * 8)
  const records: Records = {
    lines: new Float64Array(buffer, byteOffset, to - from),
    text: copyArray(cursor.bytes.subarray(firstOffset, ends[to - 1]), allocate),
    starts: allocateWords(to - from, allocate),
    ends: allocateWords(to - from, allocate),
    sources: [],
  }
  let row = from
  for (const { segment, rowsEnd } of segments) {
    const end = Math.min(rowsEnd, to)
    if (row < end) records.sources.push({ from: row - from, source: segment.source })
    for (; row < end; row++) {
      records.starts[row - from] = starts[row] - firstOffset
      records.ends[row - from] = ends[row] - firstOffset
      records.lines[row - from] = segment.line + lines[row]
    }
  }
  return records
}

/** Returns a view of rows `from` to `to` (exclusive), without copying. */
export function sliceRecords({ text, starts, ends, lines, sources }: Records, from: number, to: number): Records {
  const shifted = sources.map(({ source, from: firstRow }) => ({ source, from: firstRow - from }))
  return { text, starts: starts.subarray(from, to), ends: ends.subarray(from, to), lines: lines.subarray(from, to), sources: shifted }
}

/** Returns a copy of the records with its own `text`, `starts`, `ends` and `lines`. */
export function cloneRecords({ text, starts, ends, lines, sources }: Records): Records {
  const [firstOffset] = starts
  const rebaseOffsets = (offsets: Int32Array): Int32Array => offsets.map((offset) => offset - firstOffset)
  return {
    text: copyArray(text.subarray(firstOffset, ends.at(-1)), allocateBytes),
    starts: rebaseOffsets(starts),
    ends: rebaseOffsets(ends),
    lines: lines.slice(),
    sources,
  }
}
