import { openDataset } from '../../dataset/read/dataset.ts'
import type { ReadOptions } from '../../dataset/read/options.ts'
import { findField, planScan, type Scan, scanSmallBatches } from '../../dataset/read/scan.ts'
import { scanToText } from '../../dataset/read/text.ts'
import type { TextFormat } from '../../interop/text/value-writers.ts'
import { LOSSLESS_STYLE, toValues } from '../../interop/to-values.ts'
import { parseWhere } from '../where-flag.ts'
import { writeOutput } from './output.ts'
import { createTableFormatter } from './table-format.ts'

/** Prints the rows of the Parquet `source` in `format`. `whereFlags` holds the value of each `--where` flag. */
export async function printRows(source: string, format: TextFormat | 'table', options: ReadOptions, whereFlags: string[]): Promise<void> {
  const filters = whereFlags.flatMap(parseWhere)
  const dataset = await openDataset(
    source,
    options,
    filters.map(([name]) => name),
  )
  try {
    const scan = planScan(
      dataset,
      options,
      filters.map(([name, createFilter]) => [name, createFilter(findField(dataset, name, 'where').type)]),
    )
    await writeOutput(format === 'table' ? formatTableLines(scan) : scanToText(scan, format))
  } finally {
    dataset.close()
  }
}

async function* formatTableLines(scan: Scan): AsyncGenerator<string> {
  const format = createTableFormatter(scan.fields)
  let isFirst = true
  for await (const { columns, rows: length } of scanSmallBatches(scan)) {
    const values = columns.map((column) => toValues(column, LOSSLESS_STYLE))
    const rows = Array.from({ length }, (_, row) => values.map((column) => column[row]))
    yield format(rows, isFirst)
    isFirst = false
  }
  if (isFirst) yield format([], true)
}
