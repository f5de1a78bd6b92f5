import { ChecksummedFile } from '../dataset/write/checked-file.ts'
import { type StagedChange, StagedFiles } from '../dataset/write/staged-files.ts'
import type { ReadingOptions } from '../options/reading.ts'
import type { WorkDirectory, WorkFile } from '../storage/store.ts'
import { iterateWholeLines } from '../storage/store.ts'
import { JOURNAL_FILE_NAME } from '../transaction/protocol.ts'
import type { Checkpoint } from './checkpoint.ts'
import { InputSummary, type SourceSummaries } from './input-summary.ts'
import { type LogState, ProblemLog } from './problems/log.ts'

export const PROBLEMS_FILE_NAME = 'problems'

/** A line of the journal from which an interrupted build resumes: an input position, and the state of the output files at that point. */
interface JournalEntry {
  checkpoint: Checkpoint
  change: StagedChange
  log: LogState
  sources: SourceSummaries
}

/** The uncommitted Parquet files and the problem log of a build, with a journal from which the build can resume if it is interrupted. */
export class Stage {
  readonly directory: WorkDirectory
  readonly files: StagedFiles
  readonly log: ProblemLog
  /** The temporary file that the log of problems found in the input is written to. */
  readonly problems: ChecksummedFile
  readonly summary = new InputSummary()
  readonly #journal: WorkFile

  constructor(directory: WorkDirectory, options: ReadingOptions, files = new StagedFiles(directory)) {
    this.directory = directory
    this.files = files
    this.problems = new ChecksummedFile(directory.file(PROBLEMS_FILE_NAME))
    this.log = new ProblemLog(this.problems, options)
    this.#journal = directory.file(JOURNAL_FILE_NAME)
  }

  /**
   * Restores the temporary files of an interrupted build with the same `fingerprint` (which identifies the inputs and options), removes all
   * other files, and returns the restored checkpoints. The files were not fsynced, so a checkpoint is used only if its checksums match.
   */
  async resume(fingerprint: string | undefined): Promise<Checkpoint[]> {
    const sizes = await this.directory.list()
    const entries: JournalEntry[] = []
    let validBytes = 0
    for await (const line of iterateLines(this.#journal, fingerprint === undefined ? 0 : (sizes.get(JOURNAL_FILE_NAME) ?? 0))) {
      const entry = parseJournalEntry(line)
      const isValid = entry && (await this.files.verify(entry.change)) && (await this.problems.verify(entry.log.file ?? [0, 0]))
      if (validBytes === 0 ? line !== fingerprint : !isValid) break
      if (entry) entries.push(entry)
      validBytes += Buffer.byteLength(line) + 1
    }
    const retainedNames = new Set([
      JOURNAL_FILE_NAME,
      this.problems.file.name,
      ...(await this.files.rewind(entries.map(({ change }) => change))),
    ])
    for (const [index, source] of entries.flatMap(({ sources }) => sources)) this.summary.addSource(index, source)
    await this.log.restore(entries.at(-1)?.log)
    // The journal is truncated and not rewritten, so that a second kill here loses nothing.
    await this.#journal.truncate(entries.length ? validBytes : 0)
    if (!entries.length) await this.#journal.append(Buffer.from(`${fingerprint ?? ''}\n`))
    for (const name of sizes.keys()) if (!retainedNames.has(name)) await this.directory.remove(name)
    return entries.map(({ checkpoint }) => checkpoint)
  }

  /** Appends `checkpoint`, a point from which the build can resume, to the journal file. `log` is the problem log's state at that point. */
  writeCheckpoint(checkpoint: Checkpoint, log = this.log.save()): Promise<void> {
    const entry: JournalEntry = { checkpoint, change: this.files.takeChange(), log, sources: this.summary.takeChanges() }
    return this.#journal.append(Buffer.from(`${JSON.stringify(entry)}\n`))
  }

  /** Yields the checkpoints (resume points) in the journal file, including those of the interrupted build that this one resumes. */
  async *iterateCheckpoints(): AsyncGenerator<Checkpoint> {
    for await (const line of iterateLines(this.#journal, this.#journal.size)) {
      const entry = parseJournalEntry(line)
      if (entry) yield entry.checkpoint
    }
  }
}

/** Yields the whole lines in the first `size` bytes of `file`. */
async function* iterateLines(file: WorkFile, size: number): AsyncGenerator<string> {
  for await (const bytes of iterateWholeLines(file, size)) yield* bytes.toString().split('\n').slice(0, -1)
}

/** Parses one JSON `line` of the journal file. Returns undefined if it is the header line, is damaged, or has another release's format. */
function parseJournalEntry(line: string): JournalEntry | undefined {
  try {
    const entry = JSON.parse(line)
    return entry.checkpoint && entry
  } catch {
    return undefined
  }
}
