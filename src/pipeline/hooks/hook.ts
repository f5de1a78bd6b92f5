import { setImmediate } from 'node:timers/promises'
import { type Batch, estimateBatchBytes, getIdentityIndex } from '../../columns/column.ts'
import { cloneBatch } from '../../columns/copy.ts'
import { joinBatches } from '../../columns/join.ts'
import { formatType } from '../../columns/type-names.ts'
import type { DataType, Field } from '../../columns/types.ts'
import * as T from '../../csv/fields/type-flags.ts'
import type { Problem } from '../../csv/problem.ts'
import { hasRow } from '../../csv/records/row-set.ts'
import type { EvolvingSchema } from '../../dataset/commit/evolve.ts'
import type { ChunkSpan } from '../../dataset/commit/write-footers.ts'
import { CsvhiveError, throwIfAborted } from '../../error.ts'
import type { ArrowLoader } from '../../interop/arrow-library.ts'
import { castBatch } from '../../interop/cast.ts'
import { fromArrow } from '../../interop/from-arrow.ts'
import { OutputSchema } from '../../interop/output-schema.ts'
import { RowError } from '../../interop/row-error.ts'
import { toArrowTable } from '../../interop/to-arrow.ts'
import type { Row } from '../../interop/to-rows.ts'
import type { ValueStyle } from '../../interop/to-values.ts'
import type { HookContext, RowHook, TableHook } from '../../options/hook-types.ts'
import { isZodSchema, listZodColumns, type ZodType } from '../../options/zod-schema.ts'
import type { Plan } from '../plan/plan.ts'
import { checkPartitionKeyFormat, fitOutput } from './fit-output.ts'
import { describeCall, invokeUserCode } from './invoke.ts'
import { convertReturnedBatches, convertReturnedRows, type ReturnedRanges } from './read-back.ts'
import { createReporter, type Reporter } from './reporter.ts'
import { ReturnedRows, takeAscendingRows } from './returned-columns.ts'
import { compileRowCheck, type RowCheck, validateRows } from './row-check.ts'
import { RowValues } from './row-values.ts'
import { type HookCall, type HookRun, iterateHookCalls } from './run.ts'

/** The user's hook functions and schema, from the options or from the exports of a module. */
export interface HookParts {
  process?: RowHook | undefined
  processTable?: TableHook | undefined
  schema?: object | undefined
}

/** The column types and dataset settings needed to run a user's row-transforming hook. Unlike the hook, they can be sent to a thread. */
export interface HookPlan {
  inputs: Field[]
  /** For each input column, a bit mask of the kinds of values that type inference found in it (see `type-flags.ts`). */
  typeFlags: number[]
  declared: Map<string, DataType>
  /** The schema of the existing dataset in an append. */
  stored: Field[] | undefined
  /** The schema of the existing dataset in an append with `evolve`, which may add columns and widen types. Otherwise undefined. */
  evolving: EvolvingSchema | undefined
  failing: Plan['failing']
  keys: string[]
  chunkColumn: string
}

export interface HookOutput extends Pick<ChunkSpan, 'rejectedRows' | 'droppedRows'> {
  /** The rows that the user's hook returned. Columns that it left unchanged share memory with the input. */
  batches: Batch[]
  reported: Problem[]
  /** Whether any row passed validation. */
  anyPassed: boolean
}

/** The size in bytes of the columns that a hook added or changed, above which a new output batch is started. */
const BATCH_BYTES = 8 << 20
/** The row count below which a hook's output batch is merged with an adjacent one, to avoid a small Parquet row group. */
const MIN_BATCH_ROWS = 20_000

/**
 * Returns the initial schema of a hook's output, from the user's `declared` types, the input columns `inputs`, and the existing dataset's
 * schema: `stored` if it is fixed, or `evolving` if it may widen.
 */
export function createOutputSchema({ declared, inputs, stored, evolving }: HookPlan): OutputSchema {
  const output = new OutputSchema(declared, inputs, 'outputTypes', stored)
  return evolving ? output.evolveFrom(evolving.fields, evolving.untyped) : output
}

/** Runs a user's hook and schema, on the caller's thread or on a worker thread. */
export class Hook {
  readonly #parts: HookParts
  readonly #plan: HookPlan
  readonly #loadArrow: ArrowLoader
  readonly #check: RowCheck | undefined
  readonly #values: RowValues
  readonly #columns: HookContext['columns']

