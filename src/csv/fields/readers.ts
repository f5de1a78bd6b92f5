import { roundsToValue } from '../../columns/digits.ts'
import { loadBigInt, storeInt64 } from '../../columns/int64.ts'
import { type DataType, getByteWidth } from '../../columns/types.ts'
import { scanBoolean, scanYesOrNo } from '../records/words.ts'
import { POWERS_OF_TEN } from './double.ts'
import { scanNumber } from './number.ts'
import { computeDouble, scaledWords, scaleNumber } from './number-value.ts'
import { losesDigitsAsDouble, MAX_INT64_TAIL_DIGITS } from './precision.ts'
import { classifyField, parseBoolean, type Scanner, scanDate } from './scanner.ts'
import { scanTimeOfDay } from './time-of-day.ts'
import * as T from './type-flags.ts'

/**
 * The state for parsing one column's CSV fields: the input text (`bytes`) and the output values (`words` and `view`, which share memory).
 */
export interface ColumnBuffer {
  scanner: Scanner
  bytes: Uint8Array
  words: Int32Array
  view: DataView
  /** The size in bytes of one output value. It and the other type parameters are copied here so that property accesses stay monomorphic. */
  width: number
  precision: number
  scale: number
  signed: boolean
  zoned: boolean
  nanosPerUnit: number
}

/**
 * Parses the field `buffer.bytes[start, end)` and stores it as the output value at index `slot`. Returns its type inference bits, or 0 if
 * it does not fit the column's type exactly.
 */
export type FieldReader = (buffer: ColumnBuffer, start: number, end: number, slot: number) => number

/** Creates the state with which a `FieldReader` parses fields in `bytes` using `scanner`, and stores values of `type` in `words`. */
export function makeColumnBuffer(type: DataType, scanner: Scanner, bytes: Uint8Array, words: Int32Array): ColumnBuffer {
  return {
    scanner,
    bytes,
    words,
    view: new DataView(words.buffer),
    width: getByteWidth(type),
    precision: type.kind === 'decimal' ? type.precision : 0,
    scale: type.kind === 'decimal' ? type.scale : 0,
    signed: !type.kind.startsWith('uint'),
    zoned: 'zone' in type && type.zone !== undefined,
    nanosPerUnit: 'unit' in type ? { ms: 1e6, us: 1000, ns: 1 }[type.unit] : 0,
  }
}

const readers: Partial<Record<DataType['kind'], FieldReader>> = {
  boolean: readBoolean,
  int8: readInteger,
  int16: readInteger,
  int32: readInteger,
  int64: readInteger,
  uint8: readInteger,
  uint16: readInteger,
  uint32: readInteger,
  uint64: readInteger,
  float32: readFloat32,
  float64: readFloat64,
  decimal: readDecimal,
  date: readDate,
  time: readTime,
  timestamp: readTimestamp,
  uuid: readUuid,
}

/** Returns the function that parses a CSV field as `type`, or undefined if `type` has none, as for strings. */
export function getFieldReader(type: DataType): FieldReader | undefined {
  return readers[type.kind]
}

const scaledView = new DataView(scaledWords.buffer)

function readBoolean({ scanner, bytes, view }: ColumnBuffer, start: number, end: number, slot: number): number {
  const parsed = parseBoolean(scanner, bytes, start, end)
  const value = parsed < 0 ? scanYesOrNo(bytes, start, end) : parsed
  view.setUint8(slot, value)
  // Fields such as 1 and yes fit a declared boolean column, but their type flags prevent a column from being inferred as boolean.
  return value < 0 ? 0 : scanBoolean(bytes, start, end) < 0 ? classifyField(scanner, bytes, start, end) : T.BOOLEAN
}

function readInteger(buffer: ColumnBuffer, start: number, end: number, slot: number): number {
  const { bytes, words, width, signed } = buffer
  const scan = buffer.scanner.number
  const typeFlags = scanNumber(scan, bytes, start, end)
  if (!typeFlags || typeFlags & T.NOT_FINITE) return 0
  if (
    scan.exponent !== 0 ||
    typeFlags & T.EXCEEDS_INT64 ||
    (scan.tailDigits > 0 && (width < 8 || !signed)) ||
    scan.tailDigits > MAX_INT64_TAIL_DIGITS
  ) {
    return scaleNumber(scan, bytes, start, end, 0, 20) && storeInteger(buffer, loadBigInt(scaledView, 0, 16), slot) ? typeFlags : 0
  }
  const { sign } = scan
  if (width === 8 && signed)
    return storeInt64(words, slot, sign * scan.head, POWERS_OF_TEN[scan.tailDigits], sign * scan.tail) ? typeFlags : 0
  return storeInteger(buffer, sign * scan.head, slot) ? typeFlags : 0
}

function storeInteger({ view, width, signed }: ColumnBuffer, value: number | bigint, slot: number): boolean {
  const limit = 2 ** (width * 8 - (signed ? 1 : 0))
  if (value >= limit || value < (signed ? -limit : 0)) return false
  if (width === 8) view.setBigInt64(slot * 8, BigInt(value), true)
  // A value narrower than 4 bytes overwrites the following slots, which are written later.
  else view.setInt32(slot * width, Number(value), true)
  return true
}

