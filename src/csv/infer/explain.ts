import { isSameType } from '../../columns/type-names.ts'
import type { DataType } from '../../columns/types.ts'
import { quoteForMessage } from '../../error.ts'
import { decodeCurrency, hasCurrencySymbol, joinCurrencies, MIXED_CURRENCIES, NO_CURRENCY, scanAmount } from '../fields/amount.ts'
import { makeNumberScan } from '../fields/number.ts'
import * as T from '../fields/type-flags.ts'
import { makeProblem, type Problem } from '../problem.ts'
import { PLACEHOLDER } from '../records/words.ts'
import { type Ambiguity, getAmbiguity, getAmbiguousFlags } from './ambiguity.ts'
import { createEmptyProfile, type Example, listIrregularExamples, mergeProfile, type Profile } from './observations.ts'
import { type DelimiterObservations, resolveConversion } from './resolve.ts'

export const NO_VALUES = 'no values'

const AMBIGUITY_MESSAGES: Record<Ambiguity, { kind: string; cause: string; remedy: string }> = {
  marks: { kind: 'ambiguous-number', cause: 'has marks that the other fields do not settle', remedy: '`decimal` or `thousands`' },
  groups: { kind: 'ambiguous-number', cause: 'could be a code or a number in groups', remedy: '`thousands`' },
  foreignMark: {
    kind: 'ambiguous-number',
    cause: 'has another decimal mark than the other columns, and may be a list or a time',
    remedy: '`types`',
  },
  calendar: { kind: 'ambiguous-date', cause: 'has a year that may be of another calendar', remedy: '`types`' },
  order: { kind: 'ambiguous-date', cause: 'could have its day or its month first', remedy: '`dateFormat`, such as %d/%m/%Y' },
  century: { kind: 'ambiguous-date', cause: 'does not give its century', remedy: '`dateFormat`, such as %d/%m/%y' },
}

/**
 * Returns a message that explains why column `name` was inferred as `type`, or undefined if the type is declared or obvious. `parts`
 * summarizes the column's fields, with one entry per input delimiter. `formatLocation` formats the input line of an example field.
 */
export function explainType(
  name: string,
  parts: DelimiterObservations<Profile>[],
  type: DataType,
  formatLocation: (example: Example) => string,
): string | undefined {
  const [{ setting }] = parts
  if (setting.declared) return undefined
  const profile = mergePartProfiles(parts)
  if (profile.typeFlags === 0) return NO_VALUES
  const formatExample = (example: Example): string => `${quoteForMessage(example.value)} on ${formatLocation(example)}`
  const ambiguity = findFirstAmbiguity(parts)
  if (ambiguity) return `${formatExample(ambiguity.example)} ${ambiguity.cause}; set ${ambiguity.remedy}`

  const resolveTypeFromExamples = (examples: Example[]): DataType => {
    const typeFlags = examples.reduce((merged, example) => merged | example.typeFlags, 0)
    return resolveConversion({ ...profile, typeFlags, currency: mergeExampleCurrencies(examples) }, setting, false).type
  }
  const nonNullExamples = profile.examples.filter((example) => example.typeFlags !== T.NULL_WORD)
  const amountExplanation = explainAmounts(name, nonNullExamples, type, formatExample)
  if (amountExplanation) return amountExplanation
  const irregular = listIrregularExamples(profile)
  const typeWithoutIrregular = resolveTypeFromExamples(nonNullExamples.filter((example) => !irregular.includes(example)))
  if (
    irregular.length &&
    !profile.closed &&
    typeWithoutIrregular.kind !== 'string' &&
    irregular.every((example) => example.typeFlags === T.IRREGULAR)
  ) {
    const placeholders = irregular.filter(({ value }) => PLACEHOLDER.test(value)).map(({ value }) => quoteForMessage(value.trim()))
    const advice = placeholders.length ? `; for no value, list ${placeholders.join(', ')} in \`nullValues\`` : ''
    return `would be ${typeWithoutIrregular.kind} but for ${irregular.map(formatExample).join(', ')}${advice}`
  }
  const decisiveIndex = nonNullExamples.findIndex((_, i) => isSameType(resolveTypeFromExamples(nonNullExamples.slice(0, i + 1)), type))
  if (decisiveIndex < 0)
    return profile.typeFlags & T.NOT_FINITE && nonNullExamples[0]
      ? `${formatExample(nonNullExamples[0])} is a number only beside fields that have digits`
      : undefined
  const example = nonNullExamples[decisiveIndex]
  if (setting.isLabelColumn && example.typeFlags & T.TRAILING_ZERO)
    return `${formatExample(example)} would lose its last zero; for numbers, set \`types\``
  // No explanation is needed if the first value already had this type, unless that value looks like a narrower type.
  const isExpectedType = decisiveIndex === 0 && (type.kind === 'string' ? example.typeFlags === T.IRREGULAR : type.kind !== 'decimal')
  return isExpectedType ? undefined : formatExample(example)
}

function mergeExampleCurrencies(examples: Example[]): number {
  return examples.reduce((merged, { currency }) => joinCurrencies(merged, currency), NO_CURRENCY)
}

