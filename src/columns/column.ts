import { type DataType, type Field, getByteWidth, isNested } from './types.ts'

/**
 * The in-memory form of every column: a pool of values in numbered slots, and an `index` that maps each row to a slot. Nulls, dictionaries
 * and row selections are all expressed by `index`, for every type.
 */
export interface Column {
  type: DataType
  /** The number of rows. */
  length: number
  nulls: number
  /**
   * For each row, the index of its value among the column's stored values, or -1 for a null row. The array itself is null if row i uses
   * value i and no row is null.
   */
  index: Int32Array | null
  /**
   * The number of stored values (slots). It can differ from the row count, because rows may share a value, be null, or leave values unused.
   */
  size: number
  /** Fixed-width values in Arrow's layout (except that a boolean takes one byte), or the text that `starts` and `ends` point into. */
  bytes: Uint8Array
  /** The start and end of each stored value: a range of `bytes` for text and binary, or of the child column's rows for lists and maps. */
  starts: Int32Array
  ends: Int32Array
  /**
   * The child columns: one per field of a struct, with a row for each stored struct value, or the single column of a list's or map's items.
   */
  children: Column[]
  /**
   * Whether the stored values are a dictionary: true if they are and rows use every one, 'some' if they are but some may be unused, false
   * if values are known to repeat rarely, and undefined if unknown.
   */
  repeats: boolean | 'some' | undefined
}

/** A set of table rows in columnar form: `columns` of `rows` rows each, with their names and types in `fields`. */
export interface Batch {
  fields: Field[]
  columns: Column[]
  rows: number
}

const EMPTY_BYTES = new Uint8Array(0)
const EMPTY_SPANS = new Int32Array(0)

/**
 * Creates a column of `type` with `size` stored values, using defaults for the properties missing from `parts`. All columns get the same
 * properties in the same order, which keeps the loops that read them monomorphic.
 */
export function makeColumn(type: DataType, size: number, parts: Partial<Column>): Column {
  const index = parts.index ?? null
  return {
    type,
    length: index ? index.length : size,
    nulls: parts.nulls ?? (index ? countNulls(index) : 0),
    index,
    size,
    bytes: parts.bytes ?? EMPTY_BYTES,
    starts: parts.starts ?? EMPTY_SPANS,
    ends: parts.ends ?? EMPTY_SPANS,
    children: parts.children ?? [],
    repeats: parts.repeats,
  }
}

function countNulls(index: Int32Array): number {
  let nulls = 0
  for (let row = 0; row < index.length; row++) nulls = (nulls - (index[row] >> 31)) | 0
  return nulls
}

/** Creates a column of `type` with `length` rows, all null. */
export function createNullColumn(type: DataType, length: number): Column {
  const children = isNested(type) ? type.fields.map((field) => createNullColumn(field.type, 0)) : []
  return makeColumn(type, 0, { index: new Int32Array(length).fill(-1), nulls: length, children })
}

/** Returns the `starts` and `ends` of the contiguous spans that Arrow-style `offsets` describe, without copying. */
export function offsetsToSpans(offsets: Int32Array): Pick<Column, 'starts' | 'ends'> {
  return { starts: offsets.subarray(0, -1), ends: offsets.subarray(1) }
}

/** Creates a column of `type` with one row for each string in `texts`, encoded as UTF-8. */
export function createTextColumn(type: DataType, texts: string[]): Column {
  const offsets = new Int32Array(texts.length + 1)
  for (const [i, text] of texts.entries()) offsets[i + 1] = offsets[i] + Buffer.byteLength(text)
  return makeColumn(type, texts.length, { bytes: new TextEncoder().encode(texts.join('')), ...offsetsToSpans(offsets) })
}

/**
 * Returns a column that shares the stored values of `column`, with `index` as the value index of each row (-1 for null). `nulls` is the
 * null count, which is computed if omitted.
 */
