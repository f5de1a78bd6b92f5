import { type Column, getIdentityIndex, getSlots, sliceColumn, takeRows } from '../columns/column.ts'
import { computeOffsets, copyValues, materializeColumn, materializeText } from '../columns/copy.ts'
import { findDistinctValues } from '../columns/distinct.ts'
import { allocateBytes, asBytes, createView } from '../columns/memory.ts'
import { loadTile, makeTile, TILE_LENGTH } from '../columns/tile.ts'
import { type DataType, type Field, getByteWidth, isNested } from '../columns/types.ts'

/** A column in Arrow's buffer layout. It is plain data, so a worker thread can build it without loading apache-arrow. */
export interface ArrowLayout extends LayoutBuffers {
  length: number
  nulls: number
  validity: Uint8Array
}

interface LayoutBuffers {
  offsets?: Int32Array
  values?: Uint8Array
  children?: ArrowLayout[]
  dictionary?: ArrowLayout
}

/** Converts `column` to Arrow's buffers (validity, offsets, values) for the type of `field`. Buffers already in that format are shared. */
export function toArrowLayout(field: Pick<Field, 'type' | 'dictionary'>, column: Column): ArrowLayout {
  const { length, nulls, index } = column
  return { length, nulls, validity: nulls && index ? buildValidityBitmap(index) : new Uint8Array(0), ...buildBuffers(field, column) }
}

/** Returns every typed array of the Arrow-format columns `layouts`, including those of their children and dictionaries. */
export function listLayoutBuffers(layouts: ArrowLayout[]): ArrayBufferView[] {
  return layouts.flatMap(({ validity, offsets, values, children = [], dictionary }) => [
    ...[validity, offsets, values].filter((array) => array !== undefined),
    ...listLayoutBuffers(dictionary ? [dictionary] : children),
  ])
}

function buildBuffers({ type, dictionary }: Pick<Field, 'type' | 'dictionary'>, column: Column): LayoutBuffers {
  if (dictionary && !isNested(type)) return buildDictionaryBuffers(type, column)
  if (type.kind === 'null') return {}
  if (type.kind === 'struct') {
    const { index } = column
    return { children: column.children.map((child, i) => toArrowLayout(type.fields[i], index ? takeRows(child, index) : child)) }
  }
  if (type.kind === 'boolean') return { values: packBooleans(column) }
  const width = getByteWidth(type)
  return width ? buildFixedWidthBuffers(column, width) : buildVariableWidthBuffers(type, column)
}

function buildDictionaryBuffers(type: DataType, column: Column): LayoutBuffers {
  const rows = getIdentityIndex(column.length)
  // If there are too many distinct values, each row gets a separate dictionary entry. Arrow allows duplicate entries.
  const { values, index } = findDistinctValues(column, column.index ?? rows, true) ?? { values: column, index: rows }
  // `index` and `values` are copied, because `findDistinctValues` reuses its buffers.
  return { values: asBytes(index.map((id) => Math.max(id, 0))), dictionary: toArrowLayout({ type }, materializeColumn(values)) }
}

function buildFixedWidthBuffers(column: Column, width: number): LayoutBuffers {
  const size = column.length * width
  const canShareBuffer = column.bytes.byteOffset % 8 === 0 && column.bytes.length >= size && hasIdentityIndex(column)
  if (canShareBuffer) return { values: column.bytes.subarray(0, size) }
  const values = allocateBytes(size)
  copyValues(column.bytes, width, getSlots(column), createView(values), 0)
  return { values }
}

function hasIdentityIndex({ index }: Column): boolean {
  if (index) for (let row = 0; row < index.length; row++) if (index[row] !== row && index[row] >= 0) return false
  return true
}

function buildVariableWidthBuffers(type: DataType, column: Column): LayoutBuffers {
  const spans = computeContiguousOffsets(column)
  if (!spans && isNested(type)) return buildVariableWidthBuffers(type, materializeColumn(column))
  if (!spans) {
    const slots = getSlots(column)
    const offsets = computeOffsets(column, slots, new Int32Array(slots.length + 1))
    return { offsets, values: materializeText(column, slots, offsets, allocateBytes(offsets[slots.length])) }
  }
  const { offsets, from } = spans
  const to = from + offsets[column.length]
  if (!isNested(type)) return { offsets, values: column.bytes.subarray(from, to) }
  return { offsets, children: [toArrowLayout(type.fields[0], sliceColumn(column.children[0], from, to))] }
}

/**
 * Returns Arrow value offsets for the strings or lists of `column`, relative to `from`, where the first value starts. Returns undefined
 * unless the values are stored contiguously in row order.
 */
function computeContiguousOffsets(column: Column): { offsets: Int32Array; from: number } | undefined {
  const { index, length, starts } = column
  const slots = index ?? getIdentityIndex(length)
  const from = starts[slots.find((slot) => slot >= 0) ?? 0] ?? 0
  if (column.size < length - column.nulls) return undefined
  const offsets = new Int32Array(length + 1)
  return fillContiguousOffsets(column, slots, from, offsets) ? { offsets, from } : undefined
}

function fillContiguousOffsets({ starts, ends }: Column, slots: Int32Array, from: number, offsets: Int32Array): boolean {
  for (let row = 0, spanEnd = from; row < slots.length; row++) {
    const slot = slots[row]
    if (slot >= 0) {
      if (starts[slot] !== spanEnd) return false
      spanEnd = ends[slot]
    }
    offsets[row + 1] = spanEnd - from
  }
  return true
}

/** Allocates a bitmap of `length` bits, padded to a multiple of 64 bits as Arrow requires. */
function allocateBitmap(length: number): Uint8Array {
  return new Uint8Array(Math.ceil(length / 64) * 8)
}

function buildValidityBitmap(index: Int32Array): Uint8Array {
  const bits = allocateBitmap(index.length)
  for (let tileStart = 0; tileStart < index.length; tileStart += TILE_LENGTH) {
    const count = loadTile(tileSlots, index, tileStart)
    tileSlots.fill(-1, count, count + 8)
    packValidityTile((count + 7) >> 3, bits, tileStart >> 3)
  }
  return bits
}

const tileSlots = makeTile()

function packValidityTile(byteCount: number, bits: Uint8Array, offset: number): void {
  const slots = tileSlots
  for (let i = 0; i < byteCount; i++) {
    let nullBits = 0
    for (let bit = 7; bit >= 0; bit--) nullBits = (nullBits << 1) | (slots[((i << 3) | bit) & (TILE_LENGTH - 1)] >>> 31)
    bits[offset + i] = ~nullBits
  }
}

function packBooleans({ index, length, bytes }: Column): Uint8Array {
  const slots = index ?? getIdentityIndex(length)
  const bits = allocateBitmap(length)
  for (let row = 0; row < length; row++) if (slots[row] >= 0) bits[row >> 3] |= bytes[slots[row]] << (row & 7)
  return bits
}
