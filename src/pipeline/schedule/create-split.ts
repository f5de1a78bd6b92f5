import { MAX_WINDOW_BYTES } from '../../csv/dialect.ts'
import type { Plan } from '../plan/plan.ts'
import type { Split, TextPosition, TextRange } from '../split/split.ts'

/**
 * Reads up to `length` bytes at offset `from` of a source into a worker's buffer at `bufferOffset`, and returns the byte count. It is used
 * for sources that workers cannot read directly.
 */
export type FillBuffer = (source: number, from: number, bufferOffset: number, length: number) => Promise<number>

/**
 * Creates the split (the byte range for one worker) of the inputs in `plan` that begins at `position`. `boundary` is the offset of its
 * first line. If that is unknown, preceding text is included so that it can be guessed. `fill` reads inputs that workers cannot open.
 */
export async function createSplit(plan: Plan, position: TextPosition, boundary: number | undefined, fill: FillBuffer): Promise<Split> {
  const { sources, sizes } = plan
  const ranges: TextRange[] = []
  let { source, offset } = position
  let from = boundary ?? Math.max(sources[source].start, offset - sizes.lookbehindBytes)
  // Small sources with the same layout are combined in one split. One byte after each is reserved for a missing final line break.
  for (let remainingBytes = sizes.splitBytes, bufferOffset = 0; ; from = offset) {
    const range = { source, from, to: from, bufferOffset, final: false }
    const to = offset + remainingBytes
    await extendRange(plan, range, Math.max(to, from) + sizes.lookaheadBytes, fill)
    ranges.push(range)
    if (range.to > to) return { ranges, from: position.offset, to, next: { source, offset: to } }
    remainingBytes -= range.to - offset + 1
    bufferOffset += range.to - from + 1
    offset = sources[++source]?.start ?? 0
    if (remainingBytes <= 0 || sources[source]?.layout !== sources[position.source].layout)
      return { ranges, from: position.offset, to: range.to, next: { source, offset } }
  }
}

/**
 * Extends the text read for `split` (a byte range of the input), because the record at `recordOffset` continues past its end. `fill` reads
 * inputs that workers cannot open. Returns false if the text already covers the maximum record size.
 */
export async function extendSplit(plan: Plan, split: Split, recordOffset: number, fill: FillBuffer): Promise<boolean> {
  if (split.maxSizeRecordOffset === recordOffset) return false
  const last = split.ranges[split.ranges.length - 1]
  const maxOffset = recordOffset + MAX_WINDOW_BYTES
  await extendRange(plan, last, Math.min(maxOffset, split.to + (last.to - split.to) * 4), fill)
  if (last.to >= maxOffset) split.maxSizeRecordOffset = recordOffset
  return true
}

async function extendRange({ sources }: Plan, range: TextRange, requestedEnd: number, fill: FillBuffer): Promise<void> {
  const { source, from, to, bufferOffset } = range
  const { file } = sources[source]
  const end = Math.min(requestedEnd, file?.end ?? requestedEnd)
  range.to = file?.path !== undefined || end <= to ? end : to + (await fill(source, to, bufferOffset + to - from, end - to))
  range.final = range.to < requestedEnd
}
