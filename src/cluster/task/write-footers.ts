import pLimit from 'p-limit'
import { asBuffer } from '../../columns/memory.ts'
import type { StagedFile } from '../../dataset/write/staged-files.ts'
import { StagedFiles } from '../../dataset/write/staged-files.ts'
import { CsvhiveError } from '../../error.ts'
import { ignoreRejection } from '../../executor/ignore-rejection.ts'
import { createFileLayout } from '../../parquet/write/footer.ts'
import type { FinishedFile, TransactionalStore } from '../../transaction/protocol.ts'
import type { FooterRound, FooterTask } from '../protocol.ts'
import { MANIFEST } from '../protocol.ts'

const MAX_CONCURRENT_DELIVERIES = 16

/**
 * Appends Parquet footers to the files in `task.attempt`, a conversion task's directory under `stagingPath` in `store`, and prepares them
 * for the commit. The footers list the `written` columns except `dropped`, compressed with `codec`.
 */
export async function writeAttemptFooters(
  store: TransactionalStore,
  stagingPath: string,
  { written, dropped, codec }: FooterRound,
  task: FooterTask,
): Promise<FinishedFile[]> {
  const layout = createFileLayout(written, codec, ({ name }) => dropped.includes(name))
  const sizes = new Map([[MANIFEST, task.manifestBytes]])
  return store.reopenAttemptDirectory(stagingPath, task.attempt, sizes, async (directory) => {
    const manifestJson = await directory.file(MANIFEST).read(new Uint8Array(task.manifestBytes), 0)
    const manifest: (Omit<StagedFile, 'file'> & { name: string })[] = JSON.parse(asBuffer(manifestJson).toString())
    const files = new StagedFiles(directory)
    const delivered: Promise<FinishedFile>[] = []
    const limit = pLimit(MAX_CONCURRENT_DELIVERIES)
    for (const [i, [bytes, footer, path]] of task.files.entries()) {
      const { name, ...staged } = manifest[i]
      sizes.set(name, bytes)
      const file = directory.file(name)
      if (file.size !== bytes) throw new CsvhiveError('CLUSTER', `What a task wrote for ${path} has gone from ${stagingPath}. Run again.`)
      await files.writeFooter({ ...staged, file }, layout, task.footers[footer])
      delivered.push(ignoreRejection(limit(() => directory.prepareCommit(file, path))))
    }
    return Promise.all(delivered)
  })
}
