import { type Head, type HeadOptions, readHead, type Sample } from '../../csv/detect/head.ts'

const MAX_RECORDS = 4
const MAX_BYTES = 1 << 14

/** Returns true if the sample `bytes` is a whole file with too few `records` to detect its dialect reliably. */
export function isShort({ recordCount: records }: Head, { bytes, extent }: Sample): boolean {
  return extent === 'whole' && records <= MAX_RECORDS && bytes.length <= MAX_BYTES
}

/**
 * Detects the header in `sample`, the text of a very short file, again under `options`, with the dialect of `model`, the detection result
 * of a longer file. Returns undefined if the column counts then differ, or if `detected`, the short file's first result, clearly has its
 * own dialect.
 */
export function rereadWithModelDialect(detected: Head, model: Head, sample: Sample, options: HeadOptions): Head | undefined {
  const { header, skip: _, ...dialect } = model.dialect
  const { delimiter, quote, escape: style, spaceAfter } = detected.dialect
  const hasSameWidth = detected.names.length === model.names.length
  const hasDistinctDialect = hasSameWidth && (delimiter !== dialect.delimiter || quote !== '"' || style !== 'double' || spaceAfter)
  if (model.recordCount <= detected.recordCount || hasDistinctDialect) return undefined
  const definedOptions = Object.fromEntries(Object.entries(options).filter(([, value]) => value !== undefined))
  const head = readHead(sample, { ...dialect, ...definedOptions })
  if (head?.names.length !== model.names.length) return undefined
  // Without typed values below it, there is no evidence that the first row is a header.
  const isData = !header && head.dialect.header && options.header === undefined && (head.recordCount === 1 || !head.typedColumns?.length)
  return isData ? readHead(sample, { ...dialect, ...definedOptions, header: false }) : head
}
