import type { StagedContents } from '../dataset/commit/write-footers.ts'
import { createPartitionLimitError, MAX_PARTITIONS } from '../dataset/hive-path.ts'
import type { StagedFile } from '../dataset/write/staged-files.ts'
import { addCounts, StagedFiles } from '../dataset/write/staged-files.ts'
import { resolveWriteSettings } from '../options/writing.ts'
import type { FileLayout } from '../parquet/write/footer.ts'
import { createMemoryDirectory } from '../storage/memory-directory.ts'
import type { FinishedFile } from '../transaction/protocol.ts'
import type { ConvertedTask, FooterRound, FooterTask } from './protocol.ts'
import type { Rounds } from './rounds.ts'
import { unwrapResponse } from './rounds.ts'

/** An uncommitted Parquet file that a task on another machine has written. */
interface RemoteFile {
  converted: ConvertedTask
  bytes: number
  /** The key-value metadata of the file's footer, as JSON. */
  footer?: string
}

/**
 * The uncommitted Parquet files of a cluster build. Tasks write and upload them, so none of their bytes pass through the driver process.
 */
export class ClusterFiles extends StagedFiles {
  readonly #rounds: Rounds
  readonly #remoteFiles = new Map<StagedFile, RemoteFile>()
  /** The number of nulls per column in all the Parquet files of each cluster task, keyed by the task's first file. */
  readonly #nulls = new Map<StagedFile, number[]>()
  readonly #footers = new Map<string, string>()
  #round: FooterRound | undefined

  constructor(rounds: Rounds, checkChunk: (chunk: number) => void) {
    super(rounds.workspace.stage, checkChunk)
    this.#rounds = rounds
  }

  adoptAll(tasks: ConvertedTask[], { written, dropped, keys = [] }: StagedContents): void {
    this.#round = { kind: 'writeFooters', written, dropped: [...dropped], codec: resolveWriteSettings(this.#rounds.options).compression }
    const [file, directories] = [createMemoryDirectory().file('none'), new Set<string>()]
    for (const converted of tasks) {
      for (const [i, [directory, chunk, remoteRowCount, bytes]] of converted.files.entries()) {
        if (directories.add(directory).size > MAX_PARTITIONS) throw createPartitionLimitError(keys)
        const staged = { directory, chunk, file, groups: [], remoteRowCount }
        this.addExistingFile(staged)
        this.#remoteFiles.set(staged, { converted, bytes })
        if (i === 0) this.#nulls.set(staged, converted.nulls)
      }
    }
  }

  override async countNulls(staged: StagedFile, nulls: number[]): Promise<void> {
    const taskNulls = this.#nulls.get(staged)
    if (taskNulls?.length) addCounts(nulls, taskNulls)
    await super.countNulls(staged, nulls)
  }

  override async writeFooter(staged: StagedFile, layout: FileLayout, metadata: [string, string][], nulls: number[] = []): Promise<void> {
    const remoteFile = this.#remoteFiles.get(staged)
    if (!remoteFile) return super.writeFooter(staged, layout, metadata, nulls)
    // The files of a chunk have identical metadata, so the string is interned.
    const footer = JSON.stringify(metadata)
    remoteFile.footer = this.#footers.get(footer) ?? footer
    this.#footers.set(footer, remoteFile.footer)
    return this.countNulls(staged, nulls)
  }

  override async prepareCommit(files: StagedFile[], paths: string[]): Promise<FinishedFile[]> {
    const finished = await super.prepareCommit(files, paths)
    const byTask = new Map<ConvertedTask, [index: number, RemoteFile][]>()
    for (const [i, staged] of files.entries()) {
      const remoteFile = this.#remoteFiles.get(staged)
      if (remoteFile) byTask.get(remoteFile.converted)?.push([i, remoteFile]) ?? byTask.set(remoteFile.converted, [[i, remoteFile]])
    }
    const tasks = (function* (): Generator<FooterTask> {
      for (const [{ attempt, manifestBytes }, taskFiles] of byTask) {
        const footers = [...new Set(taskFiles.map(([, { footer }]) => footer as string))]
        const indexes = new Map(footers.map((footer, i) => [footer, i]))
        const files = taskFiles.map(([i, { bytes, footer }]): FooterTask['files'][number] => [
          bytes,
          indexes.get(footer as string) as number,
          paths[i],
        ])
        yield { attempt, manifestBytes, footers: footers.map((footer) => JSON.parse(footer)), files }
      }
    })()
    const groups = [...byTask.values()]
    await this.#rounds.workspace.exchange.registerUploads(paths)
    for await (const [index, response] of this.#rounds.run<FinishedFile[]>(this.#round as FooterRound, tasks))
      for (const [i, file] of unwrapResponse(response).entries()) finished[groups[index][i][0]] = file
    return finished
  }
}
