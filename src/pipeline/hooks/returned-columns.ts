import { type Batch, type Column, createNullColumn, estimateColumnBytes, sliceColumn, takeRows } from '../../columns/column.ts'
import { joinColumns } from '../../columns/join.ts'
import type { Field } from '../../columns/types.ts'
import { castColumn } from '../../interop/cast.ts'

/** The rows that a hook returned. An entry of `columns` is a new column, or the index of an input column that is unchanged. */
export interface ReturnedColumns {
  rows: number
  names: string[]
  columns: (Column | number)[]
  /** For each returned row, the index of the input row that holds its unchanged values. */
  origins: Int32Array | undefined
}

/**
 * A row range of a hook's output column. Its values are all of `column` or, if `origins` is set, the rows of the input `column` whose
 * indexes are at positions `from` to `to` of `ReturnedRows.#origins`.
 */
interface RowSpan {
  /** The index, among the hook's output rows, of the first row of this row range. */
  firstRow: number
  column: Column
  origins?: { from: number; to: number }
}

/** Concatenates the rows that successive calls of the user's hook returned for one input batch. Unchanged columns are not copied. */
export class ReturnedRows {
  rows = 0
  /** The estimated size in bytes of the columns that the user's hook added or changed. */
  bytes = 0
  readonly input: Batch
  readonly #spans = new Map<string, RowSpan[]>()
  /** The index of the input row that each row returned by the hook came from. Strictly ascending. */
  readonly #origins: Int32Array
  #originCount = 0

  constructor(input: Batch) {
    this.input = input
    this.#origins = new Int32Array(input.rows)
  }

  add({ rows, names, columns, origins }: ReturnedColumns): void {
    const from = this.#originCount
    for (const [i, name] of names.entries()) {
      const column = columns[i]
      if (!this.#spans.has(name)) this.#spans.set(name, [])
      const spans = this.#spans.get(name) as RowSpan[]
      const last = spans.at(-1)
      if (typeof column !== 'number') {
        spans.push({ firstRow: this.rows, column })
        this.bytes += estimateColumnBytes(column)
      } else if (last?.origins && last.firstRow + last.origins.to - last.origins.from === this.rows) last.origins.to += rows
      else spans.push({ firstRow: this.rows, column: this.input.columns[column], origins: { from, to: from + rows } })
    }
    if (origins) this.#origins.set(origins, from)
    this.#originCount += origins?.length ?? 0
    this.rows += rows
  }

  /** Returns all added rows, cast to `fields`. A column is null in the rows of any call that omitted it. */
  finish(fields: Field[]): Batch {
    const columns = fields.map(({ name, type }) => {
      const pieces: Column[] = []
      let rows = 0
      for (const span of this.#spans.get(name) ?? []) {
        const piece = castColumn(this.#getSpanValues(span), type)
        if (span.firstRow > rows) pieces.push(createNullColumn(type, span.firstRow - rows))
        pieces.push(piece)
        rows = span.firstRow + piece.length
      }
      return joinColumns(rows < this.rows ? [...pieces, createNullColumn(type, this.rows - rows)] : pieces)
    })
    return { fields, columns, rows: this.rows }
  }

  #getSpanValues({ column, origins }: RowSpan): Column {
    return origins ? takeAscendingRows(column, this.#origins.subarray(origins.from, origins.to)) : column
  }
}

/** Returns the values of `column` at `rows`, which must be strictly ascending. A contiguous range is sliced. */
export function takeAscendingRows(column: Column, rows: Int32Array): Column {
  const [first, last] = [rows[0], rows[rows.length - 1]]
  return last - first === rows.length - 1 ? sliceColumn(column, first, last + 1) : takeRows(column, rows)
}
