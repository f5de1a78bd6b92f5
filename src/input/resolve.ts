import { asCsvhiveError, CsvhiveError, throwIfAborted } from '../error.ts'
import { resolveEncodingLabel } from './encoding.ts'
import { detectArchiveFormat, SIGNATURE_BYTES } from './formats.ts'
import { fillFrom, type Origin } from './origin.ts'
import { isStandardInput, resolveOrigins } from './origins.ts'
import { ReplayableStream } from './replay.ts'
import type { Input, Source, SourceOptions } from './source.ts'
import { TextSource } from './text-source.ts'

/** The total bytes of streamed input that stay in memory, over all inputs, before spooling to disk starts. */
const SPOOL_MEMORY_BYTES = 2 * 1024 * 1024

/** Returns a rereadable text source for each file, zip entry or stream that `input` refers to, in order. The caller must close each one. */
export async function resolveSources(input: Input | Input[], options: SourceOptions): Promise<Source[]> {
  const inputs = Array.isArray(input) ? input : [input]
  const origins: Origin[] = []
  try {
    await collectOrigins(inputs, options, origins)
    const resolvedOptions = { ...options, encoding: await resolveEncodingLabel(options.encoding) }
    const sources: Source[][] = []
    for (const i of origins.keys()) {
      if (origins[i].openRangedOrigin) origins[i] = (await origins[i].openRangedOrigin()) ?? origins[i]
      sources.push(await createSources(origins[i], resolvedOptions, origins.length > 1))
    }
    return sources.flat()
  } catch (error) {
    for (const origin of origins) origin.close()
    throw asCsvhiveError(error, 'read the input')
  }
}

/**
 * Appends a byte reader to `origins` for each file or stream in `inputs`. If one input fails, the others are still appended before the
 * error is thrown, so that the caller can close them.
 */
async function collectOrigins(inputs: Input[], options: SourceOptions, origins: Origin[]): Promise<void> {
  // Resolved concurrently, so that every stream has an error listener before the next event loop iteration.
  const results = await Promise.allSettled(inputs.map((input) => resolveOrigins(input, options)))
  for (const resolved of results.flatMap((result) => (result.status === 'fulfilled' ? result.value : []))) {
    origins.push('chunks' in resolved ? new ReplayableStream(resolved, options, SPOOL_MEMORY_BYTES / inputs.length) : resolved)
  }
  for (const result of results) if (result.status === 'rejected') throw result.reason
  if (inputs.length === 0) throw new CsvhiveError('INPUT', 'The list of inputs is empty. Give at least one.')
  if (inputs.filter(isStandardInput).length > 1) throw new CsvhiveError('INPUT', 'Standard input can be read only once. Give - once.')
}

async function createSources(origin: Origin, options: SourceOptions, hasOtherOrigins: boolean): Promise<Source[]> {
  throwIfAborted(options.signal)
  try {
    const head = await fillFrom(origin, Buffer.allocUnsafe(SIGNATURE_BYTES), 0)
    const isZip = detectArchiveFormat(head) === 'zip'
    const singleSource = isZip ? undefined : new TextSource(origin, { head }, options)
    // A zip's central directory is at its end. And a connection left idle while other inputs are read would time out or block its writer.
    if (isZip || hasOtherOrigins) await origin.drain?.()
    const { entries, skippedPaths } = singleSource
      ? { entries: [], skippedPaths: [] }
      : await (await import('./archives/zip.ts')).selectZipEntries(origin, options.entry)
    const sources = singleSource ? [singleSource] : entries.map((entry) => new TextSource(origin, { entry }, options))
    sources[0].skippedPaths = [...(origin.skippedPaths ?? []), ...skippedPaths]
    return sources
  } finally {
    origin.releaseResources()
  }
}
