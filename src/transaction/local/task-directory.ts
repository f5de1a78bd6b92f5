import { join } from 'node:path'
import { withTemporaryPaths } from '../../storage/local/temporary.ts'
import { LocalDirectory } from '../../storage/local/work-file.ts'
import type { WorkDirectory, WorkFile } from '../../storage/store.ts'
import type { AttemptDirectory } from '../protocol.ts'

/** Runs `work` in the new directory `name` under `stagingPath`. The directory is kept afterwards. */
export function withLocalAttempt<Result>(
  stagingPath: string,
  name: string,
  work: (directory: WorkDirectory) => Promise<Result>,
): Promise<Result> {
  // Scratch files go to a local temporary directory instead of the shared file system, because no other machine reads them.
  return withTemporaryPaths((createPath) =>
    runAndClose(new LocalDirectory(createPath()), (scratchDirectory) =>
      runAndClose(new LocalDirectory(join(stagingPath, name)), (directory) =>
        work(Object.assign(directory, { createScratchFile: (name: string) => scratchDirectory.file(name) })),
      ),
    ),
  )
}

/**
 * Runs `work` in the existing directory `name` under `stagingPath`, whose files have `sizes`. Concurrent calls are safe, because each
 * process writes the same bytes at the same offsets and never truncates.
 */
export function reopenLocal<Result>(
  stagingPath: string,
  name: string,
  sizes: Map<string, number>,
  work: (directory: AttemptDirectory) => Promise<Result>,
): Promise<Result> {
  return runAndClose(new LocalDirectory(join(stagingPath, name)), (directory) => {
    const openFile = directory.file.bind(directory)
    return work(
      Object.assign(directory, {
        file: (fileName: string) => Object.assign(openFile(fileName), { size: sizes.get(fileName) ?? 0 }),
        prepareCommit: async (file: WorkFile) => ({ name: `${name}/${file.name}`, size: file.size }),
      }),
    )
  })
}

async function runAndClose<Result>(directory: LocalDirectory, work: (directory: LocalDirectory) => Promise<Result>): Promise<Result> {
  const result = await work(directory).finally(() => directory.close())
  directory.throwIfFailed()
  return result
}
