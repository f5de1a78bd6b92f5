import type * as Types from 'apache-arrow'
import type { Batch, Column } from '../columns/column.ts'
import { materializeColumn } from '../columns/copy.ts'
import { type DataType, type Field, getByteWidth, isNested } from '../columns/types.ts'
import { type ArrowLayout, toArrowLayout } from './arrow-layout.ts'
import type { Arrow } from './arrow-library.ts'
import { createLazyData } from './lazy-data.ts'

/** Returns an Arrow table with one record batch for each of `batches`. The table retains their columns and never modifies them. */
export function toArrowTable(arrow: Arrow, fields: Field[], batches: Batch[]): Types.Table {
  const schema = toArrowSchema(arrow, fields)
  const createColumnData = (type: Types.DataType, column: Column): Types.Data => {
    const buildData = (): Types.Data => toData(arrow, type, toArrowLayout(column, materializeColumn(column)))
    return isNested(column.type)
      ? buildData()
      : createLazyData(new arrow.Data(type, 0, column.length, column.nulls, [] as never), column, buildData)
  }
  return new arrow.Table(
    schema,
    batches.map(({ columns, rows }) =>
      createRecordBatch(
        arrow,
        schema,
        rows,
        schema.fields.map(({ type }, i) => createColumnData(type, columns[i])),
      ),
    ),
  )
}

/** Converts `fields` and the key-value pairs in `metadata` to an Arrow schema. */
export function toArrowSchema(arrow: Arrow, fields: Field[], metadata?: Map<string, string>): Types.Schema {
  return new arrow.Schema(
    fields.map((field) => toArrowField(arrow, field)),
    metadata,
  )
}

/**
 * Builds an Arrow record batch of `rowCount` rows from `layouts`, the Arrow buffers of each column, using the library `arrow`. All batches
 * of a table must share one `schema`, because dictionary ids are assigned when a schema is created.
 */
export function toArrowBatch(arrow: Arrow, schema: Types.Schema, rowCount: number, layouts: ArrowLayout[]): Types.RecordBatch {
  return createRecordBatch(
    arrow,
    schema,
    rowCount,
    schema.fields.map(({ type }, i) => toData(arrow, type, layouts[i])),
  )
}

function createRecordBatch(arrow: Arrow, schema: Types.Schema, rowCount: number, children: Types.Data[]): Types.RecordBatch {
  return new arrow.RecordBatch(schema, arrow.makeData({ type: new arrow.Struct(schema.fields), length: rowCount, nullCount: 0, children }))
}

function toArrowField(arrow: Arrow, { name, type, required, dictionary }: Field): Types.Field {
  const valueType = toArrowType(arrow, type)
  // Arrow represents a UUID as this canonical extension type over 16-byte binary values.
  const metadata = type.kind === 'uuid' ? new Map([['ARROW:extension:name', 'arrow.uuid']]) : undefined
  const fieldType = dictionary && !isNested(type) ? new arrow.Dictionary(valueType, new arrow.Int32()) : valueType
  return new arrow.Field(name, fieldType, !required, metadata)
}

const SIMPLE_TYPE_CLASSES = {
  null: 'Null',
  boolean: 'Bool',
  int8: 'Int8',
  int16: 'Int16',
  int32: 'Int32',
  int64: 'Int64',
  uint8: 'Uint8',
  uint16: 'Uint16',
  uint32: 'Uint32',
  uint64: 'Uint64',
  float16: 'Float16',
  float32: 'Float32',
  float64: 'Float64',
  string: 'Utf8',
  binary: 'Binary',
  date: 'DateDay',
} as const

const TIME_CLASSES = { ms: 'TimeMillisecond', us: 'TimeMicrosecond', ns: 'TimeNanosecond' } as const
const TIMESTAMP_CLASSES = { ms: 'TimestampMillisecond', us: 'TimestampMicrosecond', ns: 'TimestampNanosecond' } as const

function toArrowType(arrow: Arrow, type: DataType): Types.DataType {
  switch (type.kind) {
    case 'uuid':
    case 'fixed':
      return new arrow.FixedSizeBinary(getByteWidth(type))
    case 'decimal':
      return new arrow.Decimal(type.scale, type.precision, getByteWidth(type) * 8)
    case 'time':
      return new arrow[TIME_CLASSES[type.unit]]()
    case 'timestamp':
      return new arrow[TIMESTAMP_CLASSES[type.unit]](type.zone)
    case 'list':
      return new arrow.List(toArrowField(arrow, type.fields[0]))
    case 'map':
      return new arrow.Map_(toArrowField(arrow, type.fields[0]))
    case 'struct':
      return new arrow.Struct(type.fields.map((field) => toArrowField(arrow, field)))
    default:
      return new arrow[SIMPLE_TYPE_CLASSES[type.kind]]()
  }
}

function toData(arrow: Arrow, type: Types.DataType, layout: ArrowLayout): Types.Data {
  const { length, nulls, validity, offsets, values: bytes, dictionary } = layout
  if (arrow.DataType.isNull(type)) return arrow.makeData({ type, length })
  const { ArrayType } = dictionary ? (type as Types.Dictionary).indices : type
  const values = bytes && new ArrayType(bytes.buffer, bytes.byteOffset, bytes.length / ArrayType.BYTES_PER_ELEMENT)
  const children = layout.children?.map((child, i) => toData(arrow, type.children[i].type, child))
  const entries = dictionary && new arrow.Vector([toData(arrow, (type as Types.Dictionary).dictionary, dictionary)])
  return new arrow.Data(type, 0, length, nulls, [offsets, values, validity] as never, children, entries)
}
