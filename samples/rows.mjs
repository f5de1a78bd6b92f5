// Checks rows with zod, adds a column in a hook and partitions by it. Usage: node samples/rows.mjs [folder]
import { join } from 'node:path'
import { buildDataset } from 'csvhive'
import * as z from 'zod'

const schema = z.object({
  pickup_at: z.date(),
  fare: z.number().positive('a fare above zero'),
  tip: z.number().default(0),
})

const { rows, problems } = await buildDataset(new URL('trips.csv', import.meta.url), join(process.argv[2] ?? 'out', 'trips-by-month'), {
  schema,
  process: (trips) => trips.map((trip) => ({ ...trip, month: trip.pickup_at.toISOString().slice(0, 7) })),
  partitionBy: 'month',
  ifExists: 'overwrite',
})
console.log(`${rows} trips kept; ${problems.count} left out, and listed in ${problems.file}`)
