import { setImmediate } from 'node:timers/promises'
import { tableFromArrays } from 'apache-arrow'
import { computeWeight, passesFilter } from './hook-rules.js'

const getIds = (table) => Array.from(table.getChild('id'), (id) => (id === null ? null : Number(id)))

/** Arrow has no filter kernel, so this concatenates the slices of consecutive rows that pass. */
function filterTable(table, hook) {
  const mask = getIds(table).map((id) => passesFilter(id, hook))
  const slices = []
  for (let startIndex = mask.indexOf(true); startIndex >= 0; ) {
    const droppedIndex = mask.indexOf(false, startIndex)
    const endIndex = droppedIndex < 0 ? mask.length : droppedIndex
    slices.push(table.slice(startIndex, endIndex))
    startIndex = mask.indexOf(true, endIndex)
  }
  return slices.length ? slices[0].concat(...slices.slice(1)) : table.slice(0, 0)
}

const OPERATIONS = {
  identity: (table) => table,
  filter: filterTable,
  'add-column': (table, hook) =>
    table.assign(tableFromArrays({ weight: Float64Array.from(getIds(table), (id) => computeWeight(id, hook)) })),
}

/** Returns the `processTable` function for the description `hook`. */
export function createHook(hook) {
  const processTable = (table) => OPERATIONS[hook.operation](table, hook)
  return hook.isAsync ? (table) => setImmediate(table).then(processTable) : processTable
}
