import type { Table } from 'apache-arrow'
import { type ParquetSource, type ReadOptions, readOptions } from '../dataset/read/options.ts'
import { type ArrowLoader, importArrow } from '../interop/arrow-library.ts'
import { checkOptions } from '../options/option.ts'

/** Reads `source` (bytes, a stream, a file, a glob or a dataset directory) as one Arrow table, with a record batch per row group. */
export function readParquet(source: ParquetSource, options?: ReadOptions): Promise<Table> {
  return readParquetWith(importArrow, source, options)
}

/** Implements `readParquet`, with `loadArrow` as the loader of the Arrow library. */
export async function readParquetWith(loadArrow: ArrowLoader, source: ParquetSource, options?: ReadOptions): Promise<Table> {
  const settings = checkOptions(readOptions, options)
  const [{ openDataset }, { planScan }, { scanToTable }] = await Promise.all([
    import('../dataset/read/dataset.ts'),
    import('../dataset/read/scan.ts'),
    import('../dataset/read/arrow.ts'),
  ])
  const dataset = await openDataset(source, settings)
  try {
    return await scanToTable(loadArrow, planScan(dataset, settings))
  } finally {
    dataset.close()
  }
}
