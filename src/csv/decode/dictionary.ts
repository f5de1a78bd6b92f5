import { createScratchBuffer } from '../../columns/memory.ts'
import type { PlainRows } from '../records/plain-rows.ts'
import { allocateArenaWords, arenaInt16, arenaInt32, reserveTableWords } from './arena.ts'
import { ColumnDecoder } from './column-decoder.ts'
import {
  ENTRY_WORDS,
  FREE_ENTRY,
  getHomeSlot,
  getLongKeyTag,
  KEY_WORDS,
  type LookupLoop,
  lookupLoops,
  matchesLongKey,
  mixHash,
  NON_UTF8_BITS,
} from './keys.ts'
import { cursors, findByte, ROW_MASK, skipField, tile, tileBytes, tileView } from './tile.ts'

/**
 * The maximum number of distinct values in a column's dictionary. A value's code (its id) is a signed 16-bit integer, and -1 means null.
 */
export const MAX_CODES = 32_767

const codes = createScratchBuffer(Int32Array)

/**
 * Dictionary-encodes a CSV column: assigns an integer code to each distinct field in order of first occurrence, and saves that field's text
 * so that it is parsed later, only once.
 */
export class DictionaryDecoder extends ColumnDecoder {
  /** True if the column has more distinct fields than the dictionary or its hash table can hold. The decoder's result is then invalid. */
  overflowed = false
  readonly #hasShortKeys: boolean
  readonly #lookUpExisting: LookupLoop
  readonly #codesOffset: number
  #tableOffset = 0
  #tableBits = 0

  /**
   * Creates a dictionary decoder for one column of the CSV rows `source`. `expectedCount` is the estimated number of distinct fields.
   * `keyWords` is the number of 32-bit words that nearly every field fits in, or 0 if that exceeds `KEY_WORDS`.
   */
  constructor(source: PlainRows, expectedCount: number, keyWords: number) {
    super(source)
    this.#hasShortKeys = keyWords > 0
    this.#lookUpExisting = lookupLoops[keyWords]
    this.#codesOffset = allocateArenaWords(source.starts.length / 2) * 2
    // A small table has a low load factor, for fewer collisions. A large table is half full, to stay in cache.
    const entryCount = Math.max(
      expectedCount * 2,
      Math.min(expectedCount * 4, 4096),
      Math.min(expectedCount * 12, source.starts.length / 8, 1024),
    )
    const bits = Math.ceil(Math.log2(entryCount + 1))
    this.#tableBits = bits > 4 && reserveTableWords(ENTRY_WORDS << bits) ? bits : 4
  }

