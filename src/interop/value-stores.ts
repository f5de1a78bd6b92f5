import { types } from 'node:util'
import { parseDecimal } from '../columns/decimal-text.ts'
import { roundsToValue } from '../columns/digits.ts'
import { fromFloat16, toFloat16 } from '../columns/float16.ts'
import { storeBigInt, storeInt64 } from '../columns/int64.ts'
import { DAY_MS, parseDate, parseTime, parseTimestamp } from '../columns/iso-text.ts'
import { asBuffer, createView } from '../columns/memory.ts'
import { type DataType, getByteWidth, isFloat, isInteger, type TimeUnit, unitDigits } from '../columns/types.ts'
import { PreciseDate } from './precise-date.ts'

/** Writes the non-null `value` at index `slot` of a column's buffer, and returns true if the column's type represents `value` exactly. */
type ValueStore = (value: unknown, slot: number) => boolean

const UUID_PATTERN = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i

/** Returns true if `value` is a Date from any realm. */
export function isDate(value: unknown): value is Date {
  return value instanceof Date || (typeof value === 'object' && types.isDate(value))
}

/** Returns a function that writes values of the fixed-width `type` into `bytes`. `bytes.byteOffset` must be 0. */
export function createValueStore(type: DataType, bytes: Uint8Array): ValueStore {
  const width = getByteWidth(type)
  if (isInteger(type)) return (width === 8 ? createInt64Store : createSmallIntegerStore)(bytes, type.kind.startsWith('int'), width)
  if (isFloat(type)) return createFloatStore(bytes, width)
  switch (type.kind) {
    case 'boolean':
      return (value, slot) => {
        bytes[slot] = value ? 1 : 0
        return typeof value === 'boolean'
      }
    case 'decimal':
      return createDecimalStore(createView(bytes), width, type.precision, type.scale)
    case 'date': {
      const storeDays = createSmallIntegerStore(bytes, true, 4)
      return (value, slot) =>
        isDate(value)
          ? storeDays(value.getTime() / DAY_MS, slot) && PreciseDate.getNanoseconds(value) === 0
          : typeof value === 'string' && storeDays(parseDate(value), slot)
    }
    case 'time': {
      const storeTicks = createValueStore({ kind: width === 4 ? 'int32' : 'int64' }, bytes)
      return (value, slot) => typeof value === 'string' && storeTicks(parseTime(value, type.unit), slot)
    }
    case 'timestamp':
      return createTimestampStore(bytes, type.unit, type.zone !== undefined)
    case 'uuid': {
      const buffer = asBuffer(bytes)
      return (value, slot) =>
        typeof value === 'string' && UUID_PATTERN.test(value) && buffer.write(value.replaceAll('-', ''), slot * 16, 'hex') > 0
    }
    case 'fixed':
      return (value, slot) => {
        if (!types.isUint8Array(value) || value.length !== width) return false
        bytes.set(value, slot * width)
        return true
      }
    default:
      return () => false
  }
}

function createSmallIntegerStore({ buffer, length }: Uint8Array, signed: boolean, width: number): ValueStore {
  const arrayTypes = signed ? [Int8Array, Int16Array, Int32Array] : [Uint8Array, Uint16Array, Uint32Array]
  const integers = new arrayTypes[Math.log2(width)](buffer as ArrayBuffer, 0, length / width)
  return (value, slot) => {
    const number = typeof value === 'bigint' ? Number(value) : value
    if (typeof number !== 'number') return false
    integers[slot] = number
    return integers[slot] === number
  }
}

function createInt64Store({ buffer, length }: Uint8Array, signed: boolean): ValueStore {
  const words = new Int32Array(buffer, 0, length / 4)
  const integers = signed ? new BigInt64Array(buffer, 0, length / 8) : new BigUint64Array(buffer, 0, length / 8)
  return (value, slot) => {
    if (Number.isSafeInteger(value)) return (signed || (value as number) >= 0) && storeInt64(words, slot, value as number, 1, 0)
    const integer = Number.isInteger(value) ? BigInt(value as number) : value
    if (typeof integer !== 'bigint') return false
    integers[slot] = integer
    return integers[slot] === integer
  }
}

function createFloatStore(bytes: Uint8Array, width: number): ValueStore {
  const view = createView(bytes)
  const storeFloat: ValueStore = (value, slot) => {
    if (typeof value !== 'number') return typeof value === 'bigint' && isExactDouble(value) && storeFloat(Number(value), slot)
    if (width === 8) {
      view.setFloat64(slot * 8, value, true)
      return true
    }
    if (width === 4) view.setFloat32(slot * 4, value, true)
    else view.setUint16(slot * 2, toFloat16(value), true)
    return preservesDigits(width === 4 ? Math.fround(value) : fromFloat16(toFloat16(value)), value)
  }
  return storeFloat
}

/** Returns true if a float64 represents `value` exactly. */
export function isExactDouble(value: bigint): boolean {
  const double = Number(value)
  return Number.isFinite(double) && BigInt(double) === value
}

/** Returns true if the narrower float `stored` preserves every decimal digit of `value`, as float32 does for 0.1. */
function preservesDigits(stored: number, value: number): boolean {
  if (Object.is(stored, value)) return true
  return !Number.isSafeInteger(value) && roundsToValue(stored, value)
}

function createDecimalStore(view: DataView, width: number, precision: number, scale: number): ValueStore {
  return (value, slot) => {
    const isNumeric = typeof value === 'string' || typeof value === 'number' || typeof value === 'bigint'
    const unscaled = isNumeric ? parseDecimal(String(value), precision, scale) : undefined
    if (unscaled !== undefined) storeBigInt(view, slot * width, width, unscaled)
    return unscaled !== undefined
  }
}

function createTimestampStore(bytes: Uint8Array, unit: TimeUnit, hasTimeZone: boolean): ValueStore {
  const words = new Int32Array(bytes.buffer, 0, bytes.length / 4)
  const storeTicks = createInt64Store(bytes, true)
  const ticksPerMillisecond = 10 ** (unitDigits[unit] - 3)
  return (value, slot) => {
    if (!isDate(value)) return typeof value === 'string' && storeTicks(parseTimestamp(value, unit, hasTimeZone), slot)
    const ms = value.getTime()
    const extraTicks = (PreciseDate.getNanoseconds(value) * ticksPerMillisecond) / 1e6
    return !Number.isNaN(ms) && Number.isInteger(extraTicks) && storeInt64(words, slot, ms, ticksPerMillisecond, extraTicks)
  }
}
