import { type DataType, getByteWidth, type SimpleKind, STRING, type TimeUnit } from '../../columns/types.ts'
import { LogicalTypes } from '../format.ts'
import type { SchemaElement, StoredType, Struct } from './footer.ts'

/** The field ids of ENUM and, below, JSON in Parquet's LogicalType union. csvhive reads both types as strings but never writes them. */
const ENUM = 4
const JSON_TEXT = 12

const PHYSICAL_WIDTHS = { BOOLEAN: 1, INT32: 4, INT64: 8, INT96: 12, FLOAT: 4, DOUBLE: 8, BYTE_ARRAY: 0 }
const UNANNOTATED_KINDS = {
  BOOLEAN: 'boolean',
  INT32: 'int32',
  INT64: 'int64',
  FLOAT: 'float32',
  DOUBLE: 'float64',
  BYTE_ARRAY: 'binary',
} as const

/** Returns the size in bytes of one decoded value of `physicalType`, or 0 if the size varies. */
export function getPhysicalWidth(physicalType: StoredType, { typeLength = 0 }: SchemaElement): number {
  return physicalType === 'FIXED_LEN_BYTE_ARRAY' ? typeLength : PHYSICAL_WIDTHS[physicalType]
}

/**
 * Returns the data type of the leaf `element`, or undefined if no type can represent it. An unknown annotation is ignored, so the type
 * follows from `physicalType`. INT96 becomes a timestamp in `int96Unit`.
 */
export function getLeafType(physicalType: StoredType, element: SchemaElement, int96Unit: TimeUnit): DataType | undefined {
  const width = getPhysicalWidth(physicalType, element)
  if (physicalType === 'FIXED_LEN_BYTE_ARRAY' && width < 1) return undefined
  const annotatedType = (element.logical && parseLogicalType(element.logical)) ?? parseConvertedType(element)
  if (annotatedType) return canStoreType(physicalType, width, annotatedType) ? annotatedType : undefined
  if (physicalType === 'INT96') return { kind: 'timestamp', unit: int96Unit }
  return physicalType === 'FIXED_LEN_BYTE_ARRAY' ? { kind: 'fixed', size: width } : { kind: UNANNOTATED_KINDS[physicalType] }
}

function parseLogicalType(logical: Struct): DataType | undefined {
  const id = Number(Object.keys(logical)[0]?.slice('field_'.length))
  const parameters: Struct = logical[`field_${id}`]
  switch (id) {
    case LogicalTypes.STRING:
    case ENUM:
    case JSON_TEXT:
      return STRING
    case LogicalTypes.DECIMAL:
      return { kind: 'decimal', precision: parameters.field_2, scale: parameters.field_1 }
    case LogicalTypes.DATE:
      return { kind: 'date' }
    case LogicalTypes.TIME:
    case LogicalTypes.TIMESTAMP: {
      const unit = (['ms', 'us', 'ns'] as const).find((_, i) => parameters.field_2[`field_${i + 1}`])
      if (id === LogicalTypes.TIME) return unit && { kind: 'time', unit }
      return unit && { kind: 'timestamp', unit, ...(parameters.field_1 && { zone: 'UTC' }) }
    }
    case LogicalTypes.INTEGER:
      return getIntegerType(parameters.field_1, parameters.field_2)
    case LogicalTypes.UNKNOWN:
      return { kind: 'null' }
    case LogicalTypes.UUID:
      return { kind: 'uuid' }
    case LogicalTypes.FLOAT16:
      return { kind: 'float16' }
    default:
      return undefined
  }
}

function parseConvertedType({ converted, precision = 0, scale = 0 }: SchemaElement): DataType | undefined {
  const [family, detail] = converted?.split('_') ?? []
  const unit = detail === 'MILLIS' ? 'ms' : 'us'
  switch (family) {
    case 'UTF8':
    case 'ENUM':
    case 'JSON':
      return STRING
    case 'DECIMAL':
      return { kind: 'decimal', precision, scale }
    case 'DATE':
      return { kind: 'date' }
    case 'TIME':
      return { kind: 'time', unit }
    case 'TIMESTAMP':
      return { kind: 'timestamp', unit, zone: 'UTC' }
    case 'INT':
    case 'UINT':
      return getIntegerType(Number(detail), family === 'INT')
    default:
      return undefined
  }
}

function getIntegerType(bitWidth: number, signed: boolean): DataType | undefined {
  return [8, 16, 32, 64].includes(bitWidth) ? { kind: `${signed ? '' : 'u'}int${bitWidth}` as SimpleKind } : undefined
}

function canStoreType(physicalType: StoredType, width: number, type: DataType): boolean {
  switch (type.kind) {
    case 'null':
      return true
    case 'string':
      return physicalType === 'BYTE_ARRAY'
    case 'uuid':
    case 'float16':
      return physicalType === 'FIXED_LEN_BYTE_ARRAY' && width === getByteWidth(type)
    case 'decimal':
      return /INT32|INT64|BYTE_ARRAY/.test(physicalType) && type.precision >= 1 && type.precision <= 76 && type.scale >= 0
    default:
      return physicalType === (getByteWidth(type) === 8 ? 'INT64' : 'INT32')
  }
}