  readTile(): void {
    // The table is created just before its first use, so that it is still in cache.
    if (tile.first === 0) this.#createTable()
    const { rows } = tile
    const outputOffset = this.#codesOffset + tile.first
    const lookUp = this.#lookUpExisting
    for (let row = 0; row < rows; row++) {
      row = lookUp(row, outputOffset, this.#tableOffset, this.#tableBits)
      if (row < rows) arenaInt16[outputOffset + row] = this.#lookUpOrInsert(row)
    }
  }

  /** Consumes the next CSV field of `row` and returns its dictionary code, or -1 if it is empty. A new value is added to the hash table. */
  #lookUpOrInsert(row: number): number {
    const offset = cursors[row & ROW_MASK]
    const end = skipField(row)
    if (end === tile.misaligned || this.overflowed) return 0
    const length = (end + 1 - offset) | 0
    // A delimiter between quotes must not end a short key.
    const isShort =
      this.#hasShortKeys && length <= KEY_WORDS * 4 && (tileBytes[offset] !== tile.quote || findByte(tile.delimiter, offset) === end)
    const key0 = isShort ? loadKeyWord(offset, length) : getLongKeyTag(hashLongKey(offset, length))
    const key1 = isShort ? loadKeyWord(offset + 4, length - 4) : length
    let key2 = isShort ? loadKeyWord(offset + 8, length - 8) : 0
    for (let slot = getKeyHomeSlot(key0, key1, key2, this.#tableBits); ; slot = this.#getNextSlot(slot)) {
      const entry = this.#tableOffset + slot
      if (arenaInt32[entry] === FREE_ENTRY) break
      if (arenaInt32[entry] !== key0 || arenaInt32[entry | 1] !== key1) continue
      if (isShort ? arenaInt32[entry | 2] === key2 : matchesLongKey(arenaInt32[entry | 2], offset, length)) return arenaInt32[entry | 3]
    }
    const code = end === offset ? -1 : this.deferredCount
    const isFull = (this.deferredCount + 2) * 2 > 1 << this.#tableBits
    const requiredWords = (isFull ? ENTRY_WORDS << (this.#tableBits + 1) : 0) + (isShort ? 0 : (length >> 2) + 4)
    this.overflowed = code >= MAX_CODES || !reserveTableWords(requiredWords)
    if (this.overflowed) return 0
    if (isFull) this.#growTable()
    if (!isShort) key2 = storeLongKey(offset, length)
    this.#insertEntry(key0, key1, key2, code)
    if (code < 0) return code
    this.deferField(row, offset, end)
    return code
  }

  #getNextSlot(slot: number): number {
    return (slot + ENTRY_WORDS) & ((ENTRY_WORDS << this.#tableBits) - 1)
  }

  #insertEntry(key0: number, key1: number, key2: number, code: number): void {
    let slot = getKeyHomeSlot(key0, key1, key2, this.#tableBits)
    while (arenaInt32[this.#tableOffset + slot] !== FREE_ENTRY) slot = this.#getNextSlot(slot)
    const entry = this.#tableOffset + slot
    arenaInt32[entry] = key0
    arenaInt32[entry | 1] = key1
    arenaInt32[entry | 2] = key2
    arenaInt32[entry | 3] = code
  }

  #createTable(): void {
    this.#tableOffset = allocateArenaWords(ENTRY_WORDS << this.#tableBits)
    arenaInt32.fill(FREE_ENTRY, this.#tableOffset, this.#tableOffset + (ENTRY_WORDS << this.#tableBits))
  }

  #growTable(): void {
    const oldStart = this.#tableOffset
    const oldEnd = oldStart + (ENTRY_WORDS << this.#tableBits++)
    this.#createTable()
    for (let offset = oldStart; offset < oldEnd; offset += ENTRY_WORDS)
      if (arenaInt32[offset] !== FREE_ENTRY)
        this.#insertEntry(arenaInt32[offset], arenaInt32[offset | 1], arenaInt32[offset | 2], arenaInt32[offset | 3])
  }

  /** Returns the dictionary code of each row (`index`) and the null count. `index` is valid until the next call on any decoder. */
  getRowCodes(): { index: Int32Array; nulls: number } {
    const index = codes(this.source.starts.length)
    index.set(arenaInt16.subarray(this.#codesOffset, this.#codesOffset + index.length))
    return { index, nulls: countNulls(this.#codesOffset >> 1, index.length >> 1) + (index.length & 1 && index[index.length - 1] >>> 31) }
  }
}

/**
 * Counts the nulls (negative 16-bit dictionary codes) in `pairCount` elements of `arenaInt32` from index `firstWord`. Each holds two codes.
 */
function countNulls(firstWord: number, pairCount: number): number {
  const codes = arenaInt32
  let nulls = 0
  for (let offset = firstWord | 0, end = (firstWord + pairCount) | 0; offset < end; offset++)
    nulls = (nulls + (codes[offset] >>> 31) + ((codes[offset] >>> 15) & 1)) | 0
  return nulls
}

/**
 * Returns the offset of the first entry to probe for the key `key0`, `key1`, `key2` in a hash table of 2^`bits` entries. If the key is too
 * long to be stored in its entry, `key2` is the index of its bytes and is not hashed.
 */
function getKeyHomeSlot(key0: number, key1: number, key2: number, bits: number): number {
  return getHomeSlot(key0, key1, (key0 & NON_UTF8_BITS) === NON_UTF8_BITS ? 0 : key2, bits)
}

/** Returns the 32-bit word at `offset` in `tileBytes` (the CSV rows being decoded), with all but its first `length` bytes zeroed. */
function loadKeyWord(offset: number, length: number): number {
  if (length <= 0) return 0
  return tileView.getInt32(offset, true) & (length < 4 ? ~(-1 << (length << 3)) : -1)
}

function hashLongKey(offset: number, length: number): number {
  const view = tileView
  let hash = 0
  for (; length > 4; length -= 4, offset = (offset + 4) | 0) hash = mixHash(hash, view.getInt32(offset, true))
  return mixHash(hash, loadKeyWord(offset, length))
}

/**
 * Copies a hash key that is too long for a table entry, the `length` bytes at `offset` in `tileBytes`, to newly allocated elements of
 * `arenaInt32`. Returns the index of the first element.
 */
function storeLongKey(offset: number, length: number): number {
  const keyOffset = allocateArenaWords(length / 4)
  for (let i = 0; i < length; i += 4) arenaInt32[keyOffset + (i >> 2)] = loadKeyWord(offset + i, length - i)
  return keyOffset
}
