import { openDataset } from '../../dataset/read/dataset.ts'
import { summarizeDataset } from '../../dataset/read/summarize-dataset.ts'
import { stringifyExactly } from '../../interop/text/value-text.ts'
import type { ConnectionOptions } from '../../storage/store.ts'
import { formatDatasetSummary } from './dataset-summary.ts'
import { writeOutput } from './output.ts'

interface InspectOptions extends ConnectionOptions {
  json?: boolean | undefined
  rowGroups?: boolean | undefined
  extensions?: string[] | undefined
}

/**
 * Prints the row counts, sizes and column statistics from the footers of the Parquet file or dataset `source`, as JSON if `json` is set. If
 * `rowGroups` is set, also lists each row group.
 */
export async function printDatasetSummary(source: string, { json, rowGroups = false, ...openOptions }: InspectOptions): Promise<void> {
  const dataset = await openDataset(source, { ...openOptions, columns: [] })
  try {
    const summary = await summarizeDataset(dataset, rowGroups)
    await writeOutput([
      json ? `${stringifyExactly(summary)}\n` : formatDatasetSummary(dataset.name, summary, process.stdout.columns || undefined),
    ])
  } finally {
    dataset.close()
  }
}
