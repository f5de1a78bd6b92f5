import { asBuffer } from '../../columns/memory.ts'
import type { Sink } from '../../columns/sink.ts'
import type { Problem } from '../../csv/problem.ts'

/** Problems as JSON Lines. They are bytes in a reused buffer, so millions of problems do not grow the heap. */
export interface ProblemLines {
  json: Uint8Array
  count: number
  byKind: Map<string, number>
  /** Whether this batch of serialized problems reached its size limit, so that another batch may follow. */
  hasMore: boolean
}

/** The count of rows that contain only delimiters. They are reported as one problem at the end of the input. */
export interface EmptyRowCount {
  count: number
  first?: { source: string; line: number; record: string } | undefined
}

const MESSAGE_BYTES = 1 << 18

/** Writes `problems` to `sink` as JSON Lines, until the iterator ends or `MESSAGE_BYTES` have been written. */
export function writeProblems(problems: Iterator<Problem>, sink: Sink): ProblemLines {
  const byKind = new Map<string, number>()
  const start = sink.at
  let count = 0
  for (; sink.at - start < MESSAGE_BYTES; count++) {
    const { done, value } = problems.next()
    if (done) break
    const line = `${JSON.stringify(value)}\n`
    sink.reserve(line.length * 3)
    sink.at += asBuffer(sink.bytes).write(line, sink.at)
    byKind.set(value.kind, (byKind.get(value.kind) ?? 0) + 1)
  }
  return { json: sink.getBytesFrom(start), count, byKind, hasMore: sink.at - start >= MESSAGE_BYTES }
}

/** Parses the JSON Lines in `json`, and returns at most `max` problems. */
export function parseProblems(json: Uint8Array, max?: number): Problem[] {
  const lines = asBuffer(json).toString().split('\n', max)
  return lines.flatMap((line) => (line ? [JSON.parse(line) as Problem] : []))
}
