import { createScratchBuffer } from './memory.ts'
import { loadTile, makeTile, storeTile, TILE_LENGTH } from './tile.ts'

/** Byte ranges of one buffer. A span that ends before it starts is null. */
export interface Spans {
  /** The buffer that holds the values' bytes. It must have 8 readable bytes after the last value. */
  view: DataView
  starts: Int32Array
  ends: Int32Array
  /**
   * The number of bytes to add to each of `ends`. Fixed-width values pass their width here and their `starts` as `ends`. Otherwise it is 0.
   */
  width: number
}

export interface Interned {
  /** For each input value, the id of its distinct value, or -1 for null. Ids are assigned in order of first occurrence. */
  index: Int32Array
  nulls: number
  /** For each distinct value, the index of its first occurrence in the input. */
  firstIndexes: Int32Array
}

const MAX_DISTINCT = 1 << 17
export const MAX_DICTIONARY_BYTES = 1 << 20
/**
 * The number of distinct values found at which a column's total distinct count is first estimated, to decide whether a dictionary is
 * worthwhile. The estimate is repeated each time the number doubles.
 */
const FIRST_CHECK_SIZE = 128
/**
 * The number of distinct values found at which, if over 60% of the recent values were new, the whole column is sampled to decide whether a
 * dictionary is worthwhile.
 */
const SAMPLING_CHECK_SIZE = 512
const SAMPLE_SIZE = 1024
const LARGE_VALUE_BYTES = 2048
/**
 * The maximum number of distinct values for which the hash table is kept at most a quarter full, for fewer collisions. A larger table is up
 * to half full, to stay in cache.
 */
const MAX_SPARSE_SIZE = 4096

/**
 * The number of 32-bit words in a hash table entry: two of key, the value's id, and a tag. The tag is 0 for a free entry, and the bitwise
 * NOT of the value's start offset if it exceeds `MAX_INLINE_BYTES`. Otherwise it is the length plus 2 in the low 4 bits, with any bytes
 * past the eighth above them.
 */
const ENTRY_WORDS = 4
const table = new Int32Array(MAX_DISTINCT * 2 * ENTRY_WORDS)
const rehashBuffer = new Int32Array((MAX_DISTINCT + 1) * ENTRY_WORDS)
const firstSpans = new Int32Array(MAX_DISTINCT)
const lengths = new Int32Array(MAX_DISTINCT)
const tileStarts = makeTile()
const tileEnds = makeTile()
const tileIndex = makeTile()

/** A table of bit masks. For n from 0 to 8, the two elements from index 2 * (n + 1) keep the first n bytes of a pair of 32-bit words. */
const MASKS = new Int32Array(32)
MASKS.set([0, 0, 0, 0, 0xff, 0, 0xffff, 0, 0xffffff, 0, -1, 0, -1, 0xff, -1, 0xffff, -1, 0xffffff, -1, -1])
/** The maximum length in bytes of a value that is stored directly in its hash table entry. An ISO date fits. */
const MAX_INLINE_BYTES = 11

const tableState = { size: 0, nulls: 0, bytes: 0, maxLength: 0, bits: 0 }

/**
 * Creates a function that assigns an id to each distinct value in `spans`. The function returns null if there are too many values for a
 * dictionary to be worthwhile or, with `force`, too many for the hash table. Its result is valid until its next call.
 */
export function createInterner(): (spans: Spans, force?: boolean) => Interned | null {
  const indexes = createScratchBuffer(Int32Array)
  const firsts = createScratchBuffer(Int32Array)
  return (spans, force = false) => {
    const index = indexes(spans.starts.length)
    let outcome = internSpans(spans, index, force ? 'always' : 'unless doubtful')
    if (outcome === 'ambiguous') outcome = hasTooManyDistinctInSample(spans) ? 'too many' : internSpans(spans, index, 'if worthwhile')
    if (outcome !== 'done') return null
    const firstIndexes = firsts(tableState.size)
    firstIndexes.set(firstSpans.subarray(0, tableState.size))
    return { index, nulls: tableState.nulls, firstIndexes }
  }
}

type InternMode = 'always' | 'if worthwhile' | 'unless doubtful'

function resetTable(bits: number): void {
  tableState.size = tableState.nulls = tableState.bytes = tableState.maxLength = tableState.bits = 0
  resizeTable(bits)
  insertEntry(0, 0, -1, 1)
}

