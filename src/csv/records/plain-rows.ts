import { asBuffer } from '../../columns/memory.ts'
import { type FieldSpan, getField } from './fields.ts'
import { splitRow } from './record-shape.ts'
import type { Syntax } from './syntax.ts'
import { FAILING, isRejected, type Tokens } from './tokens.ts'

/** The delimiter byte of rewritten rows if the dialect has no suitable single-byte delimiter. It never occurs in UTF-8. */
const FALLBACK_DELIMITER = 0xf5
const FALLBACK_QUOTE = 0xf6

/**
 * Rows in the normalized form that the column decoders require: one field per column, a single-byte delimiter, and quotes only around a
 * whole field, with inner quotes doubled. Most rows of a file already have this form.
 */
export interface PlainRows {
  bytes: Uint8Array
  view: DataView
  delimiter: number
  quote: number
  starts: Int32Array
  ends: Int32Array
  /** The offset at which the unused part of the buffer starts. Rows that must be rewritten in normalized form are appended there. */
  freeOffset: number
}

/**
 * Returns rows `from` to `to` of `tokens` unmodified, and the indexes of those that must be rewritten as simple CSV before decoding,
 * because of their dialect, an escape or an Excel formula. `freeOffset` is the start of the buffer's unused region.
 */
export function createPlainRows(
  tokens: Tokens,
  from: number,
  to: number,
  freeOffset: number,
): { rows: PlainRows; irregularRows: number[] } {
  const { bytes, view, syntax } = tokens.cursor
  const starts = tokens.starts.subarray(from, to)
  const ends = tokens.ends.subarray(from, to)
  const delimiter = (syntax.isPlain && syntax.delimiter[0]) || FALLBACK_DELIMITER
  const rows = { bytes, view, delimiter, quote: syntax.quote < 0 ? FALLBACK_QUOTE : syntax.quote, starts, ends, freeOffset }
  if (!syntax.isPlain) return { rows, irregularRows: [...starts.keys()] }
  const formulaRows = tokens.cursor.unwrapsFormulas ? findFormulaRows(rows) : []
  return { rows, irregularRows: [...new Set([...findEscapedRows(rows, syntax), ...formulaRows])] }
}

const FORMULA_PREFIX = Buffer.from('="')

/** Returns the indexes of the rows in which a field may start with =". Native `indexOf` is many times faster than a loop. */
function findFormulaRows({ bytes, starts, ends, delimiter, quote }: PlainRows): number[] {
  const matchingRows: number[] = []
  const text = asBuffer(bytes.subarray(0, ends.at(-1)))
  const firstQuote = text.indexOf(quote, starts[0])
  for (let row = 0, offset = firstQuote < 0 ? -1 : text.indexOf(FORMULA_PREFIX, Math.max(starts[0], firstQuote - 1)); offset >= 0; ) {
    while (ends[row] < offset) row++
    const fieldStart = offset > starts[row] && bytes[offset - 1] === quote ? offset - 1 : offset
    const opensField = fieldStart === starts[row] || (fieldStart > starts[row] && bytes[fieldStart - 1] === delimiter)
    if (opensField) matchingRows.push(row)
    offset = text.indexOf(FORMULA_PREFIX, opensField ? ends[row] : offset + 2)
  }
  return matchingRows
}

function findEscapedRows({ bytes, starts, ends }: PlainRows, syntax: Syntax): number[] {
  const matchingRows: number[] = []
  const text = asBuffer(bytes.subarray(0, ends.at(-1)))
  for (let row = 0, offset = 0; syntax.escape >= 0 && offset >= 0 && row < starts.length; row++) {
    if (offset <= starts[row]) offset = text.indexOf(syntax.escape, starts[row])
    if (offset >= 0 && offset < ends[row]) matchingRows.push(row)
  }
  return matchingRows
}

/**
 * Rewrites each of the `rows` listed in `irregularRows` as simple CSV (one field per column, doubled quotes) at `rows.freeOffset`. A
 * rejected row is written as nulls, so it does not affect type inference. `from` is the index in `tokens` of the first of `rows`.
 */
export function rewriteIrregularRows(rows: PlainRows, irregularRows: number[], tokens: Tokens, from: number): void {
  if (irregularRows.length === 0) return
  const { cursor } = tokens
  if (rows.starts.buffer === tokens.starts.buffer) [rows.starts, rows.ends] = [rows.starts.slice(), rows.ends.slice()]
  let offset = rows.freeOffset
  for (const row of irregularRows) {
    splitRow(tokens, from + row)
    rows.starts[row] = offset
    const isFailing = tokens.faults[from + row] & FAILING
    for (let column = 0; column < cursor.width; column++) {
      if (!isRejected(tokens, from + row) && (!isFailing || tokens.declared?.has(column)))
        offset = writeField(rows, offset, getField(cursor, column))
      rows.bytes[offset++] = rows.delimiter
    }
    rows.ends[row] = offset - 1
  }
  rows.freeOffset = offset
}

function writeField({ bytes: target, delimiter, quote }: PlainRows, offset: number, { bytes, start, end }: FieldSpan): number {
  let writeOffset = offset
  let needsQuotes = end === start
  for (let i = start; i < end && !needsQuotes; i++) {
    const byte = bytes[i]
    needsQuotes = byte === delimiter || byte === quote
    target[writeOffset++] = byte
  }
  if (!needsQuotes) return writeOffset
  target[offset++] = quote
  for (let i = start; i < end; i++) {
    target[offset++] = bytes[i]
    if (bytes[i] === quote) target[offset++] = quote
  }
  target[offset] = quote
  return offset + 1
}
