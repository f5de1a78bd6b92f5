import { setImmediate } from 'node:timers/promises'
import { computeWeight, passesFilter } from './hook-rules.js'

const OPERATIONS = {
  identity: (rows) => rows,
  filter: (rows, hook) => rows.filter(({ id }) => passesFilter(id, hook)),
  'add-column': (rows, hook) =>
    rows.map((row) => ({ ...row, weight: computeWeight(row.id, hook), created_ms: row.created_at?.getTime() ?? null })),
}

/** Returns the `process` function for the description `hook`. It throws if a timestamp is not a Date. */
export function createHook(hook) {
  const processRows = (rows) => {
    const invalidRow = rows.find((row) => row.created_at !== null && !(row.created_at instanceof Date))
    if (invalidRow) throw new TypeError(`Expected a Date in created_at for id ${invalidRow.id}, got ${typeof invalidRow.created_at}.`)
    return OPERATIONS[hook.operation](rows, hook)
  }
  return hook.isAsync ? (rows) => setImmediate(rows).then(processRows) : processRows
}
