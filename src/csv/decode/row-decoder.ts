import type { Conversion } from '../fields/convert.ts'
import type { Scanner } from '../fields/scanner.ts'
import type { FieldSpans } from '../records/fields.ts'
import { createPlainRows, type PlainRows, rewriteIrregularRows } from '../records/plain-rows.ts'
import type { Tokens } from '../records/tokens.ts'
import { clearArena } from './arena.ts'
import { type ColumnDecoder, SkipDecoder, TextColumnDecoder } from './column-decoder.ts'
import { DictionaryDecoder } from './dictionary.ts'
import { KEY_WORDS } from './keys.ts'
import { NumberDecoder } from './numbers.ts'
import { computeSampleStatistics, type SampleStatistics, samplePlainRows } from './sample.ts'
import { collectMisaligned, fillTile, tile } from './tile.ts'
import { TimestampDecoder } from './timestamps.ts'

/**
 * The callbacks and parsers for one CSV column to decode. `predictFlags` returns the type inference flags of sampled fields, and
 * `getConversion` returns the type and parse settings that the fields are expected to fit, or undefined if there are none.
 */
export interface RequestedColumn {
  scanner: Scanner
  predictFlags: (sample: FieldSpans) => number
  getConversion: (predictedFlags: number) => Conversion | undefined
}

/**
 * The maximum fraction of sampled rows that may have a wrong field count or irregular quotes. Above it, `rewriteIrregularRows` normalizes
 * every row before decoding.
 */
const MAX_MISALIGNED_RATIO = 1 / 4

/**
 * Decodes a range of tokenized CSV rows into columns. It chooses each column's decoder (dictionary, number, timestamp or text) from a
 * sample of the rows.
 */
export class RowDecoder {
  readonly #tokens: Tokens
  readonly #firstRow: number
  readonly #rows: PlainRows
  readonly #statistics: (SampleStatistics | undefined)[]

  /**
   * Prepares to decode the CSV rows [`from`, `to`) of `tokens`. `requested` has an element for each column of the file, undefined to skip
   * it. Normalized copies of irregular rows are written to the unused part of the buffer of `tokens`, which starts at `freeOffset`.
   */
  constructor(tokens: Tokens, from: number, to: number, freeOffset: number, requested: (RequestedColumn | undefined)[]) {
    const { rows, irregularRows } = createPlainRows(tokens, from, to, freeOffset)
    this.#tokens = tokens
    this.#firstRow = from
    this.#rows = rows
    rewriteIrregularRows(rows, irregularRows, tokens, from)
    const statistics = this.#sampleColumns(requested)
    if (!statistics) rewriteIrregularRows(Object.assign(rows, { freeOffset }), [...rows.starts.keys()], tokens, from)
    this.#statistics = statistics ?? (this.#sampleColumns(requested) as SampleStatistics[])
  }

  /**
   * Returns statistics of each `requested` column from a sample of the rows, or undefined if too many sampled rows have a wrong field count
   * or irregular quotes.
   */
  #sampleColumns(requested: (RequestedColumn | undefined)[]): (SampleStatistics | undefined)[] | undefined {
    const sample = samplePlainRows(this.#rows)
    clearArena()
    const decoders = requested.map((column) =>
      column
        ? new DictionaryDecoder(sample, Math.min(sample.starts.length, 65_536 / requested.length) / 4, KEY_WORDS)
        : new SkipDecoder(sample),
    )
    if (decodeTiles(sample, decoders).length > sample.starts.length * MAX_MISALIGNED_RATIO) return undefined
    return requested.map(
      (column, i) => column && computeSampleStatistics(decoders[i] as DictionaryDecoder, this.#rows.starts.length, column.predictFlags),
    )
  }

  /**
   * Sets every field to null in the rows with the indexes `rows`. It is for rows that were rejected as invalid after this decoder was
   * created.
   */
  setRowsToNull(rows: number[]): void {
    rewriteIrregularRows(this.#rows, rows, this.#tokens, this.#firstRow)
  }

  /**
   * Decodes the `requested` columns and returns one decoder per column, which holds its result until any `RowDecoder` samples or decodes
   * again. It retries after normalizing rows with a wrong field count or irregular quotes, or after a dictionary overflows.
   */
  decodeColumns(requested: (RequestedColumn | undefined)[]): ColumnDecoder[] {
    for (;;) {
      clearArena()
      // `source` is a copy, so the free space that one pass uses from `source.freeOffset` is reused by the next pass.
      const source = { ...this.#rows }
      const decoders = requested.map((column, i) =>
        column ? createDecoder(source, this.#statistics[i] as SampleStatistics, column) : new SkipDecoder(source),
      )
      const misaligned = decodeTiles(source, decoders)
      rewriteIrregularRows(this.#rows, misaligned, this.#tokens, this.#firstRow)
      if (misaligned.length) continue
      const overflowed = this.#statistics.filter(
        (_, i) => decoders[i] instanceof DictionaryDecoder && decoders[i].overflowed,
      ) as SampleStatistics[]
      if (overflowed.length === 0) return decoders
      for (const statistics of overflowed) statistics.useDictionary = false
    }
  }
}

/** Runs `decoders`, one per column, over the rows of `source`. Returns the indexes of rows with a wrong field count or irregular quotes. */
function decodeTiles(source: PlainRows, decoders: ColumnDecoder[]): number[] {
  const misaligned: number[] = []
  for (let firstRow = 0; firstRow < source.starts.length; firstRow += tile.rows) {
    fillTile(source, firstRow, decoders.length)
    for (const decoder of decoders) decoder.readTile()
    collectMisaligned(misaligned)
  }
  return misaligned
}

function createDecoder(
  source: PlainRows,
  { useDictionary, distinctCount, keyWords, typicalLength, typeFlags }: SampleStatistics,
  column: RequestedColumn,
): ColumnDecoder {
  if (useDictionary) return new DictionaryDecoder(source, distinctCount, keyWords)
  return createValueDecoder(source, column.scanner, column.getConversion(typeFlags)) ?? new TextColumnDecoder(source, typicalLength)
}

function createValueDecoder(source: PlainRows, scanner: Scanner, conversion: Conversion | undefined): ColumnDecoder | undefined {
  // A value decoder must not read a delimiter as part of a value, nor read one of `nullValues` as a value.
  if (!conversion || /[\w.:+-]/.test(String.fromCharCode(source.delimiter))) return undefined
  if (scanner.nullValues?.some((value) => /^-?\d/.test(String.fromCharCode(...value.subarray(0, 2))))) return undefined
  const { type, decimalSeparator: mark } = conversion
  if (type.kind === 'timestamp') return scanner.format ? undefined : new TimestampDecoder(source, conversion, scanner, type.unit)
  // A date format of only digits makes some numbers dates, regardless of their shape.
  if (scanner.format) return undefined
  return type.kind === 'int64' || (type.kind === 'float64' && mark !== source.delimiter) ? new NumberDecoder(source, conversion) : undefined
}
