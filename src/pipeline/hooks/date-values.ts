import { PreciseDate } from '../../interop/precise-date.ts'
import { isDate } from '../../interop/value-stores.ts'

/** The time values of one column's Dates, captured before a hook call. A null is stored as 0. */
export interface DateTimes {
  milliseconds: Float64Array
  /** The sub-millisecond part of each Date, in nanoseconds. Undefined if no Date has one. */
  nanoseconds: Int32Array | undefined
}

/** Returns the times of `dates`, which are Dates or null. */
export function captureTimes(dates: unknown[]): DateTimes {
  const milliseconds = new Float64Array(dates.length)
  let nanoseconds: Int32Array | undefined
  for (let row = 0; row < dates.length; row++) {
    const date = dates[row] as Date | null
    milliseconds[row] = date?.getTime() ?? 0
    if (!(date instanceof PreciseDate)) continue
    nanoseconds ??= new Int32Array(dates.length)
    nanoseconds[row] = PreciseDate.getNanoseconds(date)
  }
  return { milliseconds, nanoseconds }
}

/** Returns true if no Date has changed: each `dates[i]` has the time saved at index `origins[i]` of `milliseconds` and `nanoseconds`. */
export function hasTimes(dates: unknown[], { milliseconds, nanoseconds }: DateTimes, origins: Int32Array): boolean {
  for (let row = 0; row < origins.length; row++) {
    const date = dates[row] as Date | null
    if ((date?.getTime() ?? 0) !== milliseconds[origins[row]]) return false
    if (nanoseconds && date && PreciseDate.getNanoseconds(date) !== nanoseconds[origins[row]]) return false
  }
  return true
}

/** One date column of the rows that were passed to a hook call. */
interface InputDates extends DateTimes {
  nanoseconds: Int32Array
  dates: unknown[]
  rows: object[]
}

/**
 * Restores the sub-millisecond digits that `structuredClone` and `new Date(date)` drop. `values` is a date column of a hook's
 * `returnedRows`; each copy of an `input` Date in it is replaced with a precise Date. Nothing is replaced if any new Date matches no input
 * Date, since the hook then computes the column.
 */
export function restoreCopiedDates(values: unknown[], returnedRows: readonly object[], input: InputDates): void {
  if (values.length === input.dates.length && values.every((value, row) => value === input.dates[row])) return
  const unreturned = new Map(input.dates.map((date, row) => [date, row]))
  const copies = [...values.keys()].filter((row) => isDate(values[row]) && !unreturned.has(values[row]))
  if (copies.length === 0) return
  for (const value of [null, ...values]) unreturned.delete(value)
  const byTime = new Map<number, number[]>()
  for (const row of unreturned.values()) byTime.get(input.milliseconds[row])?.push(row) ?? byTime.set(input.milliseconds[row], [row])
  const origins: number[] = []
  for (const row of copies) {
    const candidates = byTime.get((values[row] as Date).getTime())
    if (!candidates?.length) return
    origins.push(...candidates.splice(findOrigin(returnedRows[row], candidates, input), 1))
  }
  for (const [i, row] of copies.entries()) values[row] = PreciseDate.create(input.milliseconds[origins[i]], input.nanoseconds[origins[i]])
}

/**
 * Finds the input row that the row object `returned` was copied from. `candidates` are indexes of input `rows` with the same millisecond.
 * Returns the position in `candidates` of the row that shares the most values with `returned`.
 */
function findOrigin(returned: object, candidates: number[], { rows, nanoseconds }: InputDates): number {
  if (candidates.every((row) => nanoseconds[row] === nanoseconds[candidates[0]])) return 0
  const entries = Object.entries(returned)
  const scores = candidates.map((row) => entries.filter(([name, value]) => (rows[row] as Record<string, unknown>)[name] === value).length)
  return scores.indexOf(scores.reduce((max, score) => Math.max(max, score)))
}
