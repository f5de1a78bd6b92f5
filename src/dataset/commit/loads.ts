import { type FooterEntry, type Load, readFooterEntry } from '../footer-entry.ts'
import { type DatasetRoot, type ExistingFile, readFileFooter } from './stored-file.ts'

// The load history is a linked list: one footer of each run lists its loads and points to the previous list. A run merges earlier lists
// into its own until it reaches one that is more than twice as long, so that the chain stays short and no load is copied often.

/**
 * One node of the linked list that records the inputs added to a dataset. It is stored in a Parquet footer in the `chunk=NN` directory
 * numbered `chunk`, which is undefined if the node was reconstructed from several footers.
 */
export interface LoadList {
  chunk: number | undefined
  loads: Load[]
}

export interface LoadHistory {
  /** The records of the inputs that were added to the dataset, as one list per footer that stores them, oldest first. */
  loads: LoadList[]
  /**
   * The number of a dataset chunk (`chunk=NN` directory) with rows from inputs that no footer lists. Undefined if all inputs are listed.
   */
  unknownLoadsChunk: number | undefined
}

/** Reads the records of the inputs that were added to the dataset at `root`, from the Parquet footers of its `files`. */
export async function readLoads(root: DatasetRoot, files: ExistingFile[]): Promise<LoadHistory> {
  const filesByChunk = new Map<number, ExistingFile[]>()
  for (const file of files) filesByChunk.get(file.chunk)?.push(file) ?? filesByChunk.set(file.chunk, [file])
  const history: LoadHistory = { loads: [], unknownLoadsChunk: undefined }
  for (let chunk: number | undefined = files.reduce((last, file) => Math.max(last, file.chunk), 0); chunk !== undefined; ) {
    const entry = await findLoadListEntry(root, filesByChunk.get(chunk) ?? [])
    if (entry?.format === 1) break
    if (!entry?.loads || (entry.earlierLoads ?? 0) >= chunk) return reconstructLoadHistory(root, files)
    if (history.loads.length === 0) history.unknownLoadsChunk = entry.unknownLoadsChunk
    history.loads.unshift({ chunk, loads: entry.loads })
    chunk = entry.earlierLoads
  }
  return history
}

/**
 * Returns csvhive's footer metadata from the first of `files` under `root`, in path order, that lists the dataset's inputs or has metadata
 * version 1, which predates such lists.
 */
async function findLoadListEntry(root: DatasetRoot, files: ExistingFile[]): Promise<FooterEntry | undefined> {
  const getPath = ({ parts }: ExistingFile): string => parts.join('/')
  for (const file of files.toSorted((a, b) => (getPath(a) < getPath(b) ? -1 : 1))) {
    const entry = readFooterEntry((await readFileFooter(root, file)).metadata)
    if (entry?.loads || entry?.format === 1) return entry
  }
  return undefined
}

/**
 * Rebuilds the list of inputs added to the dataset at `root` from the footers of all `files`. Used when the links between the footers that
 * list inputs are broken. Also finds a `chunk=NN` directory that no such list accounts for.
 */
async function reconstructLoadHistory(root: DatasetRoot, files: ExistingFile[]): Promise<LoadHistory> {
  const listEntries: (FooterEntry & { chunk: number })[] = []
  const chunks = new Set<number>()
  for (const file of files.toSorted((a, b) => a.chunk - b.chunk)) {
    const entry = readFooterEntry((await readFileFooter(root, file)).metadata)
    if (entry?.loads) listEntries.push({ ...entry, chunk: file.chunk })
    if (entry?.format !== 1) chunks.add(file.chunk)
  }
  const isCovered = (chunk: number): boolean =>
    listEntries.some((listEntry) => chunk > (listEntry.earlierLoads ?? 0) && chunk <= listEntry.chunk)
  return {
    loads: [{ chunk: undefined, loads: deduplicateLoads(listEntries.map(({ loads = [] }) => loads)) }],
    unknownLoadsChunk: [...chunks].find((chunk) => !isCovered(chunk)) ?? listEntries.at(-1)?.unknownLoadsChunk,
  }
}

/** Merges `lists` of records of the inputs added to a dataset into one list without duplicates, oldest first. */
export function deduplicateLoads(lists: Load[][]): Load[] {
  const loadsByJson = new Map(lists.flat().map((load) => [JSON.stringify(load), load]))
  return [...loadsByJson.values()].sort((a, b) => a.chunks[0] - b.chunks[0])
}

/**
 * Returns the footer fields that record the new inputs, `addedLoads`, merged with or linked to `existingLists`, the lists of inputs in
 * older footers. With `mergesAll` every list is merged, because the commit may remove the files that hold them.
 */
export function createNextLoadList(
  existingLists: LoadList[],
  addedLoads: Load[],
  mergesAll: boolean,
): Pick<FooterEntry, 'loads' | 'earlierLoads'> {
  let loads = addedLoads
  for (const list of existingLists.toReversed()) {
    if (!mergesAll && list.chunk !== undefined && list.loads.length > 2 * loads.length) return { loads, earlierLoads: list.chunk }
    loads = [...list.loads, ...loads]
  }
  return { loads }
}
