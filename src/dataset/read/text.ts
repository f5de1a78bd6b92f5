import { Sink } from '../../columns/sink.ts'
import { releaseLease } from '../../executor/shared-pool.ts'
import { Printer } from '../../interop/text/printer.ts'
import type { TextFormat } from '../../interop/text/value-writers.ts'
import { releaseBatch, type Scan, scanBatches } from './scan.ts'
import type { PrintedText } from './tasks.ts'
import { countReaderThreads, mapOnThreads } from './threads.ts'

const TEXT_BYTES = 1 << 20

/** Yields the header and rows of `scan` as lines in `format`. Each buffer is valid only until the next is requested. */
export async function* scanToText(scan: Scan, format: TextFormat): AsyncGenerator<Uint8Array, void> {
  const sink = new Sink(2 * TEXT_BYTES)
  const printer = new Printer(scan.fields, format)
  printer.printHeader(sink)
  yield sink.getBytesFrom()
  const threadCount = countReaderThreads(scan, Number.POSITIVE_INFINITY)
  if (threadCount) return yield* printOnThreads(scan, format, threadCount)
  for await (const batch of scanBatches(scan)) {
    for (let from = 0; from < batch.rows; ) {
      from = printer.print(batch, from, sink.reset(), TEXT_BYTES)
      yield sink.getBytesFrom()
    }
    releaseBatch(batch)
  }
}

async function* printOnThreads(scan: Scan, format: TextFormat, threadCount: number): AsyncGenerator<Uint8Array, void> {
  for await (const { result, worker, number: taskIndex } of mapOnThreads(scan, threadCount, (worker, task, taskIndex) =>
    worker.run('print', task, taskIndex, format),
  )) {
    for (let printed: PrintedText | undefined = result; printed; ) {
      const nextPrinted: Promise<PrintedText> | undefined = printed.hasMore ? worker.run('printMore', taskIndex) : undefined
      yield printed.text
      releaseLease(printed.lease)
      printed = await nextPrinted
    }
  }
}
