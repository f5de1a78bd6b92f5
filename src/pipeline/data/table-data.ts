import type { RecordBatch, Table } from 'apache-arrow'
import { CsvhiveError } from '../../error.ts'
import { isPlainObject } from '../../interop/records.ts'

export type DataItem = Table | RecordBatch | unknown[]

/** The approximate size in bytes of each array that individually yielded rows are collected into. */
const ROW_BATCH_BYTES = 1 << 20

/** Returns true if `value` is an Arrow table or record batch. Uses duck typing, since the caller may have another copy of Arrow. */
export function isArrow(value: unknown): value is Table | RecordBatch {
  const table = value as Table | null | undefined
  return typeof table?.getChildAt === 'function' && Array.isArray(table.schema?.fields)
}

/** Yields `data` as Arrow tables, record batches and arrays of rows. Throws if `data` has an unsupported form. */
export async function* iterateDataItems(data: unknown): AsyncGenerator<DataItem> {
  if (isArrow(data) || (Array.isArray(data) && !isArrow(data[0]))) yield data
  else if (isSequence(data)) yield* batchRows(data)
  else throw new CsvhiveError('INPUT', 'The data must be an Arrow table or record batch, an array of row objects, or an iterable of those.')
}

function isSequence(data: unknown): data is AsyncIterable<unknown> {
  return typeof data === 'object' && data !== null && !ArrayBuffer.isView(data) && (Symbol.asyncIterator in data || Symbol.iterator in data)
}

async function* batchRows(items: AsyncIterable<unknown>): AsyncGenerator<DataItem> {
  let rows: unknown[] = []
  let bytes = 0
  for await (const item of items) {
    const isBatch = isArrow(item) || Array.isArray(item)
    if (!isBatch) {
      // The row is copied, because a producer may reuse the object for its next row.
      rows.push(isPlainObject(item) ? { ...item } : item)
      bytes += estimateValueBytes(item, 0)
    }
    if (rows.length && (isBatch || bytes >= ROW_BATCH_BYTES)) {
      yield rows
      rows = []
      bytes = 0
    }
    if (isBatch) yield item
  }
  if (rows.length) yield rows
}

/** Returns the approximate size of `value` in bytes. `depth` is its nesting level: values more than two levels deep are ignored. */
function estimateValueBytes(value: unknown, depth: number): number {
  if (typeof value === 'string') return 16 + value.length
  if (ArrayBuffer.isView(value)) return 16 + value.byteLength
  let bytes = 16
  if (typeof value === 'object' && value !== null && depth < 2)
    for (const item of Object.values(value)) bytes += estimateValueBytes(item, depth + 1)
  return bytes
}
