import { withTransaction } from '../dataset/commit/transaction.ts'
import { asCsvhiveError, throwIfAborted } from '../error.ts'
import { type WriteDatasetOptions, writeDatasetOptions } from '../options/layout.ts'
import { checkOptions } from '../options/option.ts'
import type { TableData } from '../pipeline/data/batches.ts'
import type { WriteResult } from '../pipeline/result.ts'

/** Writes `data`, rows or an Arrow table, as a Parquet dataset at `root` with one `chunk=NN` directory. The commit is atomic. */
export async function writeDataset(data: TableData, root: string | URL, options?: WriteDatasetOptions): Promise<WriteResult> {
  try {
    const settings = checkOptions(writeDatasetOptions, options)
    throwIfAborted(settings.signal)
    const { writeOneChunk } = await import('../pipeline/data/write-dataset.ts')
    return await withTransaction(root, settings, (transaction) => writeOneChunk(data, transaction))
  } catch (error) {
    throw asCsvhiveError(error, `write ${root}`)
  }
}
