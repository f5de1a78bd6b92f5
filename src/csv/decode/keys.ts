import { findZeroBytes, maskIfNoZero, maskThroughZero } from '../../columns/zero-bytes.ts'
import { arenaInt16, arenaInt32 } from './arena.ts'
import { cursors, getDelimiterWord, ROW_MASK, tile, tileView } from './tile.ts'

// The hash table of a dictionary, and the loops that look up fields already in the table. An entry is three key words and a code.
// A field's key is its bytes including the delimiter, so a match proves that the field is complete and was seen before.
// A long key is stored separately in the arena, and its entry holds its hash, its length and its arena index.

export const ENTRY_WORDS = 4
export const KEY_WORDS = 3
/**
 * A bit pattern that no four bytes of UTF-8 text contain. In the first word of a hash table entry, it marks the entry as free, or as having
 * a key that is too long to be stored in the entry.
 */
export const NON_UTF8_BITS = 0xf8000000 | 0
export const FREE_ENTRY = -1

/** Returns `hash` combined with the next `word` of a key. */
export function mixHash(hash: number, word: number): number {
  return (Math.imul(hash ^ (hash >>> 15), 0x61c88647) + word) | 0
}

/**
 * Returns the first 32-bit word of the hash table entry for a key that is too long to be stored in the entry: bits derived from the key's
 * `hash`, plus `NON_UTF8_BITS` as a marker.
 */
export function getLongKeyTag(hash: number): number {
  return (mixHash(hash, hash >>> 24) & 0x03ffffff) | NON_UTF8_BITS
}

/**
 * Returns true if the `length` bytes at `offset` in `tileBytes` (the CSV rows being decoded) equal the zero-padded hash key that is stored
 * at index `keyOffset` of `arenaInt32`.
 */
export function matchesLongKey(keyOffset: number, offset: number, length: number): boolean {
  const view = tileView
  const arenaWords = arenaInt32
  let difference = 0
  for (
    const lastOffset = (offset + ((length - 1) & ~3)) | 0;
    offset < lastOffset;
    offset = (offset + 4) | 0, keyOffset = (keyOffset + 1) | 0
  )
    difference |= arenaWords[keyOffset] ^ view.getInt32(offset, true)
  return (difference | ((arenaWords[keyOffset] ^ view.getInt32(offset, true)) << (0 - (length << 3)))) === 0
}

/**
 * Returns the offset, in 32-bit words, of the first entry to probe for the key `key0`, `key1`, `key2` in a hash table of 2^`bits` entries.
 */
export function getHomeSlot(key0: number, key1: number, key2: number, bits: number): number {
  const hash = key0 ^ Math.imul(key1 ^ Math.imul(key2 ^ (key2 >>> 13), 0x297a2d39), 0x2c1b3c6d)
  return (Math.imul(hash ^ (hash >>> 15), 0x61c88647) >>> (32 - bits)) << 2
}

/**
 * Looks up the next CSV field of each row from `row` in the hash table of 2^`bits` entries at `arenaInt32[tableOffset]`, and stores its
 * dictionary code in `arenaInt16[outputOffset + row]`. Returns the first row whose field is not in the table, or the row count. There is
 * one such function per key length, because omitting a 32-bit word of the key saves a third of the time.
 */
export type LookupLoop = (row: number, outputOffset: number, tableOffset: number, bits: number) => number

export const lookupLoops: LookupLoop[] = [lookUpLongKey, lookUpOneWord, lookUpTwoWords, lookUpThreeWords]

function lookUpOneWord(row: number, outputOffset: number, tableOffset: number, bits: number): number {
  const view = tileView
  const cursor = cursors
  const entries = arenaInt32
  const codes = arenaInt16
  const rows = tile.rows | 0
  const delimiters = getDelimiterWord()
  const mask = (ENTRY_WORDS << bits) - 1
  for (row |= 0, outputOffset |= 0, tableOffset |= 0, bits |= 0; row < rows; row++) {
    const offset = cursor[row & ROW_MASK]
    const word0 = view.getInt32(offset, true)
    const delimiterBits = findZeroBytes(word0 ^ delimiters)
    if (delimiterBits === 0) return row
    const keyMask = maskThroughZero(delimiterBits)
    const key0 = word0 & keyMask
    let entry = (tableOffset + getHomeSlot(key0, 0, 0, bits)) | 0
    for (; entries[entry] !== key0; entry = (tableOffset + ((entry - tableOffset + ENTRY_WORDS) & mask)) | 0)
      if (entries[entry] === FREE_ENTRY) return row
    codes[(outputOffset + row) | 0] = entries[entry | 3]
    cursor[row & ROW_MASK] = (offset + 4 - (Math.clz32(keyMask) >> 3)) | 0
  }
  return row
}

