// Computes the expected dataset from the generated records and the documented meaning of the options. It does not use csvhive.
import { getBaseType } from './columns.js'
import { computeWeight, MAX_PRICE, passesFilter } from './hook-rules.js'
import { formatHeader } from './records.js'

const DEFAULT_CHUNK_SIZE = 1_000_000
const DAY_MS = 86_400_000
const NULL_PARTITION = '__HIVE_DEFAULT_PARTITION__'

const getValue = (record, name) => record.fields[name]?.value ?? null
const getId = (record) => (record.fields.id ? Number(record.fields.id.value) : null)

function failsSchema(record, schema) {
  if (getId(record) === null || record.defect === 'misfit' || getValue(record, 'score') < 0) return true
  return schema.checksPrice && getValue(record, 'price') > MAX_PRICE
}

function isRejected(record, { schema, options }) {
  if (options.badRows === 'reject' && ['short', 'long', 'misfit'].includes(record.defect)) return true
  return schema !== undefined && failsSchema(record, schema)
}

const LATE_CONVERSIONS = {
  DOUBLE: ({ value }) => Number(value),
  VARCHAR: ({ text }) => text,
  TIMESTAMP: ({ value }) => (typeof value === 'number' ? BigInt(value * DAY_MS) * 1000n : value),
}

/** Returns `{ name, type, getValue }` for an input column. Only `inferenceRecords` affect its type. */
function describeInputColumn(name, { table, schema, options }, inferenceRecords) {
  const { lateValue } = table
  if (name === 'late' && inferenceRecords.some(({ rowIndex }) => rowIndex === lateValue?.rowIndex)) {
    return { name, type: lateValue.type, getValue: ({ fields }) => (fields.late ? LATE_CONVERSIONS[lateValue.type](fields.late) : null) }
  }
  if (name === 'score' && (schema || options.types)) {
    return { name, type: 'INTEGER', getValue: (record) => (getValue(record, name) === null ? null : Number(getValue(record, name))) }
  }
  return { name, type: getBaseType(name, table), getValue: (record) => getValue(record, name) }
}

function describeAddedColumns({ hook, options }, outputRecords) {
  const columns = []
  if (options.rowNumberColumn)
    columns.push({ name: options.rowNumberColumn, type: 'BIGINT', getValue: ({ rowIndex }) => BigInt(rowIndex + 1) })
  if (hook?.operation !== 'add-column') return columns
  const getWeight = (record) => computeWeight(getId(record), hook)
  const isInteger = hook.option === 'process' && outputRecords.every((record) => Number.isInteger(getWeight(record)))
  columns.push({
    name: 'weight',
    type: isInteger ? 'BIGINT' : 'DOUBLE',
    getValue: isInteger ? (record) => BigInt(getWeight(record)) : getWeight,
  })
  if (hook.option === 'process') {
    const getMilliseconds = (record) => (getValue(record, 'created_at') === null ? null : getValue(record, 'created_at') / 1000n)
    columns.push({ name: 'created_ms', type: 'BIGINT', getValue: getMilliseconds })
  }
  return columns
}

function formatPartitionSegment(record, key) {
  if (key !== 'year(day)') return `${key}=${getValue(record, key) ?? NULL_PARTITION}`
  const epochDay = getValue(record, 'day')
  return `year=${epochDay === null ? NULL_PARTITION : new Date(epochDay * DAY_MS).getUTCFullYear()}`
}

/** Returns the directory of the file that holds `record`, as a JSON array of decoded segments and the chunk number. */
function getFileKey(record, { partitionBy = [], chunkSize = DEFAULT_CHUNK_SIZE }) {
  return JSON.stringify([...partitionBy.map((key) => formatPartitionSegment(record, key)), Math.floor(record.rowIndex / chunkSize) + 1])
}

function groupBy(items, getKey, getItem) {
  const groups = new Map()
  for (const item of items) {
    const key = getKey(item)
    if (!groups.has(key)) groups.set(key, [])
    groups.get(key).push(getItem(item))
  }
  return groups
}

/**
 * Returns the expected outcome. `rowsByFile` maps the key of each non-empty file to its rows in order, and `rejectsByHeader`
 * maps the header line of each rejects file to its records in input order.
 */
export function computeExpected(scenario, records) {
  const { inputs, hook, options } = scenario
  const writesRejects = options.badRows === 'reject'
  const readRecords = records.slice(0, options.limit)
  const rejectedRecords = readRecords.filter((record) => isRejected(record, scenario))
  const acceptedRecords = readRecords.filter((record) => !isRejected(record, scenario))
  const outputRecords = acceptedRecords.filter((record) => hook?.operation !== 'filter' || passesFilter(getId(record), hook))
  const columns = [
    ...inputs[0].columnNames.map((name) => describeInputColumn(name, scenario, writesRejects ? acceptedRecords : readRecords)),
    ...describeAddedColumns(scenario, outputRecords),
  ].filter(({ name }) => !options.partitionBy?.includes(name))
  return {
    columns: columns.map(({ name, type }) => ({ name, type })),
    rowCount: outputRecords.length,
    rowsByFile: groupBy(
      outputRecords,
      (record) => getFileKey(record, options),
      (record) => columns.map((column) => column.getValue(record)),
    ),
    rejectedRowCount: rejectedRecords.length,
    rejectsByHeader: groupBy(
      writesRejects ? rejectedRecords : [],
      ({ input }) => formatHeader(input),
      ({ input, text }) => text + input.lineBreak,
    ),
  }
}
