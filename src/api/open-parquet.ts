import { type OpenOptions, openOptions, type ParquetSource } from '../dataset/read/options.ts'
import type { ParquetReader } from '../dataset/read/reader-types.ts'
import { type ArrowLoader, importArrow } from '../interop/arrow-library.ts'
import { checkOptions } from '../options/option.ts'

/** Opens the Parquet `source`: bytes, a stream, a file, a glob or a dataset directory. Reads only the footers until rows are requested. */
export function openParquet(source: ParquetSource, options?: OpenOptions): Promise<ParquetReader> {
  return openParquetWith(importArrow, source, options)
}

/** Implements `openParquet`, with `loadArrow` as the loader of the Arrow library. */
export async function openParquetWith(loadArrow: ArrowLoader, source: ParquetSource, options?: OpenOptions): Promise<ParquetReader> {
  const settings = checkOptions(openOptions, options)
  const [{ openDataset }, { createDatasetReader }] = await Promise.all([
    import('../dataset/read/dataset.ts'),
    import('../dataset/read/reader.ts'),
  ])
  const dataset = await openDataset(source, settings)
  try {
    return await createDatasetReader(dataset, settings, loadArrow)
  } catch (error) {
    dataset.close()
    throw error
  }
}
