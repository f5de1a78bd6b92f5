// Drives a build of a huge sparse file, with an engine that returns mock responses. Usage: driver.js SAMPLE_CSV OUT TASKS
import { execFileSync } from 'node:child_process'
import { closeSync, mkdirSync, openSync, readFileSync, readSync, writeFileSync, writeSync } from 'node:fs'
import { join } from 'node:path'
import { setImmediate } from 'node:timers/promises'
import { buildDataset } from 'csvhive'
import { createCliCommand } from '../tools.js'

const [sample, root, tasks] = process.argv.slice(2)
const [TASK_BYTES, ROW_BYTES, CHUNK_ROWS] = [1e8, 92, 1e6]
const [input, size, text] = [`${root}.csv`, tasks * TASK_BYTES, Buffer.alloc(1 << 22)]
readSync(openSync(sample), text)
const lines = text.subarray(0, text.lastIndexOf('\n') + 1)
const file = openSync(input, 'w')
for (const offset of [0, size - lines.length]) writeSync(file, lines, 0, lines.length, offset)
closeSync(file)

let [states, totalRows] = [undefined, 0]
const mockTasks = {
  scan({ sources, start, endOffset }, line) {
    // One real task supplies `states`, so that each mock response has a realistic size.
    const [program, ...args] = createCliCommand('task')
    states ??= JSON.parse(execFileSync(program, args, { input: JSON.stringify({ ...line, task: { ...line.task, endOffset: 1 << 20 } }) }))
      .value.states
    const first = typeof start === 'number' ? { source: 0, offset: start, boundary: start, line: 0, afterGap: false, rows: 0 } : start
    const boundaries = [1, 2, 3, 4].map((quarter) => {
      const offset = first.offset + Math.floor((((endOffset ?? sources[0].file.end) - first.offset) * quarter) / 4)
      const rows = Math.floor((offset - first.offset) / ROW_BYTES)
      return { ...first, source: quarter === 4 && !endOffset ? 1 : 0, offset, boundary: offset, line: first.line + rows, rows }
    })
    totalRows += boundaries[3].rows
    return {
      start: first,
      boundaries,
      digest: [boundaries[3].offset - first.offset, 1],
      loads: [],
      sources: [],
      endings: [],
      states,
      misfitting: [],
      failingRowsAffectTypes: false,
    }
  },
  convert({ rowsBefore, chunksBefore, lastRow = totalRows }, { id }, { plan }) {
    const rows = Array.from({ length: Math.ceil((lastRow - rowsBefore) / CHUNK_ROWS) }, (_, i) =>
      Math.min(CHUNK_ROWS, lastRow - rowsBefore - i * CHUNK_ROWS),
    )
    return {
      attempt: `task-${id}-${crypto.randomUUID()}`,
      manifestBytes: 1,
      problemBytes: 0,
      emptyRows: { count: 0 },
      chunks: rows.map((count) => ({ rows: count, textBytes: count * ROW_BYTES, rejectedRows: 0, droppedRows: 0 })),
      files: rows.map((count, i) => ['', chunksBefore + i + 1, count, 4]),
      nulls: plan.columns.map(() => 0),
    }
  },
  writeFooters({ attempt, files }, { stagingPath }) {
    mkdirSync(join(stagingPath, attempt))
    for (const i of files.keys()) writeFileSync(join(stagingPath, attempt, String(i)), 'PAR1')
    return files.map((_, i) => ({ name: `${attempt}/${i}`, size: 4 }))
  },
}

let mockMs = 0
async function* runMockEngine(round) {
  let shared
  for (const text of round) {
    const [start, line] = [performance.now(), JSON.parse(text)]
    shared ??= JSON.parse(readFileSync(join(line.stagingPath, line.round), 'utf8'))
    const response = JSON.stringify({ version: 1, id: line.id, value: mockTasks[shared.kind](line.task, line, shared) })
    mockMs += performance.now() - start
    if (line.id % 100 === 0) await setImmediate()
    yield response
  }
}

const start = performance.now()
const { rows } = await buildDataset(input, root, { engine: runMockEngine, taskSize: TASK_BYTES })
if (rows !== totalRows) throw new Error(`${rows} rows were published, not ${totalRows}.`)
console.log(JSON.stringify({ seconds: (performance.now() - start - mockMs) / 1000 }))
