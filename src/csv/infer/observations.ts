import { joinCurrencies, NO_CURRENCY } from '../fields/amount.ts'
import * as T from '../fields/type-flags.ts'

/**
 * A summary of the fields seen in a column, from which its type is inferred. Merging is commutative, so threads can collect it separately.
 */
export interface Observations {
  typeFlags: number
  /** The maximum number of digits before the decimal separator in any number of the column. */
  whole: number
  /** The maximum number of digits after the decimal separator in any number of the column. */
  scale: number
  /** The currency symbol of the column's numbers, encoded as a number, or a sentinel such as `NO_CURRENCY` or `MIXED_CURRENCIES`. */
  currency: number
  /** True once the column has so many distinct values that only a string can represent that its later fields need not be examined. */
  closed: boolean
}

/**
 * A field, with its location, that was the first in its column to show some value format, currency or untypable text. Messages cite it to
 * explain the column's inferred type.
 */
export interface Example {
  typeFlags: number
  currency: number
  source: string
  line: number
  row: number
  value: string
}

export interface Profile extends Observations {
  /** The fields that first showed each value format, currency or untypable text in the column, in input order. */
  examples: Example[]
}

/** The maximum number of distinct values that a message cites as the reason why a column is inferred as text. */
export const MAX_IRREGULAR_EXAMPLES = 5

/** Returns a column's profile (the summary of its fields used for type inference) before any field is seen. */
export function createEmptyProfile(): Profile {
  return { typeFlags: 0, whole: 0, scale: 0, currency: NO_CURRENCY, closed: false, examples: [] }
}

/**
 * Merges `later`, the summary of a column's fields in a later part of the input, into `target`. Keeps only example fields that show
 * something new. Returns true if `target` gained examples or value formats, or its maximum digit counts grew.
 */
export function mergeProfile(target: Profile, later: Profile): boolean {
  const { typeFlags, whole: integerDigits, scale } = target
  const { length: exampleCount } = target.examples
  for (const example of later.examples) {
    const irregular = listIrregularExamples(target)
    const isNewlyIrregular = example.typeFlags & T.IRREGULAR && !irregular.some(({ value }) => value === example.value)
    const currency = joinCurrencies(target.currency, example.currency)
    if (target.closed || !(isNewlyIrregular || example.typeFlags & ~target.typeFlags || currency !== target.currency)) continue
    target.currency = currency
    target.examples.push(example)
    target.typeFlags |= example.typeFlags
    if (isNewlyIrregular && irregular.length === MAX_IRREGULAR_EXAMPLES) target.closed = true
  }
  target.typeFlags |= later.typeFlags
  target.currency = joinCurrencies(target.currency, later.currency)
  target.whole = Math.max(target.whole, later.whole)
  target.scale = Math.max(target.scale, later.scale)
  return target.examples.length > exampleCount || target.typeFlags !== typeFlags || target.whole > integerDigits || target.scale > scale
}

/**
 * Returns the `examples` (sample fields of a column) that have the `IRREGULAR` flag: values that an inferred type can store only as text.
 */
export function listIrregularExamples({ examples }: Profile): Example[] {
  return examples.filter(({ typeFlags }) => typeFlags & T.IRREGULAR)
}

const WORDS_PER_COLUMN = 5

/**
 * Packs the type inference state of `columns` into `WORDS_PER_COLUMN` integers each. It is sent to a worker with every byte range to read,
 * and objects are slower to clone.
 */
export function packObservations(columns: Observations[]): Int32Array {
  const packed = new Int32Array(columns.length * WORDS_PER_COLUMN)
  for (const [i, { typeFlags, whole: integerDigits, scale, currency, closed }] of columns.entries()) {
    packed[i * WORDS_PER_COLUMN] = typeFlags
    packed[i * WORDS_PER_COLUMN + 1] = integerDigits
    packed[i * WORDS_PER_COLUMN + 2] = scale
    packed[i * WORDS_PER_COLUMN + 3] = currency
    packed[i * WORDS_PER_COLUMN + 4] = Number(closed)
  }
  return packed
}

/**
 * Overwrites `target` with the type inference state of column index `column` in `packed` (from `packObservations`), and clears its
 * examples.
 */
export function unpackObservations(packed: Int32Array, column: number, target: Profile): void {
  const offset = column * WORDS_PER_COLUMN
  target.typeFlags = packed[offset]
  target.whole = packed[offset + 1]
  target.scale = packed[offset + 2]
  target.currency = packed[offset + 3]
  target.closed = packed[offset + 4] === 1
  if (target.examples.length) target.examples = []
}

/**
 * Returns true if a column's current summary has `examples`, or its `typeFlags` or digit counts differ from the earlier state stored for
 * index `column` in `packed`.
 */
export function hasNewInformation(
  packed: Int32Array,
  column: number,
  { typeFlags, whole: integerDigits, scale, examples }: Profile,
): boolean {
  const offset = column * WORDS_PER_COLUMN
  return examples.length > 0 || typeFlags !== packed[offset] || integerDigits !== packed[offset + 1] || scale !== packed[offset + 2]
}
