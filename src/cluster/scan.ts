import { mergeProfile } from '../csv/infer/observations.ts'
import { joinDigests, NO_BYTES_DIGEST } from '../input/digest.ts'
import type { ColumnState, TableState } from '../pipeline/inference/column-types.ts'
import { createTableState } from '../pipeline/inference/column-types.ts'
import type { Job } from '../pipeline/job.ts'
import type { SplitBoundary } from '../pipeline/split/split.ts'
import { getSourceStart } from '../pipeline/split/split.ts'
import type { ScanRequest, ScanResult, ScanTask, TaskResponse } from './protocol.ts'
import type { Rounds } from './rounds.ts'
import { listTaskSources, unwrapResponse } from './rounds.ts'
import type { TaskRange } from './task-ranges.ts'
import { planTaskRanges } from './task-ranges.ts'

/** A sparse index from row numbers to byte offsets in a job's input, which tells each cluster task where to start reading. */
export interface RowMap {
  ranges: TaskRange[]
  /** The input position of the first record of each task's byte range, followed by the position after the last range. */
  starts: SplitBoundary[]
  /** The known record boundaries in input order: the start of each task's byte range, and a few positions within each range. */
  boundaries: SplitBoundary[]
}

export interface ScanFindings {
  map: RowMap
  states: TableState
  misfitting: Set<string>
  failingRowsAffectTypes: boolean
}

/**
 * A scan task's response, and whether the task started at a known record boundary rather than a guessed one. A null value means that it
 * could not guess one.
 */
type ScanAttempt = TaskResponse<ScanResult | null> & { hasVerifiedStart: boolean }

/**
 * Reads the input of `job` as concurrent cluster tasks (`rounds`), one per byte range, to find what `request` specifies, such as column
 * types. Each task guesses where its first record starts, and runs again if the previous range ended elsewhere. `knownMap`, the record
 * positions from an earlier scan, avoids the guesses.
 */
export async function scanAllRanges(job: Job, rounds: Rounds, request: ScanRequest, knownMap?: RowMap): Promise<ScanFindings> {
  const { plan, progress } = job
  const ranges = knownMap?.ranges ?? planTaskRanges(job, rounds.options.taskSize)
  const inputStart = getSourceStart(plan, 0, 0)
  const findings: ScanFindings = {
    map: { ranges, starts: [inputStart], boundaries: [inputStart] },
    states: createTableState(plan),
    misfitting: new Set(),
    failingRowsAffectTypes: false,
  }
  const { starts } = findings.map
  const attempts = new Map<number, ScanAttempt>()
  const totalBytes = ranges[ranges.length - 1].cumulativeBytes
  const getVerifiedStart = (i: number): SplitBoundary | undefined => knownMap?.starts[i] ?? starts[i]
  const isAtSourceStart = (i: number): boolean => ranges[i].startOffset === undefined
  const startsAtBoundary = (i: number, end: SplitBoundary): boolean => {
    const start = attempts.get(i)?.value?.start
    return start !== undefined && (isAtSourceStart(i) || (start.offset === end.offset && start.afterGap === end.afterGap))
  }
  const getPreviousEnd = (i: number): SplitBoundary | undefined => getVerifiedStart(i) ?? attempts.get(i - 1)?.value?.boundaries.at(-1)
  const createScanTask = (i: number): ScanTask => {
    const { source, sourceCount: sources, startOffset: from, endOffset } = ranges[i]
    const start = getVerifiedStart(i) ?? (from === undefined ? getSourceStart(plan, source, 0) : getPreviousEnd(i))
    return {
      sources: listTaskSources(job, source, source + sources),
      start: start ? { ...start, source: 0, digest: NO_BYTES_DIGEST } : (from as number),
      endOffset,
    }
  }

  for (let pendingIndexes = [...ranges.keys()]; pendingIndexes.length; ) {
    const verifiedFlags = pendingIndexes.map((i) => isAtSourceStart(i) || getVerifiedStart(i) !== undefined)
    const tasks = (function* (): Generator<ScanTask> {
      for (const i of pendingIndexes) yield createScanTask(i)
    })()
    for await (const [index, response] of rounds.run<ScanResult | null>({ kind: 'scan', ...rounds.getSharedInput(job), request }, tasks)) {
      if (response.value)
        response.value.states = response.value.states.filter(([delimiterIndex, column, state]) =>
          addsToState(findings.states[delimiterIndex][column], state),
        )
      attempts.set(pendingIndexes[index], { ...response, hasVerifiedStart: verifiedFlags[index] })
      for (let i = starts.length - 1, next = attempts.get(i); next; next = attempts.get(++i)) {
        // Only throw errors from a verified start: after a wrong guess an error is spurious, and after a correct one its line number is
        // wrong.
        if (next.hasVerifiedStart) unwrapResponse(next)
        if (!startsAtBoundary(i, starts[i])) break
        mergeScanResult(job, findings, ranges[i], next.value as ScanResult)
        attempts.delete(i)
      }
      progress.report({
        phase: 'scan',
        bytes: ranges[pendingIndexes[index]].cumulativeBytes,
        totalBytes,
        rows: starts[starts.length - 1].rows,
      })
    }
    pendingIndexes = [...attempts.keys()]
      .sort((a, b) => a - b)
      .filter((i) => {
        const end = getPreviousEnd(i)
        return i === starts.length - 1 || (end && !isAtSourceStart(i) && !attempts.get(i)?.error && !startsAtBoundary(i, end))
      })
  }
  progress.check()
  job.summary.rowCount = starts[starts.length - 1].rows
  return findings
}

