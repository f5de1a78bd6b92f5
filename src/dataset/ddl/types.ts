import { type DataType, isNested, type NestedType } from '../../columns/types.ts'

export type EngineName = 'athena' | 'trino' | 'spark' | 'duckdb'

/** SQL type names, keyed by csvhive's type name. The engine cannot read a type that is missing. */
type SqlTypeNames = Record<string, string | undefined>

const COMMON_TYPE_NAMES: SqlTypeNames = {
  boolean: 'BOOLEAN',
  int8: 'TINYINT',
  int16: 'SMALLINT',
  int32: 'INTEGER',
  int64: 'BIGINT',
  uint8: 'SMALLINT',
  uint16: 'INTEGER',
  float32: 'FLOAT',
  float64: 'DOUBLE',
  date: 'DATE',
}

const HIVE_TYPE_NAMES: SqlTypeNames = {
  ...COMMON_TYPE_NAMES,
  int32: 'INT',
  uint16: 'INT',
  string: 'STRING',
  binary: 'BINARY',
  fixed: 'BINARY',
}

const ENGINE_TYPE_NAMES: Record<EngineName, SqlTypeNames> = {
  athena: { ...HIVE_TYPE_NAMES, timestamp: 'TIMESTAMP', timestamptz: 'TIMESTAMP' },
  trino: {
    ...COMMON_TYPE_NAMES,
    float32: 'REAL',
    string: 'VARCHAR',
    binary: 'VARBINARY',
    fixed: 'VARBINARY',
    uuid: 'VARBINARY',
    timestamp: 'TIMESTAMP(6)',
    timestamptz: 'TIMESTAMP(6)',
  },
  spark: { ...HIVE_TYPE_NAMES, uint32: 'BIGINT', uint64: 'DECIMAL(20,0)', timestamp: 'TIMESTAMP_NTZ', timestamptz: 'TIMESTAMP' },
  duckdb: {
    ...COMMON_TYPE_NAMES,
    uint32: 'UINTEGER',
    uint64: 'UBIGINT',
    float16: 'FLOAT',
    string: 'VARCHAR',
    uuid: 'UUID',
    time: 'TIME',
    timestamp: 'TIMESTAMP',
    timestamptz: 'TIMESTAMPTZ',
  },
}

/** Returns the SQL name of `type` in `engine`, or undefined if `engine` cannot read it. */
export function toSqlType(type: DataType, engine: EngineName): string | undefined {
  if (isNested(type)) return toNestedSqlType(type, engine)
  if (type.kind === 'decimal') return type.precision > 38 ? undefined : `DECIMAL(${type.precision},${type.scale})`
  if (type.kind !== 'timestamp') return ENGINE_TYPE_NAMES[engine][type.kind]
  if (type.unit === 'ns' && engine === 'spark') return undefined
  if (type.unit === 'ns' && engine === 'duckdb' && !type.zone) return 'TIMESTAMP_NS'
  return ENGINE_TYPE_NAMES[engine][type.zone ? 'timestamptz' : 'timestamp']
}

function toNestedSqlType({ kind, fields }: NestedType, engine: EngineName): string | undefined {
  const members = kind === 'map' ? (fields[0].type as NestedType).fields : fields
  const types = members.map(({ type }) => toSqlType(type, engine))
  if (types.includes(undefined)) return undefined
  const isTrino = engine === 'trino'
  const parts =
    kind === 'struct' ? members.map(({ name }, i) => `${quoteIdentifier(name, engine)}${isTrino ? ' ' : ':'}${types[i]}`) : types
  const keyword = { list: 'ARRAY', map: 'MAP', struct: isTrino ? 'ROW' : 'STRUCT' }[kind]
  return isTrino ? `${keyword}(${parts.join(', ')})` : `${keyword}<${parts.join(',')}>`
}

/** Returns `name` as a quoted identifier in the SQL dialect of `engine`. */
export function quoteIdentifier(name: string, engine: EngineName): string {
  const quote = engine === 'athena' || engine === 'spark' ? '`' : '"'
  return quote + name.replaceAll(quote, quote + quote) + quote
}

/** Returns `text` as a string literal in the SQL dialect of `engine`. */
export function quoteSqlString(text: string, engine: EngineName): string {
  return `'${engine === 'athena' || engine === 'spark' ? text.replace(/['\\]/g, '\\$&') : text.replaceAll("'", "''")}'`
}
