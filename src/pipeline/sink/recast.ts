import { createMemorySource } from '../../byte-source.ts'
import type { Batch } from '../../columns/column.ts'
import type { Field } from '../../columns/types.ts'
import type { StagedFiles } from '../../dataset/write/staged-files.ts'
import { castBatch } from '../../interop/cast.ts'
import { type Codec, MAGIC } from '../../parquet/format.ts'
import { createFileLayout, encodeFooter } from '../../parquet/write/footer.ts'
import type { RowGroup } from '../../parquet/write/row-group.ts'

/** Appends `fields` to `versions` unless it equals the last entry, and returns the index of the last entry. */
export function getSchemaVersion(versions: Field[][], fields: Field[]): number {
  if (fields !== versions.at(-1) && JSON.stringify(fields) !== JSON.stringify(versions.at(-1))) versions.push(fields)
  return versions.length - 1
}

/**
 * Rewrites each row group in `files` that has an earlier schema with the last schema in `versions`. Its pages, compressed with `codec`, are
 * decoded, cast and passed to `encode`, so the CSV input is not read again.
 */
export async function recastRowGroups(
  files: StagedFiles,
  versions: Field[][],
  codec: Codec,
  encode: (batch: Batch) => RowGroup | Promise<RowGroup>,
): Promise<void> {
  const lastVersion = versions.length - 1
  await files.replaceGroups(
    ({ origin }) => origin !== lastVersion,
    async (staleGroups) => {
      for (const {
        group,
        file: { file, directory, chunk },
      } of staleGroups) {
        const { openReader } = await import('../../parquet/read/reader.ts')
        const buffers = [MAGIC, await file.read(new Uint8Array(group.size), group.at)]
        const writtenGroup = { rows: group.rows, chunkMetadata: async () => (await files.readGroupMetadata(group)).chunkMetadata }
        for await (const buffer of encodeFooter(createFileLayout(versions[group.origin], codec), [writtenGroup], []))
          buffers.push(buffer.slice())
        const reader = await openReader(createMemorySource('an earlier row group', Buffer.concat(buffers)))
        await files.append(
          files.get(directory, chunk),
          lastVersion,
          await encode(castBatch(await reader.readRowGroup(0), versions[lastVersion])),
        )
      }
    },
  )
}