  constructor(parts: HookParts, plan: HookPlan, loadArrow: ArrowLoader) {
    const schema = parts.schema && isZodSchema(parts.schema) ? parts.schema : undefined
    this.#parts = parts
    this.#plan = plan
    this.#loadArrow = loadArrow
    this.#check = schema && compileRowCheck(schema, plan.inputs)
    this.#values = new RowValues(plan.inputs, getValueStyles(plan, schema), this.#check?.decimalsAsNumbers)
    this.#columns = plan.inputs.map(({ name, type }) => ({ name, type: formatType(type) }))
  }

  /** Calls the user's hook on the input rows in `run`, and widens the schema `output` to hold the returned rows. `signal` aborts it. */
  async run(run: HookRun, output: OutputSchema, signal?: AbortSignal): Promise<HookOutput> {
    const result: HookOutput = { batches: [], reported: [], anyPassed: false, rejectedRows: 0, droppedRows: 0 }
    const previousFields = output.hasRows ? output.fields : []
    let pendingRows: ReturnedRows | undefined
    const finishBatch = (): void => {
      if (pendingRows?.rows) result.batches.push(pendingRows.finish(output.fields))
    }
    for (const call of iterateHookCalls(run)) {
      // Yield to the event loop, for the workers' messages and the caller's own I/O.
      await setImmediate()
      throwIfAborted(signal)
      for (const [{ part }, returned] of await this.#callHook(call, output, result)) {
        if (pendingRows?.input !== part.batch || pendingRows.bytes > BATCH_BYTES) {
          finishBatch()
          pendingRows = new ReturnedRows(part.batch)
        }
        pendingRows.add(returned)
      }
    }
    finishBatch()
    const { keys, stored, chunkColumn } = this.#plan
    checkPartitionKeyFormat(keys, previousFields, output.fields, run.chunk)
    const fields = result.batches.length ? fitOutput(output.fields, stored, chunkColumn) : []
    return { ...result, batches: mergeSmallBatches(result.batches.map((batch) => castBatch(batch, fields))) }
  }

  /** Validates the rows of `call` without running the hook, and returns the problems. */
  async findValidationProblems(call: HookCall): Promise<Problem[]> {
    const rows = this.#values.createRows(call)
    const { reject, reported } = createReporter(call, rows)
    await this.#validateRows(call, rows, reject)
    return reported
  }

  /**
   * Validates `rows`, the row objects of `call`, against the zod schema, and passes each error to `reject`. Returns whether each row is
   * kept for the user's hook, or undefined if all are.
   */
  async #validateRows(call: HookCall, rows: Row[], reject: Reporter['reject']): Promise<boolean[] | undefined> {
    const [check, kept, { failing }] = [this.#check, getKeptRowMask(call), this.#plan]
    if (!check) return kept
    // A row in `failing` was read without its undeclared columns, so a schema that reads those columns cannot validate it again.
    const isFailing = (i: number): boolean => failing !== undefined && hasRow(failing, call.firstRow + i)
    const isKnownToFail = (i: number): boolean => check.readsUndeclared && isFailing(i)
    const passed = await invokeUserCode('schema', call, () => validateRows(call, rows, kept, check, reject, isKnownToFail))
    const changed = failing ? passed.findIndex((passes, i) => passes && isFailing(i)) : -1
    if (changed < 0) return passed
    throw new CsvhiveError(
      'HOOK',
      `\`schema\` rejected row ${call.firstRow + changed} once and passed it once. With \`badRows\` it must always judge a row alike.`,
    )
  }

  async #callHook(call: HookCall, output: OutputSchema, result: HookOutput): Promise<ReturnedRanges> {
    const { process, processTable } = this.#parts
    const check = this.#check
    const rows = process || check ? this.#values.createRows(call) : []
    const { report, reject, reported, close } = createReporter(call, rows)
    const passed = await this.#validateRows(call, rows, reject)
    const passedRows = passed?.filter(Boolean).length ?? call.rows
    result.anyPassed ||= passedRows > 0
    result.rejectedRows += call.rows - passedRows
    const context = {
      chunk: call.chunk,
      firstRow: call.firstRow,
      columns: this.#columns,
      problems: [...call.problems, ...reported],
      report,
    }
    try {
      if (processTable || !(process || check)) return await this.#callTableHook(call, passed, context, output, result)
      const inputRows = passed ? rows.filter((_, i) => passed[i]) : rows.slice()
      const returned = (await invokeUserCode('process', call, () => process?.(inputRows, context))) ?? inputRows
      if (!Array.isArray(returned)) throw createReturnTypeError('process', 'an array of rows', call, returned)
      result.droppedRows += passedRows - returned.length
      return convertReturnedRows(call, this.#values, rows, returned, output)
    } catch (error) {
      if (!(error instanceof RowError)) throw error
      throw new CsvhiveError('SCHEMA', `In what the hook returned for ${describeCall(call)}: ${error.message.replace('Row', 'row')}`)
    } finally {
      close()
      for (const problem of reported) result.reported.push(problem)
    }
  }

