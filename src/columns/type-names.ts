import { createListType, createMapType, type DataType, type SimpleKind, simpleWidths, type TimeUnit } from './types.ts'

/** Returns the user-facing name of `type`, such as `decimal(10,2)` or `list<int64>`. */
export function formatType(type: DataType): string {
  switch (type.kind) {
    case 'fixed':
      return `binary(${type.size})`
    case 'decimal':
      return `decimal(${type.precision},${type.scale})`
    case 'time':
    case 'timestamp':
      return `${type.kind}${'zone' in type && type.zone ? 'tz' : ''}${type.unit === 'us' ? '' : `(${type.unit})`}`
    case 'list':
      return `list<${formatType(type.fields[0].type)}>`
    case 'map': {
      const entry = type.fields[0].type
      return `map<${'fields' in entry ? entry.fields.map((field) => formatType(field.type)).join(',') : ''}>`
    }
    case 'struct':
      return `struct<${type.fields.map((field) => `${field.name}:${formatType(field.type)}`).join(',')}>`
    default:
      return type.kind
  }
}

/** Returns true if `a` and `b` have the same name according to `formatType`. */
export function isSameType(a: DataType, b: DataType): boolean {
  return formatType(a) === formatType(b)
}

/** Returns the type named by `text`, or undefined if there is none. Struct types cannot be parsed: they come from values or Arrow. */
export function parseType(text: string): DataType | undefined {
  const name = text.toLowerCase().replaceAll(' ', '')
  if (Object.hasOwn(simpleWidths, name)) return name === 'null' ? undefined : { kind: name as SimpleKind }

  const [, precision, scale] = /^decimal\((\d+),(\d+)\)$/.exec(name)?.map(Number) ?? []
  if (precision >= 1 && precision <= 76 && scale <= precision) return { kind: 'decimal', precision, scale }

  const [, size] = /^binary\(([1-9]\d*)\)$/.exec(name) ?? []
  if (size) return { kind: 'fixed', size: Number(size) }

  const temporalMatch = /^(time|timestamp|timestamptz)(?:\((ms|us|ns)\))?$/.exec(name)
  if (temporalMatch) {
    const unit = (temporalMatch[2] ?? 'us') as TimeUnit
    if (temporalMatch[1] === 'timestamptz') return { kind: 'timestamp', unit, zone: 'UTC' }
    return temporalMatch[1] === 'time' ? { kind: 'time', unit } : { kind: 'timestamp', unit }
  }

  const listMatch = /^list<(.+)>$/.exec(name)
  const item = listMatch && parseType(listMatch[1])
  if (item) return createListType(item)

  const [key, value] = /^map<(\w+(?:\([^)]*\))?),(.+)>$/.exec(name)?.slice(1).map(parseType) ?? []
  return key && value && createMapType(key, { type: value })
}
