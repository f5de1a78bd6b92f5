import { addRow, hasRow, type RowSet } from '../../csv/records/row-set.ts'
import { throwIfAborted } from '../../error.ts'
import type { ArrowLoader } from '../../interop/arrow-library.ts'
import { NO_ROW_LIMIT } from '../chunk-spans.ts'
import { Batcher } from '../hooks/batcher.ts'
import { Hook, type HookPlan } from '../hooks/hook.ts'
import { iterateHookCalls } from '../hooks/run.ts'
import { type FinalTypes, resolveFinalTypes, type TableState } from '../inference/column-types.ts'
import type { Job } from '../job.ts'
import { parseProblems } from '../problems/lines.ts'
import { convertSplits } from '../schedule/convert-splits.ts'
import type { ConvertRequest } from '../split/convert-split.ts'

/**
 * Returns the rows of `job` that the zod `schema` rejects, so that type inference can ignore them. `affectsTypes` is true if any of them
 * affected a type inferred from the column statistics `states`. If none did, the search stops after the last row that affected a type.
 */
export async function findFailingRows(
  job: Job,
  states: TableState,
  planHook: (types: FinalTypes) => HookPlan,
  loadArrow: ArrowLoader,
  schema: object,
): Promise<{ failing: RowSet; affectsTypes: boolean }> {
  const { plan, options } = job
  const types = resolveFinalTypes(plan, states)
  const inferredColumns = types.keptColumns.filter((i) => !plan.columns[i].declared || plan.columns[i].optional)
  const decidingRows = inferredColumns.flatMap((i) =>
    states.flatMap((columnStates) => columnStates[i].profile.examples.map(({ row }) => row)),
  )
  // Any row may have determined a decimal's precision or scale.
  const hasDecimal = inferredColumns.some((i) => types.fields[i].type.kind === 'decimal')
  const lastDecidingRow = decidingRows.reduce((max, row) => Math.max(max, row), 0)
  const hookPlan = planHook(types)
  const hook = new Hook({ schema }, hookPlan, loadArrow)
  const batcher = new Batcher({ rows: undefined, maxBytes: 0 })
  const failing = { first: job.range.start.rows, bits: new Uint8Array(0) }
  const affectsTypes = (): boolean => decidingRows.some((row) => hasRow(failing, row))
  const baseRequest = {
    requested: types.keptColumns,
    output: 'columns',
    chunkSize: NO_ROW_LIMIT,
    groupRows: NO_ROW_LIMIT,
    records: true,
    problems: true,
  } as const
  const request = (delimiterIndex: number): ConvertRequest => ({
    ...baseRequest,
    inferenceState: { settled: types.conversions[delimiterIndex] },
  })
  for await (const converted of convertSplits(job, { phase: 'scan', request })) {
    for await (const { json } of converted.problems()) batcher.addProblems(parseProblems(json))
    for (const { rowsBefore, rows, columns, textBytes, records } of converted.slices) {
      const readyCalls = batcher.add({ rowsBefore, batch: { fields: hookPlan.inputs, columns, rows }, textBytes, records }, true)
      for (const call of readyCalls
        ? iterateHookCalls({ ...readyCalls, chunk: 1, source: plan.sources[converted.start.source].name })
        : []) {
        for (const { row } of await hook.findValidationProblems(call)) if (row) addRow(failing, row)
        throwIfAborted(options.signal)
        // A cluster task cannot stop early: if a failing row of another task affects a type, all failing rows are needed.
        if (job.range.isWholeInput && !hasDecimal && call.firstRow + call.rows > lastDecidingRow && !affectsTypes())
          return { failing, affectsTypes: false }
      }
    }
  }
  return { failing, affectsTypes: hasDecimal ? failing.bits.length > 0 : affectsTypes() }
}
