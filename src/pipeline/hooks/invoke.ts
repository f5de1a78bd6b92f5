import { CsvhiveError, getErrorMessage } from '../../error.ts'
import type { HookCall } from './run.ts'

/** Calls `run`, which runs the user's code of the option `name`. Wraps any error in a HOOK error that locates `call`. */
export async function invokeUserCode<Result>(name: string, call: HookCall, run: () => Result): Promise<Awaited<Result>> {
  try {
    return await run()
  } catch (error) {
    throw new CsvhiveError(
      'HOOK',
      `\`${name}\` failed on chunk ${call.chunk}, in the batch that starts at row ${call.firstRow}: ${getErrorMessage(error)}`,
      error,
    )
  }
}

/** Returns the location of a hook call, by `firstRow` and `chunk`, for an error message. */
export function describeCall({ chunk, firstRow }: HookCall): string {
  return `the batch at input row ${firstRow}, in chunk ${chunk}`
}
