import { formatType } from '../../columns/type-names.ts'
import { type Field, getItemType } from '../../columns/types.ts'
import type { InferenceState } from '../../csv/batch-reader.ts'
import { hasCurrencySymbol } from '../../csv/fields/amount.ts'
import type { Conversion } from '../../csv/fields/convert.ts'
import * as T from '../../csv/fields/type-flags.ts'
import { dependsOnLaterInput, getAmbiguity } from '../../csv/infer/ambiguity.ts'
import { ALL_NULL, computeConversionId, isConversionCompatible } from '../../csv/infer/conversion-id.ts'
import { describeSpelling } from '../../csv/infer/describe-spelling.ts'
import { explainType, findColumnProblems, findUnmatchedFormatProblems } from '../../csv/infer/explain.ts'
import { createEmptyProfile, mergeProfile, type Profile, packObservations } from '../../csv/infer/observations.ts'
import { type DelimiterObservations, resolveFinalConversions } from '../../csv/infer/resolve.ts'
import { createInferenceContexts } from '../../csv/infer/setting.ts'
import type { TablePlan } from '../../csv/plan.ts'
import { makeProblem, type Problem } from '../../csv/problem.ts'
import type { Spelling } from '../../csv/spelling.ts'
import type { Plan } from '../plan/plan.ts'
import type { ColumnInfo } from '../result.ts'
import type { SplitResult } from '../split/convert-split.ts'

/** The type inference state of one column: statistics of the values read so far, and the ids of the rules that they were parsed with. */
export interface ColumnState {
  profile: Profile
  conversionIds: number[]
}

/** The type inference state of every column, indexed by CSV delimiter (inputs may use different ones), then by column. */
export type TableState = ColumnState[][]

/** Why a column has its inferred type (`reason`), and the text format that its values were parsed with (`spelling`). */
export type TypeChoice = Pick<ColumnInfo, 'reason' | 'spelling'>

/** The final type of each column, and the rules for parsing its text as that type. */
export interface FinalTypes {
  /** The rule for parsing each column's text as its final type, indexed by CSV delimiter, then by column. */
  conversions: Conversion[][]
  conversionIds: number[][]
  fields: Field[]
  typeFlags: number[]
  /** For each column, whether any field has a currency sign. */
  hasCurrency: boolean[]
  /** The indexes of the columns in the output schema: all except trailing optional columns that contain only nulls. */
  keptColumns: number[]
  /** The indexes of the columns that must be converted again, because some values were parsed incompatibly with the final type. */
  staleColumns: number[]
  choices: Map<string, TypeChoice>
  /** The names of the columns whose values have several possible readings, such as `01/02/2024` (day or month first) or `1.250`. */
  ambiguousNames: string[]
  problems: Problem[]
}

/**
 * Returns the initial type inference state of each of `columns` for each of `delimiters`. The value statistics start empty, or as a copy of
 * those in `frozen`, which were collected by reading the input in advance.
 */
export function createTableState({ columns, delimiters, frozen }: Plan): TableState {
  return delimiters.map((_, delimiterIndex) =>
    columns.map((_, i) => ({
      profile: frozen ? structuredClone(frozen.profiles[delimiterIndex][i]) : createEmptyProfile(),
      conversionIds: [],
    })),
  )
}

/** Packs the per-column value statistics in `states` into the form that is sent to a worker for type inference. */
export function packInferenceState(states: ColumnState[]): InferenceState {
  return { observations: packObservations(states.map(({ profile }) => profile)) }
}

/**
 * Merges a worker's result into the per-column type inference `states`: its value statistics (`profiles`), and the ids of the rules that
 * the `requested` columns of `slices` were parsed with. Returns the indexes of the columns that may have changed.
 */
export function mergeSplitResult(
  states: ColumnState[],
  { profiles, slices, requested }: Pick<SplitResult, 'profiles' | 'slices' | 'requested'>,
): Set<number> {
  const changed = new Set(profiles.filter(([column, profile]) => mergeProfile(states[column].profile, profile)).map(([column]) => column))
  for (const { conversionIds } of slices) {
    for (const [i, column] of requested.entries()) {
      if (states[column].conversionIds.includes(conversionIds[i])) continue
      states[column].conversionIds.push(conversionIds[i])
      changed.add(column)
    }
  }
  return changed
}

/**
 * Returns true if more input may change how a column of `plan` with a declared type is parsed, such as its decimal separator or day-month
 * order. `states` has the statistics of the values read so far.
 */
export function hasUnresolvedDeclaredColumn(plan: TablePlan, states: TableState): boolean {
  return (
    plan.delimiters.length > 1 ||
    getObservationsByColumn(plan, states).some(([{ observations, setting }]) => dependsOnLaterInput(observations, setting))
  )
}

/**
 * Returns the value statistics in `states`, each with its type inference settings from `plan`, indexed by column, then by CSV delimiter.
 */
