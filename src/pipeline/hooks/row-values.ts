import { type Batch, getIdentityIndex } from '../../columns/column.ts'
import { type DataType, type Field, isNested } from '../../columns/types.ts'
import { zipRecords } from '../../interop/records.ts'
import { type Row, withColumnErrorContext } from '../../interop/to-rows.ts'
import { createValuesReader, type ValueStyle, type ValuesReader } from '../../interop/to-values.ts'
import { captureTimes, type DateTimes, hasTimes, restoreCopiedDates } from './date-values.ts'
import type { HookCall } from './run.ts'

/** The JavaScript values of one input column, as passed to one call of the user's hook. */
interface InputValues {
  values: unknown[]
  /** The original time values, since a hook can mutate a Date. */
  times: DateTimes | undefined
}

/** Creates the row objects of each hook call, and detects which columns of the returned rows are unchanged. */
export class RowValues {
  readonly decimalsAsNumbers: Set<string>
  readonly #fields: Field[]
  readonly #names: string[]
  readonly #styles: ValueStyle[]
  #inputs: InputValues[] = []
  #readers: { batch: Batch; read: ValuesReader[] } | undefined

  /** `decimalsAsNumbers` names the decimal columns whose values a zod schema turns into numbers. */
  constructor(fields: Field[], styles: ValueStyle[], decimalsAsNumbers = new Set<string>()) {
    this.decimalsAsNumbers = decimalsAsNumbers
    this.#fields = fields
    this.#names = fields.map(({ name }) => name)
    this.#styles = styles
  }

  createRows({ ranges, rows }: HookCall): Row[] {
    const columns = this.#fields.map(() => new Array(rows).fill(null))
    let rowOffset = 0
    for (const { part, from, to } of ranges) {
      const { batch } = part
      if (this.#readers?.batch !== batch)
        this.#readers = { batch, read: batch.columns.map((column, i) => createValuesReader(column, this.#styles[i])) }
      for (const [i, read] of this.#readers.read.entries())
        withColumnErrorContext(this.#names[i], () => read(from, to, columns[i], rowOffset))
      rowOffset += to - from
    }
    this.#inputs = columns.map((values, i) => ({ values, times: this.#hasDates(i) ? captureTimes(values) : undefined }))
    return zipRecords(this.#names, columns, rows)
  }

  #hasDates(column: number): boolean {
    return ['date', 'timestamp'].includes(this.#fields[column].type.kind)
  }

  /** Returns the type of the input column that holds the object `date`, compared by identity. */
  findDateType(date: Date): DataType | undefined {
    return this.#fields[this.#inputs.findIndex(({ values, times }) => times && values.includes(date))]?.type
  }

  /**
   * Guesses the index in `inputRows` of each row that a hook `returned`, assuming that it keeps their order. Copied rows are matched by
   * `values`, their values in the input column at index `keyColumn`. A wrong guess only costs time, since the values are compared later.
   */
  guessOrigins(inputRows: object[], returned: readonly object[], keyColumn: number, values: unknown[] | undefined): Int32Array | undefined {
    if (returned.length === inputRows.length) return getIdentityIndex(inputRows.length)
    return findSubsequence(inputRows, returned) ?? (values && findSubsequence(this.#inputs[keyColumn].values, values))
  }

  /**
   * Restores the sub-millisecond digits of the Dates that a hook copied from `inputRows` to its `returned` rows. `columnValues`, updated in
   * place, holds the returned values of the input column at index `column`.
   */
  restorePrecision(column: number, columnValues: unknown[], inputRows: object[], returned: readonly object[]): void {
    const { values, times } = this.#inputs[column]
    if (times?.nanoseconds)
      restoreCopiedDates(columnValues, returned, { dates: values, rows: inputRows, ...times, nanoseconds: times.nanoseconds })
  }

  /** Returns true if a hook left the input column at index `column` unchanged: each `returned[i]` equals its value in row `origins[i]`. */
  isUnchanged(column: number, returned: unknown[], origins: Int32Array): boolean {
    const { values, times } = this.#inputs[column]
    const { type } = this.#fields[column]
    // A hook can mutate these values in place, and comparing them costs as much as storing them.
    if (isNested(type) || type.kind === 'binary' || type.kind === 'fixed') return false
    return matchesInputValues(values, returned, origins) && (!times || hasTimes(returned, times, origins))
  }
}

/** Returns the index in `sequence` of each of `items`, or undefined if `items` is not a subsequence of it. */
function findSubsequence(sequence: readonly unknown[], items: readonly unknown[]): Int32Array | undefined {
  const indexes = new Int32Array(items.length)
  for (let i = 0, index = 0; i < items.length; i++, index++) {
    while (index < sequence.length && sequence[index] !== items[i]) index++
    if (index >= sequence.length) return undefined
    indexes[i] = index
  }
  return indexes
}

function matchesInputValues(inputValues: unknown[], returned: unknown[], origins: Int32Array): boolean {
  for (let row = 0; row < origins.length; row++) if (!Object.is(inputValues[origins[row]], returned[row])) return false
  return true
}
