export type TimeUnit = 'ms' | 'us' | 'ns'

/** The size in bytes of a value of each type that has no parameters, or 0 for variable-length types. */
export const simpleWidths = {
  null: 4,
  boolean: 1,
  int8: 1,
  int16: 2,
  int32: 4,
  int64: 8,
  uint8: 1,
  uint16: 2,
  uint32: 4,
  uint64: 8,
  float16: 2,
  float32: 4,
  float64: 8,
  string: 0,
  binary: 0,
  uuid: 16,
  date: 4,
} as const

export type SimpleKind = keyof typeof simpleWidths

/**
 * The type of a list, map or struct column. In `fields`, a list has one element, its item. A map also has one, a non-nullable struct of key
 * and value.
 */
export interface NestedType {
  kind: 'list' | 'map' | 'struct'
  fields: Field[]
}

export type DataType =
  | { kind: SimpleKind }
  | { kind: 'fixed'; size: number }
  | { kind: 'decimal'; precision: number; scale: number }
  | { kind: 'time'; unit: TimeUnit }
  | { kind: 'timestamp'; unit: TimeUnit; zone?: string }
  | NestedType

export interface Field {
  name: string
  type: DataType
  /** True if the field is not nullable. */
  required?: boolean
  /** True if Arrow holds the field as a dictionary vector. */
  dictionary?: boolean
}

export const STRING: DataType = { kind: 'string' }

export const unitDigits: Record<TimeUnit, number> = { ms: 3, us: 6, ns: 9 }

/** Returns the size in bytes of a value of `type` in memory, or 0 for string, binary and nested types. */
export function getByteWidth(type: DataType): number {
  switch (type.kind) {
    case 'fixed':
      return type.size
    case 'decimal':
      return type.precision > 38 ? 32 : 16
    case 'time':
      return type.unit === 'ms' ? 4 : 8
    case 'timestamp':
      return 8
    case 'list':
    case 'map':
    case 'struct':
      return 0
    default:
      return simpleWidths[type.kind]
  }
}

/** Returns true if `type` is a list, a map or a struct. */
export function isNested(type: DataType): type is NestedType {
  return 'fields' in type
}

/** Returns true if `type` is a signed or unsigned integer type. */
export function isInteger(type: DataType): boolean {
  return type.kind.includes('int')
}

/** Returns true if `type` is float16, float32 or float64. */
export function isFloat(type: DataType): boolean {
  return type.kind.startsWith('float')
}

/** Returns true if `type` is an integer, floating-point or decimal type. */
export function isNumber(type: DataType): boolean {
  return isInteger(type) || isFloat(type) || type.kind === 'decimal'
}

/** Returns the type of a list whose elements have the type `item`. */
export function createListType(item: DataType): DataType {
  return { kind: 'list', fields: [{ name: 'element', type: item }] }
}

/** Returns the type of a map with keys of the type `key` and values described by the field `value`. */
export function createMapType(key: DataType, value: Omit<Field, 'name'>): DataType {
  const fields = [
    { name: 'key', type: key, required: true },
    { ...value, name: 'value' },
  ]
  return { kind: 'map', fields: [{ name: 'key_value', type: { kind: 'struct', fields }, required: true }] }
}

/** Returns the innermost item type if `type` is a list of any depth, and otherwise `type` itself. */
export function getItemType(type: DataType): DataType {
  return type.kind === 'list' ? getItemType(type.fields[0].type) : type
}

/** Returns `type` with its innermost item type replaced by `item`, or `item` itself if `type` is not a list. */
export function replaceItemType(type: DataType, item: DataType): DataType {
  return type.kind === 'list' ? createListType(replaceItemType(type.fields[0].type, item)) : item
}
