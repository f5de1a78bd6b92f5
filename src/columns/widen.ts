import { isSameType } from './type-names.ts'
import {
  type DataType,
  type Field,
  getByteWidth,
  isFloat,
  isInteger,
  isNested,
  type NestedType,
  type SimpleKind,
  unitDigits,
} from './types.ts'

/** A column type, with the facts about the values seen that determine which wider types may replace it. It is plain, serializable data. */
export type ObservedType = DataType & {
  /** True if the column has had only nulls so far, so that any other type may replace this type. */
  allNull?: true
  /** True if the column has an integer that a double cannot represent exactly, so that the type must not be widened to float64. */
  inexact?: true
}

/** Returns the narrowest type that holds the values of both `a` and `b` without loss, or undefined if there is none. */
export function widenType(a: ObservedType, b: ObservedType): ObservedType | undefined {
  if (b.allNull) return a.kind === 'null' ? b : a
  if (a.allNull) return b
  if (isNested(a) || isNested(b)) return a.kind === b.kind ? widenNested(a as NestedType, b as NestedType) : undefined
  const type = isSameType(a, b) ? a : (widenOneWay(a, b) ?? widenOneWay(b, a))
  return type && isInteger(type) && (a.inexact || b.inexact) ? { ...type, inexact: true } : type
}

/** Returns the field `a`, widened to also hold the values of `b`, or undefined if their types are incompatible. */
export function widenField(a: Field, b: Field): Field | undefined {
  const type = widenType(a.type, b.type)
  return type && { ...(b.required ? a : makeNullable(a)), type }
}

/** Returns a copy of the field without its `required` flag. */
export function makeNullable({ required: _required, ...field }: Field): Field {
  return field
}

/** Widens the fields of `a` and `b`, matched by name. A field that only one of them has becomes nullable. */
function widenNested(a: NestedType, b: NestedType): ObservedType | undefined {
  const unmatchedFields = new Map(b.fields.map((field) => [field.name, field]))
  const fields: Field[] = []
  for (const field of a.fields) {
    const other = unmatchedFields.get(field.name)
    const widened = other ? widenField(field, other) : makeNullable(field)
    if (!widened) return undefined
    unmatchedFields.delete(field.name)
    fields.push(widened)
  }
  return { kind: a.kind, fields: [...fields, ...Array.from(unmatchedFields.values(), makeNullable)] }
}

function widenOneWay(from: ObservedType, to: ObservedType): DataType | undefined {
  if (isInteger(from) && isInteger(to)) return widenIntegers(from, to)
  if (isFloat(to)) {
    if (isFloat(from)) return getByteWidth(from) > getByteWidth(to) ? from : to
    return isInteger(from) && !from.inexact ? { kind: 'float64' } : undefined
  }
  switch (to.kind) {
    case 'decimal':
      return widenDecimal(from, to.precision, to.scale)
    case 'binary':
      return from.kind === 'fixed' ? to : undefined
    case 'time':
      return from.kind === 'time' && unitDigits[from.unit] < unitDigits[to.unit] ? to : undefined
    case 'timestamp':
      if (from.kind !== 'timestamp') return from.kind === 'date' ? to : undefined
      return !from.zone === !to.zone && unitDigits[from.unit] < unitDigits[to.unit] ? to : undefined
    default:
      return undefined
  }
}

function widenIntegers(a: DataType, b: DataType): DataType {
  if (a.kind[0] === b.kind[0]) return getByteWidth(a) > getByteWidth(b) ? a : b
  // A signed type needs twice the width to hold an unsigned one.
  const width = Math.max(...[a, b].map((type) => getByteWidth(type) * (type.kind.startsWith('uint') ? 2 : 1)))
  return width > 8 ? { kind: 'decimal', precision: 38, scale: 0 } : { kind: `int${width * 8}` as SimpleKind }
}

function widenDecimal(from: DataType, precision: number, scale: number): DataType | undefined {
  if (from.kind !== 'decimal' && !isInteger(from)) return undefined
  const other = from.kind === 'decimal' ? from : { precision: String(2 ** (getByteWidth(from) * 8)).length, scale: 0 }
  const maxScale = Math.max(scale, other.scale)
  const digits = Math.max(precision - scale, other.precision - other.scale) + maxScale
  // Few readers support more than 38 digits, so the result exceeds 38 only if an input does, and then has no more digits than that input.
  return digits <= Math.max(38, precision, other.precision) ? { kind: 'decimal', precision: digits, scale: maxScale } : undefined
}
