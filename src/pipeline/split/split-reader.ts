import { getMappedSize } from '../../columns/memory.ts'
import { BatchReader, type InferenceState } from '../../csv/batch-reader.ts'
import { BUFFER_BYTES } from '../../csv/dialect.ts'
import { findNextLine, findWholeLinesEnd, isLineBreak, LF } from '../../csv/records/lines.ts'
import { ChecksumSet, sampleRows } from '../../csv/records/record-checksums.ts'
import { getRemainingSegments, type Limits, type TokenizerPosition } from '../../csv/records/tokenize.ts'
import type { Segment } from '../../csv/records/tokens.ts'
import { asCsvhiveError, CsvhiveError } from '../../error.ts'
import { type Digest, extendDigest, NO_BYTES_DIGEST } from '../../input/digest.ts'
import { localStore } from '../../storage/local/store.ts'
import type { Plan } from '../plan/plan.ts'
import { isTokenizationValid, type RangeTokenization, type Split, type SplitBoundary, type TextRange, type Tokenization } from './split.ts'

/** The state of the split (a byte range of the input) that a worker is reading, from its tokenization to its last batch of rows. */
interface CurrentSplit {
  tokenization: Tokenization
  layout: number
  /** The ranges of the text buffer that remain to be parsed, one per input file. */
  segments: Segment[]
  limits: Limits
  /** Whether all rows of the byte range fit in one batch, whose field offsets are already known and need not be computed again. */
  isTokenized: boolean
  rowsLeft: number
  batchesLeft: number
}

/** Reads one split (a byte range of the input) at a time on a worker: loads its text, tokenizes it, and provides its rows in batches. */
export class SplitReader {
  readonly batch: BatchReader
  readonly #plan: Plan
  readonly #text: Uint8Array
  #current: CurrentSplit | undefined
  /** The most recently used set of checksums of records that the dataset already contains, with its index in `plan.loadedChecksums`. */
  #checksumCache: { index: number; checksums: ChecksumSet } | undefined

  /** `plan` specifies how to parse the input. `text` is the buffer for input text, in shared memory if the main thread fills it. */
  constructor(plan: Plan, text: Uint8Array = new Uint8Array(new ArrayBuffer(getMappedSize(BUFFER_BYTES)), 0, BUFFER_BYTES)) {
    this.#plan = plan
    this.#text = text
    this.batch = new BatchReader(plan, text)
  }

  /**
   * Reads and tokenizes `split` (a byte range of the input), up to the input's row `limit`. `boundary` is the position of its first record.
   * If that is undefined, it is guessed, and a `CsvhiveError`, which a wrong guess may cause, makes this return undefined.
   */
  async tokenizeSplit(split: Split, boundary: SplitBoundary | undefined, limit: number): Promise<Tokenization | undefined> {
    this.#current = undefined
    const segments: Segment[] = []
    for (const range of split.ranges) segments.push(await this.#loadRange(range))
    const { layout } = this.#plan.sources[split.ranges[0].source]
    if (boundary)
      return this.#tokenizeSegments(
        split,
        layout,
        segments.with(0, { ...segments[0], line: boundary.line, afterGap: boundary.afterGap }),
        limit - boundary.rows,
        false,
      )
    try {
      return this.#tokenizeSegments(
        split,
        layout,
        segments.with(0, this.#guessStart(split, layout, segments[0])),
        Number.POSITIVE_INFINITY,
        true,
      )
    } catch (error) {
      if (error instanceof CsvhiveError) return undefined
      throw error
    }
  }

