import { parseType } from '../../columns/type-names.ts'
import { isNumber, STRING } from '../../columns/types.ts'
import { cleanName, makeNamesUnique } from '../../csv/detect/names.ts'
import type { ColumnPlan } from '../../csv/plan.ts'
import { makeProblem, type Problem } from '../../csv/problem.ts'
import { quoteForMessage } from '../../error.ts'
import type { Sniffed } from '../../options/sniffed.ts'

type Entry = Sniffed['columns'][number]
/** A column to match with a schema entry. `input` is its name in the input file, before the `rename` and `cleanNames` options apply. */
type Column = Pick<ColumnPlan, 'name' | 'role' | 'optional'> & { input: string }

/**
 * Returns, for each of a schema's `entries`, the element of `columns` with a matching name, or undefined. If `problems` is defined, an
 * entry whose name the input lacks may match the column at the same position, which is reported in `problems`.
 */
export function matchSchemaColumns<T extends Column>(entries: Entry[], columns: T[], problems: Problem[] | undefined): (T | undefined)[] {
  const matches: (T | undefined)[] = entries.map(() => undefined)
  const unmatched = new Set(columns)
  const cleanNames = makeNamesUnique(
    columns.map(({ input }) => cleanName(input)),
    [],
  )
  const rules: [getEntryKey: (entry: Entry) => string | undefined, getColumnKey: (column: T, index: number) => string][] = [
    [({ inputName }) => inputName, ({ input }) => input],
    [({ name }) => name, ({ name }) => name],
    [({ name, inputName = name }) => cleanName(String(inputName)), (_, index) => cleanNames[index]],
  ]
  for (const [getEntryKey, getColumnKey] of rules) {
    const byKey = new Map(columns.map((column, index) => [getColumnKey(column, index).toLowerCase(), column]))
    for (const [i, entry] of entries.entries()) {
      const column = matches[i] ? undefined : byKey.get(String(getEntryKey(entry) ?? '').toLowerCase())
      if (column && unmatched.delete(column)) matches[i] = column
    }
  }
  const inputColumns = columns.filter(({ role }) => role === 'data')
  const hasSameLayout =
    entries.length >= inputColumns.filter(({ optional }) => !optional).length &&
    matches.every((column, i) => (column ? column.role !== 'data' || column === inputColumns[i] : unmatched.has(inputColumns[i])))
  if (!problems || !hasSameLayout) return matches
  // An unnamed input column can only match by position, so it does not count as renamed.
  const renamed = [...entries.keys()].filter((i) => !matches[i] && inputColumns[i].input !== `column_${i + 1}`)
  // If two renamed columns were swapped, only their types could show it, so the types must differ.
  if (new Set(renamed.map((i) => getTypeFamily(entries[i]))).size < renamed.length) return matches
  for (const i of renamed) {
    const actual = `${quoteForMessage(inputColumns[i].input)} in its position, and read that. Confirm it with \`rename\``
    problems.push(makeProblem('renamed-column', '', { expected: `the column ${quoteForMessage(entries[i].name)} of \`schema\``, actual }))
  }
  return matches.map((column, i) => column ?? inputColumns[i])
}

function getTypeFamily({ type: name }: Entry): string {
  const type = parseType(String(name)) ?? STRING
  return isNumber(type) ? 'number' : type.kind === 'timestamp' ? 'date' : type.kind
}
