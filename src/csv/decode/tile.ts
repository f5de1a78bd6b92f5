import { copySpan } from '../../columns/copy.ts'
import { PADDING } from '../../columns/memory.ts'
import { findFirstSetByte, findZeroBytes } from '../../columns/zero-bytes.ts'
import { MAX_COLUMNS, MAX_WINDOW_BYTES } from '../dialect.ts'
import type { PlainRows } from '../records/plain-rows.ts'

// A tile is a copy of as many rows as stay in cache while each column decoder reads them. Each row has a cursor at its next field, and a
// delimiter instead of its line break. The buffers are constants, for the reason given in columns/tile.ts.

export const TILE_ROWS = 2048
/** A bit mask that keeps a row index below `TILE_ROWS`, the length of the per-row arrays, so that V8 omits the bounds check. */
export const ROW_MASK = TILE_ROWS - 1
const TILE_BYTES = 1 << 18
/**
 * The minimum number of bytes per column in a tile (a group of CSV rows decoded together). A table with many columns gets larger tiles,
 * because each column's decoder state is reloaded for every tile.
 */
const TILE_BYTES_PER_COLUMN = 1024

/** The buffer that holds a copy of the CSV rows being decoded. It fits the longest allowed row. Untouched pages use no physical memory. */
const memory = new ArrayBuffer(2 * MAX_WINDOW_BYTES + 4 * MAX_COLUMNS + 2 * PADDING)
export const tileBytes = new Uint8Array(memory)
export const tileView = new DataView(memory)
const tileBuffer = Buffer.from(memory)

export const cursors = new Int32Array(TILE_ROWS)
export const rowEnds = new Int32Array(TILE_ROWS)
/** For each row copied to `tileBytes`, the number to add to an offset in that copy to get the offset in the original CSV bytes. */
export const rowOffsetDeltas = new Int32Array(TILE_ROWS)

export const tile = {
  rows: 0,
  /** The index, among all the rows to decode, of the first row that is currently copied to `tileBytes`. */
  first: 0,
  delimiter: 0,
  quote: 0,
  /**
   * A sentinel offset in `tileBytes`, after the last row. A row's read position is set past it if a field is missing or has irregular
   * quotes.
   */
  misaligned: 0,
}

/** Returns a 32-bit word with the current CSV delimiter in each byte, for comparing four bytes at a time. */
export function getDelimiterWord(): number {
  return Math.imul(tile.delimiter, 0x01010101)
}

/**
 * Copies the next cache-sized group of rows of `source`, from index `firstRow`, into `tileBytes` for the column decoders to read.
 * `columnCount` is the expected number of fields per row.
 */
export function fillTile(source: PlainRows, firstRow: number, columnCount: number): void {
  const { delimiter, quote } = source
  const rows = copyRows(source, firstRow, Math.max(TILE_BYTES, columnCount * TILE_BYTES_PER_COLUMN))
  const misaligned = rowEnds[rows - 1] + 1
  // A cursor that has overrun its row finds an empty field here for each column, and every search finds a sentinel.
  const sentinelOffset = misaligned + columnCount + PADDING
  tileBytes.fill(delimiter, misaligned, sentinelOffset)
  tileBytes[sentinelOffset] = quote
  tileBytes[sentinelOffset + 1] = 0
  Object.assign(tile, { rows, first: firstRow, delimiter, quote, misaligned })
  terminateRows(rows, delimiter)
}

/**
 * Copies CSV rows from index `firstRow` into `tileBytes`, up to `maxBytes` but at least one row, and returns the row count. Rows separated
 * only by a line break are copied in one operation.
 */
function copyRows({ view, starts, ends }: PlainRows, firstRow: number, maxBytes: number): number {
  const maxRows = Math.min(TILE_ROWS, starts.length - firstRow)
  let rowCount = 0
  for (
    let offset = 0;
    rowCount < maxRows && (rowCount === 0 || offset + ends[firstRow + rowCount] - starts[firstRow + rowCount] <= maxBytes);
  ) {
    const start = starts[firstRow + rowCount]
    rowCount = indexContiguousRows(starts, ends, firstRow, rowCount, maxRows, start - offset, maxBytes)
    copySpan(view, start, rowEnds[rowCount - 1] - offset, tileView, offset)
    offset = rowEnds[rowCount - 1] + 1
  }
  return rowCount
}

