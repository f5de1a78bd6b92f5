import { type Batch, type Column, getIdentityIndex, getSlots, makeColumn, offsetsToSpans, reindexColumn, takeRows } from './column.ts'
import { releaseBuffer } from './garbage.ts'
import { type Allocator, allocateBytes, allocateWords, asBytes, createPaddedView, createView } from './memory.ts'
import { loadTile, makeTile, TILE_LENGTH } from './tile.ts'
import { getByteWidth, isNested } from './types.ts'

/** The maximum number of bytes that `copySpan` copies in a JavaScript loop. For more bytes, a native copy is faster. */
const MAX_LOOP_COPY_BYTES = 320

/**
 * Copies `length` bytes from `start` in `source` to `offset` in `target`. It copies 8 bytes at a time, so both views need padding after the
 * span.
 */
export function copySpan(source: DataView, start: number, length: number, target: DataView, offset: number): void {
  if (length > MAX_LOOP_COPY_BYTES) {
    copyBytes(new Uint8Array(source.buffer, source.byteOffset + start, length), target, offset)
    return
  }
  for (let i = 0; i < length; i += 8) {
    target.setInt32(offset + i, source.getInt32(start + i, true), true)
    target.setInt32(offset + i + 4, source.getInt32(start + i + 4, true), true)
  }
}

const MAX_LOOP_TEXT_BYTES = 1024

/**
 * Copies `length` bytes of UTF-8 from `start` in `source` to `offset` in `target`, like `copySpan` but as doubles. An engine may change the
 * bits of a NaN, but no 8 bytes of UTF-8 encode a NaN.
 */
export function copyText(source: DataView, start: number, length: number, target: DataView, offset: number): void {
  if (length > MAX_LOOP_TEXT_BYTES) {
    copySpan(source, start, length, target, offset)
    return
  }
  let i = 0
  for (; i + 8 < length; i = (i + 8) | 0) target.setFloat64((offset + i) | 0, source.getFloat64((start + i) | 0, true), true)
  // The last 8 bytes include arbitrary data after the text, so they are copied as integers.
  target.setInt32((offset + i) | 0, source.getInt32((start + i) | 0, true), true)
  target.setInt32((offset + i + 4) | 0, source.getInt32((start + i + 4) | 0, true), true)
}

/**
 * Copies `bytes` to `offset` in `target`. The two ranges must not overlap. `TypedArray.set` copies shared memory one byte at a time,
 * whereas `Buffer.fill` is a plain memcpy and ten times as fast.
 */
export function copyBytes(bytes: Uint8Array, target: DataView, offset: number): void {
  Buffer.from(target.buffer, target.byteOffset + offset, bytes.length).fill(bytes)
}

/**
 * Copies the `width`-byte values at the indexes `slots` of `bytes` to `target`, contiguously from `offset`. For an index of -1 (null), the
 * target bytes are either left unchanged or zeroed.
 */
export function copyValues(bytes: Uint8Array, width: number, slots: Int32Array, target: DataView, offset: number): void {
  // Copying the pool into `tilePool` is worthwhile only if the pool is not much larger than the output.
  if (width === 8 && slots.length >= 256 && bytes.length > 0 && bytes.length <= Math.min(TILE_POOL_BYTES - 8, slots.length * 16))
    gather64BitValues(bytes, slots, target, offset)
  else copyEachValue(bytes, width, slots, target, offset)
}

const TILE_POOL_BYTES = 1 << 19
/** A scratch copy of a column's 64-bit values, from which they are gathered by index. The first 8 bytes stay zero, for index -1 (null). */
const tilePool = new Int32Array(TILE_POOL_BYTES / 4)
const tilePoolView = new DataView(tilePool.buffer)
const tileSlots = makeTile()
const tileValues = new Int32Array(TILE_LENGTH * 2)

function gather64BitValues(bytes: Uint8Array, slots: Int32Array, target: DataView, offset: number): void {
  copyBytes(bytes, tilePoolView, 8)
  for (let start = 0; start < slots.length; start += TILE_LENGTH) {
    const count = loadTile(tileSlots, slots, start)
    gatherTile(count)
    copyBytes(new Uint8Array(tileValues.buffer, 0, count * 8), target, offset + start * 8)
  }
}

