import { makeProblem, type Problem } from '../csv/problem.ts'
import type { LoadList } from '../dataset/commit/loads.ts'
import type { Load } from '../dataset/footer-entry.ts'
import { joinDigests } from '../input/digest.ts'
import type { Source } from '../input/source.ts'
import type { Job } from './job.ts'

const HEAD_BYTES = 1 << 16

/** Returns the checksum of the first `HEAD_BYTES` of `source`, or undefined if its length, `textBytes`, does not exceed that. */
export async function computeHeadChecksum(source: Source, textBytes: number): Promise<number | undefined> {
  return textBytes > HEAD_BYTES ? (await source.computeDigest(0, HEAD_BYTES))[1] : undefined
}

/**
 * Returns, for each input of `job`, the name and checksums that let a later append recognize it as already imported. Returns an empty map
 * if the job stopped at the `limit` option, because the inputs were not read in full.
 */
export async function describeLoads(job: Job): Promise<Map<Source, Omit<Load, 'chunks'>>> {
  const { sources, summary, options } = job
  const loads = new Map<Source, Omit<Load, 'chunks'>>()
  if (summary.rowCount === options.limit) return loads
  for (const [i, source] of sources.entries()) {
    const digests = job.loads.get(i) ?? (await computeDigests(job, i))
    // An unnamed input is never matched with a later input by its head or its records.
    const partChecksums = source.baseName !== undefined && {
      head: await computeHeadChecksum(source, digests.text[0]),
      records: (summary.sources[i]?.samples ?? []).map(([, , checksum]) => checksum).join(''),
      footerLines: options.skipFooter || undefined,
    }
    loads.set(source, { name: source.baseName ?? null, ...digests, ...partChecksums })
  }
  return loads
}

/**
 * Returns the checksums of the text and of the compressed (`packed`) bytes of the input at `sourceIndex`. Reads only the bytes that the
 * workers have not already checksummed.
 */
export async function computeDigests({ sources, plan, digests }: Job, sourceIndex: number): Promise<Pick<Load, 'text' | 'packed'>> {
  const [source, { file, start }, data] = [sources[sourceIndex], plan.sources[sourceIndex], digests.get(sourceIndex)]
  // The workers checksummed only the data, so the header and the trailing lines are read here.
  const sectionDigests = file &&
    data && [await source.computeDigest(0, start), data, await source.computeDigest(file.end, (source.size ?? 0) - file.textAt)]
  const text = sectionDigests ? sectionDigests.reduce(joinDigests) : await source.computeDigest()
  return { text, packed: source.compressed ? await source.computeCompressedDigest() : undefined }
}

/**
 * Returns a problem for each input in `loads` whose text equals that of an earlier input, in this job or in the dataset's import history
 * `existingLoads`. A duplicate that also has the same name is not reported, because the `ifLoaded` option allowed it.
 */
export function findDuplicateInputProblems(
  { sources, plan }: Job,
  loads: Map<Source, Omit<Load, 'chunks'>>,
  existingLoads: LoadList[],
): Problem[] {
  const earlierLoads = existingLoads.flatMap((list) => list.loads)
  const namesByDigest = new Map(earlierLoads.map(({ name, text }) => [String(text), name]))
  const earlierKeys = new Set(earlierLoads.map(({ name, text }) => `${text} ${name}`))
  return sources.flatMap((source, i) => {
    const load = loads.get(source)
    // Inputs that have only a header are not reported as duplicates.
    if (!load || load.text[0] <= plan.sources[i].start || (load.name !== null && earlierKeys.has(`${load.text} ${load.name}`))) return []
    const duplicateName = namesByDigest.get(String(load.text))
    if (duplicateName === undefined) namesByDigest.set(String(load.text), source.name)
    const actual = `the same text as ${duplicateName ?? 'an earlier input with no name'}; its rows are in the dataset twice`
    return duplicateName === undefined ? [] : [makeProblem('same-content', source.name, { expected: 'new rows', actual })]
  })
}