function indexContiguousRows(
  starts: Int32Array,
  ends: Int32Array,
  firstRow: number,
  row: number,
  maxRows: number,
  shift: number,
  maxBytes: number,
): number {
  const cursor = cursors
  const rowEnd = rowEnds
  const rowShift = rowOffsetDeltas
  for (let start = starts[firstRow + row], end = ends[firstRow + row]; ; ) {
    cursor[row & ROW_MASK] = start - shift
    rowEnd[row & ROW_MASK] = end - shift
    rowShift[row & ROW_MASK] = shift
    if (++row === maxRows) return row
    start = starts[firstRow + row]
    if ((start - end) >>> 0 > 3) return row
    end = ends[firstRow + row]
    if (end - shift > maxBytes) return row
  }
}

function terminateRows(rowCount: number, delimiter: number): void {
  const bytes = tileBytes
  const ends = rowEnds
  for (let row = 0; row < rowCount; row++) bytes[ends[row & ROW_MASK]] = delimiter
}

/**
 * Appends to `target` the index of each row in `tileBytes` that the decoders did not consume exactly to its end. Such a row has too few or
 * too many fields, or irregular quotes.
 */
export function collectMisaligned(target: number[]): void {
  const { rows, first } = tile
  const cursor = cursors
  const ends = rowEnds
  for (let row = 0; row < rows; row++) if (cursor[row & ROW_MASK] !== ends[row & ROW_MASK] + 1) target.push(first + row)
}

/**
 * The number of bytes that `findByte` searches in a JavaScript loop before it calls the native `indexOf`, which is faster for long ranges.
 */
const INLINE_SEARCH_BYTES = 32

/**
 * Returns the offset of the first `byte` at or after `offset` in `tileBytes` (the CSV rows being decoded). It searches `inlineSearchBytes`
 * bytes in a loop and then calls the native `indexOf`.
 */
export function findByte(byte: number, offset: number, inlineSearchBytes: number = INLINE_SEARCH_BYTES): number {
  const pattern = Math.imul(byte, 0x01010101)
  const view = tileView
  for (const inlineEnd = (offset + inlineSearchBytes) | 0; offset < inlineEnd; offset = (offset + 4) | 0) {
    const matchBits = findZeroBytes(view.getInt32(offset, true) ^ pattern)
    if (matchBits !== 0) return (offset + findFirstSetByte(matchBits)) | 0
  }
  return tileBuffer.indexOf(byte, offset)
}

/** `hasQuotes` is true if the last quoted field that `skipField` skipped contains an escaped quote. */
export const lastQuotedField = { hasQuotes: false }

/**
 * Advances the read position of `row` past its next CSV field. Returns the offset of the delimiter after the field, or the sentinel
 * `tile.misaligned` if the field is missing or has irregular quotes. `inlineSearchBytes` is passed to `findByte`.
 */
export function skipField(row: number, inlineSearchBytes: number = INLINE_SEARCH_BYTES): number {
  const offset = cursors[row & ROW_MASK]
  let end =
    tileBytes[offset] === tile.quote ? findQuotedFieldEnd(offset, inlineSearchBytes) : findByte(tile.delimiter, offset, inlineSearchBytes)
  if (end > rowEnds[row & ROW_MASK]) end = tile.misaligned
  cursors[row & ROW_MASK] = end + 1
  return end
}

function findQuotedFieldEnd(offset: number, inlineSearchBytes: number): number {
  const { quote } = tile
  lastQuotedField.hasQuotes = false
  for (
    offset = findByte(quote, offset + 1, inlineSearchBytes) + 1;
    tileBytes[offset] === quote;
    offset = findByte(quote, offset + 1, 8) + 1
  )
    lastQuotedField.hasQuotes = true
  return tileBytes[offset] === tile.delimiter ? offset : tile.misaligned
}
