import { type Column, getSlots, sliceColumn, takeRows } from '../columns/column.ts'
import { materializeColumn } from '../columns/copy.ts'
import { formatDecimal } from '../columns/decimal-text.ts'
import { fromFloat16 } from '../columns/float16.ts'
import { divideInt64, division, loadBigInt, loadInt64 } from '../columns/int64.ts'
import { DAY_MS, formatDate, formatTime, formatTimestamp } from '../columns/iso-text.ts'
import { asBuffer, createView } from '../columns/memory.ts'
import { getByteWidth, isNested, type NestedType, unitDigits } from '../columns/types.ts'
import { CsvhiveError } from '../error.ts'
import { PreciseDate } from './precise-date.ts'
import { zipRecords } from './records.ts'
import { createStringReader } from './text-reader.ts'

/** Selects the JavaScript representation of the types that have more than one. */
export interface ValueStyle {
  int64: 'bigint' | 'number'
  /**
   * The JavaScript representation of timestamps. For a value with sub-millisecond digits, `date` throws and `precise-date` returns a Date
   * subclass that keeps them.
   */
  timestamps: 'date' | 'precise-date' | 'text'
}

type SlotReader<T = unknown> = (slot: number) => T

/** The choice of JavaScript representations that loses no digits: bigints for 64-bit integers, and text for timestamps. */
export const LOSSLESS_STYLE: ValueStyle = { int64: 'bigint', timestamps: 'text' }

const MAX_DATE_MS = 8.64e15

/**
 * Returns a JavaScript value for each row of `column`. `style` selects the representation of 64-bit integers and timestamps. Rows never
 * share an object. Throws if a value would lose digits.
 */
export function toValues(column: Column, style: ValueStyle): unknown[] {
  const values = new Array(column.length).fill(null)
  createValuesReader(column, style)(0, column.length, values, 0)
  return values
}

/** Writes the values of rows `from` to `to` (exclusive) into `target`, starting at `targetIndex`. */
export type ValuesReader = (from: number, to: number, target: unknown[], targetIndex: number) => void

/**
 * Returns a function that converts a range of rows of `column` to JavaScript values, in the representations that `style` selects. A
 * dictionary entry that converts to a primitive is converted only once.
 */
export function createValuesReader(column: Column, style: ValueStyle): ValuesReader {
  const { type } = column
  if (isNested(type)) {
    return (from, to, target, targetIndex) => {
      for (const value of convertNestedValues(sliceColumn(column, from, to), type, style)) target[targetIndex++] = value
    }
  }
  const read = createSlotReader(column, style)
  const slots = getSlots(column)
  const isObject = type.kind === 'binary' || type.kind === 'fixed' || (isDateOrTimestamp(column) && style.timestamps !== 'text')
  if (isObject || column.size >= column.length - column.nulls)
    return (from, to, target, targetIndex) => readSlotValues(slots.subarray(from, to), read, target, targetIndex)
  const cache = new Array(column.size + 1).fill(undefined)
  cache[0] = null
  return (from, to, target, targetIndex) => readCachedSlotValues(slots.subarray(from, to), read, cache, target, targetIndex)
}

/** Returns true if every 64-bit integer in `column`, at any depth, is a safe integer. */
export function fitsNumber(column: Column): boolean {
  return canReadAllValues(column, (leaf) => (is64BitInteger(leaf) && !hasOnlySmallIntegers(leaf) ? createNumberReader(leaf) : undefined))
}

/** Returns true if every 64-bit integer stored in the column is at least 0 and below 2^52. It reads only the high 32-bit words. */
function hasOnlySmallIntegers({ bytes, size }: Column): boolean {
  const view = createView(bytes)
  let bits = 0
  for (let offset = 4; offset < size * 8; offset += 8) bits |= view.getInt32(offset, true)
  return bits >>> 20 === 0
}

/** Returns true if a Date can represent every date and timestamp in `column` exactly, at any depth. */
export function fitsDate(column: Column): boolean {
  return canReadAllValues(column, (leaf) => (isDateOrTimestamp(leaf) ? createMillisecondReader(leaf) : undefined))
}

