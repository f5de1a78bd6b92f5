import { type Column, createNullColumn } from '../../columns/column.ts'
import { isSameType } from '../../columns/type-names.ts'
import { type DataType, type Field, isNested } from '../../columns/types.ts'
import { throwIfAborted } from '../../error.ts'
import { ignoreRejection } from '../../executor/ignore-rejection.ts'
import { castColumn } from '../../interop/cast.ts'
import { ValueMisfit } from '../../interop/value-misfit.ts'
import { resolveWriteSettings } from '../../options/writing.ts'
import type { Codec } from '../../parquet/format.ts'
import type { ParquetFile } from '../../parquet/read/reader.ts'
import { type Encoder, loadEncoder } from '../../parquet/write/encoder.ts'
import { createFileLayout } from '../../parquet/write/footer.ts'
import { type RowGroup, RowGroupWriter } from '../../parquet/write/row-group.ts'
import type { WorkFile } from '../../storage/store.ts'
import type { StagedFiles } from '../write/staged-files.ts'
import { createSchemaChangeError } from './evolve.ts'
import { type DatasetRoot, type ExistingFile, openExistingFile } from './stored-file.ts'

/** The schema with which existing files are rewritten. */
export interface RewriteTarget {
  fields: Field[]
  /** The Parquet footer's key-value pair that holds the Arrow schema of the rewritten files. Empty if Parquet's own types suffice. */
  arrow: [string, string][]
  signal: AbortSignal | undefined
}

/**
 * Copies each of the existing `files` under `root` to a temporary file in `staged`, with the wider schema of `target`, and returns the
 * copies. The pages of a column whose type is unchanged are copied without decoding.
 */
export async function rewriteFiles(
  root: DatasetRoot,
  files: ExistingFile[],
  staged: StagedFiles,
  target: RewriteTarget,
): Promise<WorkFile[]> {
  const encoders = new Map<Codec, Promise<Encoder>>()
  const writers = new Map<Codec, RowGroupWriter[]>()
  const copies: WorkFile[] = []
  for (const existingFile of files) {
    const file = await openExistingFile(root, existingFile)
    try {
      file.source.expect?.([[0, file.bytes]])
      const codec = detectCodec(file)
      if (!encoders.has(codec)) encoders.set(codec, loadEncoder(resolveWriteSettings({ compression: codec })))
      const encoder = await (encoders.get(codec) as Promise<Encoder>)
      if (!writers.has(codec)) writers.set(codec, [new RowGroupWriter(encoder, 1 << 24), new RowGroupWriter(encoder, 1 << 24)])
      const copy = staged.get(`/${existingFile.parts.join('/')}/`, existingFile.chunk)
      await copyGroups(file, target, writers.get(codec) as RowGroupWriter[], (group) => staged.append(copy, 0, group))
      const metadata = [...file.metadata].filter(([key]) => key !== 'ARROW:schema')
      await staged.writeFooter(copy, createFileLayout(target.fields, codec), metadata.toSpliced(1, 0, ...target.arrow))
      copies.push(copy.file)
    } finally {
      file.close()
    }
  }
  return copies
}

/**
 * Converts each row group of `file` to `fields` and passes it to `appendGroup`. The two `writers` alternate, so that one group is read
 * while the previous group is written.
 */
async function copyGroups(
  file: ParquetFile,
  { fields, signal }: RewriteTarget,
  writers: RowGroupWriter[],
  appendGroup: (group: RowGroup) => Promise<void>,
): Promise<void> {
  const indexByName = new Map(file.fields.map(({ name }, i) => [name, i]))
  const canCopyPages = fields.map(({ name, type }) => {
    const oldType = file.fields[indexByName.get(name) ?? -1]?.type
    return oldType !== undefined && isSameType(oldType, type) && (!isNested(type) || formatNullability(oldType) === formatNullability(type))
  })
  let pendingAppend = Promise.resolve()
  try {
    for (const groupIndex of file.groupRows.keys()) {
      throwIfAborted(signal)
      const group = file.openRowGroup(groupIndex)
      const writer = writers[groupIndex % 2].reset()
      for (const [i, field] of fields.entries()) {
        const columnIndex = indexByName.get(field.name)
        if (columnIndex === undefined) writer.add(field, createNullColumn(field.type, group.rows))
        else if (canCopyPages[i]) await writer.copy(group.chunks(columnIndex), file.source)
        else writer.add(field, widenColumn(await group.read(columnIndex), field))
      }
      await pendingAppend
      pendingAppend = ignoreRejection(appendGroup(writer.finish(group.rows)))
    }
  } finally {
    await pendingAppend
  }
}

/** Returns a string that encodes which members of `type` are nullable. Pages can be copied only if it is unchanged. */
function formatNullability(type: DataType): string {
  return isNested(type) ? `(${type.fields.map((field) => `${field.required ? '!' : '?'}${formatNullability(field.type)}`)})` : ''
}

function widenColumn(column: Column, { name, type }: Field): Column {
  try {
    return castColumn(column, type, true)
  } catch (error) {
    throw error instanceof ValueMisfit ? createSchemaChangeError(name, column.type, type, `the stored value ${error.message}`) : error
  }
}

/** Returns the codec of `file`. csvhive uses one codec per file, although some column chunks may be uncompressed. */
function detectCodec(file: ParquetFile): Codec {
  for (const groupIndex of file.groupRows.keys()) {
    const group = file.openRowGroup(groupIndex)
    const compressedChunk = file.fields.flatMap((_, i) => group.chunks(i)).find(({ codec }) => codec !== 'UNCOMPRESSED')
    if (compressedChunk) return compressedChunk.codec.toLowerCase() as Codec
  }
  return 'none'
}
