import { type Column, createNullColumn, getSlots, makeColumn } from '../../columns/column.ts'
import { divideInt64 } from '../../columns/int64.ts'
import { toCalendarDate } from '../../columns/iso-text.ts'
import { asBytes, createScratchBuffer, createView } from '../../columns/memory.ts'
import { type DataType, unitDigits } from '../../columns/types.ts'
import { createLocalTimeConverter } from '../../csv/fields/zone.ts'
import { type DatePart, hasDatePart, type PartitionKey } from '../../dataset/partition-keys.ts'

const SECONDS_PER_DAY = 86_400
const partValues = createScratchBuffer(Int32Array)
const localTimeConverters = new Map<string, (seconds: number) => number>()

/** Returns the date `part` of each value of `column`, in `timeZone`. The result is valid until the next call. */
export function extractDatePart(column: Column, { part, timeZone }: PartitionKey): Column {
  const { type, size, index, nulls } = column
  const partType: DataType = { kind: part === 'date' ? 'date' : 'int32' }
  // A column of another type has only nulls, or its type is not final yet.
  if (!part || !hasDatePart(type, part)) return createNullColumn(partType, column.length)
  if (timeZone && !localTimeConverters.has(timeZone)) localTimeConverters.set(timeZone, createLocalTimeConverter(timeZone))
  const toLocalTime = type.kind === 'timestamp' && type.zone && timeZone ? localTimeConverters.get(timeZone) : undefined
  const values = partValues(size)
  const readSeconds = createSecondsReader(column)
  const getDayPart = createDayPartGetter(part)
  const slots = getSlots(column)
  for (let row = 0; row < slots.length; row++) {
    const slot = slots[row]
    if (slot < 0) continue
    const seconds = toLocalTime ? toLocalTime(readSeconds(slot)) : readSeconds(slot)
    const day = Math.floor(seconds / SECONDS_PER_DAY)
    values[slot] = part === 'hour' ? (seconds - day * SECONDS_PER_DAY) / 3600 : getDayPart(day)
  }
  return makeColumn(partType, size, { index, nulls, bytes: asBytes(values) })
}

/** Returns a function that reads the date or timestamp at index `slot` of a column's `bytes` as Unix epoch seconds, rounded down. */
function createSecondsReader({ type, bytes }: Column): (slot: number) => number {
  const view = createView(bytes)
  if (type.kind !== 'timestamp') return (slot) => view.getInt32(slot * 4, true) * SECONDS_PER_DAY
  const ticksPerSecond = 10 ** unitDigits[type.unit]
  return (slot) => divideInt64(view, slot * 8, ticksPerSecond)
}

/** Returns a function that computes `part` from a number of days since the Unix epoch, and caches the result for each day. */
function createDayPartGetter(part: DatePart): (day: number) => number {
  if (part === 'date') return (day) => day
  const cache = new Map<number, number>()
  return (day) => {
    if (!cache.has(day)) cache.set(day, toCalendarDate(day)[part as 'year' | 'month' | 'day'])
    return cache.get(day) as number
  }
}