const is64BitInteger = ({ type }: Column): boolean => type.kind === 'int64' || type.kind === 'uint64'
const isDateOrTimestamp = ({ type }: Column): boolean => type.kind === 'date' || type.kind === 'timestamp'

/**
 * Returns true if every value of `column` converts to a number other than NaN, which marks a lossy conversion. `createReader` returns the
 * converter for each non-nested column within `column`, or undefined to skip that column.
 */
function canReadAllValues(column: Column, createReader: (leaf: Column) => SlotReader<number> | undefined): boolean {
  if (isNested(column.type)) return materializeColumn(column).children.every((child) => canReadAllValues(child, createReader))
  const read = createReader(column)
  if (!read) return true
  const slots = getSlots(column)
  for (let row = 0; row < slots.length; row++) if (slots[row] >= 0 && Number.isNaN(read(slots[row]))) return false
  return true
}

function readSlotValues(slots: Int32Array, read: SlotReader, target: unknown[], targetIndex: number): void {
  for (let row = 0; row < slots.length; row++) target[targetIndex + row] = slots[row] < 0 ? null : read(slots[row])
}

/**
 * Calls `read` for each value index in `slots`, and writes the results to `target` from `targetIndex`. Results are cached at `cache[slot +
 * 1]`, and `cache[0]` is null. Values outside `slots` may be invalid and are never read.
 */
function readCachedSlotValues(slots: Int32Array, read: SlotReader, cache: unknown[], target: unknown[], targetIndex: number): void {
  for (let row = 0; row < slots.length; row++) {
    const slot = slots[row]
    if (cache[slot + 1] === undefined) cache[slot + 1] = read(slot)
    target[targetIndex + row] = cache[slot + 1]
  }
}

function convertNestedValues(column: Column, type: NestedType, style: ValueStyle): unknown[] {
  if (type.kind === 'struct') {
    const slots = getSlots(column)
    const members = column.children.map((child) => toValues(takeRows(child, slots), style))
    const names = type.fields.map((field) => field.name)
    return zipRecords(names, members, slots.length).map((record, row) => (slots[row] < 0 ? null : record))
  }
  const lists = materializeColumn(column)
  const { starts, ends, children } = lists
  const mapRows = (read: SlotReader): unknown[] => Array.from(getSlots(lists), (slot) => (slot < 0 ? null : read(slot)))
  if (type.kind === 'list') {
    const items = toValues(children[0], style)
    return mapRows((slot) => items.slice(starts[slot], ends[slot]))
  }
  const [keys, values] = children[0].children.map((child) => toValues(child, style))
  return mapRows((slot) => new Map(keys.slice(starts[slot], ends[slot]).map((key, i) => [key, values[starts[slot] + i]])))
}

/**
 * Returns a function that takes the index of a value stored in the non-nested `column`, and returns it as a JavaScript value. `style`
 * selects the representation of 64-bit integers and timestamps.
 */
