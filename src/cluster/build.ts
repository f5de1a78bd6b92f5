import { withTransaction } from '../dataset/commit/transaction.ts'
import { CsvhiveError } from '../error.ts'
import { isStandardInput } from '../input/origins.ts'
import type { Input } from '../input/source.ts'
import type { ArrowLoader } from '../interop/arrow-library.ts'
import type { BuildSettings } from '../options/build-options.ts'
import { runBuild } from '../pipeline/build.ts'
import { withWorkspaceSources } from '../pipeline/job.ts'
import type { BuildResult } from '../pipeline/result.ts'
import { ClusterExecutor } from './executor.ts'
import { Spark } from './spark.ts'

/** Builds a dataset at `root` from `input` on a cluster. Unsupported inputs and `settings` are rejected before the cluster starts. */
export async function buildOnCluster(
  input: Input | Input[],
  root: string | URL,
  settings: BuildSettings,
  loadArrow: ArrowLoader,
): Promise<BuildResult> {
  const option = settings.spark ? '`spark`' : '`engine`'
  checkSettings(settings, option)
  for (const item of [input].flat()) {
    const isPath = typeof item === 'string' || item instanceof URL
    if (!isPath || isStandardInput(item) || /^(?:ht|f)tps?:/i.test(String(item)))
      throw createUnreachableInputError(isPath && !isStandardInput(item) ? 'a download' : 'a stream or text', option)
  }
  // The hook runs in the tasks, so the driver needs no threads for it.
  return withTransaction(root, { ...settings, parallel: false }, (destination) =>
    withWorkspaceSources(input, settings, destination.workspace, async (sources) => {
      const unreachableSource = sources.find(({ path, identity }) => path === undefined || identity === undefined)
      if (unreachableSource) throw createUnreachableInputError(unreachableSource.name, option)
      const spark = settings.engine ? undefined : new Spark(settings)
      try {
        return await runBuild(sources, destination, loadArrow, new ClusterExecutor(settings.engine ?? (spark as Spark).run, destination))
      } finally {
        await spark?.close()
      }
    }),
  )
}

function createUnreachableInputError(description: string, option: string): CsvhiveError {
  return new CsvhiveError(
    'OPTION',
    `With ${option}, other machines cannot read ${description}. Save it to a bucket or a shared file system first.`,
  )
}

function checkSettings({ spark, engine, module, process, processTable, limit, resume, clients }: BuildSettings, option: string): void {
  const conflicts: [unknown, string][] = [
    [spark && engine, 'Leave out `engine`.'],
    [
      (process || processTable) && !module,
      'Other machines cannot be given a function. Give `process` the path of a module that they can read.',
    ],
    [clients, 'Other machines cannot be given `clients`. Set the credentials in their environment.'],
    [limit !== undefined, '`limit` would not save the scan of the whole input. Take a sample on one machine.'],
    [resume, 'Failed tasks are tried again, and a killed build starts over. Leave out `resume`.'],
  ]
  const conflict = conflicts.find(([applies]) => applies)
  if (conflict) throw new CsvhiveError('OPTION', `Cannot build with ${option}. ${conflict[1]}`)
}
