const createFormatter = (format) => (value) => (Number.isFinite(value) ? format(value) : '-')

export const formatSeconds = createFormatter((value) => `${value.toFixed(value < 1 ? 3 : 2)} s`)
export const formatMemory = createFormatter((bytes) => `${Math.round(bytes / 2 ** 20)} MB`)
export const formatSize = createFormatter((bytes) => `${(bytes / 1e6).toFixed(bytes < 1e7 ? 2 : 1)} MB`)
export const formatRatio = createFormatter((value) => `${value.toFixed(2)}x`)

export const formatResultTime = (result) => (result.failed ? 'failed' : formatSeconds(result.seconds))

/** Prints a Markdown table, with all but the first column aligned right. */
export function printTable(title, header, rows) {
  const formatLine = (values) => `| ${values.join(' | ')} |`
  const rule = header.map((_, i) => (i ? '--:' : '---'))
  console.log([`### ${title}`, '', ...[header, rule, ...rows].map(formatLine), ''].join('\n'))
}

/** Prints a table of `results`, with each time also as a multiple of the first result's. */
export function printComparison(title, results) {
  const [first] = results
  const columns = [
    ['', (result) => result.name],
    ['time', formatResultTime],
    ['against the first', (result) => formatRatio(result.seconds / first.seconds)],
    ['peak memory', (result) => formatMemory(result.peak)],
    ...(results.some((result) => result.bytes) ? [['output', (result) => formatSize(result.bytes)]] : []),
  ]
  const header = columns.map(([heading]) => heading)
  const rows = results.map((result) => columns.map(([, value]) => value(result)))
  printTable(title, header, rows)
}
