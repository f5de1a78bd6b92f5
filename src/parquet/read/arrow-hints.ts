import { type Field, isNested } from '../../columns/types.ts'

/** A FlatBuffers table at `offset` in `bytes`. This file parses the few fields that it needs, because loading Arrow takes 120 ms. */
interface Table {
  bytes: Buffer
  offset: number
}

/**
 * The FlatBuffers field number of `Message.header`. It and the numbers below come from Arrow's Message.fbs and Schema.fbs, in which a union
 * has two numbers: one for its tag and the next for its value.
 */
const MESSAGE_HEADER = 2
const SCHEMA_FIELDS = 1
const FieldSlots = { name: 0, typeTag: 2, type: 3, dictionary: 4, children: 5 }
const TIMESTAMP_TAG = 10
const TIMESTAMP_ZONE = 1

/** Sets the time zones and dictionary flags of `fields`, which Parquet cannot represent, from the serialized Arrow schema in `base64`. */
export function applyArrowHints(fields: Field[], base64: string): void {
  const bytes = Buffer.from(base64, 'base64')
  // The message is preceded by its length and, since Arrow 0.15, by a continuation marker.
  const message = { bytes, offset: resolvePointer(bytes, bytes.readInt32LE(0) === -1 ? 8 : 4) }
  const schema = readTable(message, MESSAGE_HEADER)
  if (schema) applyHintsByName(fields, readTableVector(schema, SCHEMA_FIELDS))
}

function applyHintsByName(fields: Field[], arrowFields: Table[]): void {
  const byName = new Map(arrowFields.map((table) => [readString(table, FieldSlots.name) ?? '', table]))
  for (const field of fields) applyFieldHints(field, byName.get(field.name))
}

/**
 * Copies the time zone and dictionary flag of the serialized `arrowField` to `field`, recursively. The children of a list, a map or a map's
 * key-value struct (`isMapEntry`) are matched by index, because writers name them differently.
 */
function applyFieldHints(field: Field, arrowField: Table | undefined, isMapEntry = false): void {
  if (!arrowField) return
  const { type } = field
  if (isNested(type)) {
    const children = readTableVector(arrowField, FieldSlots.children)
    if (type.kind === 'struct' && !isMapEntry) applyHintsByName(type.fields, children)
    else for (const [i, child] of type.fields.entries()) applyFieldHints(child, children[i], type.kind === 'map')
    return
  }
  if (getFieldOffset(arrowField, FieldSlots.dictionary)) field.dictionary = true
  if (type.kind === 'timestamp' && type.zone) type.zone = readTimeZone(arrowField) || type.zone
}

function readTimeZone(field: Table): string | undefined {
  const tag = getFieldOffset(field, FieldSlots.typeTag)
  const type = tag && field.bytes[tag] === TIMESTAMP_TAG ? readTable(field, FieldSlots.type) : undefined
  return type && readString(type, TIMESTAMP_ZONE)
}

function resolvePointer(bytes: Buffer, pointer: number): number {
  return pointer + bytes.readUInt32LE(pointer)
}

/** Returns the offset in `bytes` of field number `slot` of a FlatBuffers table, or 0 if the field is absent. */
function getFieldOffset({ bytes, offset }: Table, slot: number): number {
  const vtable = offset - bytes.readInt32LE(offset)
  const entry = 4 + slot * 2
  const relativeOffset = entry < bytes.readUInt16LE(vtable) ? bytes.readUInt16LE(vtable + entry) : 0
  return relativeOffset && offset + relativeOffset
}

function readTable(table: Table, slot: number): Table | undefined {
  const pointer = getFieldOffset(table, slot)
  return pointer ? { bytes: table.bytes, offset: resolvePointer(table.bytes, pointer) } : undefined
}

function readString(table: Table, slot: number): string | undefined {
  const text = readTable(table, slot)
  return text?.bytes.toString('utf8', text.offset + 4, text.offset + 4 + text.bytes.readUInt32LE(text.offset))
}

function readTableVector(table: Table, slot: number): Table[] {
  const { bytes } = table
  const vector = readTable(table, slot)
  const tables: Table[] = []
  for (let i = 1; vector && i <= bytes.readUInt32LE(vector.offset); i++)
    tables.push({ bytes, offset: resolvePointer(bytes, vector.offset + i * 4) })
  return tables
}
