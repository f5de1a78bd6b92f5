import { getMaxDistinctCount, MAX_DICTIONARY_BYTES } from '../../columns/intern.ts'
import { createScratchBuffer } from '../../columns/memory.ts'
import type { FieldSpans } from '../records/fields.ts'
import type { PlainRows } from '../records/plain-rows.ts'
import { type DictionaryDecoder, MAX_CODES } from './dictionary.ts'
import { KEY_WORDS } from './keys.ts'

/** Estimates for one CSV column, computed from a sample of the rows to decode, that determine which decoder the column gets. */
export interface SampleStatistics {
  /** True if the column has few enough distinct fields for a dictionary. `distinctCount` is their estimated number. */
  useDictionary: boolean
  distinctCount: number
  /**
   * The number of 32-bit words that nearly every field of the column fits in, including its delimiter, or 0 if that exceeds `KEY_WORDS`.
   */
  keyWords: number
  typicalLength: number
  /** The type inference bits (see type-flags.ts) predicted from the sampled fields. They are used if the column has no such bits yet. */
  typeFlags: number
}

/**
 * The maximum fraction of the rows that is sampled to choose the column decoders. The resulting limit, in bytes, is clamped between
 * `MIN_SAMPLE_BYTES` and `MAX_SAMPLE_BYTES`.
 */
const MAX_SAMPLE_RATIO = 1 / 16
const MIN_SAMPLE_BYTES = 1 << 16
const MAX_SAMPLE_BYTES = 1 << 18

const sampleStarts = createScratchBuffer(Int32Array)
const sampleEnds = createScratchBuffer(Int32Array)
const codeCounts = createScratchBuffer(Int32Array)

/**
 * Returns a sample of rows spread over all of `rows`, because adjacent rows often repeat values and would underestimate the distinct count.
 * The sample is sized so that a column with just few enough distinct values for a dictionary shows about 20 repeats.
 */
export function samplePlainRows(rows: PlainRows): PlainRows {
  const totalRows = rows.starts.length
  const rowBytes = rows.ends[0] - rows.starts[0] + 1
  const maxRows = Math.max(Math.min(totalRows * MAX_SAMPLE_RATIO, MAX_SAMPLE_BYTES / rowBytes), MIN_SAMPLE_BYTES / rowBytes, 4)
  const count = Math.min(totalRows, Math.ceil(Math.min(4 * Math.sqrt(totalRows), maxRows)))
  const sample = { ...rows, starts: sampleStarts(count), ends: sampleEnds(count) }
  for (let i = 0; i < count; i++) {
    const from = Math.floor((i * totalRows) / count)
    const to = Math.floor(((i + 1) * totalRows) / count)
    // The row is chosen pseudo-randomly, because a fixed stride could coincide with a period in the data.
    const row = from + ((Math.imul(i + 1, 0x9e3779b1) >>> 8) % (to - from))
    sample.starts[i] = rows.starts[row]
    sample.ends[i] = rows.ends[row]
  }
  return sample
}

/**
 * Estimates the distinct count and field length of a column of `totalRows` rows, from the `decoder` that decoded a sample of them.
 * `getTypeFlags` returns the type inference bits for the distinct sampled fields.
 */
export function computeSampleStatistics(
  decoder: DictionaryDecoder,
  totalRows: number,
  getTypeFlags: (fields: FieldSpans) => number,
): SampleStatistics {
  const { index, nulls } = decoder.getRowCodes()
  const { fields } = decoder.getDeferredFields()
  const { starts, ends } = fields
  const counts = codeCounts(starts.length).fill(0)
  for (let row = 0; row < index.length; row++) if (index[row] >= 0 && index[row] < counts.length) counts[index[row]]++
  const oversizeCounts = [0, 0, 0]
  const quoteBytes = decoder.verbatim ? 0 : 2
  let singletonCount = 0
  let doubletonCount = 0
  let totalBytes = 0
  for (let code = 0; code < counts.length; code++) {
    const length = ends[code] - starts[code] + quoteBytes
    for (let size = 0; size < KEY_WORDS && length >= (size + 1) * 4; size++) oversizeCounts[size] += counts[code]
    if (counts[code] === 1) singletonCount++
    if (counts[code] === 2) doubletonCount++
    totalBytes += length
  }
  const drawCount = index.length - nulls
  const valueCount = (drawCount * totalRows) / index.length
  const distinctCount = counts.length + estimateNewValues(singletonCount, doubletonCount, drawCount, valueCount - drawCount)
  const typicalLength = totalBytes / (counts.length || 1)
  return {
    useDictionary:
      !decoder.overflowed &&
      distinctCount <= Math.min(getMaxDistinctCount(valueCount), MAX_CODES * 0.8) &&
      distinctCount * typicalLength <= MAX_DICTIONARY_BYTES,
    distinctCount,
    keyWords: oversizeCounts.findIndex((count) => count <= index.length / 32) + 1,
    typicalLength,
    typeFlags: getTypeFlags(fields),
  }
}

/**
 * Returns Chao's estimate of the number of new distinct values among `remainingCount` further values, given that in a sample of `drawCount`
 * values, `singletonCount` occurred once and `doubletonCount` twice. Frequent values do not bias the estimate.
 */
function estimateNewValues(singletonCount: number, doubletonCount: number, drawCount: number, remainingCount: number): number {
  if (singletonCount === drawCount) return remainingCount
  const unseenCount = (singletonCount * (singletonCount - 1)) / (2 * (doubletonCount + 1))
  return singletonCount ? unseenCount * (1 - Math.exp((-remainingCount * singletonCount) / (drawCount * unseenCount + singletonCount))) : 0
}
