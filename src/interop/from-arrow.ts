import type * as arrow from 'apache-arrow'
import { type Batch, type Column, createNullColumn, makeColumn, offsetsToSpans, takeRows } from '../columns/column.ts'
import { concatColumns } from '../columns/copy.ts'
import { formatDecimal } from '../columns/decimal-text.ts'
import { loadBigInt, storeBigInt } from '../columns/int64.ts'
import { DAY_MS } from '../columns/iso-text.ts'
import { allocateBytes, asBytes, createView } from '../columns/memory.ts'
import { formatType, isSameType } from '../columns/type-names.ts'
import { type DataType, getByteWidth, isNested, type NestedType } from '../columns/types.ts'
import { CsvhiveError, quoteForMessage } from '../error.ts'
import { ArrowTypes, fromArrowSchema } from './from-arrow-schema.ts'
import { getUnmaterializedColumn } from './lazy-data.ts'

/** The numeric values of Arrow's DateUnit.MILLISECOND and, below, TimeUnit.SECOND. */
const DATE_IN_MS = 1
const SECOND = 0

/** The maximum length in bytes of a value that a Utf8View or BinaryView stores inline. */
const MAX_INLINE_VIEW_BYTES = 12

/** Converts an Arrow `batch` to csvhive's columns, which share its buffers where the two memory formats match. */
export function fromArrow(batch: arrow.RecordBatch): Batch {
  const fields = fromArrowSchema(batch.schema)
  const columns = fields.map(({ name, type }, i) => {
    try {
      const lazyColumn = getUnmaterializedColumn(batch.data.children[i])
      return lazyColumn && isSameType(lazyColumn.type, type) ? lazyColumn : convertData(batch.data.children[i], type)
    } catch (error) {
      throw error instanceof CsvhiveError ? new CsvhiveError(error.code, `Column ${quoteForMessage(name)} ${error.message}`) : error
    }
  })
  return { fields, columns, rows: batch.numRows }
}

/** Converts `data` to a column of `type`. Arrow has already sliced the values and offsets, so `data.offset` applies only to bitmaps. */
function convertData(data: arrow.Data, type: DataType): Column {
  if (data.length === 0 || data.nullCount === data.length || type.kind === 'null') return createNullColumn(type, data.length)
  const index = buildValidityIndex(data)
  if (data.typeId === ArrowTypes.Dictionary) return convertDictionary(data, type, index)
  return makeColumn(type, data.length, { index, ...buildPool(data, type, index) })
}

const getBit = (bitmap: Uint8Array, bitIndex: number): number => (bitmap[bitIndex >> 3] >> (bitIndex & 7)) & 1

function buildValidityIndex({ nullCount, nullBitmap, offset, length }: arrow.Data): Int32Array | null {
  if (nullCount <= 0 || !nullBitmap?.length) return null
  const index = new Int32Array(length)
  for (let row = 0; row < length; row++) index[row] = row | (getBit(nullBitmap, offset + row) - 1)
  return index
}

function convertDictionary(data: arrow.Data, type: DataType, validityIndex: Int32Array | null): Column {
  const parts = data.dictionary?.data.map((part) => convertData(part, type)) ?? []
  const pool = parts.length ? concatColumns(parts) : createNullColumn(type, 0)
  const rows = new Int32Array(data.length).fill(-1)
  for (let row = 0; row < rows.length; row++) {
    if (validityIndex && validityIndex[row] < 0) continue
    const key = Number(data.values[row])
    if (!(key >= 0 && key < pool.length)) throw new CsvhiveError('SCHEMA', `holds the key ${key}, which its dictionary does not have.`)
    rows[row] = key
  }
  return takeRows(pool, rows)
}

function buildPool(data: arrow.Data, type: DataType, index: Int32Array | null): Partial<Column> {
  if (isNested(type)) return buildNestedPool(data, type)
  const width = getByteWidth(type)
  if (width) return { bytes: convertFixedWidthValues(data, type, index).subarray(0, data.length * width) }
  if ([ArrowTypes.Utf8View, ArrowTypes.BinaryView].includes(data.typeId as never)) return buildViewPool(data, index)
  const { offsets, from, to } = normalizeOffsets(data)
  return { bytes: asBytes(data.values).subarray(from, to), ...offsetsToSpans(offsets) }
}

/**
 * Returns the value offsets of an Arrow string, binary or list array, rebased to start at 0, and the range `from` to `to` of bytes or child
 * rows that they cover. A sliced array thus excludes the content of the other rows.
 */
