import { releaseBuffer } from '../../columns/garbage.ts'
import { asBuffer } from '../../columns/memory.ts'
import { getBitWidth } from '../format.ts'
import { type ByteCursor, createByteCursor, takeBytes, takeLengthPrefixed } from './cursor.ts'
import { readBitPacked, readHybrid } from './hybrid.ts'
import type { Page } from './pages.ts'
import type { SchemaLeaf } from './schema.ts'

/** The definition and repetition levels of a Parquet leaf column's entries. An array is null if its maximum level is 0. */
export interface Levels {
  definitions: Uint8Array | null
  repetitions: Uint8Array | null
}

/** Allocates the definition and repetition level arrays that a Parquet leaf column needs for `entryCount` entries. */
export function allocateLevels({ maxDefinition, maxRepetition }: SchemaLeaf, entryCount: number): Levels {
  return { definitions: maxDefinition ? new Uint8Array(entryCount) : null, repetitions: maxRepetition ? new Uint8Array(entryCount) : null }
}

/** Releases the memory of `definitions` and `repetitions`, which must not be used afterwards. */
export function releaseLevels({ definitions, repetitions }: Levels): void {
  if (definitions) releaseBuffer(definitions)
  if (repetitions) releaseBuffer(repetitions)
}

/** Returns views of the definition and repetition levels from index `from` to `to` (exclusive). */
export function sliceLevels({ definitions, repetitions }: Levels, from: number, to: number): Levels {
  return { definitions: definitions?.subarray(from, to) ?? null, repetitions: repetitions?.subarray(from, to) ?? null }
}

/**
 * Decodes the definition and repetition levels of a data page of the column `leaf` into `target`. Returns a cursor at the page's values.
 */
export function readLevels({ header, levels, body }: Page, leaf: SchemaLeaf, target: Levels): ByteCursor {
  const { data_page_header: v1, data_page_header_v2: v2 } = header
  const cursor = createByteCursor(body)
  const decodeLevels = (decodedLevels: Uint8Array | null, max: number, encoding: string | undefined, v2LevelBytes: Uint8Array): void => {
    if (!decodedLevels) return
    const width = getBitWidth(max)
    if (encoding === 'BIT_PACKED') readBitPacked(takeBytes(cursor, Math.ceil((decodedLevels.length * width) / 8)), width, decodedLevels)
    else readHybrid(v2 ? v2LevelBytes : takeLengthPrefixed(cursor), width, decodedLevels)
    // A level can exceed `max` only if `max` is not the largest value of `width` bits.
    if (max < 2 ** width - 1 && decodedLevels.some((level) => level > max))
      throw new Error('a page has a level that its schema does not allow')
  }
  const repetitionBytes = v2?.repetition_levels_byte_length ?? 0
  decodeLevels(target.repetitions, leaf.maxRepetition, v1?.repetition_level_encoding, levels.subarray(0, repetitionBytes))
  decodeLevels(target.definitions, leaf.maxDefinition, v1?.definition_level_encoding, levels.subarray(repetitionBytes))
  return cursor
}

/**
 * Returns how many of the first `entryCount` definition or repetition `levels` equal `level`, or `entryCount` if `levels` is null. Passing
 * the highest possible level as `max` enables a fast path.
 */
export function countLevel(levels: Uint8Array | null, level: number, entryCount: number, max?: number): number {
  if (!levels) return entryCount
  // Most columns have no nulls, which the native `includes` detects ten times as fast as the loop.
  if (level === max && max === 1 && !asBuffer(levels).subarray(0, entryCount).includes(0)) return entryCount
  return countMatches(levels, level, entryCount)
}

function countMatches(levels: Uint8Array, level: number, entryCount: number): number {
  let count = 0
  for (let i = 0; i < entryCount; i++) count = (count + (((levels[i] ^ level) - 1) >>> 31)) | 0
  return count
}
