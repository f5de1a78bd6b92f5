import { type Column, getSlots } from '../../columns/column.ts'
import { createScratchBuffer } from '../../columns/memory.ts'
import { loadTile, makeTile, storeTile, TILE_LENGTH } from '../../columns/tile.ts'
import { type DataType, type Field, isNested } from '../../columns/types.ts'
import { CsvhiveError, quoteForMessage } from '../../error.ts'

/**
 * One Parquet leaf column, ready to encode: the definition and repetition levels of its entries, and `slots`, the index of each non-null
 * entry among the values stored in `column`.
 */
export interface ShreddedLeaf {
  column: Column
  entries: number
  slots: Int32Array
  maxDefinition: number
  maxRepetition: number
  /** The definition level of each entry, or null if every entry has a value. */
  definitions: Int32Array | null
  /** The repetition level of each entry, or null if the column is not inside a list or map. */
  repetitions: Int32Array | null
}

/**
 * The Parquet definition and repetition levels at one nesting depth of a column. `rows` holds the row that each entry refers to at that
 * depth, or -1 if an ancestor is null or empty.
 */
interface Entries {
  rows: Int32Array
  definitions: Int32Array
  repetitions: Int32Array
  maxDefinition: number
  maxRepetition: number
}

const getSlotBuffer = createScratchBuffer(Int32Array)
const getDefinitionBuffer = createScratchBuffer(Int32Array)
const tileSlots = makeTile()
const tileValidity = makeTile()

/**
 * Flattens `column`, which `field` describes, and yields its Parquet leaf columns. Each leaf is valid only until the next iteration.
 * `parent` holds the definition and repetition levels of the enclosing field in recursive calls.
 */
export function* shredColumn(field: Field, column: Column, parent?: Entries): Generator<ShreddedLeaf> {
  const slots = parent ? getRowSlots(column, parent.rows) : getSlots(column)
  const parentDefinition = parent?.maxDefinition ?? 0
  const maxDefinition = parentDefinition + (field.required ? 0 : 1)
  if (field.required && column.nulls && slots.some((slot, i) => slot < 0 && (!parent || parent.rows[i] >= 0))) {
    throw new CsvhiveError('SCHEMA', `${quoteForMessage(field.name)} holds a null, but its field is not nullable. Make the field nullable.`)
  }
  if (!isNested(field.type)) {
    yield createLeaf(column, slots, maxDefinition, parent)
    return
  }
  const entries: Entries = {
    rows: slots,
    definitions: slots.map((slot, i) => (slot < 0 ? (parent?.definitions[i] ?? 0) : maxDefinition)),
    repetitions: parent?.repetitions ?? new Int32Array(slots.length),
    maxDefinition,
    maxRepetition: parent?.maxRepetition ?? 0,
  }
  const childEntries = field.type.kind === 'struct' ? entries : expandLists(column, entries)
  for (const [i, child] of field.type.fields.entries()) yield* shredColumn(child, column.children[i], childEntries)
}

function getRowSlots({ index }: Column, rows: Int32Array): Int32Array {
  return index ? rows.map((row) => (row < 0 ? -1 : index[row])) : rows
}

function createLeaf(column: Column, entrySlots: Int32Array, maxDefinition: number, parent: Entries | undefined): ShreddedLeaf {
  const entries = entrySlots.length
  const maxRepetition = parent?.maxRepetition ?? 0
  const repetitions = parent && maxRepetition ? parent.repetitions : null
  if (!parent && !column.nulls) return { column, entries, slots: entrySlots, maxDefinition, maxRepetition, definitions: null, repetitions }
  const definitions = getDefinitionBuffer(entries)
  const slots = dropNulls(entrySlots, definitions)
  if (parent) for (let i = 0; i < entries; i++) definitions[i] = definitions[i] ? maxDefinition : parent.definitions[i]
  return { column, entries, slots, maxDefinition, maxRepetition, definitions, repetitions }
}

function dropNulls(entrySlots: Int32Array, validity: Int32Array): Int32Array {
  const slots = getSlotBuffer(entrySlots.length)
  let count = 0
  for (let tileStart = 0; tileStart < entrySlots.length; tileStart += TILE_LENGTH) {
    const length = loadTile(tileSlots, entrySlots, tileStart)
    const validCount = dropTileNulls(length)
    storeTile(tileValidity, length, validity, tileStart)
    storeTile(tileSlots, validCount, slots, count)
    count += validCount
  }
  return slots.subarray(0, count)
}

/**
 * Removes the negative elements, which mark nulls, from the first `length` elements of the scratch array `tileSlots`, and returns how many
 * remain. Sets `tileValidity` to 0 for each null and 1 otherwise. The loop is branchless because nulls are unpredictable.
 */
function dropTileNulls(length: number): number {
  const slots = tileSlots
  const validity = tileValidity
  let validCount = 0
  for (let i = 0; i < length; i++) {
    const slot = slots[i]
    const bit = (slot >> 31) + 1
    validity[i] = bit
    slots[validCount] = slot
    validCount = (validCount + bit) | 0
  }
  return validCount
}

/**
 * Returns the child row index and the Parquet definition and repetition levels of each element of the lists that `lists` selects from the
 * column. A null or empty list still has one entry.
 */
function expandLists({ starts, ends }: Column, lists: Entries): Entries {
  const entryCount = lists.rows.reduce((sum, slot) => sum + (slot < 0 ? 1 : ends[slot] - starts[slot] || 1), 0)
  const maxDefinition = lists.maxDefinition + 1
  const maxRepetition = lists.maxRepetition + 1
  const rows = new Int32Array(entryCount).fill(-1)
  const definitions = new Int32Array(entryCount).fill(maxDefinition)
  const repetitions = new Int32Array(entryCount).fill(maxRepetition)
  for (let i = 0, entryIndex = 0; i < lists.rows.length; i++) {
    const slot = lists.rows[i]
    repetitions[entryIndex] = lists.repetitions[i]
    if (slot < 0 || ends[slot] === starts[slot]) definitions[entryIndex++] = lists.definitions[i]
    else for (let item = starts[slot]; item < ends[slot]; item++) rows[entryIndex++] = item
  }
  return { rows, definitions, repetitions, maxDefinition, maxRepetition }
}

/** Returns the path and type of each leaf of a field, in the order in which `shredColumn` yields the leaves. */
export function listLeaves({ name, type }: Field): { path: string[]; type: DataType }[] {
  if (!isNested(type)) return [{ path: [name], type }]
  const prefix = type.kind === 'list' ? [name, 'list'] : [name]
  return type.fields.flatMap(listLeaves).map((leaf) => ({ path: [...prefix, ...leaf.path], type: leaf.type }))
}