function normalizeOffsets({ valueOffsets, length, stride }: arrow.Data): { offsets: Int32Array; from: number; to: number } {
  const sourceOffsets: Int32Array | BigInt64Array =
    valueOffsets?.subarray(0, length + 1) ?? Int32Array.from({ length: length + 1 }, (_, row) => row * stride)
  const [from, to] = [Number(sourceOffsets[0]), Number(sourceOffsets[length])]
  if (to - from >= 2 ** 31) throw new CsvhiveError('LIMIT', 'holds over 2 GB in one batch. Slice the table.')
  if (from === 0 && sourceOffsets.BYTES_PER_ELEMENT === 4) return { offsets: sourceOffsets as Int32Array, from, to }
  const offsets = new Int32Array(length + 1)
  for (let row = 0; row <= length; row++) offsets[row] = Number(sourceOffsets[row]) - from
  return { offsets, from, to }
}

function buildNestedPool(data: arrow.Data, { kind, fields }: NestedType): Partial<Column> {
  if (kind === 'struct') return { children: fields.map((field, i) => convertChild(data.children[i], field.type, 0, data.length)) }
  const { offsets, from, to } = normalizeOffsets(data)
  return { children: [convertChild(data.children[0], fields[0].type, from, to)], ...offsetsToSpans(offsets) }
}

/**
 * Converts rows `from` to `to` of the Arrow child array `child` to a column of `type`. Missing rows become nulls, because Arrow's builders
 * omit the trailing nulls of a child.
 */
function convertChild(child: arrow.Data, type: DataType, from: number, to: number): Column {
  const availableRows = Math.max(0, Math.min(to, child.length) - from)
  const column = convertData(availableRows === child.length ? child : child.slice(from, availableRows), type)
  return availableRows === to - from ? column : concatColumns([column, createNullColumn(type, to - from - availableRows)])
}

function buildViewPool({ values, variadicBuffers, length }: arrow.Data, index: Int32Array | null): Partial<Column> {
  const views = asBytes(values)
  const view = createView(views)
  const offsets = new Int32Array(length + 1)
  const parts = Array.from({ length }, (_, row) => {
    const viewOffset = row * 16
    const size = index && index[row] < 0 ? 0 : view.getInt32(viewOffset, true)
    offsets[row + 1] = offsets[row] + size
    if (size <= MAX_INLINE_VIEW_BYTES) return views.subarray(viewOffset + 4, viewOffset + 4 + size)
    const start = view.getInt32(viewOffset + 12, true)
    return variadicBuffers[view.getInt32(viewOffset + 8, true)].subarray(start, start + size)
  })
  const bytes = allocateBytes(offsets[length])
  for (const [row, part] of parts.entries()) bytes.set(part, offsets[row])
  return { bytes, ...offsetsToSpans(offsets) }
}

function convertFixedWidthValues(data: arrow.Data, type: DataType, index: Int32Array | null): Uint8Array {
  const bytes = asBytes(data.values)
  const { unit } = data.type as { unit?: number }
  if (type.kind === 'boolean') return allocateBytes(data.length).map((_, row) => getBit(bytes, data.offset + row))
  if (type.kind === 'decimal') {
    const limit = 10n ** BigInt(type.precision)
    const checkPrecision = (value: bigint): bigint =>
      value < limit && value > -limit ? value : throwTypeMismatch(formatDecimal(value, type.scale), type)
    return convertIntegers(data, (data.type as arrow.Decimal).bitWidth / 8, type, index, checkPrecision)
  }
  if (type.kind === 'date' && unit === DATE_IN_MS) {
    const millisecondsPerDay = BigInt(DAY_MS)
    return convertIntegers(data, 8, type, index, (ms) =>
      ms % millisecondsPerDay ? throwTypeMismatch(`${ms} ms, a date with a time of day`, type) : ms / millisecondsPerDay,
    )
  }
  const inSeconds = (type.kind === 'time' || type.kind === 'timestamp') && unit === SECOND
  return inSeconds ? convertIntegers(data, getByteWidth(type), type, index, (seconds) => seconds * 1000n) : bytes
}

/** Applies `map` to the integer in each non-null row of `data`, and converts it from `sourceWidth` bytes to the width of `type`. */
function convertIntegers(
  data: arrow.Data,
  sourceWidth: number,
  type: DataType,
  index: Int32Array | null,
  map: (value: bigint) => bigint,
): Uint8Array {
  const width = getByteWidth(type)
  const bytes = allocateBytes(data.length * width)
  const [source, target] = [createView(asBytes(data.values)), createView(bytes)]
  for (let row = 0; row < data.length; row++) {
    if (index && index[row] < 0) continue
    const value = map(sourceWidth === 4 ? BigInt(source.getInt32(row * 4, true)) : loadBigInt(source, row * sourceWidth, sourceWidth))
    if (BigInt.asIntN(width * 8, value) !== value) throwTypeMismatch(String(value), type)
    if (width === 4) target.setInt32(row * 4, Number(value), true)
    else storeBigInt(target, row * width, width, value)
  }
  return bytes
}

function throwTypeMismatch(value: string, type: DataType): never {
  throw new CsvhiveError('SCHEMA', `holds ${value}, which does not fit ${formatType(type)}. Give it an Arrow type that holds its values.`)
}
