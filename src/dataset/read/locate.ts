import { fileURLToPath } from 'node:url'
import { isAnyArrayBuffer, isUint8Array } from 'node:util/types'
import { type ByteSource, createMemorySource } from '../../byte-source.ts'
import { asCsvhiveError, CsvhiveError } from '../../error.ts'
import { yieldIfBusy } from '../../event-loop.ts'
import { isInBucket, normalizeBucketUrl } from '../../storage/address.ts'
import type { Store } from '../../storage/store.ts'
import { resolveStore } from '../../transaction/workspace.ts'
import { DEFAULT_EXTENSIONS, type ListedFile, listDirectory, listGlob } from './list-files.ts'
import type { OpenOptions, ParquetSource } from './options.ts'
import { rejectManagedTables } from './table-formats.ts'

/** One Parquet file of a dataset being read, which can be opened any number of times. */
interface Part extends ListedFile {
  open(): Promise<ByteSource>
}

export interface LocatedFiles {
  name: string
  /** The Parquet files that were found. There is at least one. */
  parts: Part[]
  /** Where the files are stored. Worker threads can open local files by path, and remote files are prefetched to hide latency. */
  storageKind: 'local' | 'remote' | 'memory'
  close(): void
}

/** Finds the Parquet files of `source`. A stream is buffered completely. */
export async function locateFiles(source: ParquetSource, options: OpenOptions): Promise<LocatedFiles> {
  if (isUint8Array(source)) return wrapOpenSource(createMemorySource('the given bytes', source))
  if (isAnyArrayBuffer(source)) return locateFiles(new Uint8Array(source), options)
  if (source === '-') {
    if (process.stdin.isTTY) throw new CsvhiveError('INPUT', 'Standard input is a terminal. Pipe a Parquet file in, or give a path.')
    return locateStream('standard input', source, options)
  }
  if (typeof source === 'string' || source instanceof URL) {
    const path = resolveSourcePath(source)
    return locatePath(path, options).catch((error) => Promise.reject(asCsvhiveError(error, `read ${path}`)))
  }
  if (Symbol.asyncIterator in Object(source)) return locateStream('the given stream', source as AsyncIterable<unknown>, options)
  throw new CsvhiveError('INPUT', 'A Parquet source must be a path, a glob, bytes or a stream of bytes.')
}

function resolveSourcePath(source: string | URL): string {
  const text = String(source)
  if (isInBucket(source)) return normalizeBucketUrl(source)
  if (text.startsWith('file://')) return fileURLToPath(text)
  // The message omits the URL, which may contain credentials.
  if (/^[a-z][a-z\d+]+:\/\//i.test(text))
    throw new CsvhiveError('INPUT', 'Parquet is read from no URLs but s3://, gs:// and az://. Fetch it, and pass its bytes or stream.')
  return text
}

async function locatePath(path: string, options: OpenOptions): Promise<LocatedFiles> {
  const { extensions = DEFAULT_EXTENSIONS } = options
  const store = await resolveStore(path, options)
  const kind = await store.getKind(path)
  if (kind === 'stream') return locateStream(path, path, options)
  const listed = kind === 'file' ? [{ path, directories: [] }] : await (kind ? listDirectory : listGlob)(store, path, extensions)
  if (!listed) throw new CsvhiveError('INPUT', `${path || 'An empty path'} does not exist. Check the path.`)
  if (listed.length === 0) {
    const extensionList = extensions.map((extension) => extension || 'no extension').join(', ')
    throw new CsvhiveError('INPUT', `${path} has no Parquet files (${extensionList}). Check the path, or name others with \`extensions\`.`)
  }
  if (kind !== 'file') await rejectManagedTables(store, listed)
  return {
    name: path,
    parts: listed.map((file) => createFilePart(store, file)),
    storageKind: store.isRemote ? 'remote' : 'local',
    close() {},
  }
}

/**
 * Returns a handle that opens the file `listed` in `store`. Opening throws if the file was replaced after it was listed or first opened,
 * which would mix two versions of a dataset.
 */
export function createFilePart(store: Store, listed: ListedFile): Part {
  let expectedIdentity = listed.identity
  return {
    ...listed,
    async open() {
      await yieldIfBusy()
      const source = await store.open(listed.path, expectedIdentity)
      expectedIdentity ??= source.identity
      if (expectedIdentity === source.identity) return source
      source.close()
      throw new CsvhiveError('INPUT', `${listed.path} has changed since it was listed, as when its dataset is overwritten. Read it again.`)
    },
  }
}

async function locateStream(name: string, stream: string | AsyncIterable<unknown>, { signal }: OpenOptions): Promise<LocatedFiles> {
  const { bufferStream } = await import('../../input/buffered-stream.ts')
  return wrapOpenSource(await bufferStream(name, stream, signal))
}

/** Wraps the already open `source` as a list of one file. Closing that file does nothing: `source` stays open until the list is closed. */
function wrapOpenSource(source: ByteSource): LocatedFiles {
  const { name, close } = source
  return { name, parts: [{ path: name, directories: [], open: async () => ({ ...source, close() {} }) }], storageKind: 'memory', close }
}
