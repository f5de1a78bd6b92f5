import type { Batch } from '../columns/column.ts'
import { CsvhiveError, quoteForMessage } from '../error.ts'
import { zipRecords } from './records.ts'
import { toValues, type ValueStyle } from './to-values.ts'

export type Row = Record<string, unknown>

/** Returns a plain object for each row of `batch`. `styles[i]` selects the representation of the values of column `i`. */
export function toRows(batch: Batch, styles: ValueStyle[]): Row[] {
  const names = batch.fields.map((field) => field.name)
  const values = batch.columns.map((column, i) => withColumnErrorContext(names[i], () => toValues(column, styles[i])))
  return zipRecords(names, values, batch.rows)
}

/** Calls `read`, and prefixes the message of any CsvhiveError that it throws with the column `name`. */
export function withColumnErrorContext<T>(name: string, read: () => T): T {
  try {
    return read()
  } catch (error) {
    throw error instanceof CsvhiveError ? new CsvhiveError(error.code, `Column ${quoteForMessage(name)}: ${error.message}`) : error
  }
}
