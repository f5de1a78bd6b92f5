import { MIXED_CURRENCIES } from '../../csv/fields/amount.ts'
import type { FinalTypes } from '../inference/column-types.ts'
import { scanTypes } from '../inference/scan.ts'
import { type ConvertedSplit, convertSplits } from '../schedule/convert-splits.ts'
import type { ConvertRequest } from '../split/convert-split.ts'
import type { PipelineState } from '../state.ts'

// If every column is declared, a hook starts after a scan of the first split only. A later field may then appear to be a misfit only
// because the scan was partial: it has the column's first currency sign, or its decimal separator or date order is unresolved. So the first
// misfit interrupts the pass, and the scan is completed before the hook receives that row.

/**
 * Returns a variant of `convertSplits`, which yields parsed rows. If the types in `state` were inferred from a sample and a value does not
 * fit its type, it infers them again from the whole input, and then continues from that value's batch.
 */
export function withLateScan(state: PipelineState): typeof convertSplits {
  return async function* (job, requestedPass) {
    const pass = { ...requestedPass, request: (index: number) => requireSeenCurrencies(requestedPass.request(index), state, index) }
    let interrupted: ConvertedSplit | undefined
    for await (const result of convertSplits(job, pass)) {
      if (state.scan === 'sample' && result.slices.some(({ misfittingColumns }) => misfittingColumns.length > 0)) {
        interrupted = result
        break
      }
      yield result
    }
    if (!interrupted) return
    const { start, rowsBefore } = interrupted
    state.setScanResult(await scanTypes(job, () => true), 'whole')
    for await (const result of convertSplits(job, { ...pass, from: start })) if (result.rowsBefore >= rowsBefore) yield result
  }
}

/**
 * Returns a copy of the worker `request` in which a currency sign is invalid in each column where type inference (`state`) saw none, since
 * the column may mix currencies. `delimiterIndex` selects the parsing rules for the input's delimiter.
 */
function requireSeenCurrencies(request: ConvertRequest, state: PipelineState, delimiterIndex: number): ConvertRequest {
  const { conversions, hasCurrency } = state.types as FinalTypes
  const settled = conversions[delimiterIndex].map((conversion, i) =>
    conversion.currency || hasCurrency[i] ? conversion : { ...conversion, currency: MIXED_CURRENCIES },
  )
  return { ...request, inferenceState: { settled } }
}
