import { ignoreRejection } from '../../executor/ignore-rejection.ts'
import type { LocatedFiles } from './locate.ts'

const REMOTE_PREFETCH_COUNT = 8

/**
 * Yields each of `items` with its file from `open`, and closes the file when the next is requested. If `storageKind` is remote, files are
 * opened ahead, because reading a footer costs a round trip.
 */
export async function* openInOrder<Item, File extends { close(): void } | undefined>(
  storageKind: LocatedFiles['storageKind'],
  items: Item[],
  open: (item: Item) => Promise<File>,
): AsyncGenerator<[Item, File], void> {
  const pendingFiles: Promise<File>[] = []
  try {
    for (const [i, item] of items.entries()) {
      while (pendingFiles.length < (storageKind === 'remote' ? REMOTE_PREFETCH_COUNT : 1) && i + pendingFiles.length < items.length)
        pendingFiles.push(ignoreRejection(open(items[i + pendingFiles.length])))
      const file = await pendingFiles[0]
      yield [item, file]
      pendingFiles.shift()
      file?.close()
    }
  } finally {
    for (const { value } of (await Promise.allSettled(pendingFiles)).filter((result) => result.status === 'fulfilled')) value?.close()
  }
}
