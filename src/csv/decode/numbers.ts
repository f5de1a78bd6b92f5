import { storeInt64 } from '../../columns/int64.ts'
import { findFirstSetByte } from '../../columns/zero-bytes.ts'
import type { Conversion } from '../fields/convert.ts'
import { findNonDigits, HEAD_LIMIT, parseDigitWord } from '../fields/digits.ts'
import { MAX_DECIMAL_EXPONENT, POWERS_OF_TEN, toDouble } from '../fields/double.ts'
import type { PlainRows } from '../records/plain-rows.ts'
import { allocateArenaWords, arenaFloat64, arenaInt32 } from './arena.ts'
import { cursors, ROW_MASK, TILE_ROWS, tile, tileBytes, tileView } from './tile.ts'
import { ValueDecoder } from './value-decoder.ts'

const PLUS = 43
const MINUS = 45
const ZERO = 48
const LOWERCASE_E = 101
/**
 * The number of possible shapes. A shape is an integer that describes how a number is written: its digit counts before and after the
 * decimal separator (5 bits each), a bit for a leading zero, and a bit for a trailing zero (float64) or an unsafe integer (int64).
 */
const SHAPE_COUNT = 32 * 32 * 4
/**
 * The number of digits of the largest int64. A field with more digits, or with this many and a leading 9, may overflow, so it is left to
 * the general number parser.
 */
const INT64_DIGITS = 19
const NINE = 57

/**
 * For each row, the value of the leading digits (at most 15) of its number, which is `(head * 10^tailDigits + tail) * 10^exponent`. `tail`
 * is the value of the remaining digits. Both `head` and `tail` carry the sign.
 */
const heads = new Float64Array(TILE_ROWS)
const tails = new Int32Array(TILE_ROWS)
/**
 * For each row's number, `exponent * 16 + tailDigits`: its power of ten, and the count of its trailing digits that are stored in `tails`.
 */
const scales = new Int32Array(TILE_ROWS)

/**
 * Decodes fields like -123 in an int64 column. In a float64 column it also decodes fields like -12.5 and 1.25e-7, if a double is certain to
 * preserve their digits. A second loop computes the values, because a combined loop is too long for V8 to inline its calls.
 */
export class NumberDecoder extends ValueDecoder {
  readonly #isFloat: boolean
  /**
   * The index in `arenaInt32` of a bit set with one bit for each number format (digit counts, leading and trailing zero) seen in the
   * column.
   */
  readonly #shapesOffset: number
  /**
   * The largest order of magnitude (integer digit count + exponent) among the column's numbers in scientific notation. `#minMagnitude` is
   * the smallest (exponent - fraction digit count).
   */
  #maxMagnitude = -MAX_DECIMAL_EXPONENT
  #minMagnitude = MAX_DECIMAL_EXPONENT