export function reindexColumn(column: Column, index: Int32Array | null, nulls?: number): Column {
  const { bytes, starts, ends, children, repeats } = column
  return makeColumn(column.type, column.size, { index, nulls, bytes, starts, ends, children, repeats: repeats && 'some' })
}

/** Returns the rows of `column` at the indexes `rows`, without copying the values. A row index of -1 produces a null. */
export function takeRows(column: Column, rows: Int32Array): Column {
  const { index } = column
  if (!index) return reindexColumn(column, rows)
  const slots = new Int32Array(rows.length)
  let nulls = 0
  for (let i = 0; i < rows.length; i++) {
    const row = rows[i]
    const slot = row < 0 ? -1 : index[row]
    slots[i] = slot
    nulls = (nulls - (slot >> 31)) | 0
  }
  return reindexColumn(column, slots, nulls)
}

/** Returns the rows of `column` in the range [`from`, `to`), without copying. */
export function sliceColumn(column: Column, from: number, to: number): Column {
  if (from === 0 && to === column.length) return column
  if (column.index) return reindexColumn(column, column.index.subarray(from, to), column.nulls ? undefined : 0)
  const { type, bytes, starts, ends, children } = column
  const width = getByteWidth(type)
  return makeColumn(type, to - from, {
    bytes: width ? bytes.subarray(from * width, to * width) : bytes,
    starts: starts.subarray(from, to),
    ends: ends.subarray(from, to),
    children: type.kind === 'struct' ? children.map((child) => sliceColumn(child, from, to)) : children,
    repeats: column.repeats === false ? false : undefined,
  })
}

/** Returns the rows of `batch` in the range [`from`, `to`), without copying. */
export function sliceBatch(batch: Batch, from: number, to: number): Batch {
  return { fields: batch.fields, columns: batch.columns.map((column) => sliceColumn(column, from, to)), rows: to - from }
}

/** Returns the rows of `batch` at the indexes `rows`, without copying the values of its columns. */
export function takeBatch(batch: Batch, rows: Int32Array): Batch {
  return { fields: batch.fields, columns: batch.columns.map((column) => takeRows(column, rows)), rows: rows.length }
}

/** Estimates the size in bytes that `column` would have without dictionary encoding, that is, with one stored value per row. */
export function estimateColumnBytes(column: Column): number {
  let poolBytes = column.children.reduce((sum, child) => sum + estimateColumnBytes(child), 0)
  if (column.type.kind === 'string' || column.type.kind === 'binary') {
    for (let slot = 0; slot < column.size; slot++) poolBytes += column.ends[slot] - column.starts[slot]
  }
  return column.length * ((getByteWidth(column.type) || 4) + poolBytes / (column.size || 1))
}

/** Returns the sum of `estimateColumnBytes` over the columns of `batch`. */
export function estimateBatchBytes(batch: Batch): number {
  return batch.columns.reduce((sum, column) => sum + estimateColumnBytes(column), 0)
}

let identityIndex = new Int32Array(0)

/**
 * Returns true if `slots` is a non-empty subarray of the shared array 0, 1, 2, ... from `getIdentityIndex`, and so holds consecutive
 * indexes.
 */
export function isRange(slots: Int32Array): boolean {
  return slots.buffer === identityIndex.buffer && slots.length > 0
}

/** Returns the integers from 0 to `length` - 1. The array is shared and must not be modified. */
export function getIdentityIndex(length: number): Int32Array {
  if (identityIndex.length < length) {
    identityIndex = new Int32Array(length + (length >> 2))
    for (let i = 0; i < identityIndex.length; i++) identityIndex[i] = i
  }
  return identityIndex.subarray(0, length)
}

/**
 * Returns, for each row of `column`, the index of its stored value, or -1 for a null row. The array may be shared and must not be modified.
 */
export function getSlots(column: Column): Int32Array {
  return column.index ?? getIdentityIndex(column.length)
}
