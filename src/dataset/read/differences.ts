import { formatType, isSameType } from '../../columns/type-names.ts'
import type { Field } from '../../columns/types.ts'
import { quoteForMessage } from '../../error.ts'

/**
 * Describes how `actual` differs from `expected`, ignoring column order. Each `text` completes a sentence that starts with the file name.
 */
export function describeSchemaDifferences(expected: Field[], actual: Field[]): { name: string; text: string }[] {
  const actualTypes = new Map(actual.map(({ name, type }) => [name, type]))
  const expectedNames = new Set(expected.map(({ name }) => name))
  const changed = expected.flatMap(({ name, type }) => {
    const actualType = actualTypes.get(name)
    if (actualType && isSameType(type, actualType)) return []
    return [
      {
        name,
        text: actualType
          ? `has ${quoteForMessage(name)} as ${formatType(actualType)}, not ${formatType(type)}`
          : `has no column ${quoteForMessage(name)}`,
      },
    ]
  })
  const extra = actual
    .filter(({ name }) => !expectedNames.has(name))
    .map(({ name }) => ({ name, text: `has the extra column ${quoteForMessage(name)}` }))
  return [...changed, ...extra]
}
