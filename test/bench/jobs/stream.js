// Reads a dataset batch by batch and, given a path, writes it there as one file. Usage: stream.js ROOT [OUT]
import { openParquet, writeParquet } from 'csvhive'

const [root, to] = process.argv.slice(2)
const reader = await openParquet(root)
if (to) await writeParquet(reader.batches(), { to })
else {
  let rows = 0
  for await (const batch of reader.batches()) rows += batch.numRows
  if (rows !== reader.metadata.rows) throw new Error(`read ${rows} of ${reader.metadata.rows} rows`)
}
await reader.close()
