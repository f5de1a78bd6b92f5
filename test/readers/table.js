import Papa from 'papaparse'

export const READERS = ['duckdb', 'pyarrow', 'polars', 'spark']

/** Over a hundred chunks, so that their numbers need a third digit. */
export const CHUNK_SIZE = 3
const ROW_COUNT = 310

const TEXT = ['VARCHAR', 'string', 'String', 'string']
const LONG = ['BIGINT', 'int64', 'Int64', 'bigint']
const regions = ['north', 'São Paulo', 'a/b=c', '100%', 'x+y', null]

const formatDay = (i) => new Date(Date.UTC(1960, 0, 1 + i * 97)).toISOString().slice(0, 10)
const formatDateTime = (i, hour) => `${formatDay(i)} ${hour}:30:15.${100_001 + i}`

/**
 * `value(i)` is the text that every reader must show for row `i`, and `field(i)` is the CSV text if it differs. `types` are in the order of
 * READERS.
 */
export const columns = [
  { name: 'id', types: LONG, value: (i) => String(i) },
  { name: 'big', types: LONG, value: (i) => String(2n ** 63n - 1n - BigInt(i)) },
  { name: 'small', types: ['INTEGER', 'int32', 'Int32', 'int'], value: (i) => (i % 5 ? String(-i) : null) },
  { name: 'ratio', types: ['DOUBLE', 'double', 'Float64', 'double'], value: (i) => `${i}.1` },
  {
    name: 'price',
    types: ['DECIMAL(12,2)', 'decimal128(12, 2)', 'Decimal(precision=12, scale=2)', 'decimal(12,2)'],
    value: (i) => `${i * 1000}.50`,
  },
  {
    name: 'huge',
    types: ['DECIMAL(38,0)', 'decimal128(38, 0)', 'Decimal(precision=38, scale=0)', 'decimal(38,0)'],
    value: (i) => String(-(10n ** 30n) - BigInt(i)),
  },
  { name: 'paid', types: ['BOOLEAN', 'bool', 'Boolean', 'boolean'], value: (i) => (i % 7 ? String(i % 2 === 0) : null) },
  { name: 'zip', types: TEXT, value: (i) => String(i).padStart(5, '0') },
  { name: 'note', types: TEXT, value: (i) => (i % 4 ? `line ${i},\n"好" 🙂` : null) },
  { name: 'born', types: ['DATE', 'date32[day]', 'Date', 'date'], value: formatDay },
  {
    name: 'seen',
    types: ['TIMESTAMP', 'timestamp[us]', "Datetime(time_unit='us', time_zone=None)", 'timestamp_ntz'],
    value: (i) => formatDateTime(i, 12),
  },
  {
    name: 'sent',
    types: ['TIMESTAMP WITH TIME ZONE', 'timestamp[us, tz=UTC]', "Datetime(time_unit='us', time_zone='UTC')", 'timestamp'],
    value: (i) => formatDateTime(i, 10),
    field: (i) => `${formatDateTime(i, 12)}+02:00`,
  },
  { name: 'region', types: TEXT, value: (i) => regions[Math.floor(i / 2) % regions.length] },
  { name: 'chunk', types: ['INTEGER', 'int32', 'Int64', 'int'], value: (i) => String(Math.floor(i / CHUNK_SIZE) + 1) },
]

const generateRows = (selectedColumns, getFormatter) =>
  Array.from({ length: ROW_COUNT }, (_, i) => Object.fromEntries(selectedColumns.map((column) => [column.name, getFormatter(column)(i)])))

export const expectedRows = generateRows(columns, ({ value }) => value)

export const csv = Papa.unparse(generateRows(columns.slice(0, -1), ({ value, field }) => field ?? value))
