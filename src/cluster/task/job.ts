import { hostname } from 'node:os'
import { crc32 } from 'node:zlib'
import type { Problem } from '../../csv/problem.ts'
import { CsvhiveError } from '../../error.ts'
import type { ArrowLoader } from '../../interop/arrow-library.ts'
import { importArrow } from '../../interop/arrow-library.ts'
import type { BuildSettings } from '../../options/build-options.ts'
import { resolveWriteSettings } from '../../options/writing.ts'
import { withHookLoaded } from '../../pipeline/hooks/settings.ts'
import type { Job } from '../../pipeline/job.ts'
import { withJob, withSources } from '../../pipeline/job.ts'
import { localExecutor } from '../../pipeline/run.ts'
import { isInBucket } from '../../storage/address.ts'
import { localStore } from '../../storage/local/store.ts'
import { withTemporaryPaths } from '../../storage/local/temporary.ts'
import { FileChangedError } from '../../storage/remote/range.ts'
import type { ScanRound, TaskOptions, TaskSource } from '../protocol.ts'

/**
 * Opens the input files `taskSources`, imports the user's hook module if `needs.hook` is set, and runs `work` on a job that reads the files
 * with the `options` and `plan` sent by the cluster's driver.
 */
export async function withTaskJob<T>(
  { options: taskOptions, plan }: Pick<ScanRound, 'options' | 'plan'>,
  taskSources: TaskSource[],
  needs: { hook: boolean; problems?: Problem[] },
  work: (job: Job, options: BuildSettings, loadArrow: ArrowLoader) => Promise<T>,
): Promise<T> {
  // A task uses one thread, unless the user sets `threads`.
  const options = {
    ...taskOptions,
    module: undefined,
    threads: taskOptions.threads ?? 1,
    ...(await loadTaskHook(needs.hook ? taskOptions.module : undefined)),
  }
  const paths = [...new Set(taskSources.map(({ path }) => path))]
  for (const path of paths) if (!isInBucket(path) && !(await localStore.getKind(path))) throw createUnreachablePathError(path)
  return withTemporaryPaths((spoolPath) =>
    withSources(paths, options, { spoolPath }, (openSources) => {
      const byIdentity = new Map(openSources.map((source) => [`${source.identity} ${source.path}`, source]))
      const sources = taskSources.map(({ name, path, identity }) => {
        const source = byIdentity.get(`${identity} ${path}`)
        if (!source) throw new FileChangedError(name)
        return Object.assign(source, { name })
      })
      const taskPlan = { ...plan, sources: taskSources, problems: needs.problems ?? [] }
      const settings = {
        executor: localExecutor,
        reserved: [],
        route: plan.workload.route,
        writing: resolveWriteSettings(options),
        plan: taskPlan,
      }
      return withJob(sources, options, settings, (job) => work(job, options, importArrow))
    }),
  )
}

async function loadTaskHook(module: TaskOptions['module']): Promise<Pick<BuildSettings, 'module' | 'process' | 'processTable' | 'schema'>> {
  if (!module) return {}
  const { path, option, checksum } = module
  if (!(await localStore.getKind(path))) throw createUnreachablePathError(`the hook, ${path}`)
  const { process, processTable, schema, module: loaded } = await withHookLoaded({ [option]: path })
  if (crc32(loaded?.text ?? '') !== checksum)
    throw new CsvhiveError('OPTION', `${path} is another file on ${hostname()}. Give every machine the same hook.`)
  return { process, processTable, schema, module: loaded }
}

/** Returns the error for a path that this machine cannot access. `description` names the path in the message. */
export function createUnreachablePathError(description: string): CsvhiveError {
  return new CsvhiveError(
    'CLUSTER',
    `The machine ${hostname()} cannot see ${description}. It must be on a file system that every machine has at the same path, for the same user. Data can also be in a bucket.`,
  )
}
