// The columns of a generated table. Every field is a pure function of the seed and the row index.
import { computeHash } from './hash.js'

const DAY_MS = 86_400_000
const ZONES = ['north', 'south east', 'a/b=c', 'Zürich']
const NOTES = ['plain', 'a,b;c\td', 'say "hi"', '"', 'one\ntwo', 'one\r\n"two",\n', ' padded ', 'naïve 日本 🙂', 'NA', '007', '']
const NULL_FIELD = { text: null, value: null }

const createTextField = (text) => ({ text, value: text })
const createIntegerField = (integer) => ({ text: String(integer), value: BigInt(integer) })
const createDateField = (epochDay) => ({ text: new Date(epochDay * DAY_MS).toISOString().slice(0, 10), value: epochDay })

function createTimestampField(epochSecond, microsecond) {
  const fraction = microsecond ? `.${String(microsecond).padStart(6, '0').replace(/000$/, '')}` : ''
  const text = new Date(epochSecond * 1000).toISOString().slice(0, 19).replace('T', ' ') + fraction
  return { text, value: BigInt(epochSecond) * 1_000_000n + BigInt(microsecond) }
}

function generatePrice(hash) {
  const value = hash % 8 === 0 ? hash / 7e6 : ((hash % 120_000) - 20_000) / 100
  return { text: String(value), value }
}

function generateTimestamp(hash, rowIndex, { firstMicrosecondIndex = Number.POSITIVE_INFINITY }) {
  const hasMicroseconds = rowIndex >= firstMicrosecondIndex && hash % 3 === 0
  return createTimestampField(1_600_000_000 + (hash >>> 5), hasMicroseconds ? hash % 1_000_000 : (hash % 4) * 250_000)
}

/** The column holds integers or dates, except for one field that widens it to `lateValue.type`. */
function generateLateField(hash, rowIndex, { lateValue }) {
  const isLate = rowIndex === lateValue?.rowIndex
  if (lateValue?.type === 'TIMESTAMP') return isLate ? createTimestampField(1_700_000_000, 0) : createDateField(19_000 + (hash % 400))
  if (isLate) return lateValue.type === 'DOUBLE' ? { text: '2.5', value: 2.5 } : createTextField('unknown')
  // The plus sign is lost if the column is converted to text from parsed integers.
  return { text: `${hash % 9 === 0 ? '+' : ''}${hash % 900}`, value: BigInt(hash % 900) }
}

/** Multiline padding puts most split boundaries inside a quoted field, between lines that resemble records. */
function generatePadding(hash, rowIndex, { paddingLength, hasMultilinePadding }) {
  const unit = hasMultilinePadding ? `${hash % 10},lorem ipsum dolor sit amet,2024-01-31,consectetur\n` : `lorem ${hash % 10} ipsum `
  return createTextField(`p${rowIndex} ${unit.repeat(Math.ceil(paddingLength / unit.length))}end`)
}

function generateSparseField(hash, rowIndex, { sparseRowCount, sparseLength }) {
  return rowIndex < sparseRowCount ? createTextField(`tag ${hash % 500}${'x'.repeat(sparseLength)}`) : NULL_FIELD
}

/** `type` is the DuckDB type. One field in `nullInterval` is null. `generateField` returns the CSV text and the typed value. */
const COLUMNS = {
  id: { type: 'BIGINT', generateField: (_, rowIndex) => createIntegerField(rowIndex + 1) },
  quantity: {
    type: 'BIGINT',
    nullInterval: 11,
    generateField: (hash, _, table) => createIntegerField(BigInt(hash | 0) * (table.hasUnsafeIntegers ? 4_000_000_007n : 1n)),
  },
  price: { type: 'DOUBLE', nullInterval: 13, generateField: generatePrice },
  day: { type: 'DATE', nullInterval: 17, generateField: (hash) => createDateField((hash % 1400) - 700) },
  created_at: { type: 'TIMESTAMP', nullInterval: 19, generateField: generateTimestamp },
  active: { type: 'BOOLEAN', nullInterval: 23, generateField: (hash) => ({ text: String(hash % 2 === 0), value: hash % 2 === 0 }) },
  zone: { type: 'VARCHAR', nullInterval: 29, generateField: (hash) => createTextField(ZONES[hash % ZONES.length]) },
  note: {
    type: 'VARCHAR',
    nullInterval: 7,
    generateField: (hash) => createTextField(NOTES[hash % NOTES.length] + (hash % 3 === 0 ? `n${hash}` : '')),
  },
  sparse: { type: 'VARCHAR', generateField: generateSparseField },
  late: { type: 'BIGINT', generateField: generateLateField },
  padding: { type: 'VARCHAR', generateField: generatePadding },
  score: { type: 'BIGINT', nullInterval: 31, generateField: (hash) => createIntegerField(hash % 100) },
}

export const COLUMN_NAMES = Object.keys(COLUMNS)

/** Returns the type of column `name` before a declaration or the late value changes it. */
export function getBaseType(name, table) {
  return name === 'late' && table.lateValue?.type === 'TIMESTAMP' ? 'DATE' : COLUMNS[name].type
}

/**
 * Returns `{ text, value }`, both null for an empty field. `value` is a bigint for an integer, days since the epoch
 * for a date, and a bigint of microseconds since the epoch for a timestamp.
 */
export function generateField({ seed, table }, name, rowIndex) {
  const column = COLUMNS[name]
  const streamId = 100 + 2 * COLUMN_NAMES.indexOf(name)
  if (column.nullInterval && computeHash(seed, streamId, rowIndex) % column.nullInterval === 0) return NULL_FIELD
  return column.generateField(computeHash(seed, streamId + 1, rowIndex), rowIndex, table)
}