function lookUpTwoWords(row: number, outputOffset: number, tableOffset: number, bits: number): number {
  const view = tileView
  const cursor = cursors
  const entries = arenaInt32
  const codes = arenaInt16
  const rows = tile.rows | 0
  const delimiters = getDelimiterWord()
  const mask = (ENTRY_WORDS << bits) - 1
  for (row |= 0, outputOffset |= 0, tableOffset |= 0, bits |= 0; row < rows; row++) {
    const offset = cursor[row & ROW_MASK]
    const word0 = view.getInt32(offset, true)
    const word1 = view.getInt32((offset + 4) | 0, true)
    const delimiterBits0 = findZeroBytes(word0 ^ delimiters)
    const delimiterBits1 = findZeroBytes(word1 ^ delimiters)
    if ((delimiterBits0 | delimiterBits1) === 0) return row
    const keyMask0 = maskThroughZero(delimiterBits0)
    const keyMask1 = maskThroughZero(delimiterBits1) & maskIfNoZero(delimiterBits0)
    const key0 = word0 & keyMask0
    const key1 = word1 & keyMask1
    let entry = (tableOffset + getHomeSlot(key0, key1, 0, bits)) | 0
    for (
      ;
      ((entries[entry] ^ key0) | (entries[entry | 1] ^ key1)) !== 0;
      entry = (tableOffset + ((entry - tableOffset + ENTRY_WORDS) & mask)) | 0
    )
      if (entries[entry] === FREE_ENTRY) return row
    codes[(outputOffset + row) | 0] = entries[entry | 3]
    cursor[row & ROW_MASK] = (offset + 8 - ((Math.clz32(keyMask0) + Math.clz32(keyMask1)) >> 3)) | 0
  }
  return row
}

function lookUpThreeWords(row: number, outputOffset: number, tableOffset: number, bits: number): number {
  const view = tileView
  const cursor = cursors
  const entries = arenaInt32
  const codes = arenaInt16
  const rows = tile.rows | 0
  const delimiters = getDelimiterWord()
  const mask = (ENTRY_WORDS << bits) - 1
  for (row |= 0, outputOffset |= 0, tableOffset |= 0, bits |= 0; row < rows; row++) {
    const offset = cursor[row & ROW_MASK]
    let key0 = view.getInt32(offset, true)
    let key1 = view.getInt32((offset + 4) | 0, true)
    let key2 = view.getInt32((offset + 8) | 0, true)
    const delimiterBits0 = findZeroBytes(key0 ^ delimiters)
    const delimiterBits1 = findZeroBytes(key1 ^ delimiters)
    const keyMask0 = maskThroughZero(delimiterBits0)
    const keyMask1 = maskThroughZero(delimiterBits1) & maskIfNoZero(delimiterBits0)
    const keyMask2 = maskThroughZero(findZeroBytes(key2 ^ delimiters)) & maskIfNoZero(delimiterBits0 | delimiterBits1)
    const nextOffset = (offset + 12 - ((Math.clz32(keyMask0) + Math.clz32(keyMask1) + Math.clz32(keyMask2)) >> 3)) | 0
    key0 &= keyMask0
    key1 &= keyMask1
    key2 &= keyMask2
    let entry = (tableOffset + getHomeSlot(key0, key1, key2, bits)) | 0
    for (
      ;
      ((entries[entry] ^ key0) | (entries[entry | 1] ^ key1) | (entries[entry | 2] ^ key2)) !== 0;
      entry = (tableOffset + ((entry - tableOffset + ENTRY_WORDS) & mask)) | 0
    )
      if (entries[entry] === FREE_ENTRY) return row
    codes[(outputOffset + row) | 0] = entries[entry | 3]
    cursor[row & ROW_MASK] = nextOffset
  }
  return row
}

function lookUpLongKey(row: number, outputOffset: number, tableOffset: number, bits: number): number {
  const view = tileView
  const cursor = cursors
  const entries = arenaInt32
  const codes = arenaInt16
  const rows = tile.rows | 0
  const delimiters = getDelimiterWord()
  const mask = (ENTRY_WORDS << bits) - 1
  for (row |= 0, outputOffset |= 0, tableOffset |= 0, bits |= 0; row < rows; row++) {
    const offset = cursor[row & ROW_MASK]
    let end = offset
    let hash = 0
    let word = view.getInt32(end, true)
    for (; findZeroBytes(word ^ delimiters) === 0; word = view.getInt32(end, true)) {
      hash = mixHash(hash, word)
      end = (end + 4) | 0
    }
    const keyMask = maskThroughZero(findZeroBytes(word ^ delimiters))
    const length = (end + 4 - (Math.clz32(keyMask) >> 3) - offset) | 0
    const key0 = getLongKeyTag(mixHash(hash, word & keyMask))
    let entry = (tableOffset + getHomeSlot(key0, length, 0, bits)) | 0
    for (; entries[entry] !== key0; entry = (tableOffset + ((entry - tableOffset + ENTRY_WORDS) & mask)) | 0)
      if (entries[entry] === FREE_ENTRY) return row
    if (entries[entry | 1] !== length || !matchesLongKey(entries[entry | 2], offset, length)) return row
    codes[(outputOffset + row) | 0] = entries[entry | 3]
    cursor[row & ROW_MASK] = (offset + length) | 0
  }
  return row
}
