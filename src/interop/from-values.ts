import { types } from 'node:util'
import { type Column, makeColumn, offsetsToSpans } from '../columns/column.ts'
import { releaseBuffer } from '../columns/garbage.ts'
import { allocateBytes, asBuffer } from '../columns/memory.ts'
import { type DataType, type Field, getByteWidth, isNested, type NestedType } from '../columns/types.ts'
import { CsvhiveError } from '../error.ts'
import { isPlainObject, unzipRecords } from './records.ts'
import { ValueMisfit } from './value-misfit.ts'
import { createValueStore } from './value-stores.ts'

/** The maximum string length at which a loop over the characters is faster than a call to the native UTF-8 encoder. */
const MAX_SHORT_TEXT_LENGTH = 32
const MAX_BYTES = 2 ** 31 - 1

/**
 * Builds a column of `type` from `values`, treating undefined as null. Throws a `ValueMisfit` if `type` cannot represent a value exactly.
 */
export function fromValues(values: unknown[], type: DataType): Column {
  return makeColumn(type, values.length, { index: buildValidityIndex(values), ...buildPool(values, type) })
}

/** Returns true if `value` is null or undefined. */
export const isNull = (value: unknown): value is null | undefined => value === null || value === undefined

function buildValidityIndex(values: unknown[]): Int32Array | null {
  let row = 0
  while (row < values.length && !isNull(values[row])) row++
  if (row === values.length) return null
  const index = new Int32Array(values.length)
  for (row = 0; row < values.length; row++) index[row] = isNull(values[row]) ? -1 : row
  return index
}

function buildPool(values: unknown[], type: DataType): Partial<Column> {
  if (isNested(type)) return type.kind === 'struct' ? buildStructPool(values, type) : buildListPool(values, type)
  if (type.kind === 'string') return buildTextPool(values, type)
  if (type.kind === 'binary') return buildBinaryPool(values, type)
  const bytes = allocateBytes(values.length * getByteWidth(type))
  const storeValue = createValueStore(type, bytes)
  for (let row = 0; row < values.length; row++) {
    const value = values[row]
    if (!isNull(value) && !storeValue(value, row)) throw new ValueMisfit(row, value, type)
  }
  return { bytes }
}

/** Returns the cumulative offsets of `values`. `getSize` returns the size of one value, or -1 if the value does not match `type`. */
function computeValueOffsets(values: unknown[], type: DataType, getSize: (value: unknown) => number): Int32Array {
  const offsets = new Int32Array(values.length + 1)
  let total = 0
  for (let row = 0; row < values.length; row++) {
    const size = isNull(values[row]) ? 0 : getSize(values[row])
    if (size < 0) throw new ValueMisfit(row, values[row], type)
    total += size
    offsets[row + 1] = total
  }
  checkSize(total)
  return offsets
}

function checkSize(total: number): void {
  if (total > MAX_BYTES) throw new CsvhiveError('LIMIT', 'One column holds over 2 GB. Give fewer rows at a time.')
}

function buildTextPool(values: unknown[], type: DataType): Partial<Column> {
  // These offsets assume ASCII. Each offset is corrected when its string is written.
  const offsets = computeValueOffsets(values, type, (value) => (typeof value === 'string' ? value.length : -1))
  let bytes = asBuffer(allocateBytes(offsets[values.length]))
  let hasNonAscii = false
  let offset = 0
  for (let row = 0; row < values.length; row++) {
    const text = (values[row] ?? '') as string
    if (text.length <= MAX_SHORT_TEXT_LENGTH ? copyAscii(text, bytes, offset) : !hasNonAscii && Buffer.byteLength(text) === text.length) {
      if (text.length > MAX_SHORT_TEXT_LENGTH) bytes.write(text, offset, 'latin1')
      offset += text.length
    } else {
      if (!text.isWellFormed()) throw new ValueMisfit(row, text, type)
      if (!hasNonAscii) bytes = growForUtf8(bytes, offset, offsets[values.length] - offset)
      hasNonAscii = true
      offset += bytes.write(text, offset, text.length * 3)
    }
    offsets[row + 1] = offset
  }
  checkSize(offset)
  return { bytes: new Uint8Array(bytes.buffer, 0, offset), ...offsetsToSpans(offsets) }
}

function copyAscii(text: string, bytes: Uint8Array, offset: number): boolean {
  let combinedBits = 0
  for (let i = 0; i < text.length; i++) {
    const code = text.charCodeAt(i)
    bytes[offset + i] = code
    combinedBits |= code
  }
  return combinedBits < 128
}

/**
 * Returns a copy of the first `usedBytes` of `bytes`, with capacity for `remainingChars` more characters of 3 bytes each. Memory pages that
 * are never written use no physical memory.
 */
function growForUtf8(bytes: Buffer, usedBytes: number, remainingChars: number): Buffer {
  const grownBytes = allocateBytes(usedBytes + remainingChars * 3)
  grownBytes.set(bytes.subarray(0, usedBytes))
  releaseBuffer(bytes)
  return asBuffer(grownBytes)
}

function buildBinaryPool(values: unknown[], type: DataType): Partial<Column> {
  const offsets = computeValueOffsets(values, type, (value) => (types.isUint8Array(value) ? value.length : -1))
  const bytes = allocateBytes(offsets[values.length])
  for (const [row, value] of values.entries()) if (value) bytes.set(value as Uint8Array, offsets[row])
  return { bytes, ...offsetsToSpans(offsets) }
}

function buildListPool(values: unknown[], type: NestedType): Partial<Column> {
  const isMap = type.kind === 'map'
  const offsets = computeValueOffsets(values, type, (value) =>
    isMap ? (types.isMap(value) ? value.size : -1) : Array.isArray(value) ? value.length : -1,
  )
  const items: unknown[] = []
  for (const list of values) for (const item of (list ?? []) as Iterable<unknown>) items.push(item)
  try {
    const [{ type: item }] = type.fields
    return {
      children: [isMap ? buildMapEntries(items as unknown[][], item as NestedType) : fromValues(items, item)],
      ...offsetsToSpans(offsets),
    }
  } catch (error) {
    if (!(error instanceof ValueMisfit)) throw error
    const row = offsets.findIndex((offset) => offset > error.row) - 1
    throw new ValueMisfit(row, error.value, error.type)
  }
}

function buildMapEntries(entries: unknown[][], type: NestedType): Column {
  const nullKeyIndex = entries.findIndex(([key]) => isNull(key))
  if (nullKeyIndex >= 0) throw new ValueMisfit(nullKeyIndex, null, type.fields[0].type)
  const buildChildColumn = (field: Field, i: number): Column =>
    fromValues(
      entries.map((entry) => entry[i]),
      field.type,
    )
  return makeColumn(type, entries.length, { children: type.fields.map(buildChildColumn) })
}

function buildStructPool(values: unknown[], type: NestedType): Partial<Column> {
  const names = new Set(type.fields.map((field) => field.name))
  const records = Array.from(values, (value, row) => {
    if (isNull(value)) return {}
    if (isPlainObject(value) && Object.keys(value).every((key) => names.has(key))) return value
    throw new ValueMisfit(row, value, type)
  })
  const members = unzipRecords(records)
  return { children: type.fields.map((field) => fromValues(members.get(field.name) ?? records.map(() => null), field.type)) }
}
