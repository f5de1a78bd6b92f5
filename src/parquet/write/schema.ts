import { type DataType, type Field, getByteWidth, isNested, type TimeUnit } from '../../columns/types.ts'
import { ConvertedTypes, LogicalTypes, PhysicalTypes, Repetitions } from '../format.ts'
import { getPhysicalType } from './physical.ts'
import { STRUCT, type ThriftWriter } from './thrift.ts'

/** A Parquet type annotation in both forms: the ConvertedType for old readers, and the LogicalType. */
interface Annotation {
  converted?: number | undefined
  logical: number
  writeParameters?: (thrift: ThriftWriter) => void
}

/** Writes `fields` to `thrift` as `FileMetaData.schema`, a depth-first list of SchemaElements. */
export function writeSchema(thrift: ThriftWriter, fields: Field[]): void {
  thrift.list(2, STRUCT, 1 + countElements(fields))
  thrift.struct().binary(4, 'schema').i32(5, fields.length).end()
  for (const field of fields) writeField(thrift, field)
}

function countElements(fields: Field[]): number {
  return fields.reduce((sum, { type }) => sum + 1 + (isNested(type) ? countElements(type.fields) + (type.kind === 'list' ? 1 : 0) : 0), 0)
}

function writeField(thrift: ThriftWriter, { name, type, required }: Field, repeated = false): void {
  const repetition = repeated ? Repetitions.REPEATED : required ? Repetitions.REQUIRED : Repetitions.OPTIONAL
  thrift.struct()
  if (!isNested(type)) {
    const physical = getPhysicalType(type)
    thrift.i32(1, PhysicalTypes[physical.type]).i32(2, physical.type === 'FIXED_LEN_BYTE_ARRAY' ? physical.width : undefined)
  }
  thrift
    .i32(3, repetition)
    .binary(4, name)
    .i32(5, isNested(type) ? type.fields.length : undefined)
  const annotation = getAnnotation(type)
  if (annotation) {
    thrift.i32(6, annotation.converted)
    if (type.kind === 'decimal') thrift.i32(7, type.scale).i32(8, type.precision)
    thrift.struct(10).struct(annotation.logical)
    annotation.writeParameters?.(thrift)
    thrift.end().end()
  }
  thrift.end()
  if (type.kind === 'list') writeField(thrift, { name: 'list', type: { kind: 'struct', fields: type.fields } }, true)
  else if (isNested(type)) for (const field of type.fields) writeField(thrift, field, type.kind === 'map')
}

function getAnnotation(type: DataType): Annotation | undefined {
  switch (type.kind) {
    case 'string':
      return { converted: ConvertedTypes.UTF8, logical: LogicalTypes.STRING }
    case 'list':
      return { converted: ConvertedTypes.LIST, logical: LogicalTypes.LIST }
    case 'map':
      return { converted: ConvertedTypes.MAP, logical: LogicalTypes.MAP }
    case 'date':
      return { converted: ConvertedTypes.DATE, logical: LogicalTypes.DATE }
    case 'uuid':
      return { logical: LogicalTypes.UUID }
    case 'float16':
      return { logical: LogicalTypes.FLOAT16 }
    case 'null':
      return { logical: LogicalTypes.UNKNOWN }
    case 'decimal':
      return {
        converted: ConvertedTypes.DECIMAL,
        logical: LogicalTypes.DECIMAL,
        writeParameters: (thrift) => thrift.i32(1, type.scale).i32(2, type.precision),
      }
    case 'time':
      return getTemporalAnnotation(LogicalTypes.TIME, ConvertedTypes.TIME_MILLIS, type.unit, false)
    case 'timestamp':
      return getTemporalAnnotation(LogicalTypes.TIMESTAMP, ConvertedTypes.TIMESTAMP_MILLIS, type.unit, type.zone !== undefined)
    case 'int8':
    case 'int16':
      return getIntegerAnnotation(getByteWidth(type), true)
    default:
      return type.kind.startsWith('uint') ? getIntegerAnnotation(getByteWidth(type), false) : undefined
  }
}

function getIntegerAnnotation(width: number, signed: boolean): Annotation {
  const converted = (signed ? ConvertedTypes.INT_8 : ConvertedTypes.UINT_8) + Math.log2(width)
  return { converted, logical: LogicalTypes.INTEGER, writeParameters: (thrift) => thrift.i8(1, width * 8).boolean(2, signed) }
}

/**
 * Returns the Parquet annotation of a time or timestamp in `unit`. `logical` is its LogicalType id, and `millisConvertedType` is its
 * ConvertedType in milliseconds. Parquet requires a ConvertedType even if `isAdjustedToUTC` is false, but has none for nanoseconds.
 */
function getTemporalAnnotation(logical: number, millisConvertedType: number, unit: TimeUnit, isAdjustedToUTC: boolean): Annotation {
  const unitIndex = ['ms', 'us', 'ns'].indexOf(unit)
  return {
    converted: unit === 'ns' ? undefined : millisConvertedType + unitIndex,
    logical,
    writeParameters: (thrift) =>
      thrift
        .boolean(1, isAdjustedToUTC)
        .struct(2)
        .struct(unitIndex + 1)
        .end()
        .end(),
  }
}
