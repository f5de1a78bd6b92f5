import { basename, dirname } from 'node:path'
import pLimit from 'p-limit'
import { CsvhiveError } from '../../error.ts'
import { isInBucket, joinPath, parseAddress, toAbsolutePath } from '../../storage/address.ts'
import type { TransactionalStore } from '../../transaction/protocol.ts'
import type { ListedFile } from './list-files.ts'

/**
 * The table formats to detect (Delta Lake, Hudi, Iceberg), each with the `directory` in a table's root that holds its transaction log.
 * Where that directory name is too generic to identify the format, `logFile` must also match a file in it.
 */
const TABLE_FORMATS = [
  { name: 'a Delta Lake', directory: '_delta_log' },
  { name: 'a Hudi', directory: '.hoodie' },
  { name: 'an Iceberg', directory: 'metadata', logFile: /\.metadata\.json(?:\.gz)?$|^version-hint\.text$/ },
]

/** Matches the names of the directories below the root of a Delta Lake, Hudi or Iceberg table: partitions, and Iceberg's `data`. */
const INNER_DIRECTORY = /=|^\d+$|^data$/
const CONCURRENT_PROBES = 16

/**
 * Throws if any of `files` in `store` belongs to a Delta Lake, Hudi or Iceberg table. Reading such files without the table's transaction
 * log could return deleted rows.
 */
export async function rejectManagedTables(store: TransactionalStore, files: ListedFile[]): Promise<void> {
  const roots = new Set<string>()
  const visited = new Set<string>()
  for (const { path, directories } of files) {
    // The search ascends to the source's root directory, and further while the directory may be inside a table.
    for (
      let [directory, depth] = [dirname(toAbsolutePath(path)), directories.length];
      !visited.has(directory);
      directory = dirname(directory), depth--
    ) {
      visited.add(directory)
      if (depth === 0 || !basename(directory).includes('=')) roots.add(directory)
      if ((depth <= 0 && !INNER_DIRECTORY.test(basename(directory))) || (isInBucket(directory) && parseAddress(directory).key === '')) break
    }
  }
  const probes = [...roots].flatMap((root) => TABLE_FORMATS.map((format) => ({ root, ...format })))
  await pLimit(CONCURRENT_PROBES).map(probes, async ({ root, name, directory, logFile }) => {
    const log = joinPath(root, [directory])
    // A reader in a bucket may be denied the prefixes above its source.
    if ((await store.getKind(log).catch(ignoreDenied)) !== 'directory') return
    if (logFile && !(await store.list(log, () => false)).some(({ parts }) => logFile.test(parts[0]))) return
    const cause = `${root} is ${name} table, whose files may hold deleted rows: only its log, ${directory}, says which are current`
    throw new CsvhiveError('INPUT', `${cause}. Read it with an engine that knows the format, or give the path of one file.`)
  })
}

function ignoreDenied(error: unknown): undefined {
  if ([401, 403].includes((error as { status?: number }).status ?? 0)) return undefined
  throw error
}
