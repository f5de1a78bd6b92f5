import { asBuffer } from '../../columns/memory.ts'

/** Formats the non-null `value` as the text of a field. Bytes become hexadecimal, and nested values become JSON. */
export function formatValue(value: unknown): string {
  if (value instanceof Uint8Array) return `0x${asBuffer(value).toString('hex')}`
  if (typeof value === 'object') return stringifyExactly(value)
  return Object.is(value, -0) ? '-0' : String(value)
}

/** Serializes `value` as JSON, preserving what `JSON.stringify` rejects or loses: bigints, NaN, infinities, -0, bytes and Maps. */
export function stringifyExactly(value: unknown): string {
  if (value === null || value === undefined) return 'null'
  if (typeof value === 'string') return JSON.stringify(value)
  if (value instanceof Uint8Array || (typeof value === 'number' && !Number.isFinite(value))) return `"${formatValue(value)}"`
  if (typeof value !== 'object') return formatValue(value)
  if (Array.isArray(value)) return `[${value.map(stringifyExactly).join(',')}]`
  const entries = value instanceof Map ? [...value] : Object.entries(value)
  return `{${entries.map(([key, member]) => `${JSON.stringify(formatValue(key))}:${stringifyExactly(member)}`).join(',')}}`
}
