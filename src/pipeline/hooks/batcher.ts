import { sliceBatch } from '../../columns/column.ts'
import { cloneBatch } from '../../columns/copy.ts'
import type { Problem } from '../../csv/problem.ts'
import { cloneRecords, sliceRecords } from '../../csv/records/originals.ts'
import type { HookRun, Part } from './run.ts'

/**
 * The target maximum number of values (rows times columns) in one call of the user's hook. It keeps the row objects short-lived, so that
 * the garbage collector need not move them.
 */
const CALL_VALUE_COUNT = 1 << 15
const CALL_BYTES = 1 << 18
/** The lower bound of the row limit of one hook call. It amortizes a call's fixed cost per column in a very wide table. */
const MIN_ROWS = 16

export interface BatchLimits {
  /** The number of rows to pass to each call of the user's hook: the `batchSize` option, if set. */
  rows: number | undefined
  /** The maximum bytes of input text to buffer while collecting `batchSize` rows for one call of the user's hook. */
  maxBytes: number
}

/** Groups input rows into batches, one for each call of the user's hook. The batch boundaries never depend on the number of threads. */
export class Batcher {
  readonly #limits: BatchLimits
  #bufferedParts: Part[] = []
  #rowCount = 0
  #textBytes = 0
  #problems: Problem[] = []

  constructor(limits: BatchLimits) {
    this.#limits = limits
  }

  addProblems(problems: Problem[]): void {
    for (const problem of problems) this.#problems.push(problem)
  }

  /**
   * Adds the input rows in `part`, and returns the batches that are ready for the user's hook, if any. Leftover rows are copied and
   * buffered, unless `isLast` is true.
   */
  add(part: Part, isLast: boolean): Pick<HookRun, 'parts' | 'calls' | 'problems'> | undefined {
    const { rows: size, maxBytes } = this.#limits
    const { rows } = part.batch
    const total = this.#rowCount + rows
    const remainingRows = !size || isLast || this.#textBytes + part.textBytes >= maxBytes ? 0 : Math.min(total % size, rows)
    if (remainingRows === rows) {
      this.#bufferPart(part)
      return undefined
    }
    this.#bufferedParts.push(slicePart(part, 0, rows - remainingRows))
    this.#rowCount = total - remainingRows
    const readyCalls = this.flush()
    if (remainingRows) this.#bufferPart(slicePart(part, rows - remainingRows, rows))
    return readyCalls
  }

  /** Returns all buffered rows, divided into batches for the user's hook, and empties the buffer. Returns undefined if it is empty. */
  flush(): ReturnType<Batcher['add']> {
    const [parts, rows] = [this.#bufferedParts, this.#rowCount]
    if (rows === 0) return undefined
    const size = this.#limits.rows
    const calls = size
      ? Array.from({ length: Math.ceil(rows / size) }, (_, i) => Math.min(size, rows - i * size))
      : getDefaultCalls(parts[0])
    const nextProblemIndex = this.#problems.findIndex(({ row }) => (row ?? 0) > parts[0].rowsBefore + rows)
    this.#bufferedParts = []
    this.#rowCount = this.#textBytes = 0
    return { parts, calls, problems: this.#problems.splice(0, nextProblemIndex < 0 ? this.#problems.length : nextProblemIndex) }
  }

  #bufferPart(part: Part): void {
    this.#bufferedParts.push({ ...part, batch: cloneBatch(part.batch), records: part.records && cloneRecords(part.records) })
    this.#rowCount += part.batch.rows
    this.#textBytes += part.textBytes
  }
}

function getDefaultCalls({ batch: { rows, columns }, records }: Part): number[] {
  // A table hook allocates no row objects, so one call can take the whole part.
  if (!records) return [rows]
  const { starts } = records
  const maxRows = Math.max(MIN_ROWS, Math.ceil(rows / Math.ceil((rows * columns.length) / CALL_VALUE_COUNT)))
  const maxBytes = Math.max(CALL_BYTES, columns.length * MIN_ROWS * 8)
  const calls: number[] = []
  for (let from = 0, to = 0; from < rows; from = to) {
    to = Math.min(rows, from + maxRows)
    while (starts[to - 1] - starts[from] > maxBytes) to = (from + to + 1) >> 1
    calls.push(to - from)
  }
  return calls
}

function slicePart({ rowsBefore, batch, textBytes, records }: Part, from: number, to: number): Part {
  return {
    rowsBefore: rowsBefore + from,
    batch: sliceBatch(batch, from, to),
    textBytes: (textBytes * (to - from)) / batch.rows,
    records: records && sliceRecords(records, from, to),
  }
}
