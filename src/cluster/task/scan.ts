import type { ColumnPlan } from '../../csv/plan.ts'
import type { TableState } from '../../pipeline/inference/column-types.ts'
import { findMisfittingColumns, scanTypes } from '../../pipeline/inference/scan.ts'
import type { Job } from '../../pipeline/job.ts'
import { computeDigests } from '../../pipeline/loads.ts'
import { SplitScheduler } from '../../pipeline/schedule/split-scheduler.ts'
import type { SplitBoundary } from '../../pipeline/split/split.ts'
import { excludeSchemaFailures, scanForHook } from '../../pipeline/transforms/hook-plan.ts'
import type { ScanResult, ScanRound, ScanTask } from '../protocol.ts'
import { withTaskJob } from './job.ts'

/**
 * The maximum number of record boundaries (input positions) that a scan task returns. A conversion task later starts reading at the last
 * one before its first row.
 */
const KEPT_BOUNDARY_COUNT = 4

/**
 * Reads the input range of the cluster `task` to find what `round.request` specifies: column types, or columns with unparsable fields.
 * Returns null if the start of the range's first record cannot be guessed.
 */
export function scanTaskRange(round: ScanRound, task: ScanTask): Promise<ScanResult | null> {
  const { request } = round
  return withTaskJob(round, task.sources, { hook: request.find === 'passing' }, async (job, options, loadArrow) => {
    const start = typeof task.start === 'number' ? await guessStart(job, task.start) : task.start
    if (!start) return null
    job.range = { start, endOffset: task.endOffset ?? Number.POSITIVE_INFINITY, isWholeInput: false }
    let states: TableState = []
    let [misfitting, failingRowsAffectTypes] = [new Set<string>(), false]
    if (request.find === 'misfits') misfitting = await findMisfittingColumns(job)
    else if (request.find === 'passing') {
      const settings = { ...request.route, options, loadArrow }
      failingRowsAffectTypes = await excludeSchemaFailures(job, settings, request.states)
      states = await scanForHook(job, settings)
    } else {
      const requested = new Set<ColumnPlan>(request.requested.map((i) => job.plan.columns[i]))
      states = await scanTypes(
        job,
        () => true,
        (column) => requested.has(column),
      )
    }
    const boundaries = job.summary.splitEnds
    const step = Math.ceil(boundaries.length / KEPT_BOUNDARY_COUNT)
    const isWhole = task.endOffset === undefined && start.boundary === task.sources[0].start
    const loads: ScanResult['loads'] = []
    if (isWhole && job.plan.needsDigests) for (const i of job.sources.keys()) loads.push(await computeDigests(job, i))
    return {
      start,
      boundaries: boundaries.filter((_, i) => (boundaries.length - 1 - i) % step === 0),
      digest: job.digests.get(0) ?? boundaries[boundaries.length - 1].digest,
      loads,
      sources: job.summary.takeChanges(),
      endings: job.plan.sources.map(({ padding, totals }) => ({ padding, totals })),
      states: states.flatMap((columns, delimiterIndex) =>
        columns.map((state, column): ScanResult['states'][number] => [delimiterIndex, column, state]),
      ),
      misfitting: [...misfitting],
      failingRowsAffectTypes,
    }
  })
}

async function guessStart(job: Job, offset: number): Promise<SplitBoundary | undefined> {
  const scheduler = new SplitScheduler(job)
  return scheduler.guessBoundary({ source: 0, offset }).finally(() => scheduler.close())
}
