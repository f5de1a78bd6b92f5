import { createHash } from 'node:crypto'

/** A hook that does real work: it adds a digest of each row. */
export default function addDigests(rows) {
  for (const row of rows) row.digest = createHash('sha256').update(JSON.stringify(row)).digest('hex').slice(0, 16)
}
