// Adds a column to each chunk's Arrow table, with no object for a row. Usage: node samples/arrow.mjs [folder]
import { join } from 'node:path'
import { tableFromArrays } from 'apache-arrow'
import { buildDataset } from 'csvhive'

const { rows, columns } = await buildDataset(new URL('trips.csv', import.meta.url), join(process.argv[2] ?? 'out', 'trip-rates'), {
  columns: ['trip_id', 'distance_km', 'fare'],
  processTable(table) {
    // toArray() ignores nulls, which these two columns do not have.
    const [fares, distances] = ['fare', 'distance_km'].map((name) => table.getChild(name).toArray())
    return table.assign(tableFromArrays({ fare_per_km: fares.map((fare, i) => fare / distances[i]) }))
  },
  ifExists: 'overwrite',
})
console.log(`${rows} trips with ${columns.map(({ name }) => name).join(', ')}`)
