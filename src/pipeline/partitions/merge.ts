import { type Batch, getIdentityIndex, getSlots, reindexColumn, sliceBatch } from '../../columns/column.ts'
import { allocateWords, createView } from '../../columns/memory.ts'
import { renumberSlots } from '../../columns/renumber.ts'
import { Sink } from '../../columns/sink.ts'
import { type Field, STRING } from '../../columns/types.ts'
import { LOSSLESS_STYLE, toValues } from '../../interop/to-values.ts'
import { sortByCode } from './directories.ts'
import { decodeSpillColumn } from './packed.ts'
import type { SpillBlock } from './split.ts'

/**
 * Blocks of encoded rows to decode together and group by partition directory. They share a hash bucket and a schema, and are in input
 * order.
 */
export interface Merge {
  blocks: Pick<SpillBlock, 'rows' | 'size'>[]
  /** The concatenated blocks of encoded rows, as read from the temporary (spill) file, followed by padding. */
  bytes: Uint8Array
}

/** The reused buffer for decoded columns. Its initial capacity only reserves address space: untouched pages use no memory. */
const decodeSink = new Sink(1 << 25)

/**
 * Decodes the `blocks` of encoded rows in `bytes` as the columns `fields`, and yields the rows of each partition directory in input order.
 * The batches are valid until the next call.
 */
export function* mergeSpillBlocks({ blocks, bytes }: Merge, fields: Field[]): Generator<{ directory: string; batch: Batch }> {
  const { allocate } = decodeSink.reset()
  const rowCounts = blocks.map(({ rows }) => rows)
  const rows = rowCounts.reduce((sum, count) => sum + count)
  const cursors = new Int32Array(blocks.length)
  for (let i = 1; i < blocks.length; i++) cursors[i] = cursors[i - 1] + blocks[i - 1].size
  const reader = { view: createView(bytes), cursors }
  const names = decodeSpillColumn(reader, rowCounts, STRING, getIdentityIndex(rows), allocate)
  const { used, codes } = renumberSlots(getSlots(names), getIdentityIndex(rows), names.size)
  const directories = toValues(reindexColumn(names, used, 0), LOSSLESS_STYLE) as string[]
  const indexes = allocateWords(rows, allocate)
  const starts = sortByCode(codes, directories.length, indexes)
  const sorted = { fields, rows, columns: fields.map(({ type }) => decodeSpillColumn(reader, rowCounts, type, indexes, allocate)) }
  for (const [code, directory] of directories.entries()) yield { directory, batch: sliceBatch(sorted, starts[code], starts[code + 1]) }
}
