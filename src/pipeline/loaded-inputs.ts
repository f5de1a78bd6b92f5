import type { Transaction } from '../dataset/commit/transaction.ts'
import type { Load } from '../dataset/footer-entry.ts'
import type { StagedFile } from '../dataset/write/staged-files.ts'
import { CsvhiveError } from '../error.ts'
import { type Digest, joinDigests, NO_BYTES_DIGEST, readDigest } from '../input/digest.ts'
import type { Source } from '../input/source.ts'
import type { BuildSettings } from '../options/build-options.ts'
import { computeHeadChecksum } from './loads.ts'
import { createOverlapError, type LoadedPart } from './plan/loaded-prefix.ts'

/** The inputs of an append, classified by how much of each the dataset already contains from earlier inputs of the same file name. */
export interface ClassifiedInputs {
  /** The inputs to read: those that the dataset does not already contain in full. */
  unloaded: Source[]
  /** The sources whose whole text the dataset already contains. */
  skipped: Source[]
  /** For each input to read whose file name was imported before, what the dataset contains of it: a prefix, or checksums of records. */
  loadedParts: Map<Source, LoadedPart>
  /**
   * For each input to read, the record of the latest import of the same file name, if csvhive 0.2.0 wrote it. That version stored no record
   * checksums, so repeated rows must be found by comparing the Parquet files.
   */
  uncheckedLoads: Map<Source, Load>
}

const isSameDigest = (a: Digest | undefined, b: Digest): boolean => a?.[0] === b[0] && a[1] === b[1]

/**
 * Determines which of `sources` the dataset already contains in whole or in part, according to the `ifLoaded` option. Reads only those that
 * may match an earlier input. `isRejectsFile` identifies the dataset's own files of rejected rows, which always count as new.
 */
export async function classifyInputs(
  sources: Source[],
  { workspace, snapshot, options }: Transaction<BuildSettings>,
  isRejectsFile: (source: Source) => boolean,
): Promise<ClassifiedInputs> {
  const inputs: ClassifiedInputs = { unloaded: [], skipped: [], loadedParts: new Map(), uncheckedLoads: new Map() }
  // Only an append skips inputs. Otherwise the replaced partitions would lose the skipped rows.
  if (!snapshot || options.ifExists !== 'append' || options.ifLoaded === 'append') return { ...inputs, unloaded: sources }
  const loadsByName = new Map<string | null, Load[]>()
  for (const load of snapshot.loads.flatMap((list) => list.loads))
    loadsByName.get(load.name)?.push(load) ?? loadsByName.set(load.name, [load])
  for (const source of sources) {
    const name = isRejectsFile(source) ? undefined : source.baseName
    const loads = (name !== undefined && loadsByName.get(name)) || []
    const isLoaded = await hasSameText(source, loads)
    const prefixes = isLoaded ? [] : await findPrefixLoads(source, loads)
    if ((isLoaded || prefixes.length) && options.ifLoaded === 'error') {
      const loadedText = isLoaded ? source.name : `the start of ${source.name}`
      throw new CsvhiveError('EXISTS', `The dataset already holds ${loadedText}. Leave it out, or set \`ifLoaded\` to skip or append.`)
    }
    inputs[isLoaded ? 'skipped' : 'unloaded'].push(source)
    if (isLoaded || name === undefined) continue
    if (snapshot.unknownLoadsChunk !== undefined) throw createBrokenHistoryError(workspace.path, source.name, snapshot.unknownLoadsChunk)
    const [prefix, latest] = [prefixes.at(-1), loads.at(-1)]
    if (!latest) continue
    inputs.loadedParts.set(source, {
      prefix: prefix && { bytes: prefix.text[0], footerLines: prefix.records === undefined ? options.skipFooter : prefix.footerLines },
      checksums: loads.map((load) => (prefixes.includes(load) ? '' : (load.records ?? ''))).join(''),
    })
    if (latest.records === undefined && !prefixes.includes(latest)) inputs.uncheckedLoads.set(source, latest)
  }
  const [first] = inputs.unloaded
  if (first) first.skippedPaths = [...new Set([...inputs.skipped, first].flatMap(({ skippedPaths }) => skippedPaths))]
  return inputs
}

