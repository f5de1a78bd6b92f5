import type { RecordSample } from '../../csv/records/record-checksums.ts'
import { type Digest, joinDigests, NO_BYTES_DIGEST } from '../../input/digest.ts'
import type { Plan } from '../plan/plan.ts'

// A split is `splitBytes` of the sources' concatenated text, and owns the lines that start in it. The offsets of the splits depend only on
// the plan and the sizes of the sources, never on the workers.

/** A byte offset in the text of the source at index `source`. */
export interface TextPosition {
  source: number
  offset: number
}

/** The verified start of the first line of a split (a byte range that one worker parses), with the state needed to read from there. */
export interface SplitBoundary extends TextPosition {
  /** The byte offset at which a worker's range of the input nominally begins. It may be mid-line, before the range's first line. */
  boundary: number
  line: number
  afterGap: boolean
  /** The number of data rows before this position, across all input files. */
  rows: number
  /** The checksum of the input file's data before this position. Meaningful only for an uncompressed, untranscoded file. */
  digest: Digest
}

/** The bytes `from` to `to` of one input's text, which are placed at `bufferOffset` in a worker's buffer. */
export interface TextRange {
  source: number
  from: number
  to: number
  bufferOffset: number
  /** Whether this byte range reaches the end of its input file. */
  final: boolean
}

/**
 * A byte range of the concatenated inputs that one worker parses. It has one range per input, and all but the last reach the input's end.
 */
export interface Split {
  ranges: TextRange[]
  /** The byte offset at which the split (a worker's share of the input) starts, in the first input file that it covers. */
  from: number
  to: number
  /** The position at which the next split (a byte range of the input) starts. */
  next: TextPosition
  /** The offset of a record for which the maximum record size has already been read, in the last input file of this byte range. */
  maxSizeRecordOffset?: number
}

/** The row count and sampled record checksums of one byte range of one input file. */
export interface RangeTokenization {
  rowCount: number
  samples: RecordSample[]
  /** The line of the first record that an earlier build already wrote to the dataset, relative to the first line of this byte range. */
  loadedLine?: number
}

/** The result of dividing a split (a byte range of the input) into records. It does not depend on absolute line and row numbers. */
export interface Tokenization {
  /** The byte offset at which tokenizing started, whether it follows a blank or empty row (`afterGap`), and whether it was guessed. */
  start: { offset: number; afterGap: boolean; guessed: boolean }
  /**
   * Where tokenizing stopped: the index of the per-file byte `range`, the `offset` in that file, and the number of `lines` read in that
   * range. It is the last range unless the row limit was reached.
   */
  end: { range: number; offset: number; afterGap: boolean; lines: number }
  rows: number
  ranges: RangeTokenization[]
  /** The checksum of the tokenized text of each per-file byte range. Meaningful only for uncompressed, untranscoded files. */
  digests: Digest[]
  /** Whether the text that was read contains all of the last record. If false, more text must be read and tokenized. */
  complete: boolean
}

/** Returns the position of the first data row of `sources[source]`. `rows` is the number of rows in the inputs before it. */
export function getSourceStart({ sources }: Plan, source: number, rows: number): SplitBoundary {
  const { start = 0, line = 0 } = sources[source] ?? {}
  return { source, offset: start, boundary: start, line, afterGap: false, rows, digest: NO_BYTES_DIGEST }
}

/**
 * Returns true if a worker's tokenization, possibly from a guessed `start`, equals what tokenizing from the verified position `boundary`
 * would give. `limit` is the row limit of the whole input.
 */
export function isTokenizationValid({ start, rows, complete }: Tokenization, boundary: SplitBoundary, limit: number): boolean {
  // A tokenization from a guessed start ignores `limit`, so it is invalid if it reaches `limit`.
  return (
    complete &&
    start.offset === boundary.offset &&
    start.afterGap === boundary.afterGap &&
    !(start.guessed && boundary.rows + rows >= limit)
  )
}

/**
 * Returns each input file's checksum up to the end of the text just tokenized. `digests` has that text's checksum per file, and the first
 * is joined with the checksum of the data before the position `start`.
 */
export function computeChecksumsAfter(start: SplitBoundary, { digests }: Tokenization): Digest[] {
  return digests.with(0, joinDigests(start.digest, digests[0]))
}

/**
 * Returns the position at which reading continues after a split (a byte range of the input) that begins at `start` and has the valid
 * `tokenization`. If the row `limit` is reached, the position directly follows the last row.
 */
export function computeNextBoundary(
  plan: Plan,
  { ranges, next }: Split,
  start: SplitBoundary,
  tokenization: Tokenization,
  limit: number,
): SplitBoundary {
  const { end } = tokenization
  const { source, from } = ranges[end.range]
  const rows = start.rows + tokenization.rows
  if (next.source !== source && rows < limit) return getSourceStart(plan, next.source, rows)
  const line = (end.range === 0 ? start.line : plan.sources[source].line) + end.lines
  const boundary = rows < limit ? next.offset : end.range === 0 ? start.boundary : from
  return {
    source,
    offset: end.offset,
    boundary,
    line,
    afterGap: end.afterGap,
    rows,
    digest: computeChecksumsAfter(start, tokenization)[end.range],
  }
}
