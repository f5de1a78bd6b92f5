import { MAX_BATCH_FIELDS } from '../dialect.ts'

// The arena holds the column decoders' output for one batch. It is one constant buffer, so accesses need no array checks (see
// columns/tile.ts). Untouched pages use no physical memory.

/**
 * The size in 32-bit words of the arena, the buffer from which column decoders allocate their output. A CSV field needs slightly more than
 * two words, and four more if it is saved to be parsed later. The remainder is for hash tables.
 */
const ARENA_WORDS = MAX_BATCH_FIELDS * 8
const MAX_TABLE_WORDS = MAX_BATCH_FIELDS

export const arenaInt32 = new Int32Array(ARENA_WORDS)
export const arenaFloat64 = new Float64Array(arenaInt32.buffer)
export const arenaInt16 = new Int16Array(arenaInt32.buffer)
export const arenaInt8 = new Int8Array(arenaInt32.buffer)

/**
 * The allocator state of `arenaInt32`, the column decoders' shared buffer. Arrays are allocated upward from index `bottom`, and records of
 * fields to parse later downward from `top`. `tableWords` is the number of elements reserved for hash tables.
 */
export const arena = { bottom: 0, top: ARENA_WORDS, tableWords: 0 }

/** Releases all allocations in the arena, the buffer that holds the column decoders' output. The memory is not zeroed. */
export function clearArena(): void {
  Object.assign(arena, { bottom: 0, top: ARENA_WORDS, tableWords: 0 })
}

/**
 * Allocates `count` elements of `arenaInt32`, the column decoders' shared buffer, without clearing them. Returns the index of the first,
 * which is a multiple of four.
 */
export function allocateArenaWords(count: number): number {
  const offset = arena.bottom
  arena.bottom += (Math.ceil(count) + 3) & ~3
  return offset
}

/**
 * Counts `count` 32-bit words toward the limit on the total size of the dictionary hash tables (`MAX_TABLE_WORDS`). Returns false, and
 * counts nothing, if they would exceed it.
 */
export function reserveTableWords(count: number): boolean {
  if (arena.tableWords + count > MAX_TABLE_WORDS) return false
  arena.tableWords += count
  return true
}
