import { formatType } from '../../columns/type-names.ts'
import { quoteForMessage } from '../../error.ts'
import type { ParquetFile } from '../../parquet/read/reader.ts'
import { deduplicateLoads } from '../commit/loads.ts'
import type { Load } from '../footer-entry.ts'
import { getChunkNumber } from './chunk-order.ts'
import type { Dataset, OpenFile } from './dataset.ts'
import { describeSchemaDifferences } from './differences.ts'
import { openInOrder } from './open-ahead.ts'
import { addRowGroup, type ColumnStatistics, type ColumnSummary, createEmptySummary, summarizeKey, toColumnStatistics } from './summary.ts'

/** A summary of the footers of one or more Parquet files. `csvhive inspect --json` prints it unchanged. */
export interface DatasetSummary {
  rows: number
  bytes: number
  /** The byte count of the input text from which the dataset was built, or null unless every file records it. */
  inputBytes: number | null
  files: { path: string; rows: number; bytes: number; rowGroups: number; createdBy: string | undefined }[]
  columns: ColumnStatistics[]
  /** The statistics of each row group of each file. Present only if the caller requested them with `withRowGroups`. */
  rowGroups?: RowGroupStatistics[]
  /** The key-value metadata of the first file. */
  metadata: Map<string, string>
  /** The inputs from which the dataset was built, oldest first, each with the range of `chunk=NN` directories written when it was added. */
  loads: { name: string | null; bytes: number; crc32: string; firstChunk: number; lastChunk: number }[]
  warnings: string[]
}

interface RowGroupStatistics {
  file: string
  index: number
  rows: number
  columns: ColumnStatistics[]
}

/** Summarizes `dataset` from its footers, without reading any page. `withRowGroups` adds the statistics of each row group. */
export async function summarizeDataset(dataset: Dataset, withRowGroups: boolean): Promise<DatasetSummary> {
  const { firstFile: first, parts, keys } = dataset
  const summaries = first.fields.map((field) => createEmptySummary(field))
  const files: DatasetSummary['files'] = []
  const rowGroups: RowGroupStatistics[][] = []
  const emptyBefore: number[] = []
  const loads: Load[][] = []
  const replaced: [number, number][][] = []
  const inputBytesByChunk = new Map<string, number | undefined>()
  const schemaDifferences = new Map<string, { example: string; count: number }>()
  for await (const [i, file] of openInOrder(dataset.storageKind, [...parts.keys()], dataset.open)) {
    const part = parts[i]
    files.push({ path: file.name, rows: file.rows, bytes: file.bytes, rowGroups: file.rowGroups, createdBy: file.createdBy })
    addFile(summaries, file)
    emptyBefore.push(file.entry?.emptyBefore ?? 0)
    if (file.entry?.loads) loads.push(file.entry.loads)
    if (file.entry?.replaced) replaced.push(file.entry.replaced)
    if (withRowGroups) rowGroups.push(readRowGroupStatistics(file))
    inputBytesByChunk.set(getChunkKey(part.directories, file), file.entry?.inputBytes)
    for (const { text } of describeSchemaDifferences(first.fields, file.fields)) {
      const { example, count } = schemaDifferences.get(text) ?? { example: file.name, count: 0 }
      schemaDifferences.set(text, { example, count: count + 1 })
    }
  }
  const fileRows = files.map(({ rows }) => rows)
  const sizes = [...inputBytesByChunk.values()]
  const schemaWarnings = Array.from(
    schemaDifferences,
    ([text, { example, count }]) =>
      `Schemas differ: ${example}${count > 1 ? ` (and ${count - 1} more)` : ''} ${text}, unlike ${first.name}.`,
  )
  return {
    rows: sum(fileRows),
    bytes: sum(files.map(({ bytes }) => bytes)),
    // The input size of a chunk is unknown once some of its partitions have been replaced.
    inputBytes: replaced.length === 0 && sizes.every((size) => size !== undefined) ? sum(sizes) : null,
    files,
    columns: [...summaries, ...keys.map((key) => summarizeKey(key, fileRows))].map(toColumnStatistics),
    ...(withRowGroups && { rowGroups: rowGroups.flat() }),
    metadata: first.metadata,
    loads: deduplicateLoads(loads).map(({ name, text: [bytes, crc], chunks: [firstChunk, lastChunk] }) => ({
      name,
      bytes,
      crc32: crc.toString(16).padStart(8, '0'),
      firstChunk,
      lastChunk,
    })),
    warnings: [
      ...describeMissingChunks(dataset, emptyBefore, replaced.at(-1) ?? []),
      ...schemaWarnings,
      ...describeUnreadableColumns(first),
    ],
  }
}

