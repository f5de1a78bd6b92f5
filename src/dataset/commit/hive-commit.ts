import { joinPath } from '../../storage/address.ts'
import type { WorkFile } from '../../storage/store.ts'
import type { SideFile, StagedReport } from '../../transaction/protocol.ts'
import type { Load, RejectFileRecord } from '../footer-entry.ts'
import { formatChunkDirectory } from '../hive-path.ts'
import type { RowCounts } from '../row-counts.ts'
import type { SchemaChange } from '../schema-change.ts'
import { countFileRows, type StagedFile, type StagedFiles } from '../write/staged-files.ts'
import { createArrowEntries } from './arrow-entries.ts'
import { getChunkDigitCount } from './chunk-width.ts'
import { type EvolvingSchema, listSchemaChanges } from './evolve.ts'
import { createNextLoadList } from './loads.ts'
import { countExistingRows } from './previous-output.ts'
import { type ExistingFile, normalizePartitionPath } from './stored-file.ts'
import type { Transaction } from './transaction.ts'
import { type ClosedOutput, type DatasetMetadata, getFileFields, type StagedContents, writeFooters } from './write-footers.ts'

interface CommitResult {
  closed: ClosedOutput
  chunks: { path: string; rows: number; bytes: number }[]
  changes: SchemaChange[]
  rowCounts: RowCounts
  reportPath: string | null
}

/** The files that a commit adds to and removes from a dataset, and the resulting schema. */
export interface Change {
  /** The Parquet files to add to the dataset, which have no footers yet. */
  added: StagedFiles
  /** The existing data files to remove from the dataset. */
  removed: ExistingFile[]
  /** The dataset's schema after the commit, and a description of the added files. */
  contents: StagedContents
}

/**
 * The inputs of a commit other than its data files: the problem report, other files written beside the dataset, footer metadata and checks.
 */
export interface CommitExtras {
  report: StagedReport
  sideFiles: SideFile[]
  /** The records of the files, beside the dataset, that hold rejected input rows and belong to the dataset after the commit. */
  rejectFiles: RejectFileRecord[]
  /**
   * Whether the user has confirmed that the inputs are not in the dataset yet. If so, the commit clears the footer's marker
   * (`unknownLoadsChunk`) that the list of previously added inputs is incomplete.
   */
  acceptsUnknownLoads?: boolean
  /** Validates `files` after their footers are written, and may throw to cancel the commit. */
  checkFiles?(files: StagedFile[]): Promise<void>
  loads: Omit<Load, 'chunks'>[]
  evolving: EvolvingSchema | undefined
}

/**
 * Commits the added and removed files of `change`, and the report and metadata in `extras`, to the Hive dataset of `transaction`. Writes
 * the Parquet footers, and assigns a path to every kept or added file.
 */
