import { writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { LocalDirectory } from '../../storage/local/work-file.ts'
import type { CommitProtocol } from '../protocol.ts'
import { commitLocalDataset, commitLocalFile } from './commit.ts'
import { checkRoot, getTargetSize } from './existing.ts'
import { STAGE, withRun } from './run.ts'
import { locateTarget } from './target.ts'

/**
 * Locks the local output `path`, and calls `work` with the operations to write and commit it. With `resume`, the uncommitted files of an
 * interrupted job are kept for reuse.
 */
export function withLocalProtocol<Result>(
  path: string,
  resume: boolean,
  work: (protocol: CommitProtocol) => Promise<Result>,
): Promise<Result> {
  const target = locateTarget(path)
  return withRun(target, resume, async (run) => {
    const stage = new LocalDirectory(join(run.directory, STAGE))
    const warnings: string[] = []
    let existingFiles: string[][] = []
    try {
      return await work({
        realPath: target.realPath,
        stage,
        warnings,
        localDirectory: run.directory,
        exchange: {
          stagingPath: stage.path,
          put: (name, bytes) => writeFile(join(stage.path, name), bytes),
          registerUploads: async () => {},
        },
        async checkDataset(rules) {
          existingFiles = await checkRoot(target, rules)
          return existingFiles
        },
        getFileSize: async () => getTargetSize(target),
        commitDataset: (commit) => commitLocalDataset(run, stage, commit, existingFiles, warnings),
        commitFile: (commit) => commitLocalFile(run, stage, commit, warnings),
      })
    } finally {
      await stage.close().catch(() => {})
    }
  })
}
