import { parseByteSize } from '../executor/budget.ts'
import type { Job } from '../pipeline/job.ts'

/** The input of one cluster task that scans for types and row counts: several whole files, or a byte range of one uncompressed file. */
export interface TaskRange {
  source: number
  sourceCount: number
  /** The byte offset in the file's text at which the range starts. Undefined if the range starts at the file's first row. */
  startOffset: number | undefined
  endOffset: number | undefined
  /** The stored (possibly compressed) bytes of this range and all earlier ranges. */
  cumulativeBytes: number
}

const DEFAULT_TASK_BYTES = 128 << 20
/** The maximum number of input files in one cluster task, which opens them one by one. */
const MAX_SOURCES = 200
const DEFAULT_COMPRESSION_RATIO = 4

/**
 * Divides a job's `sources` into ranges of about `taskSize`. The ranges depend only on the source sizes and never on the cluster, so that
 * the output does not either.
 */
export function planTaskRanges({ plan, sources }: Job, taskSize: number | string = DEFAULT_TASK_BYTES): TaskRange[] {
  const { splitBytes } = plan.sizes
  const taskBytes = parseByteSize(taskSize)
  const step = Math.max(1, Math.round(taskBytes / splitBytes)) * splitBytes
  const ranges: TaskRange[] = []
  let [cumulativeBytes, lastRangeBytes] = [0, Number.POSITIVE_INFINITY]
  for (const [source, { start, file }] of plan.sources.entries()) {
    const { size = 0, compressed } = sources[source]
    const isSplit = file !== undefined && file.end - start > step
    const estimatedBytes = size * (compressed ? DEFAULT_COMPRESSION_RATIO : 1)
    const last = ranges[ranges.length - 1]
    for (let from = start; isSplit && from < file.end; from += step) {
      const endOffset = from + step < file.end ? from + step : undefined
      ranges.push({
        source,
        sourceCount: 1,
        startOffset: from > start ? from : undefined,
        endOffset,
        cumulativeBytes: cumulativeBytes + (endOffset ?? size),
      })
    }
    cumulativeBytes += size
    if (isSplit) lastRangeBytes = Number.POSITIVE_INFINITY
    else if (lastRangeBytes + estimatedBytes <= taskBytes && last.sourceCount < MAX_SOURCES) {
      last.sourceCount++
      last.cumulativeBytes = cumulativeBytes
      lastRangeBytes += estimatedBytes
    } else {
      ranges.push({ source, sourceCount: 1, startOffset: undefined, endOffset: undefined, cumulativeBytes })
      lastRangeBytes = estimatedBytes
    }
  }
  return ranges
}
