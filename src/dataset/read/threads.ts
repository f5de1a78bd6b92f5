import { throwIfAborted } from '../../error.ts'
import { computeReaderThreadCount } from '../../executor/budget.ts'
import { ignoreRejection } from '../../executor/ignore-rejection.ts'
import { findLeastBusyWorker, Worker } from '../../executor/worker.ts'
import { iterateScanGroups, type Scan } from './scan.ts'
import type { GroupTask, ReadTasks } from './tasks.ts'

export type ReadWorker = Worker<ReadTasks>

/**
 * Returns the number of worker threads, at most `maxThreads`, worth starting to read the columns `fields` from the files `parts` of
 * `dataset`. 0 means that the calling thread reads.
 */
export function countReaderThreads({ dataset, options, parts, fields }: Scan, maxThreads: number): number {
  // With a limit, threads would decode more rows than are needed.
  if (dataset.storageKind !== 'local' || options.limit !== undefined) return 0
  return Math.min(maxThreads, computeReaderThreadCount((dataset.firstFile.bytes * parts.length * fields.length) / dataset.fields.length))
}

/**
 * Calls `runTask` for each row group of `scan` on `threadCount` workers, and yields the results in order. At most `maxPendingTasks` tasks
 * run ahead of the consumer.
 */
export async function* mapOnThreads<Result>(
  scan: Scan,
  threadCount: number,
  runTask: (worker: ReadWorker, task: GroupTask, taskIndex: number) => Promise<Result | undefined>,
  maxPendingTasks = threadCount * 2 - 1,
): AsyncGenerator<{ result: Result; worker: ReadWorker; number: number }, void> {
  const { fields, int64, columnFilters, options } = scan
  const plan = { fields, int64, columnFilters, settings: { checksums: options.checksums, int96: options.int96 } }
  const workers = Array.from({ length: threadCount }, (): ReadWorker => new Worker('reading'))
  for (const worker of workers) void worker.run('prepare', plan)
  const groups = iterateScanGroups(scan)
  let startedCount = 0
  // The error for a file that cannot be opened is thrown in order, after the rows of the earlier files.
  const startNextTask = (): Promise<{ result: Promise<Result | undefined>; worker: ReadWorker } | undefined> => {
    const taskIndex = startedCount++
    const startedTask = groups.next().then(({ value }) => {
      if (!value) return undefined
      const { file, group, keys } = value
      const worker = findLeastBusyWorker(workers)
      return {
        worker,
        result: ignoreRejection(
          runTask(
            worker,
            { path: file.name, identity: file.source.identity, footer: file.getRowGroupFooter(group), group, keys },
            taskIndex,
          ),
        ),
      }
    })
    return ignoreRejection(startedTask)
  }
  const queue = Array.from({ length: maxPendingTasks }, startNextTask)
  try {
    for (let taskIndex = 0; ; taskIndex++) {
      const startedTask = await queue.shift()
      if (!startedTask) return
      const result = await startedTask.result
      throwIfAborted(options.signal)
      queue.push(startNextTask())
      if (result) yield { result, worker: startedTask.worker, number: taskIndex }
    }
  } finally {
    await Promise.allSettled([groups.return(), ...workers.map((worker) => worker.close())])
  }
}
