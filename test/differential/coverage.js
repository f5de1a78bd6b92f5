// Counts the features that a series drew, and the code paths that its builds took.

/** A series of this many runs must include each of REQUIRED_PATHS. */
const MIN_COVERING_RUN_COUNT = 40
const SEVERAL_THREADS = 'observed: several worker threads'
const RESUMED = 'observed: resumed from staged work'
const REQUIRED_PATHS = [SEVERAL_THREADS, RESUMED]

const counts = new Map()

function incrementCounts(features) {
  for (const [name, isPresent] of Object.entries(features)) counts.set(name, (counts.get(name) ?? 0) + (isPresent ? 1 : 0))
}

export function recordScenario({ table, inputs, hook, schema, isModule, options, delayProfile }) {
  const optionNames = [
    'parallel',
    'badRows',
    'partitionBy',
    'limit',
    'resume',
    'chunkSize',
    'batchSize',
    'memory',
    'rowNumberColumn',
    'types',
  ]
  incrementCounts({
    ...Object.fromEntries(optionNames.map((name) => [`option: ${name}`, name in options])),
    ...Object.fromEntries(table.defects.map((defect) => [`table: ${defect} rows`, true])),
    [`option: threads ${options.threads}`]: true,
    [`delays: ${delayProfile}`]: true,
    [`hook: ${hook ? `${hook.option}, ${hook.operation}` : 'none'}`]: true,
    'hook: module': isModule,
    'hook: zod schema': schema,
    'inputs: several': inputs.length > 1,
    'inputs: different column orders': new Set(inputs.map(({ columnNames }) => String(columnNames))).size > 1,
    'inputs: gzip': inputs.some(({ isGzip }) => isGzip),
    'table: late type change': table.lateValue,
    'table: microseconds': table.firstMicrosecondIndex !== undefined,
    'table: shorter records after the first rows': table.sparseLength > 0,
    'table: multiline padding': table.hasMultilinePadding,
  })
}

export function recordObservations({ wasAborted, wasResumed, workerCount, splitCount }) {
  incrementCounts({
    'observed: worker threads': workerCount > 0,
    [SEVERAL_THREADS]: workerCount > 1,
    'observed: five or more splits': splitCount >= 5,
    'observed: aborted': wasAborted,
    [RESUMED]: wasResumed,
  })
}

export function formatCoverage() {
  return [...counts.keys()]
    .sort()
    .map((name) => `${String(counts.get(name)).padStart(5)}  ${name}`)
    .join('\n')
}

/** Returns the required code paths that no run took, if `runCount` is large enough to expect them. */
export function getMissingPaths(runCount) {
  return runCount < MIN_COVERING_RUN_COUNT ? [] : REQUIRED_PATHS.filter((name) => !counts.get(name))
}
