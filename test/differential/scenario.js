// Draws a scenario: the JSON description of one run's table, inputs, options, abort point and worker delays.
import { createArray, createRandom } from '../bench/random.js'
import { COLUMN_NAMES } from './columns.js'
import { computeHash } from './hash.js'

const MB = 2 ** 20
/** Dialect detection and type inference need a sample, so no input and no `limit` has fewer rows. */
const MIN_ROW_COUNT = 60
const THREAD_COUNTS = [1, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8]

export function drawScenario(seed) {
  const { next, int, pick } = createRandom(computeHash(seed, 0, 0))
  const random = { pick, drawBoolean: (probability) => next() < probability, drawInteger: (min, max) => min + int(max - min + 1) }
  const hook = drawHook(random)
  const schema = random.drawBoolean(0.4) ? { checksPrice: random.drawBoolean(0.5), checksTimestamp: random.drawBoolean(0.5) } : undefined
  const isModule = Boolean(hook || schema) && random.drawBoolean(0.45)
  const parallel = isModule && random.drawBoolean(0.6)
  const table = drawTable(random, parallel)
  const inputs = drawInputs(random, table)
  const options = drawOptions(random, { table, inputs, hook, schema, parallel })
  const abort = options.resume ? drawAbort(random, Math.min(table.rowCount, options.limit ?? table.rowCount)) : undefined
  const delayProfile = pick(['none', 'jitter', 'spikes', 'straggler', 'straggler', 'stalls', 'stalls'])
  return { seed, table, inputs, hook, schema, isModule, options, abort, delayProfile }
}

function drawHook({ pick, drawBoolean, drawInteger }) {
  const option = pick([undefined, undefined, undefined, 'process', 'process', 'process', 'processTable', 'processTable'])
  if (!option) return undefined
  const operation = pick(['identity', 'filter', 'add-column'])
  return {
    option,
    operation,
    isAsync: drawBoolean(0.3),
    ...(operation === 'filter' && { blockSize: pick([53, 400, 3000]) }),
    ...(operation === 'add-column' && { firstFractionalId: drawInteger(1, 15_000) }),
  }
}

function drawTable({ pick, drawBoolean, drawInteger }, parallel) {
  // Worker threads start at 12 MB of text, or with `parallel` at one split of about 3 MB.
  const isLarge = drawBoolean(0.88)
  const rowCount = isLarge ? drawInteger(8000, 24_000) : drawInteger(1000, 9000)
  const paddingBytes = isLarge ? drawInteger(parallel ? 6 : 13, parallel ? 14 : 24) * MB : rowCount * 10
  // If `sparse` holds much of the text, later records are shorter than the sampled ones, and a split needs several batches.
  const sparseFraction = pick([0, 0, 0.3, 0.5, 0.7, 0.95])
  const sparseRowCount = Math.min(pick([2000, 6000]), rowCount >> 1)
  const drawLateIndex = () => drawInteger(Math.floor(rowCount / 2), rowCount - 1)
  const lateType = pick([undefined, undefined, undefined, 'DOUBLE', 'VARCHAR', 'TIMESTAMP'])
  return {
    rowCount,
    paddingLength: Math.ceil((paddingBytes * (1 - sparseFraction)) / rowCount),
    hasMultilinePadding: drawBoolean(0.3),
    hasUnsafeIntegers: drawBoolean(0.3),
    firstMicrosecondIndex: pick([undefined, 0, drawLateIndex()]),
    sparseRowCount,
    sparseLength: Math.ceil((paddingBytes * sparseFraction) / sparseRowCount),
    lateValue: lateType && { type: lateType, rowIndex: drawLateIndex(), defect: pick([undefined, undefined, 'long', 'negative']) },
    defects: ['short', 'long', 'misfit', 'negative'].filter(() => drawBoolean(0.5)),
    defectInterval: pick([60, 700, 5000]),
  }
}

function drawInputs({ pick, drawBoolean, drawInteger }, { rowCount }) {
  const inputCount = pick([1, 1, 1, 1, 2, 3, 5, 9])
  const freeRowCount = rowCount - inputCount * MIN_ROW_COUNT
  const offsets = [0, ...createArray(inputCount - 1, () => drawInteger(0, freeRowCount)).sort((a, b) => a - b), freeRowCount]
  const shuffleColumns = () => {
    const remaining = [...COLUMN_NAMES]
    return COLUMN_NAMES.map(() => remaining.splice(drawInteger(0, remaining.length - 1), 1)[0])
  }
  return createArray(inputCount, (inputIndex) => ({
    startIndex: offsets[inputIndex] + inputIndex * MIN_ROW_COUNT,
    endIndex: offsets[inputIndex + 1] + (inputIndex + 1) * MIN_ROW_COUNT,
    columnNames: drawBoolean(0.5) ? shuffleColumns() : COLUMN_NAMES,
    delimiter: pick([',', ',', ',', ',', ';', '\t']),
    lineBreak: pick(['\n', '\n', '\r\n']),
    hasFinalLineBreak: drawBoolean(0.8),
    isGzip: drawBoolean(0.2),
  }))
}

/** Returns the options of buildDataset that are plain data. */
function drawOptions({ pick, drawBoolean, drawInteger }, { table, inputs, hook, schema, parallel }) {
  const { rowCount } = table
  const options = { threads: pick(THREAD_COUNTS) }
  if (parallel) options.parallel = true
  // The schema declares `score` too. Without a declaration, a misfit would make it a text column.
  if (!schema && (table.defects.includes('misfit') || drawBoolean(0.3))) options.types = { score: 'int32' }
  if (drawBoolean(0.5)) options.badRows = 'reject'
  if (drawBoolean(0.3)) options.partitionBy = pick([['zone'], ['active'], ['year(day)'], ['active', 'zone']])
  if (drawBoolean(0.2))
    options.limit = pick([drawInteger(MIN_ROW_COUNT, rowCount), drawInteger(rowCount >> 1, rowCount), pick(inputs).endIndex, rowCount + 1])
  if (drawBoolean(0.25)) options.rowNumberColumn = 'row_number'
  if (drawBoolean(0.35)) options.resume = true
  // With a hook or partitions, a checkpoint is a whole chunk, so a resumable run needs several.
  if (options.resume || drawBoolean(0.55)) options.chunkSize = Math.ceil(rowCount / drawInteger(2, options.partitionBy ? 7 : 24))
  if (hook && drawBoolean(0.4)) options.batchSize = drawInteger(100, 3000)
  // Budgets this small give the smallest splits, and allow at most two threads.
  if (options.threads <= 2 && drawBoolean(0.6)) options.memory = hook || schema || options.partitionBy ? '174MB' : '114MB'
  return options
}

/** The first attempt aborts at the first progress event of `phase` with at least `rowCount` rows. The second uses `resumeThreads`. */
function drawAbort({ pick, drawInteger }, readRowCount) {
  return {
    phase: pick(['scan', 'redo', ...createArray(8, () => 'convert')]),
    rowCount: drawInteger(readRowCount >> 2, readRowCount),
    resumeThreads: pick(THREAD_COUNTS),
  }
}
