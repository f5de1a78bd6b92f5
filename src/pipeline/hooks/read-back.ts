import { type Batch, type Column, sliceColumn } from '../../columns/column.ts'
import { cloneColumn } from '../../columns/copy.ts'
import { hasSameValues } from '../../columns/same-values.ts'
import { isSameType } from '../../columns/type-names.ts'
import type { Field } from '../../columns/types.ts'
import { restoreColumnOrder } from '../../interop/column-names.ts'
import type { OutputSchema } from '../../interop/output-schema.ts'
import { checkRows, unzipRecords } from '../../interop/records.ts'
import { RowError } from '../../interop/row-error.ts'
import { fitsNumber } from '../../interop/to-values.ts'
import { type ReturnedColumns, takeAscendingRows } from './returned-columns.ts'
import type { RowValues } from './row-values.ts'
import type { HookCall, PartRange } from './run.ts'

// Converts a hook's return value to columns, and widens the output schema to hold them.

/** The rows that a user's hook returned, in groups. Each group is paired with the range of input rows that it came from or follows. */
export type ReturnedRanges = [PartRange, ReturnedColumns][]

/**
 * Converts the `rows` that a hook returned for `call` to columns, and widens `output` to hold them. `inputRows` are the row objects that
 * `rowValues` created for the call.
 */
export function convertReturnedRows(
  call: HookCall,
  rowValues: RowValues,
  inputRows: object[],
  rows: readonly object[],
  output: OutputSchema,
): ReturnedRanges {
  if (rows.length === 0) return []
  checkRows(rows)
  const { batch } = call.ranges[0].part
  const values = unzipRecords(rows)
  const indexes = getIndexesByName(batch.fields)
  const names = restoreColumnOrder([...values.keys()], [...indexes.keys()])
  output.addSupplied(names)
  const keyColumn = batch.fields.findIndex(({ name }, i) => !batch.columns[i].repeats && !batch.columns[i].nulls && values.has(name))
  const origins = rowValues.guessOrigins(inputRows, rows, keyColumn, values.get(batch.fields[keyColumn]?.name))
  const columns = names.map((name) => {
    const [index, columnValues] = [indexes.get(name), values.get(name) as unknown[]]
    if (index !== undefined && origins && output.preservesType(batch.fields[index]) && rowValues.isUnchanged(index, columnValues, origins))
      return index
    if (index !== undefined && output.preservesType(batch.fields[index])) rowValues.restorePrecision(index, columnValues, inputRows, rows)
    return output.buildColumn(name, columnValues, (date) => rowValues.findDateType(date), rowValues.decimalsAsNumbers.has(name))
  })
  const groups = groupByRange(call.ranges, { rows: rows.length, names, columns, origins })
  let rowOffset = 0
  for (const [{ part }, returned] of groups) {
    withErrorRowOffset(rowOffset, () => output.widenToFit(selectWideningColumns(returned, part.batch, output)))
    rowOffset += returned.rows
  }
  return groups
}

const indexCache = new WeakMap<Field[], Map<string, number>>()

function getIndexesByName(fields: Field[]): Map<string, number> {
  if (!indexCache.has(fields)) indexCache.set(fields, new Map(fields.map(({ name }, i) => [name, i])))
  return indexCache.get(fields) as Map<string, number>
}

/**
 * Groups the rows that a hook `returned` by which of the input row `ranges` each came from, and makes their input row indexes relative to
 * that range's batch.
 */
function groupByRange(ranges: PartRange[], returned: ReturnedColumns): ReturnedRanges {
  const { origins, names, columns } = returned
  if (!origins) return [[ranges[ranges.length - 1], returned]]
  const groups: ReturnedRanges = []
  let [inputRowCount, from] = [0, 0]
  for (const range of ranges) {
    const shift = range.from - inputRowCount
    inputRowCount += range.to - range.from
    let to = from
    while (to < origins.length && origins[to] < inputRowCount) to++
    const rangeColumns = columns.map((column) => (typeof column === 'number' ? column : sliceColumn(column, from, to)))
    if (to > from)
      groups.push([range, { rows: to - from, names, columns: rangeColumns, origins: shiftIndexes(origins.subarray(from, to), shift) }])
    from = to
  }
  return groups
}

function shiftIndexes(rows: Int32Array, offset: number): Int32Array {
  const shiftedRows = new Int32Array(rows.length)
  for (let i = 0; i < rows.length; i++) shiftedRows[i] = rows[i] + offset
  return shiftedRows
}

/**
 * Returns those of a hook's returned `columns` that may need a wider type in the schema `output`. A column unchanged from `input` is
 * included only if `output` has seen no values for it yet, or if it has integers that a double cannot hold.
 */
function selectWideningColumns({ rows, names, columns, origins }: ReturnedColumns, input: Batch, output: OutputSchema): Batch {
  const selected: Batch = { fields: [], columns: [], rows }
  for (const [i, column] of columns.entries()) {
    const isKnown = typeof column === 'number' && output.hasValues(names[i]) && !mayBeInexact(input.columns[column])
    if (isKnown) continue
    const values = typeof column === 'number' ? takeAscendingRows(input.columns[column], origins as Int32Array) : column
    selected.fields.push({ name: names[i], type: values.type })
    selected.columns.push(values)
  }
  return selected
}

const inexactColumns = new WeakMap<Column, boolean>()

function mayBeInexact(column: Column): boolean {
  if (!inexactColumns.has(column)) inexactColumns.set(column, !fitsNumber(column))
  return inexactColumns.get(column) as boolean
}

/**
 * Converts the `batches` that the user's `processTable` returned to columns, and widens the schema `output` to hold them. `inputBatches[i]`
 * is what it received for the input row range `ranges[i]`, and `origins[i]` has the input index of each such row.
 */
export function convertReturnedBatches(
  { ranges }: HookCall,
  origins: Int32Array[],
  inputBatches: Batch[],
  batches: Batch[],
  output: OutputSchema,
): ReturnedRanges {
  let rowOffset = 0
  return batches.map((batch, i) => {
    const range = ranges[Math.min(i, ranges.length - 1)]
    const input = range.part.batch
    const batchOrigins = origins[i]?.length === batch.rows && batch.rows > 0 ? origins[i] : undefined
    const typed = withErrorRowOffset(rowOffset, () => output.fromBatch(batch))
    rowOffset += batch.rows
    const columns = typed.columns.map((column, k) => {
      const index = getIndexesByName(input.fields).get(typed.fields[k].name) ?? -1
      const inputColumn = batchOrigins && inputBatches[i].columns[index]
      if (inputColumn && isSameType(inputColumn.type, column.type) && hasSameValues(inputColumn, column)) return index
      // Copy the column, since the hook may reuse its buffers.
      return cloneColumn(column)
    })
    return [range, { rows: batch.rows, names: typed.fields.map(({ name }) => name), columns, origins: batchOrigins }]
  })
}

/** Runs `work`, and adds `rowOffset` to the row number of any `RowError` that it throws. */
function withErrorRowOffset<T>(rowOffset: number, work: () => T): T {
  try {
    return work()
  } catch (error) {
    throw error instanceof RowError ? error.withRowOffset(rowOffset) : error
  }
}
