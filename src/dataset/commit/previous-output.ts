import pLimit from 'p-limit'
import { CsvhiveError } from '../../error.ts'
import { type FooterEntry, readFooterEntry } from '../footer-entry.ts'
import { type DatasetRoot, type ExistingFile, findLastFile, readFileFooter } from './stored-file.ts'

/** The dataset or file that already exists at the output path, to be appended to or replaced. Another program may have written it. */
export interface PreviousOutput {
  files: ExistingFile[]
  rowCount: number
  /** csvhive's metadata from the Parquet footer of the existing output's newest file. Undefined if csvhive did not write that file. */
  entry: FooterEntry | undefined
}

const CONCURRENT_FOOTERS = 16

/**
 * Returns the row count and csvhive's footer metadata of the existing `files` under `root`. Reads only the newest file's footer if the file
 * count recorded there is still correct, and otherwise all footers.
 */
export async function readPreviousOutput(root: DatasetRoot, files: ExistingFile[]): Promise<PreviousOutput> {
  const entry = files.length
    ? await ignoreUnreadable(async () => readFooterEntry((await readFileFooter(root, findLastFile(files))).metadata))
    : undefined
  return { files, entry, rowCount: entry?.totals?.files === files.length ? entry.totals.rows : await countExistingRows(root, files) }
}

/** Returns the number of rows in `files`, from their footers. A file whose footer cannot be read counts as empty. */
export async function countExistingRows(root: DatasetRoot, files: ExistingFile[]): Promise<number> {
  const countRows = (file: ExistingFile): Promise<number | undefined> =>
    ignoreUnreadable(async () => (await readFileFooter(root, file)).rows)
  const counts = await pLimit(CONCURRENT_FOOTERS).map(files, countRows)
  return counts.reduce((sum: number, count = 0) => sum + count, 0)
}

/** Returns the result of `read`, or undefined if the file is unreadable. A corrupt file must not prevent a run from replacing it. */
async function ignoreUnreadable<T>(read: () => Promise<T>): Promise<T | undefined> {
  try {
    return await read()
  } catch (error) {
    if (error instanceof CsvhiveError && (error.code === 'PARQUET' || error.code === 'IO')) return undefined
    throw error
  }
}
