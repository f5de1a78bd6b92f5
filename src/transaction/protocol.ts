import type { Store, WorkDirectory, WorkFile } from '../storage/store.ts'

/** Access to the local file system or a bucket that adds consistent listings, locks and atomic writes to plain reads. */
export interface TransactionalStore extends Store {
  /** Returns the files below `directory`, never mixing two versions of a dataset. `shouldEnter` selects the subdirectories by name. */
  list(directory: string, shouldEnter: (name: string) => boolean): Promise<{ parts: string[]; identity?: string }[]>
  /** Returns the paths that match the glob `pattern`, never mixing two versions of a dataset. Undefined if `pattern` has no wildcard. */
  glob(pattern: string): Promise<{ path: string; isDirectory: boolean; identity?: string }[] | undefined>
  /** Atomically replaces the file at `path` with the file that `write` returns. */
  replace(path: string, write: (directory: WorkDirectory) => Promise<WorkFile>): Promise<void>
  /** Runs `work` as the only writer of `path`. With `resume`, the uncommitted files of an interrupted job are kept for reuse. */
  lock<Result>(path: string, resume: boolean, work: (protocol: CommitProtocol) => Promise<Result>): Promise<Result>
  /**
   * Runs `work` in a new directory `name` under `stagingPath`, which the tasks of a distributed job share. The directory is kept
   * afterwards.
   */
  withAttemptDirectory<Result>(stagingPath: string, name: string, work: (directory: WorkDirectory) => Promise<Result>): Promise<Result>
  /**
   * Runs `work` in the directory `name` under `stagingPath`, which a task of a distributed job wrote earlier. `sizes` maps its file names
   * to their sizes in bytes. Several processes may open the directory concurrently.
   */
  reopenAttemptDirectory<Result>(
    stagingPath: string,
    name: string,
    sizes: Map<string, number>,
    work: (directory: AttemptDirectory) => Promise<Result>,
  ): Promise<Result>
}

/** The operations with which a job that holds the lock on its output writes and commits it, on the local disk or in a bucket. */
export interface CommitProtocol {
  /** The output's path, with symbolic links followed. */
  realPath: string
  stage: WorkDirectory
  exchange: Exchange
  /** A private directory on the local disk. */
  localDirectory: string
  /** Failures that did not prevent the commit, to be reported in the result. */
  warnings: string[]
  /** Throws if `rules` forbid changing the output dataset. Returns its existing data files, each as an array of path segments. */
  checkDataset(rules: OverwriteRules): Promise<string[][]>
  /** Returns the size of the file at the output's path, or undefined if there is none. */
  getFileSize(): Promise<number | undefined>
  /** Publishes the dataset that `commit` describes. Returns the path of the problems report, or null if there are no problems. */
  commitDataset(commit: DatasetCommit): Promise<string | null>
  /** Publishes the single output file in `commit`. Returns the path of the problems report, or null if there are no problems. */
  commitFile(commit: FileCommit): Promise<string | null>
}

/** The temporary directory through which a distributed job's coordinator and tasks exchange files. */
export interface Exchange {
  stagingPath: string
  put(name: string, bytes: Uint8Array): Promise<void>
  /** Records that tasks will upload files to `paths`, so that the uploads can be aborted if the job fails. Call it before they start. */
  registerUploads(paths: string[]): Promise<void>
}

/** The directory of uncommitted files written by one attempt at a task of a distributed job. */
export interface AttemptDirectory extends WorkDirectory {
  /** Prepares `file` to be published at `path` by a later commit. In a bucket, this uploads it without making it visible. */
  prepareCommit(file: WorkFile, path: string): Promise<FinishedFile>
}

/**
 * A fully written file that is ready to be committed. `name` is the name of its temporary file, or the token of its pending bucket upload.
 */
export type FinishedFile = Pick<WorkFile, 'name' | 'size'>

/** The name of the file that logs a job's progress. An interrupted job can be resumed only while this file exists. */
export const JOURNAL_FILE_NAME = 'journal'

/** The options that decide whether an existing output may be changed. */
export interface OverwriteRules {
  ifExists?: 'error' | 'overwrite' | 'append' | 'replace-partitions' | undefined
  fileName?: string | undefined
  signal?: AbortSignal | undefined
}

/** A job's report of the problems found in its input records, before it is moved to its final path. */
export interface StagedReport {
  file: WorkFile
  /** The final path of the problems report. Undefined means a file in a new temporary directory. */
  path: string | undefined
  /** The real paths of the job's input files. The problems report quotes them, so it gets no wider permissions than they have. */
  inputs: string[]
  /** Whether only its owner may read the problems report, because its records may contain columns that the output omits. */
  isPrivate: boolean
}

/**
 * An auxiliary file that is committed with the output. If `file` is undefined or empty and `isAppended` is false, the file at `path` is
 * removed.
 */
export interface SideFile {
  file: WorkFile | undefined
  path: string
  /** Whether `file` is appended to the existing file at `path` instead of replacing it. */
  isAppended: boolean
}

/** The fields common to dataset commits and file commits. */
export interface CommitBase {
  report: StagedReport
  sideFiles: SideFile[]
  rules: OverwriteRules
}

/**
 * The description of a new dataset version: the existing files to keep and the new files to add, with paths as arrays of path segments. All
 * other data files are removed.
 */
export interface DatasetCommit extends CommitBase {
  kept: { from: string[]; to: string[] }[]
  added: { file: FinishedFile; to: string[] }[]
  /** The number of existing data files that the job based its changes on. If 0, the problems report is replaced instead of appended to. */
  snapshotFileCount: number
}

export interface FileCommit extends CommitBase {
  /** The output file to publish. Undefined if the output was written to a stream, so that only the problems report is committed. */
  file: WorkFile | undefined
}
