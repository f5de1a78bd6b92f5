import type { DatasetSummary } from '../../dataset/read/summarize-dataset.ts'
import type { ColumnStatistics } from '../../dataset/read/summary.ts'
import { formatValue } from '../../interop/text/value-text.ts'
import { escapeControlCharacters, formatBytes, formatCount, formatCountWithNoun } from '../terminal.ts'
import { formatGrid, measureColumns } from './grid.ts'

const BAR_WIDTH = 10
const MAX_BOUND_LENGTH = 27

const shortEncodings: Record<string, string> = {
  PLAIN_DICTIONARY: 'dictionary',
  RLE_DICTIONARY: 'dictionary',
  DELTA_BINARY_PACKED: 'delta',
  DELTA_LENGTH_BYTE_ARRAY: 'delta-length',
  DELTA_BYTE_ARRAY: 'delta-bytes',
  BYTE_STREAM_SPLIT: 'split',
}

/** Formats `summary` of the dataset `name` for a terminal of `width` characters. */
export function formatDatasetSummary(name: string, summary: DatasetSummary, width = Number.POSITIVE_INFINITY): string {
  const warnings = summary.warnings.map((warning) => `Warning: ${escapeControlCharacters(warning)}\n`).join('')
  const sections = [
    formatHeadline(name, summary),
    formatColumnTable(summary.columns, width),
    formatLoadTable(summary),
    formatRowGroupTable(summary),
    warnings,
  ]
  return sections.filter(Boolean).join('\n')
}

function formatHeadline(name: string, { rows, bytes, inputBytes, files, columns }: DatasetSummary): string {
  const rowGroupCount = files.reduce((sum, file) => sum + file.rowGroups, 0)
  const counts = [
    formatCountWithNoun(rows, 'row'),
    formatCountWithNoun(columns.length, 'column'),
    formatCountWithNoun(files.length, 'file'),
    formatCountWithNoun(rowGroupCount, 'row group'),
  ]
  const codecs = [...new Set(columns.flatMap((column) => column.codecs))].join(', ').toLowerCase()
  const sizeRatio = inputBytes ? `, ${formatPercent(bytes / inputBytes)} of the source's ${formatBytes(inputBytes)}` : ''
  const writers = [...new Set(files.flatMap((file) => file.createdBy ?? []))].join('; ')
  const lines = [
    name,
    counts.join(', '),
    `${formatBytes(bytes)}${codecs && ` (${codecs})`}${sizeRatio}`,
    writers && `Written by ${writers}`,
  ]
  return lines.map((line) => line && `${escapeControlCharacters(line)}\n`).join('')
}

/**
 * Formats the statistics of `columns` as one text table. If that is wider than `width` characters, formats two: one of types, null counts
 * and min/max values, and one of encodings and sizes.
 */
function formatColumnTable(columns: ColumnStatistics[], width: number): string {
  const total = sumBytes(columns)
  const rows = columns.map((column) => {
    const fraction = column.bytes / (total || 1)
    const storageFields = column.key
      ? ['directory name', '', '']
      : [formatEncodings(column), formatBytes(column.bytes), `${formatBar(fraction)} ${formatPercent(fraction)}`]
    return [
      column.name,
      column.type,
      column.nulls === null ? '?' : formatCount(column.nulls),
      formatBound(column.min),
      formatBound(column.max),
      ...storageFields,
    ]
  })
  const header = ['column', 'type', 'nulls', 'min', 'max', 'encodings', 'size', 'share']
  const formatSelection = (selectFields: (fields: string[]) => string[]): string =>
    formatTable(selectFields(header), ['nulls', 'size'], rows.map(selectFields))
  const fullTable = formatSelection((fields) => fields)
  if (fullTable.split('\n').every((line) => line.length <= width)) return fullTable
  return `${formatSelection((fields) => fields.slice(0, 5))}\n${formatSelection((fields) => [fields[0], ...fields.slice(5)])}`
}

const MAX_LOADS = 20

function formatLoadTable({ loads }: DatasetSummary): string {
  const rows = loads
    .slice(-MAX_LOADS)
    .map(({ name, bytes, crc32, firstChunk, lastChunk }) => [
      name ?? '(no name)',
      formatBytes(bytes),
      crc32,
      lastChunk > firstChunk ? `${firstChunk} to ${lastChunk}` : `${firstChunk}`,
    ])
  const omittedNote =
    loads.length > rows.length ? `and ${formatCountWithNoun(loads.length - rows.length, 'earlier load')}; --json lists them all\n` : ''
  return rows.length ? formatTable(['loaded', 'text', 'CRC-32', 'in the run of chunks'], ['text'], rows) + omittedNote : ''
}

function formatRowGroupTable({ rowGroups }: DatasetSummary): string {
  const rows = (rowGroups ?? []).map(({ file, index, rows, columns }) => [
    file,
    String(index),
    formatCount(rows),
    formatBytes(sumBytes(columns)),
    formatBytes(columns.reduce((sum, column) => sum + column.uncompressedBytes, 0)),
  ])
  const header = ['file', 'row group', 'rows', 'size', 'uncompressed']
  return rows.length ? formatTable(header, header.slice(1), rows) : ''
}

function formatTable(header: string[], rightAlignedTitles: string[], rows: string[][]): string {
  const fields = [header, ...rows.map((row) => row.map(escapeControlCharacters))]
  const columns = measureColumns(
    fields,
    header.map((title) => rightAlignedTitles.includes(title)),
  )
  return formatGrid(fields, columns).replace(/ +$/gm, '')
}

function sumBytes(columns: ColumnStatistics[]): number {
  return columns.reduce((sum, column) => sum + column.bytes, 0)
}

/**
 * Formats the Parquet `encodings` of a column's values. RLE and BIT_PACKED are omitted, because they encode definition and repetition
 * levels, except that RLE is kept if `type` is boolean.
 */
function formatEncodings({ encodings, type }: ColumnStatistics): string {
  const valueEncodings = encodings.filter((encoding) => encoding !== 'BIT_PACKED' && (encoding !== 'RLE' || type.includes('boolean')))
  return [...new Set(valueEncodings.map((encoding) => shortEncodings[encoding] ?? encoding.toLowerCase()))].sort().join(', ')
}

function formatBound(bound: unknown): string {
  const characters = bound === null ? [] : [...(formatValue(bound) || '""')]
  return characters.length > MAX_BOUND_LENGTH ? `${characters.slice(0, MAX_BOUND_LENGTH - 1).join('')}…` : characters.join('')
}

/** Draws a bar for `fraction`, with a resolution of one eighth of a character. */
function formatBar(fraction: number): string {
  const eighths = Math.ceil(fraction * BAR_WIDTH * 8)
  return ('█'.repeat(eighths >> 3) + ' ▏▎▍▌▋▊▉'[eighths & 7].trim()).padEnd(BAR_WIDTH)
}

function formatPercent(fraction: number): string {
  return `${(fraction * 100).toFixed(1)}%`
}
