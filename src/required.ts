// The entry point for `require`. It differs from index.ts only in that its tables use the CommonJS build of Arrow.

import { buildDatasetWith } from './api/build-dataset.ts'
import { openParquetWith } from './api/open-parquet.ts'
import { readParquetWith } from './api/read-parquet.ts'
import { loadDependency } from './installed.ts'
import { createArrowLoader } from './interop/arrow-library.ts'

const requireArrow = createArrowLoader(() => loadDependency('apache-arrow', (require) => require('apache-arrow')))

export * from './index.ts'
export const buildDataset = buildDatasetWith.bind(undefined, requireArrow)
export const openParquet = openParquetWith.bind(undefined, requireArrow)
export const readParquet = readParquetWith.bind(undefined, requireArrow)
