import { crc32 } from 'node:zlib'
import { asBytes } from '../../columns/memory.ts'
import { yieldIfBusy } from '../../event-loop.ts'
import { MAGIC } from '../../parquet/format.ts'
import { encodeFooter, type FileLayout } from '../../parquet/write/footer.ts'
import type { RowGroup } from '../../parquet/write/row-group.ts'
import { iterateFileRange, type WorkDirectory, type WorkFile } from '../../storage/store.ts'
import type { FinishedFile } from '../../transaction/protocol.ts'
import { ChecksummedFile, computeRangeChecksum, type FileCheckpoint } from './checked-file.ts'

/**
 * The location of a row group in a Parquet file that is still being written. Its column metadata is kept in a separate file, because for a
 * wide table it would exceed the memory budget.
 */
export interface StagedGroup {
  /**
   * A number that identifies the batch of input behind this row group, and ascends within a file: either the count of input rows before
   * that batch, or the version of the schema that the row group was written with.
   */
  origin: number
  rows: number
  at: number
  size: number
  checksum: number
  metadataAt: number
  metadataSize: number
  columns: number
}

/** An incomplete Parquet file. It has row groups, and gets its footer once every type is final. */
export interface StagedFile {
  /** The file's partition path, such as `year=2024/month=1/`, with a trailing slash. Empty if the dataset is not partitioned. */
  directory: string
  chunk: number
  file: WorkFile
  groups: StagedGroup[]
  /** The file's row count, set only if another machine of a cluster wrote the file, so that its row groups are not listed here. */
  remoteRowCount?: number
}

/** The row groups and metadata added to the unfinished Parquet files since progress was last saved for resuming after an interruption. */
export interface StagedChange {
  metadata: FileCheckpoint
  files: { name: string; directory: string; chunk: number; groups: StagedGroup[] }[]
}

/** The temporary Parquet files that a conversion is writing, before they are committed to the output. */
export class StagedFiles {
  readonly #directory: WorkDirectory
  readonly #metadata: ChecksummedFile
  readonly #files = new Map<string, StagedFile>()
  /** The files accessed since progress was last saved with `takeChange`, each with the number of row groups that it had then. */
  readonly #changedFiles = new Map<StagedFile, number>()
  /** During `replaceGroups`, the row groups that each new file has yet to copy from the file that it replaces. */
  readonly #retained = new Map<StagedFile, Pick<StagedFile, 'file' | 'groups'>>()
  #nextFileNumber = 0
  #buffer = new Uint8Array(0)

  readonly #checkChunk: ((chunk: number) => void) | undefined

  /** Keeps the files in the temporary `directory`. `checkChunk` may throw to reject a chunk number (NN in `chunk=NN`) before its use. */
  constructor(directory: WorkDirectory, checkChunk?: (chunk: number) => void) {
    this.#checkChunk = checkChunk
    this.#directory = directory
    this.#metadata = new ChecksummedFile(directory.file('metadata'))
  }

