import { types } from 'node:util'
import { createListType, createMapType, type Field, STRING } from '../columns/types.ts'
import type { ObservedType } from '../columns/widen.ts'
import { widenType } from '../columns/widen.ts'
import { isNull } from './from-values.ts'
import { NULL_OBSERVED_TYPE } from './observed-types.ts'
import { PreciseDate } from './precise-date.ts'
import { isPlainObject } from './records.ts'
import { isDate, isExactDouble } from './value-stores.ts'

const BOOLEAN: ObservedType = { kind: 'boolean' }
const INT64: ObservedType = { kind: 'int64' }
const INEXACT_INT64: ObservedType = { kind: 'int64', inexact: true }
const DECIMAL_38: ObservedType = { kind: 'decimal', precision: 38, scale: 0 }
const FLOAT64: ObservedType = { kind: 'float64' }
const MICROSECOND_TIMESTAMP: ObservedType = { kind: 'timestamp', unit: 'us', zone: 'UTC' }
const NANOSECOND_TIMESTAMP: ObservedType = { kind: 'timestamp', unit: 'ns', zone: 'UTC' }
const BINARY: ObservedType = { kind: 'binary' }

/** The maximum nesting depth of arrays, Maps and objects in a value. A deeper value is assumed to be circular. */
const MAX_DEPTH = 64

/**
 * Returns the column type for the JavaScript `value`, or undefined if no type can represent it. Non-nested values of the same type return
 * the same object. `depth` is the nesting depth in recursive calls.
 */
export function inferValueType(value: unknown, depth = 0): ObservedType | undefined {
  if (isNull(value)) return NULL_OBSERVED_TYPE
  switch (typeof value) {
    case 'string':
      return STRING
    case 'boolean':
      return BOOLEAN
    // Every double above 2^53 is an integer, so such a value is not evidence of an integer column.
    case 'number':
      return Number.isSafeInteger(value) ? INT64 : FLOAT64
    case 'bigint':
      return BigInt.asIntN(64, value) !== value ? DECIMAL_38 : isExactDouble(value) ? INT64 : INEXACT_INT64
    default:
      if (isDate(value)) return PreciseDate.getNanoseconds(value) % 1000 ? NANOSECOND_TIMESTAMP : MICROSECOND_TIMESTAMP
      if (types.isUint8Array(value)) return BINARY
      return depth < MAX_DEPTH ? inferNestedType(value, depth + 1) : undefined
  }
}

function inferNestedType(value: unknown, depth: number): ObservedType | undefined {
  if (Array.isArray(value)) {
    const item = inferCommonType(value, depth)
    return item && createListType(item)
  }
  if (types.isMap(value)) {
    const [key, item] = [inferCommonType(value.keys(), depth), inferCommonType(value.values(), depth)]
    return key && item && createMapType(key, { type: item })
  }
  if (!isPlainObject(value)) return undefined
  const fields: Field[] = []
  for (const [name, member] of Object.entries(value)) {
    const type = inferValueType(member, depth)
    if (!type) return undefined
    fields.push({ name, type })
  }
  return { kind: 'struct', fields }
}

function inferCommonType(values: Iterable<unknown>, depth: number): ObservedType | undefined {
  let commonType: ObservedType | undefined = NULL_OBSERVED_TYPE
  for (const value of values) {
    const type = inferValueType(value, depth)
    if (type !== commonType) commonType = type && widenType(commonType, type)
    if (!commonType) return undefined
  }
  return commonType
}