function gatherTile(count: number): void {
  const pool = tilePool
  const slots = tileSlots
  const values = tileValues
  for (let i = 0; i < count; i++) {
    const poolIndex = ((slots[i & (TILE_LENGTH - 1)] + 1) << 1) & (TILE_POOL_BYTES / 4 - 2)
    const targetIndex = (i << 1) & (TILE_LENGTH * 2 - 2)
    values[targetIndex] = pool[poolIndex]
    values[targetIndex | 1] = pool[poolIndex | 1]
  }
}

function copyEachValue(bytes: Uint8Array, width: number, slots: Int32Array, target: DataView, offset: number): void {
  const source = createPaddedView(bytes)
  for (let i = 0; i < slots.length; i++, offset += width) {
    const start = slots[i] * width
    if (start < 0) continue
    if (width === 8) {
      target.setInt32(offset, source.getInt32(start, true), true)
      target.setInt32(offset + 4, source.getInt32(start + 4, true), true)
    } else if (width === 4) target.setInt32(offset, source.getInt32(start, true), true)
    else for (let k = 0; k < width; k++) target.setUint8(offset + k, bytes[start + k])
  }
}

/**
 * Copies `column` into memory from `allocate`, in Arrow's memory layout: one stored value per row, in row order and including null rows,
 * with variable-length values contiguous from offset 0.
 */
export function materializeColumn(column: Column, allocate: Allocator = allocateBytes): Column {
  const { type, length, nulls } = column
  const slots = column.index ?? getIdentityIndex(length)
  const index = nulls ? fillIdentityIndexWithNulls(slots, allocateWords(length, allocate)) : null
  if (type.kind === 'struct') {
    return makeColumn(type, length, {
      index,
      nulls,
      children: column.children.map((child) => materializeColumn(takeRows(child, slots), allocate)),
    })
  }
  const width = getByteWidth(type)
  if (width) {
    const bytes = allocate(length * width)
    if (column.index) copyValues(column.bytes, width, slots, createView(bytes), 0)
    else if (length) copyBytes(column.bytes.subarray(0, length * width), createView(bytes), 0)
    return makeColumn(type, length, { index, nulls, bytes })
  }
  const offsets = computeOffsets(column, slots, allocateWords(length + 1, allocate))
  const content = isNested(type)
    ? { children: [materializeColumn(takeRows(column.children[0], collectListItemRows(column, slots, offsets)), allocate)] }
    : { bytes: materializeText(column, slots, offsets, allocate(offsets[length])) }
  return makeColumn(type, length, { index, nulls, ...offsetsToSpans(offsets), ...content })
}

function fillIdentityIndexWithNulls(slots: Int32Array, index: Int32Array): Int32Array {
  for (let row = 0; row < slots.length; row++) index[row] = row | (slots[row] >> 31)
  return index
}

/**
 * Fills and returns `offsets`: the Arrow-style offsets that the column's variable-length values at the indexes `slots` would have if they
 * were contiguous. An index of -1 (null) has length 0.
 */
export function computeOffsets({ starts, ends }: Column, slots: Int32Array, offsets: Int32Array): Int32Array {
  offsets[0] = 0
  let total = 0
  for (let row = 0; row < slots.length; row++) {
    const slot = slots[row]
    if (slot >= 0) total = (total + ends[slot] - starts[slot]) | 0
    if (total < 0) throw new RangeError('one row group holds over 2 GB in a column')
    offsets[row + 1] = total
  }
  return offsets
}

/** Copies the text or binary values stored at the indexes `slots` of `column` into `bytes` at `offsets`, and returns `bytes`. */
export function materializeText(column: Column, slots: Int32Array, offsets: Int32Array, bytes: Uint8Array): Uint8Array {
  const source = createPaddedView(column.bytes)
  const target = createView(bytes)
  const { starts } = column
  const copy = column.type.kind === 'string' ? copyText : copySpan
  for (let row = 0; row < slots.length; row++) {
    if (slots[row] >= 0) copy(source, starts[slots[row]], offsets[row + 1] - offsets[row], target, offsets[row])
  }
  return bytes
}

/**
 * Returns the row indexes, in the child column, of all items of the lists stored at the indexes `slots` of the list `column`. `offsets` is
 * the result of `computeOffsets` for the same `slots`.
 */
export function collectListItemRows(column: Column, slots: Int32Array, offsets: Int32Array): Int32Array {
  const items = new Int32Array(offsets[slots.length])
  for (let row = 0; row < slots.length; row++) {
    for (let itemIndex = offsets[row]; itemIndex < offsets[row + 1]; itemIndex++)
      items[itemIndex] = column.starts[slots[row]] + itemIndex - offsets[row]
  }
  return items
}

