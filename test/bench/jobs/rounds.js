// Builds in rounds in one process, as a server would, and prints the memory that it then keeps. Usage: rounds.js IN OUT ROUNDS CONCURRENCY
import { createReadStream } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { buildDataset } from 'csvhive'

const [input, out, rounds, concurrency] = process.argv.slice(2)
const start = performance.now()
for (let round = 0; round < rounds; round++)
  await Promise.all(
    Array.from({ length: concurrency }, (_, i) => buildDataset(i % 2 ? createReadStream(input) : input, join(out, `${round}-${i}`))),
  )
const seconds = (performance.now() - start) / 1000
await sleep(3000)
console.log(JSON.stringify({ seconds, kept: process.memoryUsage.rss() }))
