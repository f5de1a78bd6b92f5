import { isUtf8 } from 'node:buffer'
import { type Column, getIdentityIndex, sliceColumn } from '../../columns/column.ts'
import { type ByteCursor, createByteCursor, takeBytes, takeRemaining } from './cursor.ts'
import type { ColumnChunk } from './footer.ts'
import { readHybrid } from './hybrid.ts'
import { allocateLevels, countLevel, type Levels, readLevels, sliceLevels } from './levels.ts'
import { toLogical } from './logical.ts'
import { type Page, type PageSource, readPages } from './pages.ts'
import { PoolBuilder } from './pool.ts'
import type { SchemaLeaf } from './schema.ts'
import { readValues } from './values.ts'

/** A decoded Parquet column chunk: the definition and repetition levels of its entries, and one row of `values` for each non-null entry. */
export interface LeafData extends Levels {
  entries: number
  values: Column
}

/** The state of a column chunk that is being decoded. */
interface DecodeState {
  leaf: SchemaLeaf
  /** The number of values in the Parquet column chunk, including nulls, according to the footer. */
  capacity: number
  levels: Levels
  entryCount: number
  rowCount: number
  valueCount: number
  /** The dictionary entries, if any, followed by the values of the pages that are not dictionary-encoded. */
  pool: PoolBuilder
  /** The estimated size in bytes of the decoded values of the requested rows, which is used to preallocate their buffer. */
  expectedBytes: number
  dictionarySize: number
  /**
   * For each non-null value, its index among the decoded dictionary entries and page values. Null if the column chunk has no dictionary.
   */
  slots: Int32Array | null
}

/**
 * Decodes the first `rowCount` rows of the Parquet column chunk `chunk`, and stops reading pages once they are complete. The whole row
 * group has `groupRowCount` rows.
 */
export async function readColumnChunk(
  access: PageSource,
  leaf: SchemaLeaf,
  chunk: ColumnChunk,
  rowCount: number,
  groupRowCount: number,
): Promise<LeafData> {
  const capacity = chunk.entries
  if (!leaf.maxRepetition && capacity !== groupRowCount) throw new Error(`the footer gives it ${capacity} values for ${groupRowCount} rows`)
  const levels = allocateLevels(leaf, capacity)
  const pool = new PoolBuilder(leaf.width)
  const expectedBytes = Math.ceil((leaf.width ? capacity * leaf.width : chunk.uncompressedBytes) * (rowCount / groupRowCount))
  const state: DecodeState = {
    leaf,
    capacity,
    levels,
    entryCount: 0,
    rowCount: 0,
    valueCount: 0,
    pool,
    expectedBytes,
    dictionarySize: 0,
    slots: null,
  }
  // A list may continue in the next page, so a row is known to be complete only when the next row starts.
  const rowLimit = leaf.maxRepetition ? rowCount + 1 : rowCount
  for await (const page of capacity ? readPages(access, chunk) : []) {
    if (page.header.type === 'DICTIONARY_PAGE') decodeDictionaryPage(state, page)
    else if (page.header.type !== 'INDEX_PAGE') decodeDataPage(state, page)
    if (state.entryCount === capacity || state.rowCount >= rowLimit) break
  }
  if (state.rowCount < rowCount || state.rowCount > groupRowCount) throw new Error(`it has ${state.rowCount} rows, not ${groupRowCount}`)
  return buildLeafData(state, rowCount)
}

function decodeDictionaryPage(state: DecodeState, { header, body }: Page): void {
  const count = header.dictionary_page_header?.num_values
  if (count === undefined || state.slots || state.entryCount) throw new Error('a dictionary page is corrupt or in the wrong position')
  addValues(state, readValues(createByteCursor(body), 'PLAIN', state.leaf, count))
  state.dictionarySize = count
  state.slots = new Int32Array(state.capacity)
}

function decodeDataPage(state: DecodeState, page: Page): void {
  const { leaf } = state
  const { num_values: entries = -1, encoding } = page.header.data_page_header ?? page.header.data_page_header_v2 ?? {}
  if (!(entries >= 0 && entries <= state.capacity - state.entryCount)) throw new Error('a page header has an impossible count of values')
  const levels = sliceLevels(state.levels, state.entryCount, state.entryCount + entries)
  const cursor = readLevels(page, leaf, levels)
  const count = countLevel(levels.definitions, leaf.maxDefinition, entries, leaf.maxDefinition)
  const slots = state.slots?.subarray(state.valueCount, state.valueCount + count)
  if (encoding === 'RLE_DICTIONARY' || encoding === 'PLAIN_DICTIONARY') {
    if (count && !slots) throw new Error('a page refers to a dictionary that is not there')
    if (count && slots) readSlots(cursor, slots, state.dictionarySize)
  } else {
    slots?.set(getIdentityIndex(state.pool.size + count).subarray(state.pool.size))
    addValues(state, readValues(cursor, encoding ?? 'unknown', leaf, count))
  }
  state.entryCount += entries
  state.rowCount += countLevel(levels.repetitions, 0, entries)
  state.valueCount += count
}

function readSlots(cursor: ByteCursor, slots: Int32Array, dictionarySize: number): void {
  const [bitWidth] = takeBytes(cursor, 1)
  if (!readHybrid(takeRemaining(cursor), bitWidth, slots, dictionarySize - 1))
    throw new Error('a page refers past the end of its dictionary')
}

function addValues({ leaf, pool, expectedBytes }: DecodeState, values: Column): void {
  if (leaf.type.kind === 'string' && !hasValidUtf8(values)) throw new Error('it is marked as text, but holds bytes that are not UTF-8')
  pool.add(values, expectedBytes)
}

/**
 * Returns true if every value is valid UTF-8. The values are contiguous, so it suffices that `bytes` is valid and that no value starts with
 * a continuation byte.
 */
function hasValidUtf8({ bytes, starts }: Column): boolean {
  for (let slot = 0; slot < starts.length && starts[slot] < bytes.length; slot++) if ((bytes[starts[slot]] & 0xc0) === 0x80) return false
  return isUtf8(bytes)
}

function buildLeafData(state: DecodeState, rowCount: number): LeafData {
  const { leaf, slots } = state
  const usesAllRows = state.rowCount === rowCount
  const entries = usesAllRows ? state.entryCount : findRowStart(state.levels.repetitions, rowCount)
  const levels = sliceLevels(state.levels, 0, entries)
  const count = usesAllRows ? state.valueCount : countLevel(levels.definitions, leaf.maxDefinition, entries, leaf.maxDefinition)
  const pool = toLogical(leaf, state.pool.finish())
  const values = slots ? { ...pool, index: slots.subarray(0, count), length: count } : sliceColumn(pool, 0, count)
  return { ...levels, entries, values }
}

function findRowStart(repetitions: Uint8Array | null, row: number): number {
  let rowsSeen = 0
  return repetitions ? repetitions.findIndex((level) => level === 0 && rowsSeen++ === row) : row
}
