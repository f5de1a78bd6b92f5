import { mergeSamples, type RecordSample } from '../csv/records/record-checksums.ts'
import { createOverlapError } from './plan/loaded-prefix.ts'
import type { Plan } from './plan/plan.ts'
import type { Split, SplitBoundary, Tokenization } from './split/split.ts'

/** The last row number of one input file, and the checksums of a sample of its records. */
export interface SourceSummary {
  /** The number of the source's last row so far, counted across all sources. */
  lastRow: number
  samples: RecordSample[]
}

export type SourceSummaries = [sourceIndex: number, SourceSummary][]

/**
 * The row counts and sampled record checksums of a job's input, independent of what was written. Adding the same byte range twice has no
 * effect, so the input may be read several times.
 */
export class InputSummary {
  /** The number of rows in the input. Undefined until reading has reached the end of the input or the `limit` option. */
  rowCount: number | undefined
  /** The end of each split (a byte range that one worker parses), from the most recent read of the input. */
  splitEnds: SplitBoundary[] = []
  readonly sources: (SourceSummary | undefined)[] = []
  readonly #changedSources = new Set<number>()

  /**
   * Records the row counts and record checksums in `tokenization`, the result of parsing `split`: a byte range of the inputs in `plan` that
   * begins at `start`. Throws if it contains a record that an earlier build already wrote to the dataset.
   */
  addTokenization(plan: Plan, split: Split, start: SplitBoundary, tokenization: Tokenization): void {
    let lastRow = start.rows
    for (const [i, { rowCount, samples, loadedLine }] of tokenization.ranges.entries()) {
      const sourceIndex = split.ranges[i].source
      const { name, line } = plan.sources[sourceIndex]
      if (loadedLine !== undefined) throw createOverlapError(name, (i === 0 ? start.line : line) + loadedLine)
      lastRow += rowCount
      this.addSource(sourceIndex, { lastRow, samples })
    }
  }

  addSource(sourceIndex: number, added: SourceSummary): void {
    const { lastRow = 0, samples = [] } = this.sources[sourceIndex] ?? {}
    this.sources[sourceIndex] = { lastRow: Math.max(lastRow, added.lastRow), samples: mergeSamples(samples, added.samples) }
    this.#changedSources.add(sourceIndex)
  }

  /** Returns the per-input summaries that have changed since the last call, to be journaled or sent to a cluster's driver. */
  takeChanges(): SourceSummaries {
    const changes: SourceSummaries = Array.from(this.#changedSources, (index) => [index, this.sources[index] as SourceSummary])
    this.#changedSources.clear()
    return changes
  }

  /** Returns the index of the input file that contains the row numbered `row`, searching from the file at `fromIndex`. */
  findSource(row: number, fromIndex: number): number {
    let index = fromIndex
    while (index < this.sources.length - 1 && (this.sources[index]?.lastRow ?? 0) < row) index++
    return index
  }
}
