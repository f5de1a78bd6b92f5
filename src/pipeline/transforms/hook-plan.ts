import { formatType } from '../../columns/type-names.ts'
import type { Field } from '../../columns/types.ts'
import { STRING } from '../../columns/types.ts'
import type { ColumnPlan } from '../../csv/plan.ts'
import type { ChunkSpan } from '../../dataset/commit/write-footers.ts'
import { excludePartitionFields, parseKey, resolvePartitionKeys } from '../../dataset/partition-keys.ts'
import { CsvhiveError } from '../../error.ts'
import type { OutputSchema } from '../../interop/output-schema.ts'
import type { BuildSettings } from '../../options/build-options.ts'
import { parseDeclaredTypes } from '../../options/writing.ts'
import { isZodSchema } from '../../options/zod-schema.ts'
import type { HookState } from '../checkpoint.ts'
import type { StagedOutput } from '../commit/commit.ts'
import { checkAmbiguities, checkComplete, checkDeclared, checkZones, fitOutput } from '../hooks/fit-output.ts'
import type { HookPlan } from '../hooks/hook.ts'
import { createOutputSchema } from '../hooks/hook.ts'
import type { FinalTypes, TableState } from '../inference/column-types.ts'
import { collectSpellings } from '../inference/column-types.ts'
import { scanTypes } from '../inference/scan.ts'
import type { Job } from '../job.ts'
import { sendPlan } from '../job.ts'
import type { Plan } from '../plan/plan.ts'
import type { PipelineSettings } from '../route.ts'
import { findFailingRows } from './failing-rows.ts'

/** Returns true if the whole input must be read to infer the column types before any row is passed to the user's callback. */
export function needsFullScan({ plan, executor }: Job, { options }: PipelineSettings): boolean {
  const needsWholeInput = (column: ColumnPlan): boolean => !column.declared || column.optional || needsFullColumnScan(column, options)
  // A cluster reads all of the input to split it, and its tasks could not complete a scan later.
  return executor.isRemote || plan.columns.some((column) => column.role === 'data' && needsWholeInput(column))
}

/**
 * Reads the input of `job` to infer the types of the columns passed to the user's callback in `settings`. Reads all of it if
 * `needsFullScan` returns true, otherwise as little as possible.
 */
export function scanForHook(job: Job, settings: PipelineSettings): Promise<TableState> {
  const isFull = needsFullScan(job, settings)
  return scanTypes(job, () => isFull)
}

/** Returns true if rows that fail the zod `schema` are left out of the output, and so must not affect type inference. */
export function rejectsSchemaFailures({ plan }: Job, { options: { schema } }: PipelineSettings): boolean {
  return plan.rejects && schema !== undefined && isZodSchema(schema)
}

/**
 * Finds the rows of `job` that fail the zod schema in `settings`, and returns true if they affected the type statistics `states`. If so,
 * later reads treat those rows as empty. A cluster task sees only part of the input, so it always treats them as empty.
 */
export async function excludeSchemaFailures(job: Job, settings: PipelineSettings, states: TableState): Promise<boolean> {
  const createHookPlan = (types: FinalTypes): HookPlan =>
    planHook(types, job.plan, { ...settings, existingFields: undefined, evolving: undefined })
  const { failing, affectsTypes } = await findFailingRows(
    job,
    states,
    createHookPlan,
    settings.loadArrow,
    settings.options.schema as object,
  )
  if (!affectsTypes && job.range.isWholeInput) return false
  job.plan.failing = failing
  await sendPlan(job)
  return affectsTypes
}

/**
 * Returns the dataset's fields: the existing schema in `hookPlan` if it has one, otherwise those of `output`, the schema of the rows that
 * the user's callback has returned so far.
 */
export function getOutputFields(output: OutputSchema, hookPlan: HookPlan): Field[] {
  return hookPlan.stored ?? addMissingKeyFields(output.fields, hookPlan)
}

/**
 * Returns the schema and row counts of the files written from the rows that the user's callback returned. Throws if `hook`, the callback's
 * final output schema and validation result, is invalid for `settings`.
 */
