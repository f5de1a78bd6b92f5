import { type CommitExtras, commitToHive, listReplacedFiles } from '../../dataset/commit/hive-commit.ts'
import type { Transaction } from '../../dataset/commit/transaction.ts'
import { type ClosedOutput, type StagedContents, writeFooters } from '../../dataset/commit/write-footers.ts'
import type { ConvertSettings } from '../../options/build-options.ts'
import type { WorkFile } from '../../storage/store.ts'
import type { Workspace } from '../../transaction/workspace.ts'
import { describeColumn, type TypeChoice } from '../inference/column-types.ts'
import type { ReportLocation } from '../problems/report-location.ts'
import type { ColumnInfo, ProblemSummary, WriteResult } from '../result.ts'
import type { Stage } from '../stage.ts'
import { checkRowBalance } from './row-balance.ts'

// The last step of a build, after the split boundaries are verified and the types are final: write the footers, then commit the files.

/** The schema and row counts of Parquet files that are written but not yet committed, and the reason for each column's type. */
export interface StagedOutput extends StagedContents {
  choices: Map<string, TypeChoice>
}

type CommittedOutput = WriteResult & { problems: ProblemSummary }

/**
 * Verifies that every input row is accounted for, and commits the temporary files in `stage` to the dataset of `transaction`. `staged` has
 * their schema and row counts. `extras` has what is committed with them, such as the problem report.
 */
export async function commitDataset(
  transaction: Transaction,
  stage: Stage,
  staged: StagedOutput,
  extras: Omit<CommitExtras, 'report'> & { report: ReportLocation },
): Promise<CommittedOutput> {
  checkRowBalance(stage.summary.rowCount, staged.chunks, stage.files.all)
  const report = { ...extras.report, file: stage.problems.file }
  const { snapshot, options } = transaction
  const removed = snapshot && options.ifExists === 'replace-partitions' ? listReplacedFiles(snapshot.files, stage.files) : []
  const { closed, reportPath, ...commitResult } = await commitToHive(
    transaction,
    { added: stage.files, removed, contents: staged },
    { ...extras, report },
  )
  const { warnings } = transaction.workspace
  return {
    rows: closed.rows,
    ...commitResult,
    columns: describeColumns(staged, closed),
    warnings,
    problems: stage.log.getSummary(reportPath),
  }
}

interface FileCommitParts extends Pick<CommitExtras, 'sideFiles' | 'rejectFiles'> {
  report: ReportLocation
  /** The row count of the file that is replaced. */
  deletedRows: number
  /** A callback that receives the finished Parquet file. If it is set, the file is not moved to the output path. */
  deliver: ((file: WorkFile) => Promise<void>) | undefined
}

/**
 * Verifies that every input row is accounted for, and commits the one temporary Parquet file in `stage` to the path of `workspace`.
 * `staged` has its schema and row counts.
 */
export async function commitFile(
  workspace: Workspace,
  options: ConvertSettings,
  stage: Stage,
  staged: StagedOutput,
  { report: location, sideFiles, rejectFiles, deletedRows, deliver }: FileCommitParts,
): Promise<CommittedOutput> {
  checkRowBalance(stage.summary.rowCount, staged.chunks, stage.files.all)
  const closed = await writeFooters(stage.files, staged, options, rejectFiles)
  const [{ file }] = closed.files
  await deliver?.(file)
  const report = { ...location, file: stage.problems.file }
  const reportPath = await workspace.commitFile({ file: deliver ? undefined : file, report, sideFiles, rules: options })
  return {
    rows: closed.rows,
    chunks: [{ path: deliver ? '-' : workspace.path, rows: closed.rows, bytes: file.size }],
    changes: [],
    rowCounts: { inserted: closed.rows, updated: 0, deleted: deletedRows, unchanged: 0 },
    columns: describeColumns(staged, closed),
    warnings: workspace.warnings,
    problems: stage.log.getSummary(reportPath),
  }
}

function describeColumns({ fields, choices }: StagedOutput, { nulls }: ClosedOutput): ColumnInfo[] {
  return fields.map((field) => describeColumn(field, nulls.get(field.name) ?? 0, choices.get(field.name)))
}