/**
 * Returns true if `later`, a column's type inference state from a later input range, would change the accumulated value statistics
 * (`profile`) or parser IDs (`conversionIds`). Only such states need to be buffered.
 */
function addsToState({ profile, conversionIds }: ColumnState, later: ColumnState): boolean {
  const copy = { ...profile, examples: [...profile.examples] }
  return (
    mergeProfile(copy, later.profile) || copy.currency !== profile.currency || later.conversionIds.some((id) => !conversionIds.includes(id))
  )
}

/** Merges `scanResult`, the result of the next `range` in input order, into `findings` and `job`, with absolute line and row numbers. */
function mergeScanResult(job: Job, findings: ScanFindings, range: TaskRange, scanResult: ScanResult): void {
  const { starts, boundaries } = findings.map
  const start = starts[starts.length - 1]
  const [lines, rows] = [start.line - scanResult.start.line, start.rows - scanResult.start.rows]
  const digest = joinDigests(start.digest, scanResult.digest)
  for (const boundary of scanResult.boundaries) {
    const absolute = {
      ...boundary,
      source: range.source + boundary.source,
      line: boundary.line + lines,
      rows: boundary.rows + rows,
      digest,
    }
    boundaries.push(boundary.source < range.sourceCount ? absolute : getSourceStart(job.plan, absolute.source, absolute.rows))
  }
  starts.push(boundaries[boundaries.length - 1])
  if (range.endOffset === undefined) job.digests.set(range.source, digest)
  for (const [i, source] of scanResult.sources) job.summary.addSource(range.source + i, { ...source, lastRow: source.lastRow + rows })
  for (const [i, load] of scanResult.loads.entries()) job.loads.set(range.source + i, load)
  for (const [i, ending] of scanResult.endings.entries()) Object.assign(job.plan.sources[range.source + i], ending)
  for (const [delimiterIndex, column, { profile, conversionIds }] of scanResult.states) {
    const state = findings.states[delimiterIndex][column]
    const examples = profile.examples.map((example) => ({ ...example, line: example.line + lines, row: example.row + rows }))
    mergeProfile(state.profile, { ...profile, examples })
    state.conversionIds = [...new Set([...state.conversionIds, ...conversionIds])]
  }
  for (const name of scanResult.misfitting) findings.misfitting.add(name)
  findings.failingRowsAffectTypes ||= scanResult.failingRowsAffectTypes
}
