import { keepsExistingRows, type LayoutSettings } from '../../options/layout.ts'
import { resolveOutputPath } from '../../storage/locate.ts'
import type { Workspace } from '../../transaction/workspace.ts'
import { withWorkspace } from '../../transaction/workspace.ts'
import { formatKey, parseKey } from '../partition-keys.ts'
import { type PreviousOutput, readPreviousOutput } from './previous-output.ts'
import { checkReplaceableKeys } from './replaceable-keys.ts'
import { readSnapshot, type Snapshot } from './snapshot.ts'
import { toExistingFile } from './stored-file.ts'

/** The state of one write to a dataset, during which the dataset's root directory is locked. */
export interface Transaction<Options = LayoutSettings> {
  workspace: Workspace
  previous: PreviousOutput
  /** The files, schema and settings of the existing dataset. Set only when appending to it or replacing some of its partitions. */
  snapshot: Snapshot | undefined
  /** The user's options, with unset partitioning, file naming and Parquet options inherited from the dataset being appended to. */
  options: Options
}

/** Locks `root`, checks that `options` allow it to be changed, and runs `work` with the transaction. */
export function withTransaction<Options extends LayoutSettings & { resume?: boolean | undefined }, Result>(
  root: string | URL,
  options: Options,
  work: (transaction: Transaction<Options>) => Promise<Result>,
): Promise<Result> {
  const path = resolveOutputPath(root, 'The output')
  return withWorkspace(path, options, async (workspace) => {
    const files = (await workspace.checkDataset(options)).map(toExistingFile)
    const snapshot = keepsExistingRows(options) && files.length ? await readSnapshot(workspace, files, options) : undefined
    if (options.ifExists === 'replace-partitions')
      checkReplaceableKeys(path, snapshot?.keys ?? options.partitionBy?.map((key) => parseKey(key, () => false)) ?? [])
    const previous = await readPreviousOutput(workspace, files)
    return work({ workspace, previous, snapshot, options: snapshot ? inheritSnapshotOptions(options, snapshot) : options })
  })
}

function inheritSnapshotOptions<Options extends LayoutSettings>(
  options: Options,
  { chunkColumn, keys, fileName, parquet }: Snapshot,
): Options {
  // A compression level is specific to its codec, so it is inherited only if the codec is unchanged.
  const compressionLevel = (options.compression ?? parquet.compression) === parquet.compression ? parquet.compressionLevel : undefined
  const definedOptions = Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined)) as Options
  return { fileName, ...parquet, compressionLevel, ...definedOptions, chunkColumn, partitionBy: keys.map(formatKey) }
}