  async #loadRange({ source, from, to, bufferOffset, final }: TextRange): Promise<Segment> {
    const { name, line, file } = this.#plan.sources[source]
    const text = this.#text
    let end = bufferOffset + to - from
    if (file?.path !== undefined) {
      const handle = await localStore.open(file.path)
      await handle
        .read(text.subarray(bufferOffset, end), file.textAt + from)
        .catch((error: unknown) => Promise.reject(asCsvhiveError(error, `read ${name}`)))
        .finally(handle.close)
    }
    if (!final) end = findWholeLinesEnd(text, bufferOffset, end)
    else if (end > bufferOffset && !isLineBreak(text[end - 1])) text[end++] = LF
    return { source: name, start: bufferOffset, end, line, afterGap: false, final }
  }

  /**
   * Returns the buffer range `segment`, trimmed to the guessed start of the first record at or after the input offset `from`. The guess
   * tokenizes the preceding text from its first line start, with the CSV format at index `layout`. If that line is inside a quoted field,
   * the later records are still correct, so the guess is wrong only if a field is longer than the preceding text.
   */
  #guessStart({ ranges: [range], from }: Split, layout: number, segment: Segment): Segment {
    const isAtSourceStart = range.from === this.#plan.sources[range.source].start
    const limits = { rows: this.#plan.sizes.batchRows, boundary: range.bufferOffset + from - range.from, maxSizeRecordOffset: -1 }
    let rest = { ...segment, start: isAtSourceStart ? segment.start : findNextLine(this.#text, segment.start, segment.end) }
    do [rest] = getRemainingSegments([rest], this.batch.tokenize(layout, [rest], limits))
    while (this.batch.tokens.rows === limits.rows)
    return rest
  }

  /**
   * Tokenizes the buffer ranges `segments` up to the input offset `to`, or to `maxRows` rows. If the rows exceed one batch, they are only
   * counted, and `readNextBatch` tokenizes them again.
   */
  #tokenizeSegments(
    { ranges, to, maxSizeRecordOffset }: Split,
    layout: number,
    segments: Segment[],
    maxRows: number,
    guessed: boolean,
  ): Tokenization {
    const { batchRows } = this.#plan.sizes
    const [first, last] = [ranges[0], ranges[ranges.length - 1]]
    const limits = {
      rows: batchRows,
      boundary: last.bufferOffset + to - last.from,
      maxSizeRecordOffset: maxSizeRecordOffset === undefined ? -1 : last.bufferOffset + maxSizeRecordOffset - last.from,
    }
    let [rest, rows, batchCount, isFull] = [segments, 0, 0, true]
    const rangeTokenizations = ranges.map((): RangeTokenization => ({ rowCount: 0, samples: [] }))
    for (; isFull && rows < maxRows; batchCount++) {
      const stop = this.batch.tokenize(layout, rest, { ...limits, rows: Math.min(batchRows, maxRows - rows) })
      const firstRange = ranges.length - rest.length
      this.#recordBatch(ranges.slice(firstRange), segments.slice(firstRange), rangeTokenizations.slice(firstRange))
      rest = getRemainingSegments(rest, stop)
      rows += this.batch.tokens.rows
      isFull = this.batch.tokens.rows === batchRows
    }
    const [{ start: stopOffset, end, line, afterGap, final }] = rest
    const endRangeIndex = rows === maxRows ? ranges.length - rest.length : ranges.length - 1
    const toSourceOffset = (range: TextRange, bufferOffset: number): number =>
      Math.min(range.from + bufferOffset - range.bufferOffset, range.to)
    const computeRangeDigest = (range: TextRange, i: number): Digest => {
      const stop = range.bufferOffset + (range === last ? toSourceOffset(last, stopOffset) : range.to) - range.from
      return this.#plan.sources[range.source].file && this.#plan.needsDigests
        ? extendDigest(NO_BYTES_DIGEST, this.#text.subarray(segments[i].start, stop))
        : NO_BYTES_DIGEST
    }
    const tokenization = {
      ranges: rangeTokenizations,
      digests: ranges.map(computeRangeDigest),
      start: { offset: toSourceOffset(first, segments[0].start), afterGap: segments[0].afterGap, guessed },
      end: {
        range: endRangeIndex,
        offset: toSourceOffset(ranges[endRangeIndex], stopOffset),
        afterGap,
        lines: line - segments[endRangeIndex].line,
      },
      rows,
      complete: rows === maxRows || stopOffset >= limits.boundary || (final && stopOffset >= end),
    }
    const batchesLeft = batchCount === 1 ? 1 : Math.ceil(rows / batchRows)
    // At the limit, the lines after the last row are not part of the input.
    if (rows === maxRows) limits.boundary = stopOffset
    this.#current = { tokenization, layout, segments, limits, isTokenized: batchCount === 1, rowsLeft: rows, batchesLeft }
    return tokenization
  }

  /**
   * Adds the row counts and sampled record checksums of the batch just tokenized to `tokenizations`. That list, the input byte `ranges` and
   * their buffer ranges `segments` are parallel arrays, starting at the range in which the batch starts.
   */
  #recordBatch(ranges: TextRange[], segments: Segment[], tokenizations: RangeTokenization[]): void {
    const { tokens } = this.batch
    for (const [i, { segment, rowsEnd }] of tokens.segments.entries()) {
      const rows = { from: tokens.segments[i - 1]?.rowsEnd ?? 0, to: rowsEnd, offsetShift: ranges[i].from - ranges[i].bufferOffset }
      tokenizations[i].rowCount += rows.to - rows.from
      if (rows.to === rows.from || !this.#plan.needsDigests) continue
      const isAtEdge = ranges[i].final || ranges[i].from <= this.#plan.sources[ranges[i].source].start
      tokenizations[i].samples.push(...sampleRows(tokens, rows, isAtEdge))
      const loadedRow = this.#getLoadedChecksums(ranges[i].source)?.findRow(tokens, rows) ?? -1
      if (loadedRow >= 0) tokenizations[i].loadedLine ??= segment.line - segments[i].line + tokens.lines[loadedRow]
    }
  }

  #getLoadedChecksums(sourceIndex: number): ChecksumSet | undefined {
    const index = this.#plan.sources[sourceIndex].loadedChecksumsIndex
    if (index === undefined) return undefined
    if (this.#checksumCache?.index !== index) this.#checksumCache = { index, checksums: new ChecksumSet(this.#plan.loadedChecksums[index]) }
    return this.#checksumCache.checksums
  }

  /**
   * Sets the first line and row numbers of the tokenized text from `boundary`, its verified start. Returns false if the text must be
   * tokenized again, because it started elsewhere, is incomplete, or may exceed the row `limit`.
   */
  setBoundary(boundary: SplitBoundary, limit: number): boolean {
    if (!this.#current || !isTokenizationValid(this.#current.tokenization, boundary, limit)) return false
    this.#current.segments[0].line = boundary.line
    this.batch.rowsBefore = boundary.rows
    return true
  }

  setInferenceState(inferenceState: InferenceState): void {
    this.batch.setInferenceState(inferenceState, this.#plan.frozen?.conversions[this.batch.layout.delimiterIndex])
  }

  get hasEnded(): boolean {
    return this.#current === undefined
  }

  /**
   * Advances to the next batch of rows. `isFirst` is true for the first batch of a byte range of the input. The batches of one range have
   * equal sizes, so that none produces a tiny row group.
   */
  readNextBatch(isFirst: boolean): void {
    const current = this.#current as CurrentSplit
    if (!isFirst) this.batch.rowsBefore += this.batch.tokens.rows
    if (!current.isTokenized) {
      // The last batch's limit is one row too high, so that tokenizing continues to the split's end.
      const rows = current.batchesLeft > 1 ? Math.ceil(current.rowsLeft / current.batchesLeft) : current.rowsLeft + 1
      const stop: TokenizerPosition = this.batch.tokenize(current.layout, current.segments, { ...current.limits, rows })
      current.segments = getRemainingSegments(current.segments, stop)
      current.rowsLeft -= this.batch.tokens.rows
    }
    if (--current.batchesLeft === 0) this.#current = undefined
  }
}
