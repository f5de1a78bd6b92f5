// A build without its parsing: start, read, compress, write and sync, on every core. Usage: floor.js IN OUT PAGES RATIO
// PAGES is uncompressed Parquet made from the start of IN, and stands in for the output. RATIO is its size divided by that of its CSV text.
import { fsyncSync, openSync, readFileSync, readSync, statSync, writeSync } from 'node:fs'
import { availableParallelism } from 'node:os'
import { isMainThread, Worker, workerData } from 'node:worker_threads'

const [SPLIT_BYTES, PAGE_BYTES] = [1 << 22, 1 << 18]

async function runThread({ thread, threads, input, out, pagesPath, ratio }) {
  const { compressSync } = await import('snappy')
  const [inputFile, outputFile, text, sample] = [
    openSync(input),
    openSync(`${out}-${thread}`, 'w'),
    Buffer.alloc(SPLIT_BYTES),
    readFileSync(pagesPath),
  ]
  const pages = Array.from({ length: Math.ceil(sample.length / PAGE_BYTES) }, (_, i) =>
    sample.subarray(i * PAGE_BYTES, (i + 1) * PAGE_BYTES),
  )
  // As in a build, a page that compression barely shrinks is written uncompressed.
  const incompressiblePages = new Set()
  for (
    let offset = thread * SPLIT_BYTES, remainingBytes = 0, pageIndex = 0;
    offset < statSync(input).size;
    offset += threads * SPLIT_BYTES
  ) {
    for (remainingBytes += readSync(inputFile, text, 0, SPLIT_BYTES, offset) * ratio; remainingBytes > 0; pageIndex++) {
      const page = pages[pageIndex % pages.length]
      const body = incompressiblePages.has(page) ? page : compressSync(page)
      if (body.length > page.length * 0.9) incompressiblePages.add(page)
      writeSync(outputFile, body)
      remainingBytes -= page.length
    }
  }
  fsyncSync(outputFile)
}

if (isMainThread) {
  const [input, out, pagesPath, ratio] = process.argv.slice(2)
  const threads = availableParallelism()
  for (let thread = 0; thread < threads; thread++)
    new Worker(new URL(import.meta.url), { workerData: { thread, threads, input, out, pagesPath, ratio: Number(ratio) } })
} else await runThread(workerData)
