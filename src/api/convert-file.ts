import type { Writable } from 'node:stream'
import { asCsvhiveError, CsvhiveError, throwIfAborted } from '../error.ts'
import type { Input } from '../input/source.ts'
import { convertOptions } from '../options/build-options.ts'
import { checkOptions } from '../options/option.ts'
import { withSniffedDialect } from '../options/reading.ts'
import { buildFile } from '../pipeline/build-file.ts'
import { withWorkspaceSources } from '../pipeline/job.ts'
import type { BuildResult } from '../pipeline/result.ts'
import { withTemporaryPaths } from '../storage/local/temporary.ts'
import { resolveOutputPath } from '../storage/locate.ts'
import { iterateFileRange, type WorkFile } from '../storage/store.ts'
import { resolveStore, withWorkspace } from '../transaction/workspace.ts'

/**
 * Converts the delimited text of `input` into one Parquet file at `output`, a path or a stream, after validating `userOptions`. A stream
 * receives no bytes until the file is complete, because a value late in the input may change a column's type.
 */
export async function convertFile(input: Input, output: string | Writable, userOptions: unknown): Promise<BuildResult> {
  try {
    const options = withSniffedDialect(checkOptions(convertOptions, userOptions))
    const deliver = typeof output === 'string' ? undefined : (file: WorkFile) => copyToStream(file, output, options.signal)
    return await withTemporaryPaths(async (createTemporaryPath) => {
      const path = typeof output === 'string' ? resolveOutputPath(output, 'The output') : createTemporaryPath()
      const store = await resolveStore(path, options)
      if (((await store.getKind(path)) ?? 'file') !== 'file')
        throw new CsvhiveError('EXISTS', `${path} is not a plain file. Give a file's path, or - for standard output.`)
      return withWorkspace(path, options, async (workspace) => {
        await workspace.checkFile(options)
        return withWorkspaceSources(input, options, workspace, (sources) => buildFile(sources, workspace, options, deliver))
      })
    })
  } catch (error) {
    throw asCsvhiveError(error, `write ${typeof output === 'string' ? output : 'the output'}`)
  }
}

async function copyToStream(file: WorkFile, stream: Writable, signal: AbortSignal | undefined): Promise<void> {
  // Each write's callback gets the error. Without a listener, the stream would throw it as well.
  stream.on('error', () => {})
  let resolveWrite = (_error?: Error | null): void => {}
  signal?.addEventListener('abort', () => resolveWrite())
  for await (const bytes of iterateFileRange(file, 0, file.size)) {
    throwIfAborted(signal)
    const error = await new Promise<Error | null | undefined>((resolve) => {
      resolveWrite = resolve
      stream.write(bytes, resolve)
    })
    throwIfAborted(signal)
    if (error) throw error
  }
}
