import { getRecordShape } from './record-shape.ts'
import { RowError } from './row-error.ts'
import { formatValueForMessage } from './value-misfit.ts'

/** Returns `count` objects with the keys `names`, whose values come from the corresponding arrays in `columns`. */
export function zipRecords(names: string[], columns: unknown[][], count: number): Record<string, unknown>[] {
  return getRecordShape(names).make(columns, count)
}

/** Returns an array of values for each key that occurs in `records`, in order of first occurrence. A missing value is null or undefined. */
export function unzipRecords(records: readonly object[]): Map<string, unknown[]> {
  const { keys, plain } = collectRecordKeys(records)
  const columns = keys.map(() => new Array(records.length).fill(null))
  getRecordShape(keys).read(plain, columns)
  return new Map(keys.map((key, i) => [key, columns[i]]))
}

/**
 * Returns the `keys` that occur in `records`, in order of first occurrence. In `plain`, each record whose keys differ from `keys` is
 * replaced by a copy with no prototype, so that reading a missing key cannot return an inherited property.
 */
export function collectRecordKeys(records: readonly object[]): { keys: string[]; plain: readonly object[] } {
  const keys: string[] = []
  for (const key in records[0]) keys.push(key)
  if (records.every((record) => hasKeys(record, keys))) return { keys, plain: records }
  const keySet = new Set(keys)
  for (const record of records) for (const key in record) keySet.add(key)
  const allKeys = [...keySet]
  return { keys: allKeys, plain: records.map((record) => (hasKeys(record, allKeys) ? record : copyWithoutPrototype(record))) }
}

function hasKeys(record: object, keys: string[]): boolean {
  let i = 0
  for (const key in record) if (key !== keys[i++]) return false
  return i === keys.length
}

function copyWithoutPrototype(record: object): object {
  const copy = Object.create(null)
  for (const key in record) copy[key] = (record as Record<string, unknown>)[key]
  return copy
}

/** Returns true if `value` is an object literal from any realm, or an object with no prototype. */
export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== 'object' || value === null) return false
  const prototype = Object.getPrototypeOf(value)
  return prototype === null || Object.getPrototypeOf(prototype) === null
}

/** Throws a `RowError` for the first element of `rows` that is not an object with columns as keys. */
export function checkRows(rows: readonly unknown[]): void {
  const row = rows.findIndex((value) => typeof value !== 'object' || value === null || !isRecord(value))
  if (row >= 0)
    throw new RowError(row, undefined, `${formatValueForMessage(rows[row])} is not a row. A row is an object with a key for each column.`)
}

/** Returns false for arrays, typed arrays, Maps, Sets, Dates and promises, whose contents are not named properties. */
function isRecord(value: object): boolean {
  if (Array.isArray(value) || ArrayBuffer.isView(value)) return false
  return !(value instanceof Map || value instanceof Set || value instanceof Date || value instanceof Promise)
}
