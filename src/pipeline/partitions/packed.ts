import { type Column, getIdentityIndex, makeColumn, offsetsToSpans } from '../../columns/column.ts'
import { collectListItemRows, computeOffsets, copySpan, copyValues, materializeText } from '../../columns/copy.ts'
import { findFirstOccurrences, mergeRepeatFlags } from '../../columns/distinct.ts'
import { type Allocator, allocateWords, createView } from '../../columns/memory.ts'
import { renumberSlots } from '../../columns/renumber.ts'
import type { Sink } from '../../columns/sink.ts'
import { type DataType, type Field, getByteWidth, isNested } from '../../columns/types.ts'

// The encoding of one column in a spill block: a header, a code for each row, and the values. Types are not stored. The header holds the
// value count (4 bytes), the byte width of a code (0 if row i has value i, or all rows are null), the index of the column's `repeats` in
// `REPEATS`, and whether there may be nulls.

const HEADER_BYTES = 8
const REPEATS = [undefined, false, 'some'] as const

const alignToWord = (bytes: number): number => (bytes + 3) & ~3

/**
 * Encodes the `rows` of `column` to `sink`, and returns their estimated decoded size in bytes. The encoding of an all-null column does not
 * depend on its type.
 */
export function encodeSpillColumn(sink: Sink, column: Column, rows: Int32Array): number {
  if (rows.length === 0) return 0
  const { index, repeats } = column
  // A dictionary that is small relative to the row count is written whole, which avoids renumbering the codes.
  const isWhole = repeats === true && column.size * 4 <= rows.length && column.nulls < column.length
  const renumbered = index && !isWhole ? renumberSlots(index, rows, column.size) : undefined
  const usedSlots = renumbered?.used ?? (isWhole ? getIdentityIndex(column.size) : rows)
  const size = usedSlots.length
  const codeBytes = size === rows.length || size === 0 ? 0 : size < 128 ? 1 : size < 32_768 ? 2 : 4
  sink.reserve(HEADER_BYTES + rows.length * codeBytes)
  const { view, bytes, at: offset } = sink
  view.setInt32(offset, size, true)
  bytes[offset + 4] = codeBytes
  bytes[offset + 5] = size ? REPEATS.indexOf(repeats && 'some') : 0
  bytes[offset + 6] = column.nulls ? 1 : 0
  if (codeBytes)
    encodeCodes(
      renumbered?.codes ?? (index as Int32Array),
      renumbered ? getIdentityIndex(rows.length) : rows,
      codeBytes,
      view,
      offset + HEADER_BYTES,
    )
  sink.at += HEADER_BYTES + alignToWord(rows.length * codeBytes)
  return rows.length * 4 + (size && encodeValues(sink, column, usedSlots))
}

/**
 * Writes the dictionary index `codes[row]` of each of `rows` to `view` from `offset`, `width` bytes each. Each store writes 4 bytes, and
 * the next store overwrites the excess.
 */
function encodeCodes(codes: Int32Array, rows: Int32Array, width: number, view: DataView, offset: number): void {
  for (let i = 0; i < rows.length; i++, offset = (offset + width) | 0) view.setInt32(offset, codes[rows[i]], true)
}

function encodeValues(sink: Sink, column: Column, slots: Int32Array): number {
  const { type, children } = column
  const width = getByteWidth(type)
  const start = sink.at
  if (width) {
    sink.reserve(slots.length * width)
    copyValues(column.bytes, width, slots, sink.view, sink.at)
    sink.at += alignToWord(slots.length * width)
    return sink.at - start
  }
  if (type.kind === 'struct') {
    // Encoding a child column overwrites `slots`.
    const rows = slots.slice()
    return children.reduce((sum, child) => sum + encodeSpillColumn(sink, child, rows), 0)
  }
  sink.reserve(slots.length * 4 + 4)
  const offsets = computeOffsets(column, slots, new Int32Array(sink.bytes.buffer, start, slots.length + 1))
  sink.at += offsets.byteLength
  if (isNested(type)) return offsets.byteLength + encodeSpillColumn(sink, children[0], collectListItemRows(column, slots, offsets))
  sink.reserve(offsets[slots.length])
  materializeText(column, slots, offsets, sink.bytes.subarray(sink.at))
  sink.at += alignToWord(offsets[slots.length])
  return sink.at - start
}

/** A read position in several spill blocks (groups of rows encoded by column for a temporary file), concatenated in one buffer. */
export interface SpillBlockReader {
  view: DataView
  /** The byte offset of the next column to decode in each block of encoded rows. Decoding a column advances the offsets. */
  cursors: Int32Array
}

interface ColumnHeader {
  rows: number
  size: number
  codeBytes: number
  repeats: Column['repeats']
  hasNulls: boolean
  codesOffset: number
}

/**
 * Decodes and concatenates the next column of each block of encoded rows in `reader`, as `type`, in memory from `allocate`. `rowCounts` has
 * the row count of each block. Row i of the concatenation becomes row `indexes[i]`.
 */
