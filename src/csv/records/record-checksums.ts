import { crc32 } from 'node:zlib'
import { getField } from './fields.ts'
import { QuoteScope, splitRecord } from './split-record.ts'
import type { Tokens } from './tokens.ts'

// A dataset keeps the checksums of a few records of each input, to detect a later input of the same name that repeats them.
// The sample is the first and last records, and the records of the highest level. A record's level is the greatest k for which
// its byte range contains a multiple of 2^k. That spreads the sample evenly, and does not depend on how the input is split.

/**
 * A record sampled to recognize a repeated input: its byte `offset`, its sampling priority `level` (higher is kept first), and its
 * `checksum`. The checksum is empty if the record is not a full row, such as a note, which unrelated inputs may share.
 */
export type RecordSample = [offset: number, level: number, checksum: string]

/** The number of records at the start of an input, and also at its end, whose checksums are stored to recognize a repeated input. */
const EDGE_SAMPLES = 2
/** The number of records, spread evenly over an input, whose checksums are stored to recognize a repeated input. */
const SPREAD_SAMPLES = 8
/** The length of a record's checksum in characters: 8 bytes in base64url. */
export const CHECKSUM_LENGTH = 11

/** The rows `from` to `to` (exclusive) of a batch. Adding `offsetShift` to an index in the batch's buffer gives the offset in the input. */
export interface RowRange {
  from: number
  to: number
  offsetShift: number
}

/**
 * Returns the offset, priority and checksum of each row from `from` to `to` in `tokens` that may be among the few records stored to
 * recognize a repeated input. `isAtEdge` is true if the range may contain the input's first or last rows.
 */
export function sampleRows(tokens: Tokens, { from, to, offsetShift }: RowRange, isAtEdge: boolean): RecordSample[] {
  const { starts, ends } = tokens
  // Offsets count from 1 here, since 0 is a multiple of every stride.
  const shift = offsetShift + 1
  // The text before row `from` has enough rows of this level to fill the sample.
  const minLevel = Math.max(0, Math.floor(Math.log2((starts[from] + shift) / (2 * SPREAD_SAMPLES))))
  const levels = new Map<number, number>()
  for (
    let level = Math.floor(Math.log2(ends[to - 1] + shift));
    level >= minLevel && levels.size < Math.min(SPREAD_SAMPLES, to - from);
    level--
  ) {
    for (let row = from; row < to; row++) {
      const multiple = Math.ceil((starts[row] + shift) / 2 ** level) * 2 ** level - shift
      const nextRow = findRowEndingAfter(ends, row, to, multiple)
      if (nextRow > row) row = nextRow - 1
      else if (!levels.has(row)) levels.set(row, level)
    }
  }
  for (let i = 0; isAtEdge && i < Math.min(EDGE_SAMPLES, to - from); i++)
    for (const row of [from + i, to - 1 - i]) levels.set(row, levels.get(row) ?? -1)
  return Array.from(levels, ([row, level]) => [
    starts[row] + offsetShift,
    level,
    isFullRow(tokens, row) ? computeChecksum(tokens, row) : '',
  ])
}

/** Returns the first row from `low` whose end offset in `ends` is at least `index`, or `high` if there is none. Uses binary search. */
function findRowEndingAfter(ends: Int32Array, low: number, high: number, index: number): number {
  while (low < high) {
    const middle = (low + high) >> 1
    if (ends[middle] < index) low = middle + 1
    else high = middle
  }
  return low
}

/** Merges `left` and `right`, two lists of sampled records of one input. Keeps the first, last and highest-priority records, by offset. */
export function mergeSamples(left: RecordSample[], right: RecordSample[]): RecordSample[] {
  const byLevel = [...left, ...right].sort((x, y) => y[1] - x[1] || x[0] - y[0])
  const distinct = byLevel.filter(([offset], i) => byLevel.findIndex(([other]) => other === offset) === i)
  const spread = new Set(distinct.slice(0, SPREAD_SAMPLES))
  return distinct
    .sort((x, y) => x[0] - y[0])
    .filter((sample, i) => spread.has(sample) || i < EDGE_SAMPLES || i >= distinct.length - EDGE_SAMPLES)
}

/** Returns true if `row` has at least `minFields` fields, and at least two of them (one if `minFields` is 1) are non-empty. */
function isFullRow({ cursor, starts, ends, minFields }: Tokens, row: number): boolean {
  cursor.end = ends[row] + 1
  cursor.final = true
  splitRecord(cursor, starts[row], QuoteScope.ANY)
  let missingValues = Math.min(2, minFields)
  for (let column = 0; column < cursor.width && missingValues > 0; column++) {
    const { start, end } = getField(cursor, column)
    if (end > start) missingValues--
  }
  return missingValues === 0 && cursor.fieldCount >= minFields
}

/**
 * Returns the 64-bit checksum of the text of `row` in base64url: a 16-bit hash of its length and ends, its CRC-32, and 16 bits of a second
 * hash. Millions of rows would collide in 32 bits.
 */
function computeChecksum({ cursor: { bytes, view }, starts, ends }: Tokens, row: number): string {
  const checksum = Buffer.allocUnsafe(8)
  checksum.writeUInt16LE(computeProbe(view, starts[row], ends[row]), 0)
  checksum.writeUInt32LE(crc32(bytes.subarray(starts[row], ends[row])), 2)
  checksum.writeUInt16LE(hashBytes(view, starts[row], ends[row], 0) >>> 16, 6)
  return checksum.toString('base64url')
}

/**
 * Returns a 16-bit hash of the length and the first and last bytes of the record from `start` to `end` in `view`. It takes constant time,
 * and rules out nearly every row before a full checksum is computed.
 */
function computeProbe(view: DataView, start: number, end: number): number {
  const prefixHash = hashBytes(view, start, Math.min(end, start + 12), end - start)
  return hashBytes(view, Math.max(start, end - 8), end, prefixHash) >>> 16
}

function hashBytes(view: DataView, index: number, end: number, hash: number): number {
  for (; index + 4 <= end; index += 4) hash = Math.imul(hash ^ (hash >>> 15) ^ view.getInt32(index, true), 0x9e3779b1)
  for (; index < end; index++) hash = Math.imul(hash ^ (hash >>> 15) ^ view.getUint8(index), 0x9e3779b1)
  return hash
}

/** The checksums of a few records of each input already in the dataset, used to detect a new input that repeats those records. */
export class ChecksumSet {
  readonly #checksums: Set<string>
  readonly #probes = new Uint8Array(1 << 16)

  /** `checksums` is a concatenation of checksums of `CHECKSUM_LENGTH` characters each. */
  constructor(checksums: string) {
    this.#checksums = new Set(checksums.match(new RegExp(`.{${CHECKSUM_LENGTH}}`, 'g')))
    for (const checksum of this.#checksums) this.#probes[Buffer.from(checksum, 'base64url').readUInt16LE(0)] = 1
  }

  /** Returns the first row from `from` to `to` in `tokens` whose checksum is in the set, or -1. */
  findRow(tokens: Tokens, { from, to }: RowRange): number {
    const { starts, ends, cursor } = tokens
    const probes = this.#probes
    for (let row = from; row < to; row++)
      if (probes[computeProbe(cursor.view, starts[row], ends[row])] && this.#checksums.has(computeChecksum(tokens, row))) return row
    return -1
  }
}
