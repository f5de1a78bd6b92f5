import type { ColumnPlan } from '../../csv/plan.ts'
import { NO_ROW_LIMIT } from '../chunk-spans.ts'
import { type Job, sendPlan } from '../job.ts'
import { getEndingProblems } from '../problems/ending-problems.ts'
import type { ProblemLog } from '../problems/log.ts'
import type { SniffResult } from '../result.ts'
import { convertSplits } from '../schedule/convert-splits.ts'
import type { ConvertRequest } from '../split/convert-split.ts'
import {
  createTableState,
  describeColumn,
  hasUnresolvedDeclaredColumn,
  mergeSplitResult,
  packInferenceState,
  resolveFinalTypes,
  type TableState,
} from './column-types.ts'

/**
 * Returns a request for a worker to parse the `requested` columns, starting from `inferenceState`, and return only statistics. If
 * `problems` is true, the worker also returns null counts and the problems that it found.
 */
function createScanRequest(inferenceState: ConvertRequest['inferenceState'], requested: number[], problems: boolean): ConvertRequest {
  return {
    inferenceState,
    requested,
    output: problems ? 'nulls' : 'types',
    chunkSize: NO_ROW_LIMIT,
    groupRows: NO_ROW_LIMIT,
    records: false,
    problems,
  }
}

/**
 * Reads the input of `job` to infer the types of the columns that `isRequested` selects. Reads all of it if `needsFullScan` is true for any
 * column. Otherwise stops as soon as the decimal separators and day-month orders of the declared columns are known.
 */
export function scanTypes(
  job: Job,
  needsFullScan: (column: ColumnPlan) => boolean,
  isRequested = (_: ColumnPlan): boolean => true,
): Promise<TableState> {
  const { columns } = job.plan
  const isFullScan = !job.range.isWholeInput || columns.some((column) => column.role === 'data' && needsFullScan(column))
  const requested = [...columns.keys()].filter((i) => {
    const { role, declared, optional } = columns[i]
    return role === 'data' && isRequested(columns[i]) && (optional || declared?.kind !== 'string')
  })
  return isFullScan ? job.executor.scanTypes(job, requested) : scanSplits(job, requested, false)
}

/**
 * Reads the input of `job` to collect type statistics for the columns at the indexes `requested`. Reads all of it if `isFullScan` is true.
 * Otherwise stops as soon as the decimal separators and day-month orders of the columns with declared types are known.
 */
export async function scanSplits(job: Job, requested: number[], isFullScan: boolean): Promise<TableState> {
  const { plan } = job
  const states = createTableState(plan)
  // Each split reads only the columns that are still undecided when it starts.
  const isUndecided = (column: number): boolean => !states.some((columns) => columns[column].profile.closed)
  const request = (delimiterIndex: number): ConvertRequest =>
    createScanRequest(packInferenceState(states[delimiterIndex]), requested.filter(isUndecided), false)
  let isScanComplete = false
  for await (const converted of convertSplits(job, { phase: 'scan', request, isDone: () => isScanComplete })) {
    // Splits that are already in progress must not count, or the types would depend on the number of threads.
    if (!isScanComplete) mergeSplitResult(states[converted.delimiterIndex], converted)
    isScanComplete ||= !isFullScan && !hasUnresolvedDeclaredColumn(plan, states)
  }
  return states
}

const canMisfit = ({ role, declared }: ColumnPlan): boolean => role === 'data' && declared !== undefined && declared.kind !== 'string'

/**
 * If `job` leaves out invalid rows, reads its input in advance to fix how each column with a declared type is parsed, and stores the result
 * in `job.plan.frozen`. Whether a row is invalid must not depend on which rows were parsed before it.
 */
export async function freezeDeclaredColumns(job: Job): Promise<void> {
  const { plan } = job
  if (!plan.rejects || !plan.columns.some(canMisfit)) return
  const states = await scanTypes(job, canMisfit, canMisfit)
  const conversions = resolveFinalTypes(plan, states).conversions.map((conversionsByColumn) =>
    conversionsByColumn.map((conversion, i) => (canMisfit(plan.columns[i]) ? conversion : undefined)),
  )
  plan.frozen = { conversions, profiles: states.map((columnStates) => columnStates.map(({ profile }) => profile)) }
  await sendPlan(job)
}

/** Reads the input of `job`, and returns the names of the columns with a value that is invalid for their type in the existing dataset. */
export async function findMisfittingColumns(job: Job): Promise<Set<string>> {
  const { plan } = job
  const states = createTableState(plan)
  const misfittingIndexes = new Set<number>()
  const getRequestedColumns = (): number[] =>
    [...plan.columns.keys()].filter((i) => plan.columns[i].inherited && canMisfit(plan.columns[i]) && !misfittingIndexes.has(i))
  const request = (delimiterIndex: number): ConvertRequest => ({
    ...createScanRequest(packInferenceState(states[delimiterIndex]), getRequestedColumns(), false),
    output: 'nulls',
  })
  for await (const converted of convertSplits(job, {
    phase: 'scan',
    request,
    isDone: () => job.range.isWholeInput && getRequestedColumns().length === 0,
  })) {
    mergeSplitResult(states[converted.delimiterIndex], converted)
    for (const { misfittingColumns } of converted.slices) for (const column of misfittingColumns) misfittingIndexes.add(column)
  }
  return new Set(Array.from(misfittingIndexes, (i) => plan.columns[i].name))
}

/** Returns the dialect, columns and row count that a build of `job` would find. Writes only to `log`. */
export async function sniffJob(job: Job, log: ProblemLog): Promise<SniffResult> {
  await freezeDeclaredColumns(job)
  const { plan } = job
  const states = createTableState(plan)
  const requested = [...plan.columns.keys()]
  const countRowsAndNulls = async (
    getInferenceState: (delimiterIndex: number) => ConvertRequest['inferenceState'],
  ): Promise<{ rows: number; nulls: number[] }> => {
    const counts = { rows: 0, nulls: requested.map(() => 0) }
    await log.restore()
    await log.add(plan.problems)
    for await (const converted of convertSplits(job, {
      phase: 'scan',
      request: (delimiterIndex) => createScanRequest(getInferenceState(delimiterIndex), requested, true),
    })) {
      mergeSplitResult(states[converted.delimiterIndex], converted)
      await log.addResult(converted)
      counts.rows += converted.slices.reduce((sum, { keptRowCount: kept }) => sum + kept, 0)
      for (const { nulls } of converted.slices) for (const i of requested) counts.nulls[i] += nulls[i]
    }
    return counts
  }
  const firstCounts = await countRowsAndNulls((delimiterIndex) => packInferenceState(states[delimiterIndex]))
  const types = resolveFinalTypes(plan, states)
  // Which fields are null depends on the type, so the nulls are counted again after a late type change.
  const { rows, nulls } = types.staleColumns.length
    ? await countRowsAndNulls((delimiterIndex) => ({ settled: types.conversions[delimiterIndex] }))
    : firstCounts
  await log.finish([...types.problems, ...getEndingProblems(job)])
  const mayRename = job.options.rename || job.options.cleanNames || job.options.schema
  const columns = types.keptColumns.map((i) => {
    const { name, input } = plan.columns[i]
    return {
      ...describeColumn(types.fields[i], nulls[i], types.choices.get(name)),
      ...(mayRename && input !== name && { inputName: input }),
    }
  })
  return { dialect: plan.dialect, columns, rows, problems: log.getSummary(null) }
}