/**
 * Copies `column` into memory from `allocate`. The copy shares no buffer with `column` and holds little unused data, so it can be retained
 * or sent to another thread.
 */
export function cloneColumn(column: Column, allocate: Allocator = allocateBytes): Column {
  const { index, nulls, repeats } = column
  if (!index || (column.size * 2 > column.length && repeats !== true))
    return Object.assign(materializeColumn(column, allocate), { repeats: repeats === false ? false : undefined })
  return Object.assign(materializeColumn(reindexColumn(column, null), allocate), {
    index: copyArray(index, allocate),
    length: index.length,
    nulls,
    repeats,
  })
}

/** Returns a copy of `array` in memory from `allocate`. */
export function copyArray<T extends Uint8Array | Int32Array | Float64Array>(array: T, allocate: Allocator): T {
  const bytes = allocate(array.byteLength)
  if (array.length) copyBytes(asBytes(array), createView(bytes), 0)
  const arrayType = array instanceof Int32Array ? Int32Array : array instanceof Float64Array ? Float64Array : Uint8Array
  return new arrayType(bytes.buffer as ArrayBuffer, bytes.byteOffset, array.length) as T
}

/** Returns a copy of `batch`, with each column copied by `cloneColumn`. */
export function cloneBatch(batch: Batch): Batch {
  return { ...batch, columns: batch.columns.map((column) => cloneColumn(column)) }
}

/** Returns the non-empty `index`, `bytes` and `starts` arrays of `columns` and of their descendants. */
export function listColumnArrays(columns: Column[]): (Uint8Array | Int32Array)[] {
  return columns
    .flatMap(({ index, bytes, starts, children }) => [...(index ? [index] : []), bytes, starts, ...listColumnArrays(children)])
    .filter((array) => array.length > 0)
}

/** Frees the buffers of `columns` without waiting for the garbage collector. */
export function releaseColumns(columns: Column[]): void {
  for (const array of listColumnArrays(columns)) releaseBuffer(array)
}

/**
 * Concatenates `columns`, which must have the same type. Their stored values are appended as they are, so dictionaries are not
 * deduplicated.
 */
export function concatColumns(columns: Column[]): Column {
  if (columns.length === 1) return columns[0]
  const { type } = columns[0]
  const width = getByteWidth(type)
  const hasSpans = !width && type.kind !== 'struct'
  const sum = (measure: (column: Column) => number): number => columns.reduce((total, column) => total + measure(column), 0)
  const getUsedBytes = (column: Column): number => (width ? column.size * width : column.bytes.length)
  const size = sum((column) => column.size)
  const bytes = allocateBytes(sum(getUsedBytes))
  const starts = new Int32Array(hasSpans ? size : 0)
  const ends = new Int32Array(hasSpans ? size : 0)
  const index = columns.some((column) => column.index) ? new Int32Array(sum((column) => column.length)) : null
  let rowOffset = 0
  let slotOffset = 0
  let byteOffset = 0
  let spanOffset = 0
  for (const column of columns) {
    bytes.set(column.bytes.subarray(0, getUsedBytes(column)), byteOffset)
    if (index) copyWithDelta(getSlots(column), column.length, slotOffset, index, rowOffset)
    if (hasSpans) {
      copyWithDelta(column.starts, column.size, spanOffset, starts, slotOffset)
      copyWithDelta(column.ends, column.size, spanOffset, ends, slotOffset)
    }
    rowOffset += column.length
    slotOffset += column.size
    byteOffset += getUsedBytes(column)
    spanOffset += column.children[0]?.length ?? getUsedBytes(column)
  }
  const children = columns[0].children.map((_, i) => concatColumns(columns.map((column) => column.children[i])))
  return makeColumn(type, size, { index, nulls: sum((column) => column.nulls), bytes, starts, ends, children })
}

/** Copies `count` integers from `source` to `offset` in `target`, adding `delta` to each. A value of -1 is copied unchanged. */
function copyWithDelta(source: Int32Array, count: number, delta: number, target: Int32Array, offset: number): void {
  for (let i = 0; i < count; i++) target[offset + i] = (source[i] + delta) | (source[i] >> 31)
}

/** Concatenates `batches`, which must have the same fields, using `concatColumns` for each column. */
export function concatBatches(batches: Batch[]): Batch {
  const { fields } = batches[0]
  const rows = batches.reduce((sum, batch) => sum + batch.rows, 0)
  return { fields, rows, columns: fields.map((_, i) => concatColumns(batches.map((batch) => batch.columns[i]))) }
}