async function hasSameText(source: Source, sameNameLoads: Load[]): Promise<boolean> {
  const { plainTextOffset, size = 0 } = source
  const loads = sameNameLoads.filter(({ text }) => plainTextOffset === undefined || text[0] === size - plainTextOffset)
  if (loads.length === 0) return false
  const packed = source.compressed && (await source.computeCompressedDigest())
  if (packed && loads.some((load) => isSameDigest(load.packed, packed))) return true
  const text = await source.computeDigest()
  return loads.some((load) => isSameDigest(load.text, text))
}

/**
 * Returns those of `loads` (records of earlier imported inputs) whose text is a prefix of the text of `source`, shortest first. Reads
 * `source` only as far as the longest candidate.
 */
async function findPrefixLoads(source: Source, loads: Load[]): Promise<Load[]> {
  const maxBytes = source.plainTextOffset === undefined ? Number.POSITIVE_INFINITY : (source.size ?? 0) - source.plainTextOffset
  const shorterLoads = loads.filter(({ text }) => text[0] < maxBytes)
  if (shorterLoads.length === 0) return []
  const head = await computeHeadChecksum(source, maxBytes)
  const candidates = shorterLoads.filter((load) => (load.head ?? head) === head).sort((a, b) => a.text[0] - b.text[0])
  const prefixes: Load[] = []
  const reader = await source.open()
  try {
    let digest = NO_BYTES_DIGEST
    for (const load of candidates) {
      digest = joinDigests(digest, await readDigest(reader.read, digest[0], load.text[0]))
      if (isSameDigest(load.text, digest)) prefixes.push(load)
    }
  } finally {
    await reader.close()
  }
  return prefixes
}

/**
 * Throws if `files`, the new Parquet files of `transaction`, repeat rows of the earlier imports in `uncheckedLoads`, which have no record
 * checksums to compare.
 */
export async function checkUncheckedLoads(
  transaction: Transaction<BuildSettings>,
  { uncheckedLoads }: ClassifiedInputs,
  files: StagedFile[],
): Promise<void> {
  if (uncheckedLoads.size === 0) return
  const { workspace, snapshot, options } = transaction
  const { hasRepeatedRows } = await import('../dataset/commit/repeated-rows.ts')
  const generatedColumns = [options.rowNumberColumn, options.sourceColumn]
  for (const [{ chunks }, { name }] of new Map(
    Array.from(uncheckedLoads, ([source, load]) => [String(load.chunks), [load, source] as const]),
  ).values()) {
    const loadedFiles = snapshot?.files.filter(({ chunk }) => chunk >= chunks[0] && chunk <= chunks[1]) ?? []
    if (files.some(({ remoteRowCount }) => remoteRowCount !== undefined))
      workspace.warnings.push(
        `A cluster cannot compare ${name} with the load of that name that csvhive 0.2.0 made. Rows that they share are now repeated.`,
      )
    else if (await hasRepeatedRows(workspace, loadedFiles, files, generatedColumns)) throw createOverlapError(name)
  }
}

function createBrokenHistoryError(root: string, sourceName: string, chunk: number): CsvhiveError {
  const cause = `the list of the inputs of chunk ${chunk} is lost, since another program rewrote or removed the data file that loadedText it`
  const remedy =
    'Restore that file, or build the dataset anew with `ifExists` overwrite. Or move the inputs that it holds out of the way, and run once with `ifLoaded` append'
  return new CsvhiveError('EXISTS', `Cannot tell whether ${root} already holds ${sourceName}: ${cause}. ${remedy}.`)
}