  /** All the files being written, sorted by chunk number (NN in `chunk=NN`) and then by partition directory. */
  get all(): StagedFile[] {
    return [...this.#files.values()].sort((a, b) => a.chunk - b.chunk || (a.directory < b.directory ? -1 : 1))
  }

  /**
   * Returns the unfinished Parquet file for the partition `directory` and the number `chunk` (NN in `chunk=NN`), creating it if necessary.
   */
  get(directory: string, chunk: number): StagedFile {
    // A leading slash marks the rewritten copy of an existing file, whose whole path is passed as `directory`. Its chunk is not new.
    if (!directory.startsWith('/')) this.#checkChunk?.(chunk)
    const staged = this.#files.get(`${directory}${chunk}`) ?? this.#createFile(String(this.#nextFileNumber), directory, chunk)
    if (!this.#changedFiles.has(staged)) this.#changedFiles.set(staged, staged.groups.length)
    return staged
  }

  #createFile(name: string, directory: string, chunk: number): StagedFile {
    const staged = { directory, chunk, file: this.#directory.file(name), groups: [] }
    this.#files.set(`${directory}${chunk}`, staged)
    this.#nextFileNumber = Math.max(this.#nextFileNumber, Number(name) + 1)
    return staged
  }

  protected addExistingFile(staged: StagedFile): void {
    this.#checkChunk?.(staged.chunk)
    this.#files.set(`${staged.directory}${staged.chunk}`, staged)
  }

  /** Returns the objects to commit for the complete Parquet `files`. `_paths`, their destination paths, is used only by subclasses. */
  async prepareCommit(files: StagedFile[], _paths: string[]): Promise<FinishedFile[]> {
    return files.map(({ file }) => file)
  }

  /**
   * Appends the row group `group` to an unfinished Parquet `file`, reserving its offset synchronously, and records it in `groups` with
   * `origin`, a number that identifies its batch of input. Do not modify the bytes of `group` until the promise resolves.
   */
  async append({ file, groups }: StagedFile, origin: number, group: RowGroup): Promise<void> {
    const { rows, pages, checksum, nulls, chunkMetadata } = group
    const writes = [writeMagicIfEmpty(file)]
    const [offset, metadataOffset] = [file.size, this.#metadata.file.size]
    writes.push(file.append(pages), this.#metadata.append(Buffer.concat([nulls, chunkMetadata].map(asBytes))))
    const metadataSize = this.#metadata.file.size - metadataOffset
    groups.push({ origin, rows, at: offset, size: pages.length, checksum, metadataAt: metadataOffset, metadataSize, columns: nulls.length })
    await Promise.all(writes)
  }

  /** Reads a row group's null counts and column chunk metadata. The result is valid only until the next call. */
  async readGroupMetadata({
    metadataAt: metadataOffset,
    metadataSize,
    columns,
  }: StagedGroup): Promise<Pick<RowGroup, 'nulls' | 'chunkMetadata'>> {
    if (this.#buffer.length < metadataSize) this.#buffer = new Uint8Array(metadataSize * 2)
    const bytes = await this.#metadata.file.read(this.#buffer.subarray(0, metadataSize), metadataOffset)
    return {
      nulls: new Int32Array(bytes.buffer, 0, columns),
      chunkMetadata: bytes.subarray(columns * 4),
    }
  }

  /**
   * Removes the row groups for which `isStale` returns true, and calls `append` to add their replacements. A file that loses a group is
   * rewritten as a new file; the old file stays on disk so that an interrupted conversion can resume.
   */
  async replaceGroups(
    isStale: (group: StagedGroup) => boolean,
    append: (staleGroups: { group: StagedGroup; file: StagedFile }[]) => Promise<unknown>,
  ): Promise<void> {
    const staleGroups = this.all.flatMap((file) => file.groups.filter(isStale).map((group) => ({ group, file })))
    for (const { file, directory, chunk, groups } of new Set(staleGroups.map(({ file }) => file))) {
      this.#files.delete(`${directory}${chunk}`)
      if (!groups.every(isStale))
        this.#retained.set(this.get(directory, chunk), { file, groups: groups.filter((group) => !isStale(group)) })
    }
    await append(staleGroups)
    for (const staged of this.#retained.keys()) await this.copyRetainedGroups(staged, Number.POSITIVE_INFINITY)
    this.#retained.clear()
  }

  /**
   * While `staged` is being rewritten, copies to it the unchanged row groups of its old version whose `origin` (their sort key within the
   * file) is less than the given `origin`.
   */
  async copyRetainedGroups(staged: StagedFile, origin: number): Promise<void> {
    const retained = this.#retained.get(staged)
    while (retained && retained.groups[0]?.origin < origin) {
      const group = retained.groups.shift() as StagedGroup
      await writeMagicIfEmpty(staged.file)
      staged.groups.push({ ...group, at: staged.file.size })
      for await (const bytes of iterateFileRange(retained.file, group.at, group.at + group.size)) await staged.file.append(bytes)
    }
  }

  async countNulls({ groups }: StagedFile, nulls: number[]): Promise<void> {
    for (const group of groups) addCounts(nulls, (await this.readGroupMetadata(group)).nulls)
  }

  /**
   * Writes the Parquet footer of `file` for its row `groups`, with the schema and codec in `layout` and the key-value `metadata`. Adds each
   * column's null count to `nulls`.
   */
  async writeFooter({ file, groups }: StagedFile, layout: FileLayout, metadata: [string, string][], nulls: number[] = []): Promise<void> {
    const footerGroups = groups.map((group) => ({
      rows: group.rows,
      chunkMetadata: async (): Promise<Uint8Array> => {
        const groupMetadata = await this.readGroupMetadata(group)
        addCounts(nulls, groupMetadata.nulls)
        return groupMetadata.chunkMetadata
      },
    }))
    await yieldIfBusy()
    await writeMagicIfEmpty(file)
    for await (const bytes of encodeFooter(layout, footerGroups, metadata)) await file.append(bytes)
  }

  takeChange(): StagedChange {
    const files = Array.from(this.#changedFiles, ([{ directory, chunk, file, groups }, previousGroupCount]) => ({
      name: file.name,
      directory,
      chunk,
      groups: groups.slice(previousGroupCount),
    }))
    this.#changedFiles.clear()
    return { metadata: this.#metadata.checkpoint, files }
  }

  /**
   * Returns true if the row groups in `files` and their `metadata`, as recorded before an interruption, still match their checksums on
   * disk. After false, only `rewind` may be called.
   */
  async verify({ metadata, files }: StagedChange): Promise<boolean> {
    for (const { name, directory, chunk, groups } of files) {
      const { file } = this.#files.get(`${directory}${chunk}`) ?? this.#createFile(name, directory, chunk)
      const ranges = groups[0]?.at === MAGIC.length ? [{ at: 0, size: MAGIC.length, checksum: crc32(MAGIC) }, ...groups] : groups
      for (const { at: offset, size, checksum } of ranges)
        if ((await computeRangeChecksum(file, offset, offset + size)) !== checksum) return false
    }
    return this.#metadata.verify(metadata)
  }

  /**
   * Truncates the temporary files to the row groups in `changes`, the saved progress records that passed `verify`. Returns the names of the
   * files to keep.
   */
  async rewind(changes: StagedChange[]): Promise<string[]> {
    const verifiedFiles = new Map(this.#files)
    this.#files.clear()
    await this.#metadata.rewind(changes.at(-1)?.metadata)
    for (const { directory, chunk, groups } of changes.flatMap(({ files }) => files)) {
      const staged = verifiedFiles.get(`${directory}${chunk}`) as StagedFile
      this.#files.set(`${directory}${chunk}`, staged)
      for (const group of groups) staged.groups.push(group)
    }
    const keptFiles = [...this.#files.values()]
    for (const { file, groups } of keptFiles) await file.truncate(groups.reduce((_, { at: offset, size }) => offset + size, 0))
    return [this.#metadata.file, ...keptFiles.map(({ file }) => file)].map(({ name }) => name)
  }
}

/** Adds each of `counts` to the element of `totals` at the same index. */
export function addCounts(totals: number[], counts: ArrayLike<number>): void {
  for (let i = 0; i < totals.length; i++) totals[i] += counts[i]
}

async function writeMagicIfEmpty(file: WorkFile): Promise<void> {
  if (file.size === 0) await file.append(MAGIC)
}

/** Returns a file's row count: `remoteRowCount` if another machine wrote the file, and otherwise the total of its row `groups`. */
export function countFileRows({ groups, remoteRowCount }: StagedFile): number {
  return remoteRowCount ?? groups.reduce((sum, group) => sum + group.rows, 0)
}
