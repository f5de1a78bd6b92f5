import { asBuffer, BufferPool, getMappedSize } from '../../columns/memory.ts'
import { isOnlyCandidateDialect } from '../../csv/detect/delimiter.ts'
import { type Head, type HeadOptions, readHead, type Sample } from '../../csv/detect/head.ts'
import { MAX_WINDOW_BYTES } from '../../csv/dialect.ts'
import { decodeUtf8 } from '../../csv/records/fields.ts'
import { findLineEnd, findNextLine, findPaddingStart, findWholeLinesEnd } from '../../csv/records/lines.ts'
import { isRule } from '../../csv/records/non-data-lines.ts'
import { createRecordTooLongError } from '../../csv/records/record-shape.ts'
import { HAS_TOTAL_WORD } from '../../csv/records/suspects.ts'
import { createInternalError, throwIfAborted } from '../../error.ts'
import { readFully, type Source, type TextReader } from '../../input/source.ts'
import { dialectShape, type ReadingOptions } from '../../options/reading.ts'
import type { Sniffed } from '../../options/sniffed.ts'
import { getSchemaHint, readWithHint, type TableStartOptions } from './schema-hint.ts'
import { isShort, rereadWithModelDialect } from './short-files.ts'

const SAMPLE_BYTES = 1 << 16
const sampleBuffers = new BufferPool((length) => new Uint8Array(new ArrayBuffer(getMappedSize(length)), 0, length))

/**
 * An input file with its `head`: the dialect and header detected from its first bytes. `head.start` is the byte offset of the first data
 * row in the file's text.
 */
export interface HeadedSource {
  source: Source
  head: Head
  /** The exact or estimated size of the text in bytes, or Infinity if it is unknown. */
  textBytes: number
  /** Whether the end of the text must be checked for NUL and Ctrl-Z bytes. */
  mayBePadded: boolean
  mayHaveTotals: boolean
}

/**
 * The detected dialect and header of a file, cached for later files that have the same bytes before the first data row (`headerBytes`) and
 * a similar first row (`firstRowSignature`).
 */
interface CachedHead {
  head: Head
  headerBytes: Buffer
  firstRowSignature: string
}

/** Detects the dialect, header and first data row of each of `sources` from its first bytes, honoring `readingOptions`. */
export async function readHeads(sources: Source[], readingOptions: ReadingOptions): Promise<HeadedSource[]> {
  const options = getHeadOptions(readingOptions)
  const hint = getSchemaHint(readingOptions)
  const buffer = sampleBuffers.acquire(MAX_WINDOW_BYTES)
  const headed: HeadedSource[] = []
  const shortSamples = new Map<HeadedSource, { sample: Sample; skipped: number; options: HeadOptions }>()
  const trimsPadding = !options.keep?.includes('padding')
  const headCache = new Map<string, CachedHead>()

  async function readSourceHead(source: Source, overrides: TableStartOptions): Promise<HeadedSource> {
    const [headOptions, key] = [{ ...options, ...overrides }, JSON.stringify(overrides)]
    const reader = await source.open()
    try {
      for await (const { sample: raw, skipped } of readSamples(source.name, reader, buffer, headOptions.skip ?? 0)) {
        // A file of nothing but NUL bytes is binary, not empty.
        const sample = {
          ...raw,
          bytes: raw.bytes.subarray(0, (trimsPadding && findPaddingStart(raw.bytes, raw.bytes.length)) || raw.bytes.length),
        }
        const cached = headCache.get(key)
        const reusedHead = cached && reuseHead(cached, sample, headOptions)
        const head = reusedHead ?? readHead(sample, headOptions)
        if (!head) continue
        if (!reusedHead)
          headCache.set(key, {
            head,
            headerBytes: Buffer.from(sample.bytes.subarray(0, head.start)),
            firstRowSignature: getFirstRowSignature(sample.bytes, head),
          })
        const estimatedBytes = source.size === undefined ? Number.POSITIVE_INFINITY : source.size * (source.compressed ? 10 : 1)
        const headedSource = {
          source,
          head: { ...head, start: skipped + head.start },
          textBytes: sample.extent === 'whole' ? sample.bytes.length : estimatedBytes,
          mayBePadded: trimsPadding && (sample.extent !== 'whole' || sample.bytes.length < raw.bytes.length),
          mayHaveTotals: sample.extent !== 'whole' || HAS_TOTAL_WORD.test(decodeUtf8(sample.bytes, head.start, sample.bytes.length)),
        }
        // A reused head was already resolved for the file that it came from.
        if (!reusedHead && isShort(head, sample))
          shortSamples.set(headedSource, { sample: { ...sample, bytes: sample.bytes.slice() }, skipped, options: headOptions })
        return headedSource
      }
      throw createInternalError(`The samples of ${source.name} ended without a head`)
    } finally {
      await reader.close()
    }
  }

  for (const source of sources) {
    throwIfAborted(readingOptions.signal)
    const read = (overrides: TableStartOptions): Promise<HeadedSource> => readSourceHead(source, overrides)
    headed.push(await (hint ? readWithHint(hint, read) : read({})))
  }
  const model = headed.reduce((max, { head }) => (head.recordCount > max.recordCount ? head : max), headed[0].head)
  for (const [short, { sample, skipped, options }] of shortSamples) {
    const head = rereadWithModelDialect(short.head, model, sample, options)
    if (head) short.head = { ...head, start: skipped + head.start }
  }
  sampleBuffers.release(buffer)
  return headed
}