function internSpans(spans: Spans, index: Int32Array, mode: InternMode): 'done' | 'too many' | 'ambiguous' {
  const count = index.length
  const force = mode === 'always'
  resetTable(count < 1024 ? 8 : 10)
  let nextCheckSize = FIRST_CHECK_SIZE
  let checkedCount = 0
  for (let tileStart = 0; tileStart < count; tileStart += TILE_LENGTH) {
    const length = loadTile(tileStarts, spans.starts, tileStart)
    loadTile(tileEnds, spans.ends, tileStart)
    for (let spanIndex = 0; spanIndex < length; ) {
      spanIndex = internTile(spans.view, spans.width, spanIndex, length, tileStart, nextCheckSize)
      const { size, nulls, bytes } = tableState
      if (!force && (size > getMaxDistinctCount(count - nulls) || bytes > MAX_DICTIONARY_BYTES)) return 'too many'
      const valueCount = tileStart + spanIndex - nulls
      // Hashing large values is expensive, so stop after a few if they are all distinct.
      if (!force && size === valueCount && size >= 3 && bytes > LARGE_VALUE_BYTES * 32) return 'too many'
      if (size < nextCheckSize) continue
      const newCount = size === FIRST_CHECK_SIZE ? size : size / 2
      if (
        size === MAX_DISTINCT ||
        (!force && predictTooManyDistinct(size, newCount, valueCount - checkedCount, (valueCount / (tileStart + spanIndex)) * count))
      )
        return 'too many'
      if (
        mode === 'unless doubtful' &&
        size === SAMPLING_CHECK_SIZE &&
        newCount > (valueCount - checkedCount) * 0.6 &&
        count > TILE_LENGTH * 4
      )
        return 'ambiguous'
      checkedCount = valueCount
      nextCheckSize *= 2
      resizeTable(31 - Math.clz32(nextCheckSize) + (nextCheckSize <= MAX_SPARSE_SIZE ? 2 : 1))
    }
    storeTile(tileIndex, length, index, tileStart)
  }
  return 'done'
}

/**
 * Returns true if a sample from the whole of `spans` predicts too many distinct values. Values that drift, such as the timestamps of a log,
 * repeat in adjacent rows, so the first rows underestimate the cardinality. The sample detects this early.
 */
function hasTooManyDistinctInSample(spans: Spans): boolean {
  const count = spans.starts.length
  for (let i = 0; i < SAMPLE_SIZE; i++) {
    const spanIndex = Math.floor((i * count) / SAMPLE_SIZE)
    tileStarts[i] = spans.starts[spanIndex]
    tileEnds[i] = spans.ends[spanIndex]
  }
  resetTable(12)
  internTile(spans.view, spans.width, 0, SAMPLE_SIZE, 0, -1)
  const valueCount = SAMPLE_SIZE - tableState.nulls
  return predictTooManyDistinct(tableState.size, tableState.size, valueCount, (valueCount / SAMPLE_SIZE) * count)
}

/** Returns the largest number of distinct values among `valueCount` values for which a dictionary is worthwhile. */
export function getMaxDistinctCount(valueCount: number): number {
  return valueCount / 2.5
}

/**
 * Returns true if `totalCount` values are predicted to have too many distinct values for a dictionary, assuming uniform draws from a set.
 * `distinctCount` values are known so far, and `newCount` of them first occurred in the last `drawCount` values.
 */
function predictTooManyDistinct(distinctCount: number, newCount: number, drawCount: number, totalCount: number): boolean {
  const population = ((distinctCount - newCount / 2) * drawCount) / (drawCount - newCount + 1)
  return population * (1 - Math.exp(-totalCount / population)) > getMaxDistinctCount(totalCount) * 1.2
}

function getHomeEntry(low: number, high: number, bits: number): number {
  return (Math.imul(low ^ (low >>> 15) ^ Math.imul(high ^ (high >>> 14), 0x2c1b3c6d), 0x61c88647) >>> (32 - bits)) << 2
}

/**
 * Assigns dictionary ids to the values `spanIndex` up to `count` of `tileStarts` and `tileEnds` (plus `width`), which are byte ranges of
 * `view` and begin at input value `tileStart`. Returns the index of the next value to process. Unless `distinctLimit` is -1, it stops early
 * at that many distinct values, or after a new value longer than `LARGE_VALUE_BYTES`.
 */
