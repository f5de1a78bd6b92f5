import type { ByteSource } from '../../byte-source.ts'
import { type Batch, type Column, createNullColumn } from '../../columns/column.ts'
import type { Field, TimeUnit } from '../../columns/types.ts'
import { asCsvhiveError, CsvhiveError, getErrorMessage, quoteForMessage } from '../../error.ts'
import { applyArrowHints } from './arrow-hints.ts'
import { assembleColumn } from './assemble.ts'
import { type Bounds, readBounds } from './bounds.ts'
import { loadDecompressor } from './codecs.ts'
import { type LeafData, readColumnChunk } from './column-chunk.ts'
import { type ColumnChunk, type Footer, parseChunks, parseFooter, readFooterBytes } from './footer.ts'
import { releaseLevels } from './levels.ts'
import { readSchema, type SchemaLeaf, type SchemaNode } from './schema.ts'

export interface ReadSettings {
  checksums?: boolean | undefined
  int96?: TimeUnit | undefined
}

/** An open Parquet file whose footer has been parsed. Columns are identified by their index in `fields`. */
export interface ParquetFile {
  name: string
  bytes: number
  fields: Field[]
  /** For each field, the reason why it cannot be read, or undefined if it can. */
  unsupported: (string | undefined)[]
  rows: number
  rowGroups: number
  groupRows: number[]
  metadata: Map<string, string>
  createdBy: string | undefined
  source: ByteSource
  /**
   * Returns a copy of the Parquet footer that has only the row group at index `group`. It is plain data, which `createFileReader` accepts.
   */
  getRowGroupFooter(group: number): Footer
  openRowGroup(group: number): RowGroupReader
  readRowGroup(group: number): Promise<Batch>
  close(): void
}

export interface RowGroupReader {
  rows: number
  /** Returns the metadata of the Parquet column chunks of the column at index `column`: one for each of its leaf columns. */
  chunks(column: number): ColumnChunk[]
  /** Returns the null count, minimum and maximum of the column at index `column`, if it is not nested and the footer has them. */
  statistics(column: number): { nulls?: number | undefined; bounds?: Bounds | undefined }
  /** Decodes the first `rows` rows of the column at index `column`, or all rows of the row group by default. */
  read(column: number, rows?: number): Promise<Column>
}

interface ReaderState {
  source: ByteSource
  footer: Footer
  nodes: SchemaNode[]
  checksums: boolean
}

/** Reads the footer of `source` and returns the open file. Closing the file closes `source`, and so does a failure to open it. */
export async function openReader(source: ByteSource, settings: ReadSettings = {}): Promise<ParquetFile> {
  try {
    const bytes = await readFooterBytes(source).catch((error: unknown) => Promise.reject(createReadError(source, '', error)))
    const footer = withReadErrorContext(source, 'its footer is corrupt: ', () => parseFooter(bytes, source.size))
    return createFileReader(source, footer, settings)
  } catch (error) {
    source.close()
    throw error
  }
}

/** Returns a reader for `source` that uses the already parsed `footer`. */
export function createFileReader(source: ByteSource, footer: Footer, settings: ReadSettings): ParquetFile {
  const nodes = withReadErrorContext(source, 'its footer is corrupt: ', () =>
    readSchema(footer.schema, settings.int96 ?? getDefaultInt96Unit(footer)),
  )
  const file = createParquetFile({ source, footer, nodes, checksums: settings.checksums ?? true })
  const arrowSchema = footer.metadata.get('ARROW:schema')
  if (arrowSchema) withReadErrorContext(source, 'its stored Arrow schema is corrupt: ', () => applyArrowHints(file.fields, arrowSchema))
  return file
}

/**
 * Returns the default unit of INT96 timestamps. Spark has microsecond precision, and writes dates such as 9999-12-31 that overflow 64-bit
 * nanoseconds.
 */
function getDefaultInt96Unit({ metadata }: Footer): TimeUnit {
  return metadata.has('org.apache.spark.sql.parquet.row.metadata') ? 'us' : 'ns'
}

