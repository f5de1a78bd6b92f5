// A hook for the command: csvhive build samples/trips.csv out/paid --process samples/hook.mjs

export const outputTypes = { total: 'decimal(8,2)' }

export default function addTotals(trips, { report }) {
  for (const trip of trips)
    if (trip.fare < 0) report({ kind: 'refund', row: trip, column: 'fare', expected: 'a charge', actual: trip.fare })
  return trips.filter((trip) => trip.fare >= 0).map((trip) => ({ ...trip, total: (trip.fare + (trip.tip ?? 0)).toFixed(2) }))
}
