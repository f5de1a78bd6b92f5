import { CsvhiveError, quoteForMessage } from '../error.ts'

/** An error in a user-supplied row. */
export class RowError extends CsvhiveError {
  readonly #row: number
  readonly #column: string | undefined
  readonly #reason: string

  /** Creates an error that reports `reason` for the zero-based `row` and, if given, `column`. The message shows a one-based row number. */
  constructor(row: number, column: string | undefined, reason: string) {
    super('SCHEMA', `Row ${row + 1}${column === undefined ? '' : `, column ${quoteForMessage(column)}`}: ${reason}`)
    this.#row = row
    this.#column = column
    this.#reason = reason
  }

  /** Returns a copy of this error with its row index increased by `rowOffset`. */
  withRowOffset(rowOffset: number): RowError {
    return new RowError(rowOffset + this.#row, this.#column, this.#reason)
  }
}
