import type { RecordBatch, Table } from 'apache-arrow'
import { type Batch, createNullColumn } from '../../columns/column.ts'
import { CsvhiveError, getErrorMessage, quoteForMessage } from '../../error.ts'
import { fromArrow } from '../../interop/from-arrow.ts'
import { fromArrowSchema } from '../../interop/from-arrow-schema.ts'
import type { OutputSchema } from '../../interop/output-schema.ts'
import { RowError } from '../../interop/row-error.ts'
import type { Row } from '../../interop/to-rows.ts'
import { type DataItem, isArrow, iterateDataItems } from './table-data.ts'

/** An Arrow table or record batch, an array of rows, or a sequence of those or of single rows. */
export type TableData = Table | RecordBatch | readonly object[] | Iterable<object> | AsyncIterable<object>

/** The maximum number of rows of Arrow data that are converted at once, which bounds the size of each copy. */
const SLICE_ROWS = 65_536

/**
 * Yields `data` as columnar batches. `schema` is updated from the data, and each batch has its fields at that point. Calls `onArrow` for
 * each Arrow table or record batch.
 */
export async function* iterateBatches(data: TableData, schema: OutputSchema, onArrow?: () => void): AsyncGenerator<Batch> {
  let rows = 0
  try {
    for await (const item of iterateDataItems(data)) {
      if (isArrow(item)) onArrow?.()
      for (const batch of convertItem(item, schema)) {
        rows += batch.rows
        if (batch.rows) yield batch
      }
    }
  } catch (error) {
    if (error instanceof RowError) throw error.withRowOffset(rows)
    throw error instanceof CsvhiveError ? error : new CsvhiveError('INPUT', `Cannot read the data: ${getErrorMessage(error)}`, error)
  }
}

function* convertItem(item: DataItem, schema: OutputSchema): Generator<Batch> {
  if (!isArrow(item)) {
    yield schema.fromRows(item as Row[])
    return
  }
  const fields = fromArrowSchema(item.schema)
  // A row object may omit a key, but a table's schema lists all its columns.
  const missingName = schema.required.find((name) => !fields.some((field) => field.name === name))
  if (missingName !== undefined)
    throw new CsvhiveError('OPTION', `\`types\` names the column ${quoteForMessage(missingName)}, which the table does not have.`)
  if (item.numRows === 0) yield schema.fromBatch({ fields, columns: fields.map((field) => createNullColumn(field.type, 0)), rows: 0 })
  for (const batch of 'batches' in item ? item.batches : [item]) {
    for (let from = 0; from < batch.numRows; from += SLICE_ROWS) {
      yield schema.fromBatch(fromArrow(batch.numRows > SLICE_ROWS ? batch.slice(from, from + SLICE_ROWS) : batch))
    }
  }
}
