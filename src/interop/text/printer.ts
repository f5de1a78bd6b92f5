import { type Batch, createTextColumn, getIdentityIndex, getSlots } from '../../columns/column.ts'
import { copyText } from '../../columns/copy.ts'
import { createScratchBuffer } from '../../columns/memory.ts'
import { Sink } from '../../columns/sink.ts'
import { type Field, STRING } from '../../columns/types.ts'
import { createValueWriter, type TextFormat, type ValueWriter } from './value-writers.ts'
import { appendShort, writeAscii, writeText } from './write.ts'

/** The approximate maximum number of values (rows times columns) that are formatted at a time, so that they stay in the CPU cache. */
const TILE_VALUE_COUNT = 1 << 14
/** The number of rows in the first block that is printed. It is small, and its size in bytes determines the row count of the next block. */
const FIRST_TILE_ROWS = 16
const TILE_BYTES = 1 << 18

/** The state of one column of the batch that is being printed. */
interface ColumnState {
  slots: Int32Array
  write: ValueWriter
  /** The bytes between this column's value and the next value or line. */
  suffix: Uint8Array
  /**
   * Pairs of start offset and length in the buffer of formatted text: first the text for null, then, if the column's values are formatted
   * in advance, the text of each stored value.
   */
  entries: Int32Array
  /** True if each stored value of the column is formatted once in advance, because there are fewer stored values than non-null rows. */
  isPreformatted: boolean
}

/** Writes batches as lines of CSV or JSON. Each value is formatted together with its separator, so assembling a line only copies bytes. */
export class Printer {
  readonly #fields: Field[]
  readonly #format: TextFormat
  /** The text around the values of an output line: first the text before the first value, then the text after each column's value. */
  readonly #separators: Uint8Array[]
  /** A buffer of formatted text: the batch's dictionary entries, followed by the other columns' values for the rows being printed. */
  readonly #texts = new Sink(1 << 20)
  #batch: Batch | undefined
  #columns: ColumnState[] = []
  #entriesEnd = 0
  readonly #getBoundsBuffer = createScratchBuffer(Int32Array)

  constructor(fields: Field[], format: TextFormat) {
    this.#fields = fields
    this.#format = format
    const prefixes = fields.map(({ name }, i) => (format === 'jsonl' ? `${i ? ',' : '{'}${JSON.stringify(name)}:` : i ? ',' : ''))
    this.#separators = [...prefixes, { csv: '\n', excel: '\r\n', jsonl: '}\n' }[format]].map((text) => new TextEncoder().encode(text))
  }

  printHeader(output: Sink): void {
    // Without a byte order mark, Excel reads UTF-8 as the local code page.
    if (this.#format === 'excel') writeText(output, '\ufeff')
    const columns = this.#fields.map(({ name }) => createTextColumn(STRING, [name]))
    if (this.#format !== 'jsonl') this.print({ fields: this.#fields, columns, rows: 1 }, 0, output, Number.POSITIVE_INFINITY)
  }

  /** Appends the rows of `batch` from index `from` to `output` until it holds at least `maxBytes`. Returns the index of the next row. */
  print(batch: Batch, from: number, output: Sink, maxBytes: number): number {
    if (batch !== this.#batch) this.#prepareBatch(batch)
    const maxRows = Math.ceil(TILE_VALUE_COUNT / batch.columns.length)
    for (let rows = Math.min(FIRST_TILE_ROWS, maxRows); from < batch.rows && output.at < maxBytes; ) {
      const start = output.at
      const to = Math.min(batch.rows, from + rows)
      this.#printTile(from, to, output)
      rows = Math.min(maxRows, Math.ceil((rows * TILE_BYTES) / (output.at - start)))
      from = to
    }
    return from
  }

  #prepareBatch(batch: Batch): void {
    const texts = this.#texts.reset()
    const linePrefix = this.#separators[0]
    this.#columns = batch.columns.map((column, i) => {
      const writeValue = createValueWriter(column, this.#format, texts)
      const writeWithPrefix: ValueWriter = (slot) => {
        appendShort(texts, linePrefix)
        writeValue(slot)
      }
      const isPreformatted = column.size < column.length - column.nulls
      const entries = new Int32Array(isPreformatted ? column.size * 2 + 2 : 2)
      const suffix = this.#separators[i + 1]
      const state = {
        slots: getSlots(column),
        write: i === 0 && linePrefix.length ? writeWithPrefix : writeValue,
        suffix,
        entries,
        isPreformatted,
      }
      entries[0] = texts.at
      if (i === 0) appendShort(texts, linePrefix)
      if (this.#format === 'jsonl') writeAscii(texts, 'null')
      appendShort(texts, suffix)
      entries[1] = texts.at - entries[0]
      if (isPreformatted) formatRows(texts, state, getIdentityIndex(column.size), 0, column.size, entries, 2, 2)
      return state
    })
    this.#batch = batch
    this.#entriesEnd = texts.at
  }

  #printTile(from: number, to: number, output: Sink): void {
    const stride = this.#columns.length * 2
    const bounds = this.#getBoundsBuffer((to - from) * stride)
    this.#texts.at = this.#entriesEnd
    let length = 0
    for (let i = 0; i < this.#columns.length; i++) {
      const column = this.#columns[i]
      length += column.isPreformatted
        ? lookUpRows(column, from, to, bounds, i * 2, stride)
        : formatRows(this.#texts, column, column.slots, from, to, bounds, i * 2, stride)
    }
    output.reserve(length)
    copyFormattedValues(this.#texts.view, bounds, output.view, output.at)
    output.at += length
  }
}

/**
 * Formats rows `from` to `to` of one column as text into `texts`, and returns their total length in bytes. Stores each row's start offset
 * and length in `bounds`, beginning at `boundsIndex` and advancing by `stride`.
 */
function formatRows(
  texts: Sink,
  { write, suffix, entries }: ColumnState,
  slots: Int32Array,
  from: number,
  to: number,
  bounds: Int32Array,
  boundsIndex: number,
  stride: number,
): number {
  let total = 0
  for (let row = from; row < to; row++, boundsIndex += stride) {
    const start = texts.at
    if (slots[row] >= 0) {
      write(slots[row])
      appendShort(texts, suffix)
    }
    const length = texts.at - start || entries[1]
    bounds[boundsIndex] = texts.at > start ? start : entries[0]
    bounds[boundsIndex + 1] = length
    total += length
  }
  return total
}

/**
 * Stores in `bounds` the start offset and length of the already formatted text of rows `from` to `to` of one column, beginning at
 * `boundsIndex` and advancing by `stride`. Returns their total length in bytes.
 */
function lookUpRows(
  { entries, slots }: ColumnState,
  from: number,
  to: number,
  bounds: Int32Array,
  boundsIndex: number,
  stride: number,
): number {
  let total = 0
  for (let row = from; row < to; row++, boundsIndex = (boundsIndex + stride) | 0) {
    const entry = (slots[row] + 1) << 1
    const length = entries[entry | 1]
    bounds[boundsIndex] = entries[entry]
    bounds[boundsIndex | 1] = length
    total += length
  }
  return total
}

function copyFormattedValues(source: DataView, bounds: Int32Array, target: DataView, offset: number): void {
  for (let i = 0; i < bounds.length; i += 2) {
    const length = bounds[i | 1]
    copyText(source, bounds[i], length, target, offset)
    offset = (offset + length) | 0
  }
}
