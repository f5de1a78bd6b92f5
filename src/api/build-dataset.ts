import { withTransaction } from '../dataset/commit/transaction.ts'
import { asCsvhiveError, CsvhiveError, throwIfAborted } from '../error.ts'
import type { Input } from '../input/source.ts'
import { type ArrowLoader, importArrow } from '../interop/arrow-library.ts'
import type { Row } from '../interop/to-rows.ts'
import { type BuildOptions, type BuildSettings, buildOptions, type UnresolvedBuildSettings } from '../options/build-options.ts'
import { keepsExistingRows } from '../options/layout.ts'
import { checkOptions } from '../options/option.ts'
import { withSniffedDialect } from '../options/reading.ts'
import { resolveWriteSettings } from '../options/writing.ts'
import { isZodSchema } from '../options/zod-schema.ts'
import { runBuild } from '../pipeline/build.ts'
import { withWorkspaceSources } from '../pipeline/job.ts'
import type { BuildResult } from '../pipeline/result.ts'

/** Converts the delimited text of `input` into a Hive-partitioned Parquet dataset at `root`. The commit is atomic. */
export function buildDataset<R = Row>(input: Input | Input[], root: string | URL, options?: BuildOptions<R>): Promise<BuildResult> {
  return buildDatasetWith(importArrow, input, root, options)
}

/** Implements `buildDataset`, with `loadArrow` as the loader of the Arrow library. */
export async function buildDatasetWith(
  loadArrow: ArrowLoader,
  input: Input | Input[],
  root: string | URL,
  options?: unknown,
): Promise<BuildResult> {
  try {
    const userSettings = checkOptions(buildOptions, options)
    checkOneHook(userSettings)
    const usesHook = userSettings.process !== undefined || userSettings.processTable !== undefined || userSettings.parallel
    const settings = withSniffedDialect(
      usesHook ? await (await import('../pipeline/hooks/settings.ts')).withHookLoaded(userSettings) : (userSettings as BuildSettings),
    )
    checkOneHook(settings)
    // Validate the write settings early, except in an append, whose codec may come from the existing dataset.
    if (!keepsExistingRows(settings)) resolveWriteSettings(settings)
    throwIfAborted(settings.signal)
    if (isOnCluster(userSettings)) return await (await import('../cluster/build.ts')).buildOnCluster(input, root, settings, loadArrow)
    return await withTransaction(root, settings, (transaction) =>
      withWorkspaceSources(input, settings, transaction.workspace, (sources) => runBuild(sources, transaction, loadArrow)),
    )
  } catch (error) {
    throw asCsvhiveError(error, `build ${root}`)
  }
}

function isOnCluster({ spark, engine, schema, sparkConf, sparkCommand, taskSize }: UnresolvedBuildSettings): boolean {
  if (!spark && (sparkConf || sparkCommand || (taskSize && !engine)))
    throw new CsvhiveError('OPTION', '`sparkConf`, `sparkCommand` and `taskSize` are for a cluster. Give its master as `spark`.')
  if ((spark || engine) && schema && isZodSchema(schema))
    throw new CsvhiveError('OPTION', 'Other machines cannot be given a zod `schema`. Export it from a module, and give `process` its path.')
  return Boolean(spark || engine)
}

function checkOneHook({ process, processTable }: UnresolvedBuildSettings): void {
  if (process && processTable) throw new CsvhiveError('OPTION', 'Give `process` or `processTable`, not both.')
}
