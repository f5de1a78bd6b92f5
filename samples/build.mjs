// Builds both sample files with no hook. Usage: node samples/build.mjs [folder]
import { join } from 'node:path'
import { buildDataset } from 'csvhive'

const folder = process.argv[2] ?? 'out'

const trips = await buildDataset(new URL('trips.csv', import.meta.url), join(folder, 'trips'), { chunkSize: 100, ifExists: 'overwrite' })
console.log(`${trips.rows} trips in ${trips.chunks.length} chunks`)

// The title, the semicolons, the decimal commas and the day-first dates need no options.
const orders = await buildDataset(new URL('messy.csv', import.meta.url), join(folder, 'orders'), {
  cleanNames: true,
  ifExists: 'overwrite',
})
console.table(orders.columns)
console.table(orders.problems.first, ['kind', 'line', 'record'])