export function createSlotReader(column: Column, style: ValueStyle): SlotReader {
  const { type, bytes, starts, ends } = column
  const view = createView(bytes)
  const width = getByteWidth(type)
  if (is64BitInteger(column) && style.int64 === 'number')
    return createCheckedReader(column, createNumberReader(column), 'a number', 'a bigint')
  if (type.kind === 'timestamp' && style.timestamps === 'precise-date') {
    const ticksPerMillisecond = 10 ** (unitDigits[type.unit] - 3)
    const nanosecondsPerTick = 1e6 / ticksPerMillisecond
    return (slot) => PreciseDate.create(divideInt64(view, slot * 8, ticksPerMillisecond), division.remainder * nanosecondsPerTick)
  }
  if (isDateOrTimestamp(column) && style.timestamps !== 'text') {
    const read = createCheckedReader(column, createMillisecondReader(column), 'a Date', 'text')
    return (slot) => new Date(read(slot))
  }
  switch (type.kind) {
    case 'boolean':
      return (slot) => bytes[slot] !== 0
    case 'int8':
      return (slot) => view.getInt8(slot)
    case 'int16':
      return (slot) => view.getInt16(slot * 2, true)
    case 'int32':
      return (slot) => view.getInt32(slot * 4, true)
    case 'int64':
      return (slot) => view.getBigInt64(slot * 8, true)
    case 'uint8':
      return (slot) => bytes[slot]
    case 'uint16':
      return (slot) => view.getUint16(slot * 2, true)
    case 'uint32':
      return (slot) => view.getUint32(slot * 4, true)
    case 'uint64':
      return (slot) => view.getBigUint64(slot * 8, true)
    case 'float16':
      return (slot) => fromFloat16(view.getUint16(slot * 2, true))
    case 'float32':
      return (slot) => view.getFloat32(slot * 4, true)
    case 'float64':
      return (slot) => view.getFloat64(slot * 8, true)
    case 'decimal':
      return (slot) => formatDecimal(loadBigInt(view, slot * width, width), type.scale)
    case 'string':
      return createStringReader(column)
    case 'binary':
      return (slot) => new Uint8Array(bytes.subarray(starts[slot], ends[slot]))
    case 'fixed':
      return (slot) => new Uint8Array(bytes.subarray(slot * width, (slot + 1) * width))
    case 'uuid':
      return (slot) => formatUuid(asBuffer(bytes).toString('hex', slot * 16, slot * 16 + 16))
    case 'date':
      return (slot) => formatDate(view.getInt32(slot * 4, true))
    case 'time':
      return (slot) => formatTime(width === 4 ? view.getInt32(slot * 4, true) : loadInt64(view, slot * 8), type.unit)
    case 'timestamp':
      return (slot) => formatTimestamp(view.getBigInt64(slot * 8, true), type.unit, type.zone !== undefined)
    default:
      return () => null
  }
}

function formatUuid(hex: string): string {
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-${hex.slice(12, 16)}-${hex.slice(16, 20)}-${hex.slice(20)}`
}

/**
 * Wraps `read`, which converts values of `column`, so that it throws instead of returning NaN. The error says that the value would lose
 * digits as `representation`, and suggests `alternative`.
 */
function createCheckedReader(column: Column, read: SlotReader<number>, representation: string, alternative: string): SlotReader<number> {
  return (slot) => {
    const value = read(slot)
    if (!Number.isNaN(value)) return value
    throw new CsvhiveError(
      'SCHEMA',
      `${createSlotReader(column, LOSSLESS_STYLE)(slot)} cannot be ${representation} without losing digits. Read it as ${alternative}.`,
    )
  }
}

/** Returns a reader of 64-bit integers as numbers. The reader returns NaN for a value that is not a safe integer. */
function createNumberReader({ type, bytes }: Column): SlotReader<number> {
  const view = createView(bytes)
  const min = type.kind === 'uint64' ? 0 : Number.MIN_SAFE_INTEGER
  return (slot) => {
    const value = loadInt64(view, slot * 8)
    return value >= min && value <= Number.MAX_SAFE_INTEGER ? value : Number.NaN
  }
}

/** Returns a reader of dates and timestamps as epoch milliseconds. The reader returns NaN if a Date cannot represent the value. */
function createMillisecondReader({ type, bytes }: Column): SlotReader<number> {
  const view = createView(bytes)
  const checkDateRange = (ms: number): number => (Math.abs(ms) <= MAX_DATE_MS ? ms : Number.NaN)
  if (type.kind !== 'timestamp') return (slot) => checkDateRange(view.getInt32(slot * 4, true) * DAY_MS)
  const ticksPerMillisecond = 10 ** (unitDigits[type.unit] - 3)
  return (slot) => {
    const ms = divideInt64(view, slot * 8, ticksPerMillisecond)
    return division.remainder === 0 ? checkDateRange(ms) : Number.NaN
  }
}