function createParquetFile(state: ReaderState): ParquetFile {
  const { source, footer, nodes } = state
  const fields = nodes.map((node) => node.field)
  const groupRows = footer.groups.map((group) => group.rows)
  return {
    name: source.name,
    bytes: source.size,
    fields,
    unsupported: nodes.map((node) => node.unsupported),
    // Some writers store a wrong `FileMetaData.num_rows`.
    rows: groupRows.reduce((sum, rows) => sum + rows, 0),
    rowGroups: groupRows.length,
    groupRows,
    metadata: footer.metadata,
    createdBy: footer.createdBy,
    source,
    getRowGroupFooter(group) {
      const { rows, thrift } = footer.groups[group]
      return { ...footer, groups: Object.assign([], { [group]: { rows, thrift: thrift.slice() } }) }
    },
    openRowGroup: (group) => openRowGroup(state, group),
    async readRowGroup(group) {
      const reader = openRowGroup(state, group)
      const columns: Column[] = []
      for (const column of fields.keys()) columns.push(await reader.read(column))
      return { fields, columns, rows: reader.rows }
    },
    close: () => source.close(),
  }
}

function openRowGroup(state: ReaderState, group: number): RowGroupReader {
  const { source, footer, nodes } = state
  const { rows } = footer.groups[group]
  const chunks = withReadErrorContext(source, 'its footer is corrupt: ', () => {
    const parsedChunks = parseChunks(footer.groups[group])
    const leafCount = nodes.reduce((sum, node) => sum + node.leaves.length, 0)
    if (parsedChunks.length !== leafCount) throw new Error(`row group ${group} has ${parsedChunks.length} columns, not ${leafCount}`)
    return parsedChunks
  })
  return {
    rows,
    chunks: (column) => nodes[column].leaves.map((leaf) => chunks[leaf.chunkIndex]),
    statistics(column) {
      const { children, leaves, unsupported, nonNullDefinition } = nodes[column]
      if (children.length || unsupported) return {}
      const { chunkIndex: position } = leaves[0]
      return {
        nulls: nonNullDefinition ? chunks[position].nulls : 0,
        bounds: readBounds(leaves[0], chunks[position], footer.hasColumnOrder[position]),
      }
    },
    async read(column, requestedRows = rows) {
      try {
        return await readColumn(state, nodes[column], chunks, Math.min(requestedRows, rows), rows)
      } catch (error) {
        throw createReadError(source, `column ${quoteForMessage(nodes[column].field.name)} of row group ${group}: `, error)
      }
    },
  }
}

async function readColumn(state: ReaderState, node: SchemaNode, chunks: ColumnChunk[], rows: number, groupRows: number): Promise<Column> {
  const { source, footer, checksums } = state
  if (node.unsupported) throw new Error(node.unsupported)
  if (rows === 0) return createNullColumn(node.field.type, 0)
  const leaves = new Map<SchemaLeaf, LeafData>()
  for (const leaf of node.leaves) {
    const chunk = chunks[leaf.chunkIndex]
    if (chunk.unreadableReason) throw new Error(`${chunk.unreadableReason}, which csvhive does not support`)
    const access = { source, end: footer.start, checksums, decompress: await loadDecompressor(chunk.codec) }
    leaves.set(leaf, await readColumnChunk(access, leaf, chunk, rows, groupRows))
  }
  const column = assembleColumn(node, leaves)
  for (const data of leaves.values()) releaseLevels(data)
  return column
}

function withReadErrorContext<T>(source: ByteSource, context: string, action: () => T): T {
  try {
    return action()
  } catch (error) {
    throw createReadError(source, context, error)
  }
}

/** Wraps a decoder's `error` in a CsvhiveError that names the file and has `context` before the cause. */
function createReadError({ name }: ByteSource, context: string, error: unknown): CsvhiveError {
  if (error instanceof CsvhiveError || (error instanceof Error && 'syscall' in error)) return asCsvhiveError(error, `read ${name}`)
  // The JavaScript engine's message for an out-of-range access does not explain the problem to a user.
  const cause =
    error instanceof RangeError || error instanceof TypeError
      ? `a length or position is impossible (${error.message})`
      : getErrorMessage(error)
  return new CsvhiveError('PARQUET', `Cannot read ${name}: ${context}${cause}.`, error)
}
