import { CsvhiveError, quoteForMessage } from '../error.ts'

const isIntegerLike = (name: string): boolean => /^(0|[1-9]\d{0,9})$/.test(name)

/**
 * Returns `keys` with integer-like names moved back to their position in `inputNames`. JavaScript objects list keys such as "2021" first,
 * regardless of insertion order.
 */
export function restoreColumnOrder(keys: string[], inputNames: string[]): string[] {
  const integerNames = new Set(inputNames.filter((name) => isIntegerLike(name) && keys.includes(name)))
  const names = keys.filter((name) => !integerNames.has(name))
  for (const name of integerNames) {
    const inputIndex = inputNames.indexOf(name)
    const previousName = inputNames.findLast((input, i) => i < inputIndex && names.includes(input))
    const anchorName = previousName ?? inputNames.find((input, i) => i > inputIndex && names.includes(input))
    const anchorIndex = anchorName === undefined ? inputIndex : names.indexOf(anchorName)
    names.splice(previousName === undefined ? anchorIndex : anchorIndex + 1, 0, name)
  }
  return names
}

/** Throws a SCHEMA error if two of `names` are equal ignoring case, because SQL engines would treat them as one column. */
export function checkUniqueNames(names: string[]): void {
  const seen = new Map<string, string>()
  for (const name of names) {
    const duplicate = seen.get(name.toLowerCase())
    if (duplicate !== undefined) {
      const reason = duplicate === name ? 'have the same name' : 'differ only by case, which most readers ignore'
      throw new CsvhiveError(
        'SCHEMA',
        `The columns ${quoteForMessage(duplicate)} and ${quoteForMessage(name)} ${reason}. Rename one of them.`,
      )
    }
    seen.set(name.toLowerCase(), name)
  }
}