  /**
   * Calls the user's `processTable` with `context` on the rows of `call` that `passed` validation, widens the schema `output`, and counts
   * dropped rows in `result`. Without `processTable`, the columns are returned unchanged.
   */
  async #callTableHook(
    call: HookCall,
    passed: boolean[] | undefined,
    context: HookContext,
    output: OutputSchema,
    result: HookOutput,
  ): Promise<ReturnedRanges> {
    const { processTable } = this.#parts
    let rowOffset = 0
    const origins = call.ranges.map(({ from, to }) => {
      const [rowIndexes, first] = [getIdentityIndex(to).subarray(from), rowOffset]
      rowOffset += to - from
      return passed ? rowIndexes.filter((_, i) => passed[first + i]) : rowIndexes
    })
    const inputBatches = call.ranges.map(({ part: { batch } }, i) => ({
      fields: batch.fields,
      columns: batch.columns.map((column) => takeAscendingRows(column, origins[i])),
      rows: origins[i].length,
    }))
    if (!processTable) return convertReturnedBatches(call, origins, inputBatches, inputBatches, output)
    // The hook may retain its table, so the table must not reference a worker's buffers.
    const copies = inputBatches.map(cloneBatch)
    const table = toArrowTable(await this.#loadArrow(), this.#plan.inputs, copies)
    const returned = (await invokeUserCode('processTable', call, () => processTable(table, context))) ?? table
    if (!Array.isArray(returned.batches)) throw createReturnTypeError('processTable', 'an Arrow Table', call, returned)
    result.droppedRows += table.numRows - returned.batches.reduce((sum, { numRows }) => sum + numRows, 0)
    return convertReturnedBatches(call, origins, copies, returned.batches.map(fromArrow), output)
  }
}

/**
 * Returns a flag for each of the `rows` rows numbered from `firstRow`: false if one of `problems` rejected that row. Returns undefined if
 * all rows are kept.
 */
function getKeptRowMask({ problems, firstRow, rows }: HookCall): boolean[] | undefined {
  const rejected = problems.filter(({ kept }) => kept === false)
  const kept = rejected.length ? new Array<boolean>(rows).fill(true) : undefined
  if (kept) for (const { row } of rejected) kept[(row as number) - firstRow] = false
  return kept
}

function createReturnTypeError(name: string, expected: string, call: HookCall, returned: unknown): CsvhiveError {
  const actual = Array.isArray(returned) ? 'an array' : typeof returned
  return new CsvhiveError('HOOK', `\`${name}\` must return ${expected} or nothing, but for ${describeCall(call)} it returned ${actual}.`)
}

function getValueStyles({ inputs, typeFlags }: HookPlan, schema: ZodType | undefined): ValueStyle[] {
  const cores = new Map((schema ? listZodColumns(schema) : []).map(([name, { baseType }]) => [name, baseType]))
  return inputs.map(({ name, type }, i) => {
    // List items are not scanned, so set every flag to select the widest representation.
    const flags = type.kind === 'list' ? -1 : typeFlags[i]
    return {
      int64: flags & (T.UNSAFE_INTEGER | T.BARE_EXPONENT) || cores.get(name) === 'bigint' ? 'bigint' : 'number',
      timestamps: type.kind === 'list' && cores.get(name) !== 'date' ? 'text' : 'precise-date',
    }
  })
}

/** Merges each of `batches` that has under `MIN_BATCH_ROWS` rows with adjacent ones, up to `BATCH_BYTES`. */
function mergeSmallBatches(batches: Batch[]): Batch[] {
  const groups: Batch[][] = []
  let [rows, bytes] = [0, Number.POSITIVE_INFINITY]
  for (const batch of batches) {
    const batchBytes = batches.length > 1 ? estimateBatchBytes(batch) : 0
    if (Math.min(rows, batch.rows) >= MIN_BATCH_ROWS || bytes + batchBytes > BATCH_BYTES) {
      groups.push([])
      rows = bytes = 0
    }
    groups[groups.length - 1].push(batch)
    rows += batch.rows
    bytes += batchBytes
  }
  return groups.map(joinBatches)
}
