import { setImmediate } from 'node:timers/promises'
import { type Batch, getIdentityIndex, sliceBatch, sliceColumn } from '../../columns/column.ts'
import { listColumnArrays, materializeColumn } from '../../columns/copy.ts'
import { releaseBuffer } from '../../columns/garbage.ts'
import type { Field } from '../../columns/types.ts'
import { CsvhiveError, quoteForMessage, throwIfAborted } from '../../error.ts'
import type { Dataset } from './dataset.ts'
import { describeSchemaDifferences } from './differences.ts'
import { findColumnIndexes, type GroupLocation, listByteRanges, readGroup, type Selection } from './group.ts'
import { toFloat64Field } from './numbers.ts'
import { openInOrder } from './open-ahead.ts'
import type { OpenOptions } from './options.ts'
import { compileConditions, filterRows } from './where.ts'

/** The plan for reading a Parquet dataset: which files, columns and rows to read. */
export interface Scan extends Selection {
  dataset: Dataset
  options: OpenOptions
  /** The indexes in `dataset.parts` of the files whose partition keys pass `where`. */
  parts: number[]
  /** The uncompiled filters of the `where` option, each a column with its value or comparison, except those on partition keys. */
  columnFilters: [Field, unknown][]
}

/** A file to read, with the indexes of its row groups. Without `groups`, all row groups are read. */
export interface FileVisit {
  part: number
  groups?: number[]
}

/**
 * Returns the plan of which files, columns and rows of `dataset` to read for `options`, skipping partitions that cannot match. `where`
 * lists the row filters as [column name, value or comparison] pairs, and may name a column twice.
 */
export function planScan(dataset: Dataset, options: OpenOptions, where: [string, unknown][] = Object.entries(options.where ?? {})): Scan {
  const { columns, int64 } = options
  const selectedFields = columns?.map((name) => findField(dataset, name, 'columns')) ?? dataset.fields
  const columnFilters: Scan['columnFilters'] = []
  let parts = getIdentityIndex(dataset.parts.length)
  for (const [name, filter] of where) {
    const field = findField(dataset, name, 'where')
    const key = dataset.keys.find(({ field }) => field.name === name)
    if (key) for (const condition of compileConditions(field, filter)) parts = filterRows(condition, key.column, parts)
    else columnFilters.push([field, filter])
  }
  const fields = int64 === 'number' ? selectedFields.map(toFloat64Field) : selectedFields
  const conditions = columnFilters.flatMap((test) => compileConditions(...test))
  const scan = { dataset, options, fields, parts: Array.from(parts), columnFilters, conditions, int64 }
  checkFile(scan, dataset.firstFile)
  return scan
}

/** Returns the dataset's field called `name`. Throws an error that names `option` if there is no such field. */
export function findField({ name: source, fields }: Dataset, name: string, option: string): Field {
  const field = fields.find((candidate) => candidate.name === name)
  if (field) return field
  const quotedNames = fields.slice(0, 20).map((other) => quoteForMessage(other.name))
  const list = `${quotedNames.join(', ')}${fields.length > quotedNames.length ? ', ...' : ''}`
  throw new CsvhiveError(
    'OPTION',
    `\`${option}\` names the column ${quoteForMessage(name)}, which ${source} does not have. It has ${list}.`,
  )
}

