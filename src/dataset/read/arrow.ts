import type { RecordBatch, Schema, Table } from 'apache-arrow'
import { collectGarbage } from '../../columns/garbage.ts'
import { asCsvhiveError } from '../../error.ts'
import { ignoreRejection } from '../../executor/ignore-rejection.ts'
import type { Arrow, ArrowLoader } from '../../interop/arrow-library.ts'
import { toArrowBatch, toArrowSchema } from '../../interop/to-arrow.ts'
import { FOOTER_KEY } from '../footer-entry.ts'
import { type FileVisit, type Scan, scanBatches } from './scan.ts'
import { type ArrowLayoutBatch, layOutColumn } from './tasks.ts'
import { countReaderThreads, mapOnThreads } from './threads.ts'

/**
 * The maximum number of worker threads that decode row groups when streaming Arrow batches. It is low because each thread holds one or two
 * row groups in memory.
 */
const STREAMING_THREADS = 2
const LARGE_GROUP_VALUE_COUNT = 1 << 20

/**
 * Reads the rows and columns that `scan` selects into one Arrow table, using the library from `loadArrow`. `visits`, if set, lists the
 * files and row groups to read.
 */
export async function scanToTable(loadArrow: ArrowLoader, scan: Scan, visits?: FileVisit[]): Promise<Table> {
  // Threads start while the library loads.
  const arrowPromise = ignoreRejection(loadArrow())
  const batches: ArrowLayoutBatch[] = []
  const threadCount = visits ? 0 : countReaderThreads(scan, Number.POSITIVE_INFINITY)
  // Every batch is kept, so the workers may run far ahead while this thread loads the library or collects garbage.
  for await (const batch of readArrowLayouts(scan, threadCount, threadCount * 8, visits)) batches.push(batch)
  const arrow = await arrowPromise
  const schema = createScanSchema(arrow, scan)
  return new arrow.Table(
    schema,
    batches.map(({ rows, columns }) => toArrowBatch(arrow, schema, rows, columns)),
  )
}

/** Yields a record batch of the library `arrow` for each row group of `scan` that has matching rows. */
export async function* scanToBatches(arrow: Arrow, scan: Scan): AsyncGenerator<RecordBatch, void> {
  const schema = createScanSchema(arrow, scan)
  const isLarge = scan.dataset.firstFile.groupRows[0] * scan.fields.length > LARGE_GROUP_VALUE_COUNT
  const threadCount = countReaderThreads(scan, isLarge ? 1 : STREAMING_THREADS)
  for await (const { rows, columns } of readArrowLayouts(scan, threadCount)) {
    // Otherwise several large batches that the caller has dropped would accumulate before a collection.
    if (isLarge) collectGarbage()
    yield toArrowBatch(arrow, schema, rows, columns)
  }
}

async function* readArrowLayouts(
  scan: Scan,
  threadCount: number,
  maxPendingTasks?: number,
  visits?: FileVisit[],
): AsyncGenerator<ArrowLayoutBatch, void> {
  try {
    if (threadCount)
      for await (const { result } of mapOnThreads(scan, threadCount, (worker, task) => worker.run('layOut', task), maxPendingTasks))
        yield result
    else
      for await (const { rows, columns, fields } of scanBatches(scan, visits))
        yield { rows, columns: columns.map((column, i) => layOutColumn(column, fields[i])) }
  } catch (error) {
    throw asCsvhiveError(error, `read ${scan.dataset.name}`)
  }
}

/** Returns the Arrow schema of a scan, with the first file's metadata except the entries that describe only that file. */
function createScanSchema(arrow: Arrow, { fields, dataset }: Scan): Schema {
  return toArrowSchema(
    arrow,
    fields,
    new Map([...dataset.firstFile.metadata].filter(([key]) => key !== FOOTER_KEY && key !== 'ARROW:schema')),
  )
}