export function describeHookOutput(
  plan: Plan,
  settings: PipelineSettings,
  types: FinalTypes,
  hook: HookState | undefined,
  chunks: ChunkSpan[],
): StagedOutput {
  const { firstFault, anyPassed } = hook?.validation ?? {}
  if (firstFault && !anyPassed && !plan.rejects)
    throw new CsvhiveError('SCHEMA', `\`schema\` rejects every row. The first is in ${firstFault}.`)
  const hookPlan = planHook(types, plan, settings)
  const output = createOutputSchema(hookPlan)
  if (hook) output.restore(hook.schema)
  if (settings.existingFields) checkComplete(output, settings.existingFields, 'outputTypes')
  const fields = getOutputFields(output, hookPlan)
  const keys = resolvePartitionKeys(settings.partitionLayout.keys, fields)
  // A reason describes the input, so it applies only to a column whose type kind the hook did not change.
  const kinds = new Map(hookPlan.inputs.map(({ name, type }) => [name, type.kind]))
  const choices = new Map(
    fields.filter(({ name, type }) => kinds.get(name) === type.kind).map(({ name }) => [name, types.choices.get(name) ?? {}]),
  )
  const declaredNames = new Set([...hookPlan.declared.keys(), ...plan.columns.filter(({ declared }) => declared).map(({ name }) => name)])
  const inferred = new Set(fields.map(({ name }) => name).filter((name) => !declaredNames.has(name)))

  return {
    written: excludePartitionFields(fields, keys),
    dropped: new Set(),
    fields,
    inferred,
    supplied: output.supplied,
    chunks,
    choices,
    spellings: collectSpellings(types.choices),
    keys,
  }
}

/** Returns true if the `process` callback or a zod `schema` is set, both of which need each row as a JavaScript object. */
export const usesRows = ({ process, schema }: BuildSettings): boolean =>
  process !== undefined || (schema !== undefined && isZodSchema(schema))

/**
 * Returns true if all values of a column must be read despite its `declared` type: to choose between date and timestamp (`anyDateTime`), or
 * between number and bigint for an int64 column in row objects.
 */
function needsFullColumnScan({ declared, anyDateTime }: ColumnPlan, options: BuildSettings): boolean {
  return Boolean(anyDateTime) || (usesRows(options) && declared !== undefined && formatType(declared).includes('int64'))
}

/**
 * Returns the settings for calling the user's callback on input columns of the final `types`. Throws if `types` or the `outputTypes` option
 * conflicts with the existing dataset.
 */
export function planHook(
  types: FinalTypes,
  { failing }: Plan,
  { options, existingFields, evolving, partitionLayout }: PipelineSettings,
): HookPlan {
  const inputs = types.keptColumns.map((i) => types.fields[i])
  const declared = parseDeclaredTypes(options.outputTypes)
  checkAmbiguities(types.ambiguousNames, existingFields ?? evolving?.fields)
  checkDeclared(declared, existingFields)
  checkZones(inputs, declared, existingFields ?? evolving?.fields)
  const { expressions: keys, chunkColumn } = partitionLayout.keys
  return {
    inputs,
    typeFlags: types.keptColumns.map((i) => types.typeFlags[i]),
    declared,
    stored: existingFields,
    evolving,
    failing,
    keys,
    chunkColumn,
  }
}

/**
 * Returns `fields` plus a string field for each partition key in `keys` that it lacks. A key column that the user's callback would add is
 * missing if the input has no rows.
 */
function addMissingKeyFields(fields: Field[], { keys, chunkColumn }: HookPlan): Field[] {
  const hasField = (key: string): boolean => fields.some(({ name }) => name.toLowerCase() === key.toLowerCase())
  const missingNames = new Set(keys.map((key) => parseKey(key, hasField).name).filter((name) => !hasField(name)))
  return fitOutput([...fields, ...Array.from(missingNames, (name) => ({ name, type: STRING }))], undefined, chunkColumn)
}