/** Throws if a column that is selected or filtered on is unreadable in `file`, or differs there from the dataset's schema. */
function checkFile(
  { dataset: { firstFile: first, fields, keys, allowsMissingColumns }, options: { columns }, conditions }: Scan,
  file: Dataset['firstFile'],
): void {
  const neededNames = new Set([...(columns ?? []), ...conditions.map(({ name }) => name)])
  const isNeeded = (name: string): boolean => !columns || neededNames.has(name)
  const seenNames = new Set<string>()
  for (const [i, { name }] of file.fields.entries()) {
    const cause = seenNames.has(name) ? 'another column has the same name' : file.unsupported[i]
    seenNames.add(name)
    if (!cause || !isNeeded(name)) continue
    throw new CsvhiveError(
      'PARQUET',
      `Cannot read column ${quoteForMessage(name)} of ${file.name}: ${cause}. Choose the others with \`columns\`.`,
    )
  }
  const storedFields = fields.slice(0, fields.length - keys.length)
  const difference = describeSchemaDifferences(storedFields, file.fields).find(
    ({ name }) => isNeeded(name) && (!allowsMissingColumns || seenNames.has(name)),
  )
  if (!difference) return
  throw new CsvhiveError(
    'SCHEMA',
    `${file.name} ${difference.text}, unlike ${first.fields.some(({ name }) => name === difference.name) || !allowsMissingColumns ? first.name : 'another file'}. Choose the columns that they share with \`columns\`, or read them apart.`,
  )
}

/** Yields the row groups of `scan` in order, from the files in `visits`. */
export async function* iterateScanGroups(
  scan: Scan,
  visits: FileVisit[] = scan.parts.map((part) => ({ part })),
): AsyncGenerator<GroupLocation, void> {
  const { dataset, options } = scan
  for await (const [{ part, groups }, file] of openInOrder(dataset.storageKind, visits, (visit) => dataset.open(visit.part))) {
    checkFile(scan, file)
    const keys = new Map(dataset.keys.map(({ field, column }) => [field.name, materializeColumn(sliceColumn(column, part, part + 1))]))
    const groupIndexes = groups ?? [...file.groupRows.keys()]
    // With conditions or a limit, the byte ranges needed from a row group are known only when it is read.
    const isExpected = scan.conditions.length === 0 && options.limit === undefined
    if (isExpected)
      file.source.expect?.(groupIndexes.flatMap((group) => listByteRanges(file.openRowGroup(group), findColumnIndexes(file, scan.fields))))
    for (const group of groupIndexes) {
      // Decoding is synchronous, so this yields to the event loop for timers and signals.
      await setImmediate()
      throwIfAborted(options.signal)
      yield { file, group, keys, isExpected }
    }
  }
}

/** Yields a batch for each row group of `scan` that has matching rows. `visits`, if set, selects the row groups. */
export async function* scanBatches(scan: Scan, visits?: FileVisit[]): AsyncGenerator<Batch, void> {
  let remainingRows = scan.options.limit ?? Number.POSITIVE_INFINITY
  for await (const location of remainingRows ? iterateScanGroups(scan, visits) : []) {
    const batch = await readGroup(scan, location, remainingRows, (column) => column)
    if (!batch) continue
    remainingRows -= batch.rows
    yield batch
    if (remainingRows === 0) return
  }
}

/**
 * Frees the buffers of `columns` at once, except `retainedBuffers`. Otherwise several row groups accumulate before a garbage collection.
 */
export function releaseBatch({ columns }: Pick<Batch, 'columns'>, retainedBuffers?: Set<ArrayBufferLike>): void {
  const buffers = new Set(listColumnArrays(columns).map((array) => array.buffer))
  for (const buffer of buffers) if (!retainedBuffers?.has(buffer)) releaseBuffer(new Uint8Array(buffer))
}

const SMALL_BATCH_VALUE_COUNT = 16_384

/**
 * Yields `scan` in batches small enough that their JavaScript values are collected in the young generation. Each batch is valid only until
 * the next is requested.
 */
export async function* scanSmallBatches(scan: Scan): AsyncGenerator<Batch, void> {
  const batchRowCount = Math.max(64, Math.floor(SMALL_BATCH_VALUE_COUNT / scan.fields.length))
  for await (const batch of scanBatches(scan)) {
    for (let from = 0; from < batch.rows; from += batchRowCount) yield sliceBatch(batch, from, Math.min(from + batchRowCount, batch.rows))
    releaseBatch(batch)
  }
}
