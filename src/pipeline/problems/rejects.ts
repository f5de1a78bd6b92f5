import type { Problem } from '../../csv/problem.ts'
import type { RejectFileRecord } from '../../dataset/footer-entry.ts'
import type { ChecksummedFile } from '../../dataset/write/checked-file.ts'
import { createInternalError } from '../../error.ts'
import type { Source } from '../../input/source.ts'
import type { Store, WorkDirectory, WorkFile } from '../../storage/store.ts'
import type { SideFile } from '../../transaction/protocol.ts'
import type { InputSummary } from '../input-summary.ts'
import type { Plan } from '../plan/plan.ts'
import { isolateRecord } from './isolate-record.ts'
import { readProblems } from './log.ts'
import { getRejectsPath, type RejectFiles } from './reject-files.ts'

const REJECTING_KINDS = ['short-row', 'long-row', 'misfit', 'schema']
const FLUSH_LENGTH = 1 << 18

/** The input of a run, and the number of its rows that were rejected. */
export interface RejectedInput {
  sources: Source[]
  plan: Plan
  rowCount: number
  /** The input files that an append has read to their end. */
  loaded: Source[]
}

export interface StagedRejects {
  /** The changes to commit with the output: the CSV files of rejected rows to write, append to or remove. */
  sideFiles: SideFile[]
  /** The CSV files of rejected rows that belong to the output after the commit, to be listed in its metadata. */
  rejectFiles: RejectFileRecord[]
}

interface RejectsStage {
  directory: WorkDirectory
  problems: ChecksummedFile
  summary: InputSummary
}

interface RejectsOutput {
  record: RejectFileRecord
  side: SideFile & { file: WorkFile }
  text: string
}

/**
 * Writes the rejected rows of `input`, taken from the problem report in `stage`, to temporary CSV files, and returns the changes to commit.
 * If `keepsEarlier` (an append), they are added to the existing rejects `files`; otherwise they replace them. A rejects file that is itself
 * an input is removed only by an append that loaded all of it, so that its rows are not loaded twice.
 */
export async function stageRejects(
  stage: RejectsStage,
  files: RejectFiles | undefined,
  keepsEarlier: boolean,
  input?: RejectedInput,
): Promise<StagedRejects> {
  if (!files) return { sideFiles: [], rejectFiles: [] }
  const { base, store, owned } = files
  const includesPath = (sources: Source[] | undefined, realPath: string): boolean => sources?.some(({ path }) => path === realPath) ?? false
  const obsolete = owned.filter(({ realPath }) =>
    keepsEarlier ? includesPath(input?.loaded, realPath) : !includesPath(input?.sources, realPath),
  )
  const retained = keepsEarlier ? owned.filter((file) => !obsolete.includes(file)) : []
  const outputs = new Map<string, RejectsOutput>()
  const isUsed = (number: number): boolean => [...outputs.values()].some(({ record }) => record.number === number)

  const openOutput = async (preamble: string, isHeaderless: boolean, lineBreak: string): Promise<RejectsOutput> => {
    const file = stage.directory.file(`rejects-${outputs.size}`)
    const headerless = isHeaderless || undefined
    for (const { number, path, realPath } of retained.filter((earlier) => earlier.headerless === headerless)) {
      const lastByte = isUsed(number) || includesPath(input?.sources, realPath) ? undefined : await readLastByte(store, path, preamble)
      if (lastByte !== undefined)
        return { record: { number, headerless }, side: { file, path, isAppended: true }, text: /[\r\n]/.test(lastByte) ? '' : lineBreak }
    }
    for (let number = 1; ; number++) {
      const path = getRejectsPath(base, number)
      if (!isUsed(number) && (obsolete.some((earlier) => earlier.number === number) || !(await store.getKind(path))))
        return { record: { number, headerless }, side: { file, path, isAppended: false }, text: preamble }
    }
  }
  const flushOutput = (output: RejectsOutput): Promise<void> => {
    const { text } = output
    output.text = ''
    return output.side.file.append(Buffer.from(text))
  }
  for await (const { record, preamble, header, lineBreak, delimiter } of input?.plan.rejects ? readRejectedRecords(stage, input) : []) {
    const key = preamble + delimiter
    const output = outputs.get(key) ?? (await openOutput(preamble, header === '', lineBreak))
    outputs.set(key, output)
    output.text += record + lineBreak
    if (output.text.length > FLUSH_LENGTH) await flushOutput(output)
  }
  const written = [...outputs.values()]
  for (const output of written) await flushOutput(output)
  const removed = obsolete.filter(({ number }) => !isUsed(number)).map(({ path }) => ({ file: undefined, path, isAppended: false }))
  const untouched = retained.filter(({ number }) => !isUsed(number)).map(({ number, headerless }) => ({ number, headerless }))
  return {
    sideFiles: [...written.map(({ side }) => side), ...removed],
    rejectFiles: [...untouched, ...written.map(({ record }) => record)].sort((a, b) => a.number - b.number),
  }
}

/**
 * Yields the text of each rejected record in the report `problems`, with its input file's header, line break and delimiter. `preamble` is
 * the BOM and header that start a file of such records. Throws unless there are `rowCount` records.
 */
async function* readRejectedRecords(
  { problems, summary }: RejectsStage,
  { sources, plan, rowCount }: RejectedInput,
): AsyncGenerator<{ record: string; preamble: string; header: string; lineBreak: string; delimiter: string }> {
  let [lastRow, sourceIndex, foundCount] = [0, 0, 0]
  for await (const { kind, row, record, kept } of iterateProblems(problems.file)) {
    if (kept !== false || row === null || record === null || row === lastRow || !REJECTING_KINDS.includes(kind)) continue
    // Two sources may have the same name, so find the source by row number. A hook's reports come after the other problems of their batch,
    // so the row number can decrease.
    sourceIndex = summary.findSource(row, row < lastRow ? 0 : sourceIndex)
    lastRow = row
    const { header, lineBreak, layout } = plan.sources[sourceIndex]
    const { dialect } = plan.layouts[layout]
    // The text is now UTF-8. The BOM declares that, even to a run that is given the input's `encoding`.
    const preamble = (sources[sourceIndex].encoding.toLowerCase() === 'utf-8' ? '' : '\ufeff') + (header && header + lineBreak)
    foundCount++
    yield { record: isolateRecord(record, dialect), preamble, header, lineBreak, delimiter: dialect.delimiter }
  }
  if (foundCount !== rowCount) throw createInternalError(`Cannot commit: ${rowCount} rows were rejected, and the report has ${foundCount}`)
}

/** Returns the last byte of the file at `path` as a character, or undefined if the file is empty or does not start with `preamble`. */
async function readLastByte(store: Store, path: string, preamble: string): Promise<string | undefined> {
  const file = await store.open(path)
  try {
    const expected = Buffer.from(preamble)
    if (file.size === 0 || file.size < expected.length || !expected.equals(await file.read(new Uint8Array(expected.length), 0)))
      return undefined
    return String.fromCharCode((await file.read(new Uint8Array(1), file.size - 1))[0])
  } finally {
    file.close()
  }
}

async function* iterateProblems(file: WorkFile): AsyncGenerator<Problem> {
  for await (const problems of readProblems(file)) yield* problems
}

/** Returns the paths of the CSV files that receive rejected rows: those of the file changes `sideFiles` that are not removals. */
export function getWrittenPaths({ sideFiles }: StagedRejects): string[] {
  return sideFiles.filter(({ file }) => file).map(({ path }) => path)
}
