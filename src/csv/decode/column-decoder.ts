import { copySpan } from '../../columns/copy.ts'
import { createScratchBuffer } from '../../columns/memory.ts'
import type { FieldSpans } from '../records/fields.ts'
import type { PlainRows } from '../records/plain-rows.ts'
import { allocateArenaWords, arena, arenaInt32 } from './arena.ts'
import { cursors, findByte, lastQuotedField, ROW_MASK, rowOffsetDeltas, skipField, tile, tileBytes, tileView } from './tile.ts'

/**
 * Decodes one column of a set of CSV rows, one cache-sized group of rows (a tile) at a time. Each subclass is optimized for one kind of
 * field, such as numbers or text.
 */
export abstract class ColumnDecoder {
  readonly source: PlainRows
  /** The number of fields that this decoder has saved for the general field parsers to parse later. `getDeferredFields` returns them. */
  deferredCount = 0
  #lastDeferred = 0
  /** True if every field passed to `locateField` so far was unquoted, so that its text is exactly as in the CSV file. */
  verbatim = true
  /** The start and end offsets in `source.bytes` of the text of the field last passed to `locateField`. `end` < `start` means null. */
  start = 0
  end = 0

  constructor(source: PlainRows) {
    this.source = source
  }

  /** Decodes this column's field in each row of the tile, the group of CSV rows that is currently copied to `tileBytes`. */
  abstract readTile(): void

  /**
   * Sets `this.start` and `this.end` to the byte range in `source.bytes` of a field's text, without its quotes. The field is the one that
   * `skipField` has just skipped in `row`, from `offset` to `end` in `tileBytes`.
   */
  locateField(row: number, offset: number, end: number): void {
    const shift = rowOffsetDeltas[row & ROW_MASK]
    if (tileBytes[offset] !== tile.quote) {
      this.start = offset + shift
      this.end = (end > offset ? end : offset - 1) + shift
      return
    }
    this.verbatim = false
    this.start = offset + 1 + shift
    this.end = end - 1 + shift
    if (lastQuotedField.hasQuotes && end !== tile.misaligned) this.#copyToSpare(offset + 1, end - 1, true)
  }

  /**
   * Copies `tileBytes[offset, end)` to the unused space at `source.freeOffset`, so that the original CSV row is not modified, and sets
   * `this.start` and `this.end` to the copy. With `unescapeQuotes`, each doubled quote is copied as one quote.
   */
  #copyToSpare(offset: number, end: number, unescapeQuotes: boolean): void {
    const { source } = this
    let targetOffset = source.freeOffset
    this.start = targetOffset
    while (offset < end) {
      const length = (unescapeQuotes ? Math.min(findByte(tile.quote, offset, 8) + 1, end) : end) - offset
      copySpan(tileView, offset, length, source.view, targetOffset)
      targetOffset += length
      offset += length + 1
    }
    this.end = targetOffset
    source.bytes[targetOffset] = 0
    source.freeOffset = targetOffset + 1
  }

  /**
   * Saves a field for the general field parsers to parse later. It is the field that `skipField` has just skipped in `row`, from `offset`
   * to `end` in `tileBytes`.
   */
  deferField(row: number, offset: number, end: number): void {
    const { freeOffset } = this.source
    this.locateField(row, offset, end)
    // The batch's text is no longer in cache when the parsers run, so deferred fields are copied to contiguous memory.
    if (this.start !== freeOffset && this.end > this.start && end !== tile.misaligned)
      this.#copyToSpare(this.start - rowOffsetDeltas[row & ROW_MASK], this.end - rowOffsetDeltas[row & ROW_MASK], false)
    const entry = arena.top - 4
    arenaInt32[entry] = this.#lastDeferred
    arenaInt32[entry + 1] = tile.first + row
    arenaInt32[entry + 2] = this.start
    arenaInt32[entry + 3] = this.end
    arena.top = this.#lastDeferred = entry
    this.deferredCount++
  }

  /**
   * Returns the fields that were saved to be parsed later, and the row index of each. The arrays are valid until the next call on any
   * decoder.
   */
  getDeferredFields(): { fields: FieldSpans; rows: Int32Array } {
    const rows = deferredRows(this.deferredCount)
    const starts = deferredStarts(this.deferredCount)
    const ends = deferredEnds(this.deferredCount)
    readDeferredEntries(this.#lastDeferred, rows, starts, ends)
    return { fields: { bytes: this.source.bytes, starts, ends, verbatim: this.verbatim }, rows }
  }
}

const deferredRows = createScratchBuffer(Int32Array)
const deferredStarts = createScratchBuffer(Int32Array)
const deferredEnds = createScratchBuffer(Int32Array)

function readDeferredEntries(entry: number, rows: Int32Array, starts: Int32Array, ends: Int32Array): void {
  for (let i = rows.length - 1; i >= 0; i--, entry = arenaInt32[entry]) {
    rows[i] = arenaInt32[entry + 1]
    starts[i] = arenaInt32[entry + 2]
    ends[i] = arenaInt32[entry + 3]
  }
}

/** Skips the fields of a column that is not requested. */
export class SkipDecoder extends ColumnDecoder {
  readTile(): void {
    for (let row = 0; row < tile.rows; row++) skipField(row)
  }
}

/** Records the span of each field's text, without parsing the text. */
export class TextColumnDecoder extends ColumnDecoder {
  readonly #starts: number
  readonly #ends: number
  readonly #inlineSearchBytes: number

  constructor(source: PlainRows, typicalLength: number) {
    super(source)
    this.#starts = allocateArenaWords(source.starts.length)
    this.#ends = allocateArenaWords(source.starts.length)
    this.#inlineSearchBytes = typicalLength > 12 ? 0 : 16
  }

  readTile(): void {
    const { rows, first } = tile
    const starts = (this.#starts + first) | 0
    const ends = (this.#ends + first) | 0
    const inlineSearchBytes = this.#inlineSearchBytes | 0
    const cursor = cursors
    const spans = arenaInt32
    for (let row = 0; row < rows; row++) {
      const offset = cursor[row & ROW_MASK]
      this.locateField(row, offset, skipField(row, inlineSearchBytes))
      spans[(starts + row) | 0] = this.start
      spans[(ends + row) | 0] = this.end
    }
  }

  getFieldSpans(): FieldSpans {
    const { bytes, starts } = this.source
    const getArenaArray = (offset: number): Int32Array => arenaInt32.subarray(offset, offset + starts.length)
    return { bytes, starts: getArenaArray(this.#starts), ends: getArenaArray(this.#ends) }
  }
}
