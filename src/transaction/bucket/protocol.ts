import { CsvhiveError, throwIfAborted } from '../../error.ts'
import { parseAddress } from '../../storage/address.ts'
import type { StoredObject } from '../../storage/bucket/bucket.ts'
import type { BucketFile } from '../../storage/bucket/work-file.ts'
import { RemoteSource } from '../../storage/remote/remote-source.ts'
import { type ConnectionOptions, iterateFileRange } from '../../storage/store.ts'
import { checkFileReplaceable, createConcurrentChangeError } from '../guard.ts'
import type { CommitBase, CommitProtocol, DatasetCommit, FileCommit, OverwriteRules, SideFile } from '../protocol.ts'
import { type BucketChange, commitChange, recordPendingUploads } from './commit.ts'
import { checkBucketRoot, type RootContent } from './existing.ts'
import { type LockedRun, withBucketRun } from './run.ts'

const COPY_BYTES = 1 << 20

/**
 * Locks the output `path` in a bucket, and calls `work` with the operations to write and commit it. With `resume`, the uncommitted files of
 * an interrupted job are kept for reuse.
 */
export function withBucketProtocol<Result>(
  path: string,
  connectionOptions: ConnectionOptions,
  resume: boolean,
  work: (protocol: CommitProtocol) => Promise<Result>,
): Promise<Result> {
  return withBucketRun(path, connectionOptions, resume, (run) => {
    let rootContent: RootContent = { files: new Map(), markerFiles: [] }
    return work({
      realPath: path,
      stage: run.stage,
      warnings: run.warnings,
      exchange: {
        stagingPath: run.objects.getUrl(`${run.stagingPrefix}tasks-${run.name}`),
        put: (name, bytes) => run.objects.bucket.create(`${run.stagingPrefix}tasks-${run.name}/${name}`, bytes),
        registerUploads: (paths) =>
          recordPendingUploads(
            run,
            'tasks',
            paths.map((path) => parseAddress(path).key),
          ),
      },
      localDirectory: run.directory,
      async checkDataset(rules) {
        if (run.commitFailureReason && rules.ifExists !== 'overwrite') throw createBrokenDatasetError(run)
        rootContent = await checkBucketRoot(run.objects, path, rules)
        return Array.from(rootContent.files.keys(), (relativeKey) => relativeKey.split('/'))
      },
      getFileSize: () => getObjectSize(run),
      commitDataset: (commit) => commitBucketDataset(run, commit, rootContent),
      commitFile: (commit) => commitBucketFile(run, commit),
    })
  })
}

function createBrokenDatasetError({ path, commitFailureReason }: LockedRun): CsvhiveError {
  const cause = `A run on ${path} was cut short in its commit, and ${commitFailureReason}, so the dataset is not whole`
  return new CsvhiveError('EXISTS', `${cause}. Build it anew, with \`ifExists\` set to overwrite.`)
}

async function getObjectSize({ objects, path }: LockedRun): Promise<number | undefined> {
  return (await objects.find(parseAddress(path).key))?.size
}

async function commitBucketDataset(run: LockedRun, commit: DatasetCommit, rootContent: RootContent): Promise<string | null> {
  const { kept, added, rules } = commit
  const { objects, path } = run
  const toKey = (parts: string[]): string => [parseAddress(path).key, ...parts].join('/')
  const files: BucketChange['files'] = added.map(({ file, to }) => [toKey(to), file])
  const unchangedKeys = new Set<string>()
  for (const { from, to } of kept) {
    // A kept file changes its key only if the chunk numbers get more digits, which happens only to a dataset built outside a bucket.
    if (toKey(from) === toKey(to)) unchangedKeys.add(toKey(to))
    else files.push([toKey(to), await stageCopy(run, `kept-${files.length}`, rootContent.files.get(from.join('/')) as StoredObject, rules)])
  }
  const objectsToRemove: StoredObject[] = []
  const beforeCommit = async (): Promise<void> => {
    // Another program may have changed the root while the job ran.
    const currentContent = await checkBucketRoot(objects, path, rules)
    if (rules.ifExists !== 'overwrite' && JSON.stringify([...currentContent.files]) !== JSON.stringify([...rootContent.files]))
      throw createConcurrentChangeError(path)
    for (const object of [...currentContent.files.values(), ...currentContent.markerFiles])
      if (!unchangedKeys.has(object.key)) objectsToRemove.push(object)
  }
  return commitWithSideFiles(run, commit, commit.snapshotFileCount > 0, {
    files,
    removes: objectsToRemove,
    marker: toKey(['_SUCCESS']),
    beforeCommit,
    signal: rules.signal,
  })
}

function commitBucketFile(run: LockedRun, commit: FileCommit): Promise<string | null> {
  const { file, rules } = commit
  // Committing only a report must not erase the lock's record of an incomplete dataset.
  if (run.commitFailureReason && !file) return Promise.reject(createBrokenDatasetError(run))
  const files: BucketChange['files'] = file ? [[parseAddress(run.path).key, file as BucketFile]] : []
  const beforeCommit = async (): Promise<void> => file && checkFileReplaceable(run.path, await getObjectSize(run), false, rules)
  return commitWithSideFiles(run, commit, false, {
    files,
    removes: [],
    marker: undefined,
    beforeCommit,
    signal: rules.signal,
  })
}

/**
 * Adds the problems report and the other auxiliary files (such as rejected records) to `change`, and commits it. With `appendsReport`, the
 * existing report is appended to. Returns the report's path, or null if there are no problems.
 */
async function commitWithSideFiles(
  run: LockedRun,
  { report, sideFiles, rules }: CommitBase,
  appendsReport: boolean,
  change: BucketChange,
): Promise<string | null> {
  const allSideFiles: SideFile[] =
    report.path === undefined ? sideFiles : [...sideFiles, { file: report.file, path: report.path, isAppended: appendsReport }]
  for (const [i, { file, path, isAppended }] of allSideFiles.entries()) {
    const { key } = parseAddress(path)
    if (!file?.size) {
      if (!isAppended) change.removes.push(...(await run.objects.findAll([key])))
      continue
    }
    const existingObject = isAppended ? await run.objects.find(key) : undefined
    const fileToUpload = existingObject ? await stageCopy(run, `joined-${i}`, existingObject, rules) : (file as BucketFile)
    if (existingObject) for await (const bytes of iterateFileRange(file, 0, file.size)) await fileToUpload.append(bytes)
    change.files.push([key, fileToUpload])
  }
  await run.stopFlushing()
  run.stage.extents.throwIfFailed()
  await commitChange(run, change)
  return report.file.size ? (report.path ?? null) : null
}

async function stageCopy(
  { objects, stage }: LockedRun,
  name: string,
  object: StoredObject,
  { signal }: OverwriteRules,
): Promise<BucketFile> {
  const [file, source] = [stage.file(name), new RemoteSource(objects.toRemoteFile(object), objects.connectionOptions)]
  const buffer = new Uint8Array(Math.min(COPY_BYTES, object.size))
  source.expect([[0, object.size]])
  try {
    for (let offset = 0; offset < object.size; offset += COPY_BYTES) {
      throwIfAborted(signal)
      await file.append(await source.read(buffer.subarray(0, object.size - offset), offset))
    }
    return file
  } finally {
    source.close()
  }
}
