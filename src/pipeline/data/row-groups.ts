import { type Batch, estimateBatchBytes, sliceBatch } from '../../columns/column.ts'
import { cloneBatch, concatBatches, releaseColumns } from '../../columns/copy.ts'
import { castBatch } from '../../interop/cast.ts'

const DEFAULT_ROWS = 131_072
const DEFAULT_BYTES = 16 * 2 ** 20
/**
 * The maximum size in bytes of a row group if the `rowGroupSize` option is set. It is far above the default, because the caller has chosen
 * to use the memory.
 */
const MAX_BYTES = 256 * 2 ** 20

/** The number of buffered batches at which they are concatenated into one, because each batch has a fixed memory overhead. */
const MAX_PENDING_BATCHES = 128

/**
 * Regroups `batches` into row groups of up to `rowGroupSize` rows, each with the schema of its last batch. A row group is valid until the
 * next is requested.
 */
export async function* iterateRowGroups(batches: AsyncIterable<Batch>, rowGroupSize: number | undefined): AsyncGenerator<Batch> {
  const [maxRows, maxBytes] = rowGroupSize ? [rowGroupSize, MAX_BYTES] : [DEFAULT_ROWS, DEFAULT_BYTES]
  const joined: Batch[] = []
  const pending: Batch[] = []
  const takeRowGroup = (): Batch => joinBatches([...joined.splice(0), ...pending.splice(0)])
  let [rows, bytes] = [0, 0]
  for await (const batch of batches) {
    const rowBytes = estimateBatchBytes(batch) / batch.rows
    for (let from = 0; from < batch.rows; ) {
      const count = Math.min(batch.rows - from, maxRows - rows, Math.ceil((maxBytes - bytes) / rowBytes))
      // The copy lets the producer reuse its buffers.
      pending.push(cloneBatch(sliceBatch(batch, from, from + count)))
      if (pending.length === MAX_PENDING_BATCHES) joined.push(joinBatches(pending.splice(0)))
      from += count
      rows += count
      bytes += count * rowBytes
      if (rows < maxRows && bytes < maxBytes) continue
      const group = takeRowGroup()
      yield group
      releaseBatch(group)
      rows = bytes = 0
    }
  }
  if (rows) yield takeRowGroup()
}

/** Concatenates `batches` with the schema of the last. The caller must not use `batches` afterwards, because they are released. */
function joinBatches(batches: Batch[]): Batch {
  if (batches.length === 1) return batches[0]
  const { fields } = batches[batches.length - 1]
  const joined = concatBatches(batches.map((batch) => (batch.fields === fields ? batch : castBatch(batch, fields))))
  batches.forEach(releaseBatch)
  return joined
}

function releaseBatch({ columns }: Batch): void {
  releaseColumns(columns)
}
