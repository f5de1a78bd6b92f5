import type { FooterEntry, RejectFileRecord } from '../../dataset/footer-entry.ts'
import { CsvhiveError } from '../../error.ts'
import type { ReadingOptions } from '../../options/reading.ts'
import { ignoreFailure } from '../../storage/local/ignore-failure.ts'
import { toRealPath } from '../../storage/locate.ts'
import type { ConnectionOptions, Store } from '../../storage/store.ts'
import type { Workspace } from '../../transaction/workspace.ts'
import { resolveStore } from '../../transaction/workspace.ts'
import type { ReportLocation } from './report-location.ts'

/**
 * The location of the CSV files of an output's rejected rows, and those that earlier runs wrote for it (`owned`). No other existing file is
 * ever changed or removed.
 */
export interface RejectFiles {
  /** The path prefix of the files of rejected rows, as in `<base>.rejects.csv`. */
  base: string
  store: Store
  owned: (RejectFileRecord & { path: string; realPath: string })[]
}

/** Returns the path of rejects file `number` for `base`. Inputs with different headers need separate files, such as `.rejects.2.csv`. */
export function getRejectsPath(base: string, number: number): string {
  return `${base}.rejects${number > 1 ? `.${number}` : ''}.csv`
}

/**
 * Finds the CSV files of rejected rows listed in `entry`, the previous output's Parquet footer metadata. They are next to the output
 * (`workspace.path`) or, if that is not writable, next to the problem `report`. Returns undefined if neither location is available and
 * `options.badRows` is not `reject`.
 */
export async function findRejectFiles(
  workspace: Workspace | undefined,
  report: ReportLocation,
  entry: FooterEntry | undefined,
  options: ConnectionOptions & Pick<ReadingOptions, 'badRows'>,
): Promise<RejectFiles | undefined> {
  const isWritable = ignoreFailure(() => workspace?.resolveReportPath(getRejectsPath(workspace.path, 1), []))
  const base = isWritable ? workspace?.path : report.path?.replace(/\.[^./\\]*$/, '')
  if (base === undefined) {
    if (options.badRows !== 'reject') return undefined
    throw new CsvhiveError('OPTION', 'Rejected rows cannot go beside the output. Give `problemsFile`, and they will go beside that.')
  }
  const store = await resolveStore(base, options)
  const owned: RejectFiles['owned'] = []
  const addIfPresent = async (record: RejectFileRecord): Promise<boolean> => {
    const path = getRejectsPath(base, record.number)
    const isPresent = (await store.getKind(path)) === 'file'
    if (isPresent) owned.push({ ...record, path, realPath: toRealPath(path) })
    return isPresent
  }
  for (const record of entry?.rejectFiles ?? []) await addIfPresent(record)
  // A footer from 0.2.0 records only that rejects files exist. They are numbered from 1.
  for (let number = 1; entry?.rejects && (await addIfPresent({ number })); ) number++
  return { base, store, owned }
}
