import type { Field } from '../columns/types.ts'
import type { Problem } from '../csv/problem.ts'
import type { ChunkSpan } from '../dataset/commit/write-footers.ts'
import type { Load } from '../dataset/footer-entry.ts'
import type { ErrorCode } from '../error.ts'
import type { Digest } from '../input/digest.ts'
import type { BuildSettings } from '../options/build-options.ts'
import type { Codec } from '../parquet/format.ts'
import type { ValidationState } from '../pipeline/checkpoint.ts'
import type { ModuleLocation } from '../pipeline/hooks/module.ts'
import type { ColumnState, TableState } from '../pipeline/inference/column-types.ts'
import type { SourceSummaries } from '../pipeline/input-summary.ts'
import type { SourceEnding } from '../pipeline/plan/ending.ts'
import type { Plan, PlannedSource } from '../pipeline/plan/plan.ts'
import type { EmptyRowCount } from '../pipeline/problems/lines.ts'
import type { Route } from '../pipeline/route.ts'
import type { SplitBoundary } from '../pipeline/split/split.ts'
import type { RetryOptions } from '../storage/remote/retry.ts'

// A task and its response are each one line of JSON. The data that all tasks of a round share is a file in the staging directory.

export const PROTOCOL_VERSION = 1
/** The exit status of a task whose failure may be transient. */
export const EXIT_RETRYABLE = 75

export interface TaskLine {
  version: typeof PROTOCOL_VERSION
  /** The csvhive version that created the task. The same version must run it. */
  csvhive: string
  id: number
  stagingPath: string
  round: string
  retryOptions: Pick<RetryOptions, 'timeout' | 'retries'>
  task: unknown
}

export interface TaskFailure {
  code: ErrorCode
  message: string
}

export type TaskResponse<Value> = { value: Value; error?: undefined } | { value?: undefined; error: TaskFailure }

export type ResponseLine = { version: typeof PROTOCOL_VERSION; id: number } & TaskResponse<unknown>

/** The build options as sent to cluster tasks. The user's hook is represented by its module's path and a checksum of its source code. */
export type TaskOptions = Omit<BuildSettings, 'module'> & { module?: (ModuleLocation & { checksum: number }) | undefined }

/**
 * The plan for reading one input file, with the `path` at which a cluster task reopens it and the `identity` that detects a changed file.
 */
export type TaskSource = PlannedSource & { path: string; identity: string }

interface InputRound {
  options: TaskOptions
  /** The dialects, columns and sizes for reading the input. Its `sources` and `problems` are empty, since each task receives its own. */
  plan: Plan
}

export type ScanRequest =
  | { find: 'types'; requested: number[] }
  | { find: 'misfits' }
  /** A request to infer column types from only the rows that pass the zod schema, when parsed with the types inferred so far (`states`). */
  | { find: 'passing'; states: TableState; route: Route }

export interface ScanRound extends InputRound {
  kind: 'scan'
  request: ScanRequest
}

/**
 * A cluster task that reads several whole input files, or a byte range of one, to infer types and count rows. The source indexes in its
 * input positions are relative to `sources`.
 */
export interface ScanTask {
  sources: TaskSource[]
  /** Where the task starts reading: a known record boundary, or a byte offset from which it guesses where a record starts. */
  start: SplitBoundary | number
  endOffset: number | undefined
}

export interface ScanResult {
  start: SplitBoundary
  /** A few evenly spaced record boundaries (input positions) in the scanned byte range, including its end. */
  boundaries: SplitBoundary[]
  /** The checksum of the input text that the task scanned. */
  digest: Digest
  /** The checksums of each source, if the task scanned whole sources. */
  loads: Pick<Load, 'text' | 'packed'>[]
  sources: SourceSummaries
  endings: Pick<SourceEnding, 'padding' | 'totals'>[]
  states: [delimiterIndex: number, column: number, ColumnState][]
  misfitting: string[]
  failingRowsAffectTypes: boolean
}

export interface ConvertRound extends InputRound {
  kind: 'convert'
  route: Route
  states: TableState
  /**
   * The type inference results for all rows, which determine the rows that fail the zod schema. Set only if the final types were inferred
   * again without those rows.
   */
  firstStates: TableState | undefined
  /** The serialized schema of the rows that the user's hook has returned so far. Undefined without a hook. */
  schema: unknown
}

/** A cluster task that converts the input rows of one or more whole dataset chunks (`chunk=NN` directories) to Parquet. */
export interface ConvertTask {
  sources: TaskSource[]
  /** The input position at which the task starts reading: a record boundary at or before its first row. */
  start: SplitBoundary
  rowsBefore: number
  chunksBefore: number
  /** The number of the last input row that the task converts. Undefined for the last task, which reads to the end of the input. */
  lastRow: number | undefined
  /** The problems found at the start of the input files (such as title lines), to pass to the first call of the user's hook. */
  problems: Problem[]
}

export interface ConvertedTask {
  /** The name of the subdirectory of the staging directory that holds the files of this execution of the task. A retry gets its own. */
  attempt: string
  manifestBytes: number
  problemBytes: number
  emptyRows: EmptyRowCount
  /** True if a data problem stopped the task, because of `strict` or `maxProblems`. That problem is the last in the task's report. */
  isStopped: boolean
  chunks: ChunkSpan[]
  /**
   * The row count that the task's last dataset chunk (`chunk=NN` directory) needed, if the task's rows ended while it was still growing.
   */
  requestedRows: number | undefined
  files: [directory: string, chunk: number, rows: number, bytes: number][]
  nulls: number[]
  schema: unknown
  validation: ValidationState | undefined
}

export interface FooterRound {
  kind: 'writeFooters'
  written: Field[]
  dropped: string[]
  codec: Codec
}

/**
 * A cluster task that appends Parquet footers to the files of one conversion task. `footers` holds the distinct key-value metadata lists.
 * `files` is in the order of that task's manifest file, and each `footer` is an index in `footers`.
 */
export interface FooterTask extends Pick<ConvertedTask, 'attempt' | 'manifestBytes'> {
  footers: [string, string][][]
  files: [bytes: number, footer: number, path: string][]
}

export type Round = ScanRound | ConvertRound | FooterRound

/** The name of the JSON file in which a conversion task lists the Parquet files that it wrote, and their row groups. */
export const MANIFEST = 'manifest'