function internTile(view: DataView, width: number, spanIndex: number, count: number, tileStart: number, distinctLimit: number): number {
  const starts = tileStarts
  const ends = tileEnds
  const index = tileIndex
  const entries = table
  const masks = MASKS
  const { bits, maxLength } = tableState
  const needsTwoWords = maxLength > 4
  const getHome = getHomeEntry
  const mask = (ENTRY_WORDS << bits) - ENTRY_WORDS
  width |= 0
  count |= 0
  let nulls = 0
  for (spanIndex |= 0; spanIndex < count; spanIndex++) {
    const start = starts[spanIndex]
    const length = (ends[spanIndex] + width - start) | 0
    let low = view.getInt32(start, true)
    let high: number
    let tag = (length + 2) | 0
    // A short value is its own key, and needs no loop and no comparison.
    if (length <= 8) {
      low &= masks[((length << 1) + 2) & 31]
      // If values rarely exceed one word, the branch that skips the second word is well predicted.
      high = needsTwoWords || length > 4 ? view.getInt32((start + 4) | 0, true) & masks[((length << 1) + 3) & 31] : 0
    } else if (length <= MAX_INLINE_BYTES) {
      const tailBytes = view.getInt32((start + 8) | 0, true) & masks[((length << 1) - 14) & 31]
      // Mixing `tailBytes` into the key improves the hash distribution. The tag holds them too, so the key stays unique.
      high = view.getInt32((start + 4) | 0, true) ^ Math.imul(tailBytes, 0x61c88647)
      tag |= tailBytes << 4
    } else {
      high = hashTail(view, start, length)
      tag = ~start
    }
    let entry = getHome(low, high, bits)
    while (
      entries[entry] !== low ||
      entries[entry | 1] !== high ||
      (entries[entry | 3] !== tag && (tag > 0 || !matchesLongValue(view, entry, start, length)))
    ) {
      if (entries[entry | 3] === 0) {
        addValue(entry, low, high, tag, length, tileStart + spanIndex)
        if (tableState.size === distinctLimit || (length > LARGE_VALUE_BYTES && distinctLimit > 0)) count = spanIndex + 1
        break
      }
      entry = (entry + ENTRY_WORDS) & mask
    }
    const id = entries[entry | 2]
    index[spanIndex] = id
    nulls = (nulls - (id >> 31)) | 0
  }
  tableState.nulls += nulls
  return spanIndex
}

/** Hashes the `length` bytes at `start`, except the first word. The last load overlaps the previous load, which avoids masking. */
function hashTail(view: DataView, start: number, length: number): number {
  const last = (start + length - 4) | 0
  let hash = view.getInt32(last, true)
  for (let offset = start + 4; offset < last; offset += 4)
    hash = (Math.imul(hash ^ (hash >>> 13), 0x61c88647) + view.getInt32(offset, true)) | 0
  return hash
}

/**
 * Returns true if the hash table entry at index `entry`, whose first word and hash already match, refers to a value equal to the `length`
 * bytes at `start` in `view`.
 */
function matchesLongValue(view: DataView, entry: number, start: number, length: number): boolean {
  const otherStart = ~table[entry | 3]
  if (otherStart < 0 || lengths[table[entry | 2]] !== length) return false
  let difference = view.getInt32(start + length - 4, true) ^ view.getInt32(otherStart + length - 4, true)
  for (let i = 4; i < length - 4; i += 4) difference |= view.getInt32(start + i, true) ^ view.getInt32(otherStart + i, true)
  return difference === 0
}

function addValue(entry: number, low: number, high: number, tag: number, length: number, span: number): void {
  const id = tableState.size++
  firstSpans[id] = span
  lengths[id] = length
  tableState.bytes += length
  tableState.maxLength = Math.max(tableState.maxLength, length)
  writeEntry(entry, low, high, id, tag)
}

function writeEntry(entry: number, low: number, high: number, id: number, tag: number): void {
  table[entry] = low
  table[entry | 1] = high
  table[entry | 2] = id
  table[entry | 3] = tag
}

function insertEntry(low: number, high: number, id: number, tag: number): void {
  let entry = getHomeEntry(low, high, tableState.bits)
  while (table[entry | 3] !== 0) entry = (entry + ENTRY_WORDS) & ((ENTRY_WORDS << tableState.bits) - ENTRY_WORDS)
  writeEntry(entry, low, high, id, tag)
}

/** Grows the table to 2^`bits` entries. Values are reinserted in id order, because earlier values are likely to be more frequent. */
function resizeTable(bits: number): void {
  if (bits <= tableState.bits) return
  const usedWords = tableState.bits ? ENTRY_WORDS << tableState.bits : 0
  for (let entry = 0; entry < usedWords; entry += ENTRY_WORDS) {
    if (table[entry | 3] !== 0)
      for (let k = 0; k < ENTRY_WORDS; k++) rehashBuffer[(table[entry | 2] + 1) * ENTRY_WORDS + k] = table[entry + k]
  }
  tableState.bits = bits
  table.fill(0, 0, ENTRY_WORDS << bits)
  for (let offset = 0; usedWords && offset <= tableState.size * ENTRY_WORDS; offset += ENTRY_WORDS)
    insertEntry(rehashBuffer[offset], rehashBuffer[offset + 1], rehashBuffer[offset + 2], rehashBuffer[offset + 3])
}