/**
 * Returns a message that explains the `type` of column `name` if all `nonNullExamples` are numbers and some are amounts such as $5, and
 * otherwise undefined. `formatExample` formats an example field and its location.
 */
function explainAmounts(
  name: string,
  nonNullExamples: Example[],
  type: DataType,
  formatExample: (example: Example) => string,
): string | undefined {
  const isAmount = ({ value }: Example): boolean => {
    const bytes = Buffer.from(value.trim())
    return scanAmount(makeNumberScan(), bytes, 0, bytes.length) && !/^[-+]?\.?\d+$/.test(value.trim())
  }
  const first =
    nonNullExamples.find((example) => example.typeFlags & T.IRREGULAR) ??
    nonNullExamples.find(({ currency }) => hasCurrencySymbol(currency))
  if (
    !first ||
    !nonNullExamples.every((example) => example.typeFlags & T.NUMBER && (!(example.typeFlags & T.IRREGULAR) || isAmount(example)))
  )
    return undefined
  if (type.kind !== 'string') return `amounts in ${decodeCurrency(first.currency)}, such as ${formatExample(first)}`
  const currencyExamples = nonNullExamples.filter(({ currency }) => hasCurrencySymbol(currency))
  const conflicting = currencyExamples.find((_, i) => mergeExampleCurrencies(currencyExamples.slice(0, i + 1)) === MIXED_CURRENCIES)
  if (conflicting) return `${formatExample(conflicting)} is in another currency than ${formatExample(currencyExamples[0])}`
  return `${formatExample(first)} is a number only if the column is declared as one: set \`types\` to ${quoteForMessage(`${name}=float64`)}`
}

function mergePartProfiles(parts: DelimiterObservations<Profile>[]): Profile {
  if (parts.length === 1) return parts[0].observations
  const merged = createEmptyProfile()
  const examples = parts.flatMap(({ observations }) => observations.examples).sort((a, b) => a.row - b.row)
  mergeProfile(merged, { ...createEmptyProfile(), examples })
  for (const { observations } of parts) mergeProfile(merged, { ...observations, examples: [] })
  return merged
}

/**
 * Returns why a column without a declared type stays text although its fields look like numbers or dates (01/02/2024 has two readings),
 * with the first such field. `parts` summarizes the column's fields, with one entry per input delimiter.
 */
function findFirstAmbiguity(
  parts: DelimiterObservations<Profile>[],
): ((typeof AMBIGUITY_MESSAGES)[Ambiguity] & { example: Example }) | undefined {
  if (
    parts.some(
      ({ observations, setting }) => setting.declared || observations.typeFlags & T.IRREGULAR || observations.currency === MIXED_CURRENCIES,
    )
  )
    return undefined
  for (const { observations, setting } of parts) {
    const ambiguity = getAmbiguity(observations, setting)
    if (!ambiguity) continue
    const ambiguousFlags = getAmbiguousFlags(observations, setting)
    const { examples } = observations
    return {
      ...AMBIGUITY_MESSAGES[ambiguity],
      example: examples.find(({ typeFlags }) => typeFlags & (ambiguousFlags & T.SHORT_YEAR || ambiguousFlags)) ?? examples[0],
    }
  }
  return undefined
}

/**
 * Returns the problem of `column`, if any, that is known only after all input is read: a number or date with two readings or, if `type` is
 * a timestamp, a local time that the time zone skips or repeats. `parts` summarizes the column's fields, with one entry per input
 * delimiter.
 */
export function findColumnProblems(column: string, parts: DelimiterObservations<Profile>[], type: DataType): Problem[] {
  const ambiguity = findFirstAmbiguity(parts)
  if (ambiguity)
    return [
      createExampleProblem(
        ambiguity.example,
        ambiguity.kind,
        column,
        `a spelling with one meaning (the column is text until you set ${ambiguity.remedy})`,
      ),
    ]
  const clockChangeExample = mergePartProfiles(parts).examples.find((example) => example.typeFlags & T.OFFSET_TRANSITION)
  if (!clockChangeExample || type.kind !== 'timestamp') return []
  return [
    createExampleProblem(
      clockChangeExample,
      'clock-change',
      column,
      'a time that `timeZone` has exactly once (others take the offset from before the change)',
    ),
  ]
}

/**
 * Returns the problem for a `column` that does not match the date format `pattern`. It cites the first non-date example field in `parts`,
 * the summaries of the column's fields.
 */
export function findUnmatchedFormatProblems(column: string, parts: DelimiterObservations<Profile>[], pattern: string): Problem[] {
  const nonNullExamples = mergePartProfiles(parts).examples.filter(({ typeFlags }) => typeFlags !== T.NULL_WORD)
  const example = nonNullExamples.find(({ typeFlags }) => !(typeFlags & (T.DATE | T.DIGIT_DATE))) ?? nonNullExamples.at(-1)
  return example ? [createExampleProblem(example, 'date-format', column, `a date as \`dateFormat\` gives it, ${pattern}`)] : []
}

function createExampleProblem({ source, line, row, value }: Example, kind: string, column: string, isExpectedType: string): Problem {
  return makeProblem(kind, source, { line, row, column, expected: isExpectedType, actual: value })
}