function getHeadOptions(options: ReadingOptions): HeadOptions {
  const dialectOptions = Object.fromEntries(Object.entries(options).filter(([name]) => name in dialectShape || name === 'keep'))
  const lastColumnName = (options.schema as Partial<Sniffed> | undefined)?.columns?.at?.(-1)?.name
  return { ...dialectOptions, endsUnnamed: /^column_\d+$/.test(lastColumnName ?? '') }
}

/**
 * Reads `reader` into `buffer`, and yields increasingly long prefixes of the text after its first `skip` lines, for dialect detection.
 * `skipped` is the byte size of those lines. `source` is the input's name.
 */
async function* readSamples(
  source: string,
  reader: TextReader,
  buffer: Uint8Array,
  skip: number,
): AsyncGenerator<{ sample: Sample; skipped: number }> {
  let [filled, skipped, line, size] = [0, 0, 1, SAMPLE_BYTES]
  for (;;) {
    filled += await readFully(reader, buffer.subarray(filled, size))
    const extent = filled < size ? 'whole' : size === buffer.length ? 'most' : 'part'
    const end = extent === 'whole' ? filled : findWholeLinesEnd(buffer, 0, filled)
    let offset = 0
    for (; line <= skip && offset < end; line++) offset = findNextLine(buffer, offset, end)
    if (offset > 0) {
      buffer.copyWithin(0, offset, filled)
      filled -= offset
      skipped += offset
      continue
    }
    if (line > skip || extent === 'whole') yield { sample: { source, bytes: buffer.subarray(0, filled), line, extent }, skipped }
    if (extent === 'most') throw createRecordTooLongError({ source, line })
    size = Math.min(size * 4, buffer.length)
  }
}

/**
 * Returns `head`, the dialect and header detected for an earlier file, if the new file's first `bytes` start with the same `headerBytes`
 * and a similar row, and fit no other dialect under `options`. Detection is too slow to repeat for thousands of small files.
 */
function reuseHead(
  { head, headerBytes, firstRowSignature }: CachedHead,
  { source, bytes }: Sample,
  options: HeadOptions,
): Head | undefined {
  const text = asBuffer(bytes)
  if (
    !head.dialect.header ||
    text.length <= headerBytes.length ||
    text.compare(headerBytes, 0, headerBytes.length, 0, headerBytes.length) !== 0
  )
    return undefined
  if (getFirstRowSignature(bytes, head) !== firstRowSignature || !isOnlyCandidateDialect(text.toString(), head.dialect, options))
    return undefined
  return { ...head, problems: head.problems.map((problem) => ({ ...problem, source })) }
}

/**
 * Returns a key for the properties of the row at `start` in `bytes` that affect header detection: its field count in `dialect`, whether it
 * has a number or date, and whether it is a separator line such as `-----`.
 */
function getFirstRowSignature(bytes: Uint8Array, { start, dialect }: Head): string {
  const line = asBuffer(bytes).toString('latin1', start, findLineEnd(bytes, start, bytes.length))
  const splitFields = (text: string): string[] => text.split(dialect.delimiter || '\n')
  const hasValue = splitFields(line).some((field) => /^[" ]*-?\d[-\d.,:/ TZ]*"?$/.test(field))
  return `${splitFields(line.replace(/"[^"]*"/g, '')).length} ${hasValue} ${isRule(line)}`
}