export async function commitToHive(transaction: Transaction, change: Change, extras: CommitExtras): Promise<CommitResult> {
  const { workspace, previous, snapshot, options } = transaction
  const { added: staged, removed, contents } = change
  const { chunkColumn = 'chunk', fileName = 'data.parquet' } = options
  const changes = snapshot ? listSchemaChanges(snapshot, contents.fields, extras.evolving?.untyped) : []
  const existingFiles = snapshot?.files ?? []
  const removedFiles = new Set(removed)
  const keptFiles = existingFiles.filter((file) => !removedFiles.has(file))
  const isReplacing = removed.length > 0
  const existingChunkCount = snapshot?.chunks ?? 0
  const deleted = snapshot ? await countExistingRows(workspace, removed) : previous.rowCount
  const unchanged = Math.max(0, previous.rowCount - deleted)
  const createRunFields: DatasetMetadata['createRunFields'] = (chunks, added) => ({
    ...createNextLoadList(
      snapshot?.loads ?? [],
      extras.loads.map((load) => ({ ...load, chunks })),
      isReplacing,
    ),
    replaced: isReplacing ? findChunkGaps(keptFiles, existingChunkCount) : undefined,
    unknownLoadsChunk: extras.acceptsUnknownLoads ? undefined : snapshot?.unknownLoadsChunk,
    totals: { rows: unchanged + added.rows, files: keptFiles.length + added.files },
  })
  const closed = await writeFooters(staged, contents, options, extras.rejectFiles, {
    chunkColumn,
    snapshot,
    createRunFields,
  })
  await extras.checkFiles?.(closed.files)
  const digitCount = getChunkDigitCount(transaction, existingChunkCount + (closed.files.at(-1)?.chunk ?? 0))
  const kept = keptFiles.map(({ parts, chunk }) => ({
    from: parts,
    to: parts.with(-2, formatChunkDirectory(chunkColumn, chunk, digitCount)),
  }))
  // Format 1 escapes some values differently. Existing directory names are reused, so that no value gets a second directory.
  const existingDirectoryNames = new Map(
    Array.from(new Set(existingFiles.flatMap(({ parts }) => parts.slice(0, -2))), (directory) => [
      normalizePartitionPath([directory]),
      directory,
    ]),
  )
  const pathParts = closed.files.map(({ directory, chunk }) => {
    const directories = splitDirectoryPath(directory).map((name) => existingDirectoryNames.get(normalizePartitionPath([name])) ?? name)
    return [...directories, formatChunkDirectory(chunkColumn, existingChunkCount + chunk, digitCount), fileName]
  })
  const paths = pathParts.map((to) => joinPath(workspace.path, to))
  const added = (await staged.prepareCommit(closed.files, paths)).map((file, i) => ({ file, to: pathParts[i] }))
  const copies = changes.length ? await rewriteUnderNewSchema(transaction, keptFiles, staged, contents) : []
  const commit = {
    kept: changes.length ? [] : kept,
    added: [...copies.map((file, i) => ({ file, to: kept[i].to })), ...added],
    snapshotFileCount: snapshot?.files.length ?? 0,
    report: extras.report,
    sideFiles: extras.sideFiles,
    rules: options,
  }
  const reportPath = options.dryRun ? null : await workspace.commitDataset(commit)
  const chunks = added.map(({ file }, i) => ({ path: paths[i], rows: countFileRows(closed.files[i]), bytes: file.size }))
  return { closed, chunks, changes, rowCounts: { inserted: closed.rows, updated: 0, deleted, unchanged }, reportPath }
}

async function rewriteUnderNewSchema(
  { workspace, snapshot, options }: Transaction,
  files: ExistingFile[],
  staged: StagedFiles,
  contents: StagedContents,
): Promise<WorkFile[]> {
  const { rewriteFiles } = await import('./rewrite-files.ts')
  const fields = getFileFields(contents, snapshot)
  return rewriteFiles(workspace, files, staged, { fields, arrow: await createArrowEntries(fields), signal: options.signal })
}

function splitDirectoryPath(directory: string): string[] {
  return directory.split('/').slice(0, -1)
}

/** Returns those existing `files` that are in a partition for which the newly written files, `staged`, have rows. */
export function listReplacedFiles(files: ExistingFile[], staged: StagedFiles): ExistingFile[] {
  const writtenPartitions = new Set(
    staged.all.filter((file) => countFileRows(file) > 0).map(({ directory }) => normalizePartitionPath(splitDirectoryPath(directory))),
  )
  return files.filter(({ parts }) => writtenPartitions.has(normalizePartitionPath(parts.slice(0, -2))))
}

/** Returns the inclusive ranges of chunk numbers (NN in `chunk=NN`), from 1 to `lastChunk`, for which `files` has no file. */
function findChunkGaps(files: ExistingFile[], lastChunk: number): [number, number][] {
  const chunkNumbers = [0, ...new Set(files.map(({ chunk }) => chunk)), lastChunk + 1].sort((a, b) => a - b)
  return chunkNumbers.flatMap((chunk, i): [number, number][] =>
    chunkNumbers[i + 1] > chunk + 1 ? [[chunk + 1, chunkNumbers[i + 1] - 1]] : [],
  )
}