  constructor(source: PlainRows, conversion: Conversion) {
    super(source, conversion)
    this.#isFloat = conversion.type.kind === 'float64'
    this.#shapesOffset = allocateArenaWords(SHAPE_COUNT / 32)
    arenaInt32.fill(0, this.#shapesOffset, this.#shapesOffset + SHAPE_COUNT / 32)
  }

  readTile(): void {
    this.#readDigits(this.#isFloat ? this.conversion.decimalSeparator : -1)
    if (this.#isFloat) storeFloats(tile.rows, this.valuesOffset + tile.first)
    else storeIntegers(tile.rows, this.valuesOffset + tile.first)
  }

  #readDigits(decimalSeparator: number): void {
    const bytes = tileBytes
    const view = tileView
    const cursor = cursors
    const arenaWords = arenaInt32
    const powers = POWERS_OF_TEN
    const rowHeads = heads
    const rowTails = tails
    const rowScales = scales
    const { rows, delimiter, quote } = tile
    const shapesOffset = this.#shapesOffset
    for (let row = 0; row < rows; row++) {
      const offset = cursor[row & ROW_MASK]
      const quoteLength = bytes[offset] === quote ? 1 : 0
      const minus = ((bytes[(offset + quoteLength) | 0] ^ MINUS) - 1) >>> 31
      const digitsStart = (offset + quoteLength + minus) | 0
      let end = digitsStart
      let fractionStart = 0
      let head = 0
      let tail = 0
      let tailDigits = 0
      for (;;) {
        const word = view.getInt32(end, true)
        const nonDigits = findNonDigits(word)
        if (nonDigits === 0 && head < HEAD_LIMIT) {
          head = head * 1e4 + parseDigitWord(word, 4)
          end = (end + 4) | 0
          continue
        }
        const count = nonDigits === 0 ? 4 : findFirstSetByte(nonDigits)
        const value = parseDigitWord(word, count)
        if (head < HEAD_LIMIT) head = head * powers[count] + value
        else {
          tail = (Math.imul(tail, INTEGER_POWERS[count]) + value) | 0
          tailDigits = (tailDigits + count) | 0
        }
        end = (end + count) | 0
        if (nonDigits === 0) continue
        if (fractionStart !== 0 || bytes[end] !== decimalSeparator) break
        fractionStart = end = (end + 1) | 0
      }
      const scale = fractionStart === 0 ? 0 : (end - fractionStart) | 0
      const integerDigits = ((fractionStart === 0 ? end : fractionStart - 1) - digitsStart) | 0
      let shape = (integerDigits << 7) | (scale << 2) | ((((bytes[digitsStart] ^ ZERO) - 1) >>> 31) << 1)
      rowHeads[row & ROW_MASK] = head * (1 - 2 * minus)
      rowTails[row & ROW_MASK] = Math.imul(tail, 1 - 2 * minus)
      rowScales[row & ROW_MASK] = tailDigits - (scale << 4)
      if (integerDigits === 0 || end === fractionStart || tailDigits > 8 || integerDigits + scale > 31) shape = -1
      else if (decimalSeparator < 0) {
        if (integerDigits > 15)
          shape =
            integerDigits > INT64_DIGITS || (integerDigits === INT64_DIGITS && bytes[digitsStart] === NINE)
              ? -1
              : shape | (head * powers[tailDigits] + tail > Number.MAX_SAFE_INTEGER ? 1 : 0)
      } else {
        if ((bytes[end] | 32) === LOWERCASE_E) {
          shape = this.#readExponent(row, end, shape)
          end = cursor[row & ROW_MASK]
        } else if (integerDigits + scale > 15 && (integerDigits > 13 || head >= powers[17 - tailDigits])) shape = -1
        shape |= ((bytes[(end - 1) | 0] ^ ZERO) - 1) >>> 31
      }
      if (shape < 0 || bytes[(end + quoteLength) | 0] !== delimiter || (quoteLength === 1 && bytes[end] !== quote)) {
        rowHeads[row & ROW_MASK] = rowTails[row & ROW_MASK] = rowScales[row & ROW_MASK] = 0
        this.skipUndecodedField(row, offset)
        continue
      }
      cursor[row & ROW_MASK] = (end + quoteLength + 1) | 0
      if ((arenaWords[(shapesOffset + (shape >> 5)) | 0] & (1 << shape)) === 0) {
        arenaWords[shapesOffset + (shape >> 5)] |= 1 << shape
        this.skipAndDefer(row, offset)
      }
    }
  }

  /**
   * Parses the exponent (such as e-7) at `offset` in `row`, and advances the row's read position. `shape` packs the digit counts of the
   * mantissa. Returns the packed format of the whole number, with an integer digit count of 0 so that it differs from that of any number
   * without an exponent, or -1 to leave the field to the general parser.
   */
  #readExponent(row: number, offset: number, shape: number): number {
    const sign = tileBytes[(offset + 1) | 0]
    const minus = ((sign ^ MINUS) - 1) >>> 31
    const signed = minus | (((sign ^ PLUS) - 1) >>> 31)
    const word = tileView.getInt32((offset + 1 + signed) | 0, true)
    const count = findFirstSetByte(findNonDigits(word) | 0x10000000)
    const power = Math.imul(parseDigitWord(word, count), 1 - 2 * minus)
    const magnitude = (shape >> 7) + power
    const scale = (shape >> 2) & 31
    cursors[row & ROW_MASK] = (offset + 1 + signed + count) | 0
    if (count === 0 || shape & 2 || Math.abs(power) > MAX_DECIMAL_EXPONENT - 32) return -1
    scales[row & ROW_MASK] += power << 4
    if (magnitude > this.#maxMagnitude || power - scale < this.#minMagnitude) {
      // The parsers must see each field that extends the range of magnitudes, so the shapes with an exponent are marked as unseen.
      this.#maxMagnitude = Math.max(this.#maxMagnitude, magnitude)
      this.#minMagnitude = Math.min(this.#minMagnitude, power - scale)
      arenaInt32[this.#shapesOffset] = 0
    }
    return (signed << 4) | (Math.min(scale, 2) << 2)
  }
}

const INTEGER_POWERS = Int32Array.from({ length: 32 }, (_, digits) => 10 ** digits)

function storeIntegers(rowCount: number, outputOffset: number): void {
  const arena = arenaInt32
  const rowHeads = heads
  const rowTails = tails
  const rowScales = scales
  const powers = INTEGER_POWERS
  for (let row = 0; row < rowCount; row++)
    storeInt64(arena, (outputOffset + row) | 0, rowHeads[row & ROW_MASK], powers[rowScales[row & ROW_MASK] & 15], rowTails[row & ROW_MASK])
}

function storeFloats(rowCount: number, outputOffset: number): void {
  const values = arenaFloat64
  const rowHeads = heads
  const rowTails = tails
  const rowScales = scales
  for (let row = 0; row < rowCount; row++) {
    const head = rowHeads[row & ROW_MASK]
    const scale = rowScales[row & ROW_MASK]
    let value = toDouble(head, rowTails[row & ROW_MASK], scale & 15, scale >> 4)
    if (Number.isNaN(value))
      value = Number(`${head}${String(Math.abs(rowTails[row & ROW_MASK]) + INTEGER_POWERS[scale & 15]).slice(1)}e${scale >> 4}`)
    values[(outputOffset + row) | 0] = value
  }
}
