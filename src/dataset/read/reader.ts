import type { Batch } from '../../columns/column.ts'
import { formatType } from '../../columns/type-names.ts'
import { CsvhiveError, quoteForMessage } from '../../error.ts'
import type { ArrowLoader } from '../../interop/arrow-library.ts'
import { type Row, toRows } from '../../interop/to-rows.ts'
import { fitsDate } from '../../interop/to-values.ts'
import type { Dataset } from './dataset.ts'
import { openInOrder } from './open-ahead.ts'
import type { OpenOptions } from './options.ts'
import type { ParquetMetadata, ParquetReader } from './reader-types.ts'
import { type FileVisit, planScan, type Scan, scanSmallBatches } from './scan.ts'

/** Reads the footers of `dataset`, and returns a reader that scans it with `options`. `loadArrow` is called only for Arrow output. */
export async function createDatasetReader(dataset: Dataset, options: OpenOptions, loadArrow: ArrowLoader): Promise<ParquetReader> {
  const scan = planScan(dataset, options)
  const metadata = await readMetadata(scan)
  const visits = metadata.rowGroups.map(({ file }) => ({ part: scan.parts[file], group: 0 }))
  for (let i = 1; i < visits.length; i++) if (visits[i].part === visits[i - 1].part) visits[i].group = visits[i - 1].group + 1
  return {
    metadata,
    schema: scan.fields.map(({ name, type, required }) => ({ name, type: formatType(type), nullable: !required })),
    async readRowGroups(indexes) {
      return (await import('./arrow.ts')).scanToTable(loadArrow, scan, selectFileVisits(visits, indexes))
    },
    async *batches() {
      yield* (await import('./arrow.ts')).scanToBatches(await loadArrow(), scan)
    },
    rows: () => scanToRows(scan, options.timestamps ?? 'date'),
    close: dataset.close,
  }
}

async function readMetadata({ dataset, parts }: Scan): Promise<ParquetMetadata> {
  const combined: ParquetMetadata = { rows: 0, bytes: 0, files: [], rowGroups: [] }
  for await (const [, openFile] of openInOrder(dataset.storageKind, parts, dataset.open)) {
    const { name: path, rows, bytes, createdBy, metadata, groupRows } = openFile
    const file = combined.files.length
    combined.rows += rows
    combined.bytes += bytes
    combined.files.push({ path, rows, bytes, createdBy, metadata: Object.fromEntries(metadata) })
    for (const rows of groupRows) combined.rowGroups.push({ file, rows })
  }
  return combined
}

function selectFileVisits(visits: { part: number; group: number }[], indexes: readonly number[]): FileVisit[] {
  if (!Array.isArray(indexes) || !indexes.every((index) => Number.isInteger(index) && visits[index])) {
    throw new CsvhiveError('OPTION', `readRowGroups takes a list of row group numbers, counted from 0. This source has ${visits.length}.`)
  }
  const selected: { part: number; groups: number[] }[] = []
  for (const { part, group } of indexes.map((index) => visits[index])) {
    const last = selected.at(-1)
    if (last?.part === part) last.groups.push(group)
    else selected.push({ part, groups: [group] })
  }
  return selected
}

async function* scanToRows(scan: Scan, timestamps: 'date' | 'text'): AsyncGenerator<Row, void> {
  // With `int64: 'number'`, the scan has already converted int64 columns to float64.
  const styles = scan.fields.map(() => ({ int64: 'bigint' as const, timestamps }))
  for await (const batch of scanSmallBatches(scan)) {
    if (timestamps === 'date') checkDates(batch)
    for (const row of toRows(batch, styles)) yield row
  }
}

function checkDates({ fields, columns }: Batch): void {
  const invalidField = fields.find((_, i) => !fitsDate(columns[i]))
  if (!invalidField) return
  throw new CsvhiveError(
    'SCHEMA',
    `Column ${quoteForMessage(invalidField.name)} has a value that a Date cannot hold exactly, such as a part of a millisecond. Set \`timestamps\` to text.`,
  )
}