function getObservationsByColumn(plan: TablePlan, states: TableState): DelimiterObservations<Profile>[][] {
  // If other columns have decimal commas, `1.250` may mean 1250. Other columns' dates may also resolve the date order.
  const getFormatFlags = (typeFlags: number): number =>
    typeFlags & T.IRREGULAR ? 0 : typeFlags & (typeFlags & (T.NUMBER | T.SHORT_YEAR) ? T.DECIMAL_SEPARATORS | T.GROUPED : T.ORDERS)
  const combineFormatFlags = (columns: ColumnState[]): number =>
    columns.reduce((flags, { profile }) => flags | getFormatFlags(profile.typeFlags), 0)
  const settings = plan.delimiters.map((delimiter, i) => createInferenceContexts(plan, delimiter, combineFormatFlags(states[i])))
  return plan.columns.map((_, column) =>
    states.map((columnStates, i) => ({ observations: columnStates[column].profile, setting: settings[i][column] })),
  )
}

/**
 * Chooses the final type of each column of `plan` from the value statistics in `states`, and finds the columns that were already parsed
 * incompatibly with that type.
 */
export function resolveFinalTypes(plan: Plan, states: TableState): FinalTypes {
  const { columns, delimiters, sources } = plan
  const observationsByColumn = getObservationsByColumn(plan, states)
  const typeFlags = observationsByColumn.map((byDelimiter) =>
    byDelimiter.reduce((flags, { observations }) => flags | observations.typeFlags, 0),
  )
  const conversionsByColumn = observationsByColumn.map(resolveFinalConversions)
  const fields = columns.map(({ name }, i) => ({ name, type: conversionsByColumn[i][0].type }))
  const conversions = states.map((_, delimiterIndex) => conversionsByColumn.map((byDelimiter) => byDelimiter[delimiterIndex]))
  const conversionIds = conversions.map((columnConversions, delimiterIndex) =>
    columnConversions.map((conversion, i) =>
      computeConversionId(conversion, observationsByColumn[i][delimiterIndex].observations.typeFlags, columns[i].declared !== undefined),
    ),
  )
  const isAllNull = (i: number): boolean =>
    columns[i].declared
      ? states.every((columnStates) => columnStates[i].conversionIds.every((conversionId) => conversionId === ALL_NULL))
      : typeFlags[i] === 0
  const lastKeptIndex = columns.findLastIndex(({ optional }, i) => optional && !isAllNull(i))
  const kept = [...columns.keys()].filter((i) => !columns[i].optional || i <= lastKeptIndex)
  const formatLocation = ({ source, line }: { source: string; line: number }): string =>
    `line ${line}${sources.length > 1 ? ` of ${source}` : ''}`
  const getTypeChoice = (i: number): TypeChoice => ({
    reason: explainType(columns[i].name, observationsByColumn[i], fields[i].type, formatLocation),
    spelling: describeSpelling(columns[i], fields[i].type, observationsByColumn[i], delimiters),
  })
  return {
    conversions,
    conversionIds,
    fields,
    typeFlags,
    hasCurrency: observationsByColumn.map((byDelimiter) =>
      byDelimiter.some(({ observations }) => hasCurrencySymbol(observations.currency)),
    ),
    keptColumns: kept,
    staleColumns: kept.filter((i) =>
      states.some(
        (columnStates, delimiterIndex) =>
          !columnStates[i].conversionIds.every((conversionId) => isConversionCompatible(conversionId, conversionIds[delimiterIndex][i])),
      ),
    ),
    ambiguousNames: kept
      .filter((i) => observationsByColumn[i].some(({ observations, setting }) => getAmbiguity(observations, setting)))
      .map((i) => columns[i].name),
    choices: new Map(kept.map((i) => [columns[i].name, getTypeChoice(i)])),
    problems: [
      ...kept.flatMap((i) => findColumnProblems(columns[i].name, observationsByColumn[i], fields[i].type)),
      ...findUnusedFormatProblems(plan, observationsByColumn, fields),
    ],
  }
}

/** Returns a problem for each `dateFormat` that produced no temporal column, since such a format is probably wrong. */
function findUnusedFormatProblems(
  { columns, sources, dateFormat }: Plan,
  observationsByColumn: DelimiterObservations<Profile>[][],
  fields: Field[],
): Problem[] {
  const isTemporal = ({ type }: Field): boolean => ['date', 'timestamp'].includes(getItemType(type).kind)
  if (typeof dateFormat === 'string') {
    const hasValues = observationsByColumn.some((byDelimiter) => byDelimiter.some(({ observations }) => observations.typeFlags !== 0))
    const expected = `a column of dates as \`dateFormat\` gives them, ${dateFormat}`
    return fields.some(isTemporal) || !hasValues ? [] : [makeProblem('date-format', sources[0].name, { expected, actual: 'none' })]
  }
  return columns.flatMap(({ name, declared, fieldOptions: { dateFormat: pattern } }, i) =>
    pattern && !declared && !isTemporal(fields[i]) ? findUnmatchedFormatProblems(name, observationsByColumn[i], pattern) : [],
  )
}

/**
 * Returns the description of a column for a build's result: its name, type and count of `nulls`, and, if set, the `reason` for the type and
 * the text format of its values (`spelling`).
 */
export function describeColumn({ name, type }: Field, nulls: number, { reason, spelling }: TypeChoice = {}): ColumnInfo {
  return { name, type: formatType(type), nulls, ...(reason !== undefined && { reason }), ...(spelling && { spelling }) }
}

/** Returns the text format (such as decimal separator or day-month order) of each column in `choices`, by column name. */
export function collectSpellings(choices: Map<string, TypeChoice>): Map<string, Spelling> {
  return new Map(Array.from(choices, ([name, { spelling = {} }]) => [name, spelling]))
}
