import { type Column, reindexColumn, sliceColumn } from '../../columns/column.ts'
import { divideInt64, division, loadInt64 } from '../../columns/int64.ts'
import { formatDate, formatTime } from '../../columns/iso-text.ts'
import { createView } from '../../columns/memory.ts'
import type { Sink } from '../../columns/sink.ts'
import { isNested, type TimeUnit, unitDigits } from '../../columns/types.ts'
import { createSlotReader, LOSSLESS_STYLE, toValues } from '../to-values.ts'
import { createQuotingWriter } from './quoting.ts'
import { formatValue, stringifyExactly } from './value-text.ts'
import { appendShort, writeAscii, writeShortNumber, writeText, writeTimeOfDay } from './write.ts'

export type TextFormat = 'csv' | 'excel' | 'jsonl'

/** Writes a column's stored value at index `slot` as it appears in a line of CSV or JSON output. */
export type ValueWriter = (slot: number) => void

const SECONDS_PER_DAY = 86_400
/** The number of list, map or struct values that are converted to JavaScript values at a time for printing. */
const NESTED_BATCH_SIZE = 256

/** Returns a function that takes the index of a value stored in `column`, and writes that value to `sink` as text in `format`. */
export function createValueWriter(column: Column, format: TextFormat, sink: Sink): ValueWriter {
  const { type } = column
  if (type.kind === 'string') return createQuotingWriter(column, format, sink)
  if (isNested(type)) return createNestedWriter(column, format, sink)
  const read = createSlotReader(column, LOSSLESS_STYLE)
  const stringify = format === 'jsonl' ? stringifyExactly : formatValue
  const write: ValueWriter = (slot) => writeAscii(sink, stringify(read(slot)))
  const view = createView(column.bytes)
  if (type.kind === 'timestamp') return createTimestampWriter(view, type, format === 'jsonl' ? '"' : '', sink, write)
  if (type.kind === 'float64') return (slot) => writeShortNumber(sink, view.getFloat64(slot * 8, true)) || write(slot)
  return type.kind === 'int64' ? (slot) => writeShortNumber(sink, loadInt64(view, slot * 8)) || write(slot) : write
}

/**
 * Returns a function that writes a list, map or struct of `column` to `sink` as JSON. Unless `format` is `jsonl`, the JSON is quoted as a
 * CSV field if it contains a quote or a comma.
 */
function createNestedWriter(column: Column, format: TextFormat, sink: Sink): ValueWriter {
  let firstSlot = 0
  let values: unknown[] = []
  return (slot) => {
    if (slot < firstSlot || slot >= firstSlot + values.length) {
      firstSlot = slot
      values = toValues(sliceColumn(reindexColumn(column, null), slot, Math.min(column.size, slot + NESTED_BATCH_SIZE)), LOSSLESS_STYLE)
    }
    const json = stringifyExactly(values[slot - firstSlot])
    writeText(sink, format !== 'jsonl' && /[",]/.test(json) ? `"${json.replaceAll('"', '""')}"` : json)
  }
}

/**
 * Returns a function that writes a timestamp as ISO 8601 text. It caches the text of dates and of fractional seconds, which repeat more
 * often than whole timestamps. `writeFallback` handles timestamps more than 2^30 days from the Unix epoch.
 */
function createTimestampWriter(
  view: DataView,
  { unit, zone }: { unit: TimeUnit; zone?: string },
  quote: string,
  sink: Sink,
  writeFallback: ValueWriter,
): ValueWriter {
  const ticksPerSecond = 10 ** unitDigits[unit]
  const getFractionSuffix = memoizeText(
    1024,
    (fraction) => `${formatTime(fraction, unit).slice('00:00:00'.length)}${zone === undefined ? '' : 'Z'}${quote}`,
  )
  return (slot) => {
    const seconds = divideInt64(view, slot * 8, ticksPerSecond)
    const day = Math.floor(seconds / SECONDS_PER_DAY)
    if (Math.abs(day) > 2 ** 30) return writeFallback(slot)
    if (quote) writeAscii(sink, quote)
    appendShort(sink, getDatePrefix(day | 0))
    writeTimeOfDay(sink, (seconds - day * SECONDS_PER_DAY) | 0)
    appendShort(sink, getFractionSuffix(division.remainder | 0))
  }
}

/** Returns the bytes of `YYYY-MM-DDT` for a number of days since the Unix epoch. Its cache holds 44 years of consecutive dates. */
const getDatePrefix = memoizeText(16_384, (day) => `${formatDate(day)}T`)

/** Memoizes the bytes of `format(key)` in a direct-mapped cache of `size` entries. `size` must be a power of two. */
function memoizeText(size: number, format: (key: number) => string): (key: number) => Uint8Array {
  const keys = new Float64Array(size).fill(Number.NaN)
  const texts: Uint8Array[] = new Array(size)
  return (key) => {
    // Whole milliseconds in a finer unit are all multiples of 8, so the low bits alone would collide.
    const slot = (key % (size - 3)) & (size - 1)
    if (keys[slot] !== key) texts[slot] = Buffer.from(format(key), 'latin1')
    keys[slot] = key
    return texts[slot]
  }
}
