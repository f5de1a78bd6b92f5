import { type Column, makeColumn } from '../../columns/column.ts'
import { createScratchBuffer } from '../../columns/memory.ts'
import type { Conversion } from '../fields/convert.ts'
import type { PlainRows } from '../records/plain-rows.ts'
import { allocateArenaWords, arenaInt8, arenaInt32 } from './arena.ts'
import { ColumnDecoder } from './column-decoder.ts'
import { cursors, ROW_MASK, skipField, tile, tileBytes } from './tile.ts'

/** The state of a field whose value has been decoded. The other states are `NULL`, and `DEFERRED` (left for the general parsers). */
const DECODED = 0
const NULL = -1
const DEFERRED = 1

const slots = createScratchBuffer(Int32Array)

/**
 * The base class of fast decoders for 64-bit values in one text format. A field in any other format is saved for the general field parsers.
 * So is the first field of each variant of the format (such as each digit count), because only those parsers do type inference.
 */
export abstract class ValueDecoder extends ColumnDecoder {
  readonly conversion: Conversion
  /**
   * The index of this column's first value in `arenaFloat64`, the decoders' shared output buffer viewed as 64-bit elements. `statesOffset`
   * is the index in `arenaInt8` of the first row's state (decoded, null, or not yet parsed).
   */
  readonly valuesOffset: number
  readonly statesOffset: number
  nulls = 0

  constructor(source: PlainRows, conversion: Conversion) {
    super(source)
    const rows = source.starts.length
    this.conversion = conversion
    this.valuesOffset = allocateArenaWords(rows * 2) / 2
    this.statesOffset = allocateArenaWords(rows / 4) * 4
    arenaInt8.fill(DECODED, this.statesOffset, this.statesOffset + rows)
  }

  /**
   * Skips the field at `offset` in `row`, which `readTile` could not decode. An empty field is null. Any other is saved to be parsed later.
   */
  skipUndecodedField(row: number, offset: number): void {
    const isNull = tileBytes[offset] === tile.delimiter
    arenaInt8[this.statesOffset + tile.first + row] = isNull ? NULL : DEFERRED
    if (isNull) {
      cursors[row & ROW_MASK] = offset + 1
      this.nulls++
    } else this.skipAndDefer(row, offset)
  }

  /**
   * Skips the field at `offset` in `row`, and saves it for the general field parsers. If `readTile` has also decoded the field,
   * `buildColumn` verifies that both values are equal.
   */
  skipAndDefer(row: number, offset: number): void {
    cursors[row & ROW_MASK] = offset
    this.deferField(row, offset, skipField(row))
  }

  /**
   * Returns the complete column: the values from `readTile`, merged with `parsed`, the general parsers' values for the row indexes `rows`.
   * Returns undefined if both produced a value for a row and the values differ.
   */
  buildColumn(parsed: Column, rows: Int32Array): Column | undefined {
    const parsedWords = new Int32Array(parsed.bytes.buffer, parsed.bytes.byteOffset, parsed.size * 2)
    for (const [i, row] of rows.entries()) {
      const slot = parsed.index ? parsed.index[i] : i
      const offset = (this.valuesOffset + row) * 2
      const low = parsedWords[Math.max(slot, 0) * 2]
      const high = parsedWords[Math.max(slot, 0) * 2 + 1]
      if (arenaInt8[this.statesOffset + row] === DECODED && (slot < 0 || arenaInt32[offset] !== low || arenaInt32[offset + 1] !== high))
        return undefined
      arenaInt8[this.statesOffset + row] = slot < 0 ? NULL : DECODED
      this.nulls += slot >>> 31
      arenaInt32[offset] = low
      arenaInt32[offset + 1] = high
    }
    const { length } = this.source.starts
    const bytes = new Uint8Array(arenaInt32.buffer, this.valuesOffset * 8, length * 8)
    const index = this.nulls ? fillIndex(this.statesOffset, slots(length)) : null
    return makeColumn(parsed.type, length, { index, nulls: this.nulls, bytes, repeats: false })
  }
}

function fillIndex(statesOffset: number, index: Int32Array): Int32Array {
  const state = arenaInt8
  for (let row = 0; row < index.length; row++) index[row] = row | state[statesOffset + row]
  return index
}
