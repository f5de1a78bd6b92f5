import type { SampleHint } from '../plan.ts'
import type { SampleRecord } from './sample.ts'

const DOTTED_NUMBER = /^(\d+)(?:\.([1-9]\d*|0))?$/
/** A date with a year of the Hijri calendars, or of the Buddhist one, first or last. */
const NON_GREGORIAN_DATE = /^(?:(?:1[34]|2[4-6])\d\d([-/.])\d\d?\1\d\d?|\d\d?([-/. ])\w+\2(?:1[34]|2[4-6])\d\d)(?!\d)/

/**
 * Returns the index and a hint for each of the first `width` columns whose fields in `rows` are outline numbers such as 2.9, 2.10
 * ('labels') or dates with non-Gregorian years ('calendar').
 */
export function findColumnHints(rows: SampleRecord[], width: number): [position: number, SampleHint][] {
  const hints: [number, SampleHint][] = []
  for (let position = 0; position < width; position++) {
    const column: string[] = []
    let [mayBeDates, mayBeOutline] = [true, true]
    for (let i = 0; i < rows.length && (mayBeDates || mayBeOutline); i++) {
      const field = rows[i].fields[position]
      if (!field || !/^\d/.test(field)) continue
      mayBeDates &&= NON_GREGORIAN_DATE.test(field)
      mayBeOutline &&= DOTTED_NUMBER.test(field)
      if (mayBeDates || field.includes('.')) column.push(field)
    }
    if (column.length > 0 && mayBeDates) hints.push([position, 'calendar'])
    else if (column.length > 1 && mayBeOutline && isOutline([...new Set(column)])) hints.push([position, 'labels'])
  }
  return hints
}

/** Returns true if `fields` are outline numbers, in which 2.10 follows 2.9 and differs from 2.1. */
function isOutline(fields: string[]): boolean {
  const fieldSet = new Set(fields)
  const isTenthItem = (field: string, i: number): boolean => {
    const parent = field.slice(0, -3)
    return (
      field.endsWith('.10') &&
      (fields[i - 1] === `${parent}.9` || (fieldSet.has(`${parent}.1`) && (fieldSet.has(`${parent}.9`) || fieldSet.has(`${parent}.11`))))
    )
  }
  if (fields.some(isTenthItem)) return true
  // The tenth item may lie past the sample. Items that start again at 1 under each parent show an outline too.
  const items = fields.map((field) => field.split('.').map(Number))
  const followsPrevious = ([parent, item]: number[], i: number): boolean =>
    i === 0 || (parent === items[i - 1][0] ? item === items[i - 1][1] + 1 : item === 1)
  return items.length > 8 && items[0][0] !== items[items.length - 1][0] && items.every(followsPrevious)
}