function sum(numbers: number[]): number {
  return numbers.reduce((total, number) => total + number, 0)
}

function addFile(summaries: ColumnSummary[], file: ParquetFile): void {
  const byName = new Map(summaries.map((summary) => [summary.name, summary]))
  const matched = file.fields.map(({ name, type }, i) => {
    const summary = summaries[i]?.name === name ? summaries[i] : byName.get(name)
    return summary?.type === formatType(type) ? summary : undefined
  })
  // A column's null count and bounds are unknown if a file lacks the column or stores it with another type.
  const present = new Set(matched)
  for (const summary of summaries) if (!present.has(summary)) Object.assign(summary, { nulls: null, bounded: false })
  for (let index = 0; index < file.rowGroups; index++) {
    const group = file.openRowGroup(index)
    for (const [i, summary] of matched.entries()) if (summary) addRowGroup(summary, group, i)
  }
}

function readRowGroupStatistics(file: ParquetFile): RowGroupStatistics[] {
  return file.groupRows.map((rows, index) => {
    const group = file.openRowGroup(index)
    const summaries = file.fields.map((field) => createEmptySummary(field))
    for (const [i, summary] of summaries.entries()) addRowGroup(summary, group, i)
    return { file: file.name, index, rows, columns: summaries.map(toColumnStatistics) }
  })
}

/**
 * Returns a map key shared by the files that hold one batch of input rows (the same `chunk=NN` in different partitions), so that the
 * batch's input size is counted once. `directories` is the file's parent path, and `entry` is csvhive's metadata in its footer.
 */
function getChunkKey(directories: string[], { name, entry }: OpenFile): string {
  if (entry?.chunk === undefined) return name
  const root = directories.slice(0, -1 - (entry.partitionBy?.length ?? 0))
  return [...root, entry.chunk].join('/')
}

/**
 * Returns a warning for gaps in the numbers of the files' `chunk=NN` directories, which start at 1. Expected gaps are ignored:
 * `emptyBefore` counts the empty chunks before each file, and `replaced` lists the ranges removed by replacing partitions.
 */
function describeMissingChunks({ parts, chunkColumn }: Dataset, emptyBefore: number[], replaced: [number, number][]): string[] {
  const replacedRangeEnds = new Map(replaced)
  const gaps: string[] = []
  let expectedChunk = 1
  for (const [i, part] of parts.entries()) {
    const chunk = getChunkNumber(part, chunkColumn) ?? 0
    const gapEnd = chunk - 1 - emptyBefore[i]
    expectedChunk = (replacedRangeEnds.get(expectedChunk) ?? expectedChunk - 1) + 1
    if (gapEnd >= expectedChunk) gaps.push(gapEnd > expectedChunk ? `${expectedChunk} to ${gapEnd}` : `${expectedChunk}`)
    expectedChunk = Math.max(expectedChunk, chunk + 1)
  }
  return gaps.length ? [`Missing chunks: ${gaps.join(', ')}.`] : []
}

function describeUnreadableColumns({ fields, unsupported }: Dataset['firstFile']): string[] {
  return fields.flatMap(({ name }, i) => (unsupported[i] ? [`Column ${quoteForMessage(name)} cannot be read: ${unsupported[i]}.`] : []))
}