function readFloat64({ scanner, bytes, view }: ColumnBuffer, start: number, end: number, slot: number): number {
  const scan = scanner.number
  const typeFlags = scanNumber(scan, bytes, start, end)
  if (!typeFlags || (typeFlags & (T.UNSAFE_INTEGER | T.INEXACT) && losesDigitsAsDouble(scan, bytes, start, end))) return 0
  view.setFloat64(slot * 8, computeDouble(scan, bytes, start, end), true)
  return typeFlags
}

function readFloat32({ scanner, bytes, view }: ColumnBuffer, start: number, end: number, slot: number): number {
  const scan = scanner.number
  const typeFlags = scanNumber(scan, bytes, start, end)
  if (!typeFlags) return 0
  const value = computeDouble(scan, bytes, start, end)
  const float32Value = Math.fround(value)
  view.setFloat32(slot * 4, float32Value, true)
  if (float32Value === value || typeFlags & T.NOT_FINITE) return typeFlags
  return roundsToValue(float32Value, value) ? typeFlags : 0
}

function readDecimal({ scanner, bytes, words, width, precision, scale }: ColumnBuffer, start: number, end: number, slot: number): number {
  const scan = scanner.number
  const typeFlags = scanNumber(scan, bytes, start, end)
  if (!typeFlags || typeFlags & T.NOT_FINITE) return 0
  const shift = scan.exponent + scale
  const unscaled = scan.tailDigits === 0 && shift >= 0 && shift <= 15 ? scan.head * POWERS_OF_TEN[shift] : Number.POSITIVE_INFINITY
  if (unscaled < POWERS_OF_TEN[Math.min(precision, 15)]) {
    const offset = (slot * width) / 4
    storeInt64(words, offset / 2, scan.sign * unscaled, 1, 0)
    for (let word = 2; word < width / 4; word++) words[offset + word] = words[offset + 1] >> 31
    return typeFlags
  }
  if (!scaleNumber(scan, bytes, start, end, scale, precision)) return 0
  for (let word = 0; word < width / 4; word++) words[(slot * width) / 4 + word] = scaledWords[word]
  return typeFlags
}

function readDate({ scanner, bytes, words }: ColumnBuffer, start: number, end: number, slot: number): number {
  const typeFlags = scanDate(scanner, bytes, start, end)
  const { days, seconds, nanos } = scanner.dateTime
  words[slot] = days
  return seconds !== 0 || nanos !== 0 || typeFlags & T.ZONED ? 0 : typeFlags
}

function readTimestamp(buffer: ColumnBuffer, start: number, end: number, slot: number): number {
  const { scanner, zoned } = buffer
  const { dateTime, toUtc } = scanner
  let typeFlags = scanDate(scanner, buffer.bytes, start, end)
  if (zoned && toUtc && typeFlags & T.LOCAL) typeFlags |= toUtc(dateTime)
  else if (!(typeFlags & (zoned ? T.ZONED : T.LOCAL))) return 0
  return storeTicks(buffer, dateTime.days * 86_400 + dateTime.seconds, slot) ? typeFlags : 0
}

function readTime(buffer: ColumnBuffer, start: number, end: number, slot: number): number {
  const { dateTime } = buffer.scanner
  const typeFlags = scanTimeOfDay(dateTime, buffer.bytes, start, end)
  return typeFlags && dateTime.offset === end && storeTicks(buffer, dateTime.seconds, slot) ? typeFlags : 0
}

function storeTicks({ scanner, words, width, nanosPerUnit }: ColumnBuffer, seconds: number, slot: number): boolean {
  const { nanos } = scanner.dateTime
  const ticksPerSecond = nanosPerUnit === 1000 ? 1e6 : nanosPerUnit === 1 ? 1e9 : 1000
  const ticks = nanos === 0 ? 0 : (nanos / nanosPerUnit) | 0
  if (ticks * nanosPerUnit !== nanos) return false
  if (width === 8) return storeInt64(words, slot, seconds, ticksPerSecond, ticks)
  words[slot] = seconds * ticksPerSecond + ticks
  return true
}

/** The value of each byte as a hexadecimal digit, or -1 if it is not one. */
const HEX_VALUES = Int8Array.from({ length: 256 }, (_, byte) => '0123456789abcdef'.indexOf(String.fromCharCode(byte).toLowerCase()))
const UUID_BYTE_OFFSETS = Uint8Array.of(0, 2, 4, 6, 9, 11, 14, 16, 19, 21, 24, 26, 28, 30, 32, 34)

function readUuid({ bytes, view }: ColumnBuffer, start: number, end: number, slot: number): number {
  if (end - start !== 36 || (bytes[start + 8] ^ 45) | (bytes[start + 13] ^ 45) | (bytes[start + 18] ^ 45) | (bytes[start + 23] ^ 45))
    return 0
  let signBits = 0
  for (let i = 0; i < 16; i++) {
    const offset = start + UUID_BYTE_OFFSETS[i]
    const byte = (HEX_VALUES[bytes[offset]] << 4) | HEX_VALUES[bytes[offset + 1]]
    view.setUint8(slot * 16 + i, byte)
    signBits |= byte
  }
  return signBits < 0 ? 0 : T.IRREGULAR
}