export function decodeSpillColumn(
  reader: SpillBlockReader,
  rowCounts: number[],
  type: DataType,
  indexes: Int32Array,
  allocate: Allocator,
): Column {
  const { view, cursors } = reader
  const headers = rowCounts.map((rows, i): ColumnHeader => {
    const offset = cursors[i]
    if (rows === 0) return { rows, size: 0, codeBytes: 0, repeats: undefined, hasNulls: false, codesOffset: offset }
    const codeBytes = view.getUint8(offset + 4)
    cursors[i] += HEADER_BYTES + alignToWord(rows * codeBytes)
    const repeats = REPEATS[view.getUint8(offset + 5)]
    const hasNulls = view.getUint8(offset + 6) === 1
    return { rows, size: view.getInt32(offset, true), codeBytes, repeats, hasNulls, codesOffset: offset + HEADER_BYTES }
  })
  const pool = decodeValues(
    reader,
    headers.map(({ size }) => size),
    type,
    allocate,
  )
  const mergedRepeats = mergeRepeatFlags(headers)
  const firstOccurrences = mergedRepeats && pool.size ? findFirstOccurrences(pool) : null
  const slots = firstOccurrences ?? getIdentityIndex(pool.size)
  const index = allocateWords(indexes.length, allocate)
  let row = 0
  let slot = 0
  for (const { rows, size, codeBytes, codesOffset } of headers) {
    if (codeBytes) decodeCodes(view, codesOffset, codeBytes, slots, slot, indexes, row, row + rows, index)
    else scatterSlots(slots, size ? slot : -1, indexes, row, row + rows, index)
    row += rows
    slot += size
  }
  const { bytes, starts, ends, children } = pool
  const nulls = headers.some(({ hasNulls }) => hasNulls) ? undefined : 0
  return makeColumn(type, pool.size, {
    index,
    nulls,
    bytes,
    starts,
    ends,
    children,
    repeats: mergedRepeats && (firstOccurrences ? mergedRepeats : undefined),
  })
}

/**
 * Sets `index[indexes[row]]`, for each row in [`from`, `to`), to consecutive elements of `slots` (value indexes) from position `firstSlot`.
 * If `firstSlot` is -1, sets it to -1, which means null.
 */
function scatterSlots(slots: Int32Array, firstSlot: number, indexes: Int32Array, from: number, to: number, index: Int32Array): void {
  for (let row = from; row < to; row++) index[indexes[row]] = firstSlot < 0 ? -1 : slots[firstSlot + row - from]
}

function decodeCodes(
  view: DataView,
  offset: number,
  width: number,
  slots: Int32Array,
  firstSlot: number,
  indexes: Int32Array,
  from: number,
  to: number,
  index: Int32Array,
): void {
  const unusedBits = 32 - width * 8
  for (let row = from; row < to; row++, offset += width) {
    const code = (view.getInt32(offset, true) << unusedBits) >> unusedBits
    index[indexes[row]] = slots[firstSlot + (code & ~(code >> 31))] | (code >> 31)
  }
}

function decodeValues(reader: SpillBlockReader, sizes: number[], type: DataType, allocate: Allocator): Column {
  const total = sum(sizes)
  const width = getByteWidth(type)
  if (width)
    return makeColumn(type, total, {
      bytes: joinBytes(
        reader,
        sizes.map((size) => size * width),
        allocate,
      ),
    })
  const decodeChild = (rowCounts: number[], field: Field): Column =>
    decodeSpillColumn(reader, rowCounts, field.type, getIdentityIndex(sum(rowCounts)), allocate)
  if (type.kind === 'struct') return makeColumn(type, total, { children: type.fields.map((field) => decodeChild(sizes, field)) })
  const offsets = allocateWords(total + 1, allocate)
  const lengths = joinOffsets(reader, sizes, offsets)
  const content = isNested(type) ? { children: [decodeChild(lengths, type.fields[0])] } : { bytes: joinBytes(reader, lengths, allocate) }
  return makeColumn(type, total, { ...offsetsToSpans(offsets), ...content })
}

/**
 * Reads the string or list offsets of each encoded block at `cursors` in `view`, and concatenates them into `offsets`. `sizes` has each
 * block's value count. Returns each block's total number of string bytes or list items.
 */
function joinOffsets({ view, cursors }: SpillBlockReader, sizes: number[], offsets: Int32Array): number[] {
  offsets[0] = 0
  let slot = 0
  return sizes.map((size, i) => {
    const baseOffset = offsets[slot]
    for (let k = 1; k <= size; k++) offsets[slot + k] = baseOffset + view.getInt32(cursors[i] + k * 4, true)
    if (size) cursors[i] += size * 4 + 4
    slot += size
    return offsets[slot] - baseOffset
  })
}

function joinBytes({ view, cursors }: SpillBlockReader, lengths: number[], allocate: Allocator): Uint8Array {
  const bytes = allocate(sum(lengths))
  const target = createView(bytes)
  let offset = 0
  for (const [i, length] of lengths.entries()) {
    copySpan(view, cursors[i], length, target, offset)
    cursors[i] += alignToWord(length)
    offset += length
  }
  return bytes
}

function sum(numbers: number[]): number {
  return numbers.reduce((total, number) => total + number, 0)
}
