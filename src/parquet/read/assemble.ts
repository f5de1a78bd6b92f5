import { type Column, getIdentityIndex, makeColumn, offsetsToSpans } from '../../columns/column.ts'
import { releaseBuffer } from '../../columns/garbage.ts'
import type { LeafData } from './column-chunk.ts'
import type { SchemaLeaf, SchemaNode } from './schema.ts'

/**
 * The mapping from a column's rows to its `size` stored values. `index` holds each row's value index or -1 for a null row, and is itself
 * null if no row is null.
 */
interface RowIndex {
  index: Int32Array | null
  size: number
  nulls: number
}

/**
 * Builds the column for the schema field `node` from `leaves`, its decoded Parquet leaf columns. All of them encode the same nulls and list
 * offsets for `node`, so only the definition and repetition levels of the first are read.
 */
export function assembleColumn(node: SchemaNode, leaves: Map<SchemaLeaf, LeafData>): Column {
  const { type } = node.field
  const data = leaves.get(node.leaves[0]) as LeafData
  if (node.children.length === 0) return assembleLeafColumn(node, data)
  const { index, size, nulls } = computeRowIndex(node, data)
  const children = node.children.map((child) => assembleColumn(child, leaves))
  const offsets = type.kind === 'struct' ? undefined : computeListOffsets(node, data, size)
  if (children.some((child) => child.length !== (offsets ? offsets[size] : size))) throw new Error('its fields differ in length')
  if (type.kind === 'map' && children[0].children[0].nulls) throw new Error('a map has a null key')
  return makeColumn(type, size, { index, nulls, children, ...(offsets && offsetsToSpans(offsets)) })
}

function assembleLeafColumn(node: SchemaNode, data: LeafData): Column {
  const { values } = data
  if (values.length === data.entries || node.parentDefinition === node.nonNullDefinition) return values
  const { index, nulls } = computeRowIndex(node, data, values.index ?? undefined)
  if (!index) return values
  if (values.index) releaseBuffer(values.index)
  return { ...values, index, length: index.length, nulls }
}

/**
 * Maps each row of the schema field `node` to the index of its value, or to -1 if it is null, using the definition and repetition levels of
 * a leaf column. Non-null rows take the value indexes in `slots` in order.
 */
function computeRowIndex(node: SchemaNode, { entries, definitions, repetitions }: LeafData, slots = getIdentityIndex(entries)): RowIndex {
  if (!definitions) return { index: null, size: entries, nulls: 0 }
  const rowLevels =
    node.parentDefinition || repetitions ? selectRowLevels(node, definitions, repetitions, entries) : definitions.subarray(0, entries)
  const index = new Int32Array(rowLevels.length)
  const size = slots.length && fillIndex(rowLevels, node.nonNullDefinition, slots, index)
  if (size === 0) index.fill(-1)
  return { index: size === rowLevels.length ? null : index, size, nulls: rowLevels.length - size }
}

/**
 * Returns the definition levels of those entries of a Parquet leaf column that start a new value, null or not, of the given schema field.
 */
function selectRowLevels(
  { repetition, parentDefinition }: SchemaNode,
  definitions: Uint8Array,
  repetitions: Uint8Array | null,
  entries: number,
): Uint8Array {
  const rowLevels = new Uint8Array(entries)
  let rowCount = 0
  for (let i = 0; i < entries; i++)
    if (definitions[i] >= parentDefinition && !(repetitions && repetitions[i] > repetition)) rowLevels[rowCount++] = definitions[i]
  return rowLevels.subarray(0, rowCount)
}

/**
 * Fills `index` with the next value index from `slots` for each row whose definition level in `levels` is at least `nonNullLevel`, and with
 * -1 for other rows. Returns the non-null count. The loop is branchless because the CPU cannot predict which rows are null.
 */
function fillIndex(levels: Uint8Array, nonNullLevel: number, slots: Int32Array, index: Int32Array): number {
  let size = 0
  for (let row = 0; row < levels.length; row++) {
    const isNull = (levels[row] - nonNullLevel) >> 31
    index[row] = slots[size & ~isNull] | isNull
    size = (size + 1 + isNull) | 0
  }
  return size
}

/**
 * Returns the offsets into the child column of a field's `size` non-null lists or maps, computed from the definition and repetition levels
 * in `data`.
 */
function computeListOffsets({ repetition, nonNullDefinition }: SchemaNode, data: LeafData, size: number): Int32Array {
  const definitions = data.definitions as Uint8Array
  const repetitions = data.repetitions as Uint8Array
  const offsets = new Int32Array(size + 1)
  let slot = 0
  let itemCount = 0
  for (let i = 0; i < data.entries; i++) {
    if (definitions[i] < nonNullDefinition || repetitions[i] > repetition + 1) continue
    if (repetitions[i] <= repetition) offsets[slot++] = itemCount
    if (definitions[i] > nonNullDefinition) itemCount++
  }
  if (offsets[0] !== 0) throw new Error('its first list has no start')
  offsets[size] = itemCount
  return offsets
}
