import type * as arrow from 'apache-arrow'
import { createMapType, type DataType, type Field, type SimpleKind, STRING, type TimeUnit } from '../columns/types.ts'
import { CsvhiveError, quoteForMessage } from '../error.ts'

/** Arrow's type ids. Types are identified by id and not by class, because the caller may use a different copy of apache-arrow. */
export const ArrowTypes = {
  Dictionary: -1,
  Null: 1,
  Int: 2,
  Float: 3,
  Binary: 4,
  Utf8: 5,
  Bool: 6,
  Decimal: 7,
  Date: 8,
  Time: 9,
  Timestamp: 10,
  List: 12,
  Struct: 13,
  FixedSizeBinary: 15,
  FixedSizeList: 16,
  Map: 17,
  LargeBinary: 19,
  LargeUtf8: 20,
  LargeList: 21,
  BinaryView: 23,
  Utf8View: 24,
} as const

/** The Parquet time unit for each value of Arrow's TimeUnit enum. Parquet has no unit of seconds, so seconds become milliseconds. */
const TIME_UNITS: TimeUnit[] = ['ms', 'ms', 'us', 'ns']

/** Converts an Arrow `schema` to fields. Throws a SCHEMA error for a type that Parquet cannot store. */
export function fromArrowSchema(schema: arrow.Schema): Field[] {
  return schema.fields.map((field) => convertField(field, field.name))
}

function convertField(field: arrow.Field, columnName: string): Field {
  const dictionary = field.type.typeId === ArrowTypes.Dictionary
  const type = convertType(field.type, columnName)
  const isUuid = type.kind === 'fixed' && type.size === 16 && field.metadata?.get('ARROW:extension:name') === 'arrow.uuid'
  return {
    name: field.name,
    type: isUuid ? { kind: 'uuid' } : type,
    ...(!field.nullable && type.kind !== 'null' && { required: true }),
    ...(dictionary && { dictionary }),
  }
}

function convertType(type: arrow.DataType, columnName: string): DataType {
  switch (type.typeId as number) {
    case ArrowTypes.Dictionary:
      return convertType((type as arrow.Dictionary).dictionary, columnName)
    case ArrowTypes.Null:
      return { kind: 'null' }
    case ArrowTypes.Bool:
      return { kind: 'boolean' }
    case ArrowTypes.Int:
      return { kind: `${(type as arrow.Int).isSigned ? '' : 'u'}int${(type as arrow.Int).bitWidth}` as SimpleKind }
    case ArrowTypes.Float:
      return { kind: `float${16 << (type as arrow.Float).precision}` as SimpleKind }
    case ArrowTypes.Utf8:
    case ArrowTypes.LargeUtf8:
    case ArrowTypes.Utf8View:
      return STRING
    case ArrowTypes.Binary:
    case ArrowTypes.LargeBinary:
    case ArrowTypes.BinaryView:
      return { kind: 'binary' }
    case ArrowTypes.FixedSizeBinary: {
      const size = (type as arrow.FixedSizeBinary).byteWidth
      if (size > 0) return { kind: 'fixed', size }
      break
    }
    case ArrowTypes.Decimal: {
      const { precision, scale } = type as arrow.Decimal
      if (precision >= 1 && precision <= 76 && scale >= 0 && scale <= precision) return { kind: 'decimal', precision, scale }
      break
    }
    case ArrowTypes.Date:
      return { kind: 'date' }
    case ArrowTypes.Time:
      return { kind: 'time', unit: TIME_UNITS[(type as arrow.Time).unit] }
    case ArrowTypes.Timestamp: {
      const { unit, timezone } = type as arrow.Timestamp
      return { kind: 'timestamp', unit: TIME_UNITS[unit], ...(timezone && { zone: timezone }) }
    }
    case ArrowTypes.List:
    case ArrowTypes.LargeList:
    case ArrowTypes.FixedSizeList:
      return { kind: 'list', fields: [{ ...convertField(type.children[0], columnName), name: 'element' }] }
    case ArrowTypes.Map: {
      const [key, value] = (type.children[0].type as arrow.Struct).children.map((child) => convertField(child, columnName))
      return createMapType(key.type, value)
    }
    case ArrowTypes.Struct: {
      // A Parquet group needs at least one field, and the field names must be unique.
      const fields = type.children.map((child) => convertField(child, columnName))
      if (fields.length && new Set(fields.map(({ name }) => name)).size === fields.length) return { kind: 'struct', fields }
    }
  }
  throw new CsvhiveError(
    'SCHEMA',
    `Column ${quoteForMessage(columnName)} holds the Arrow type ${type}, which Parquet cannot store. Convert or drop it.`,
  )
}
