import { createRandom } from '../bench/random.js'

const DIALECTS = [
  { delimiter: ',', decimalSeparator: '.' },
  { delimiter: ';', decimalSeparator: ',' },
  { delimiter: '\t', decimalSeparator: '.' },
  { delimiter: '\t', decimalSeparator: ',' },
  { delimiter: '|', decimalSeparator: '.' },
]
const WORDS = ['alder', 'birch', 'Old Mill', 'cedar', 'Lee, Ann', 'damson', 'North Quay', 'elm; wych', 'fir', 'Größe']
const NAMES = ['site', 'Unit price', 'count', 'note', 'day', 'weight', 'kind', 'level (m)']
const TITLES = [
  'Garden survey',
  'Counted in May, at dawn, by two of us.',
  'Source: field notes; second edition',
  'Table 4.1',
  'Exported on 2024-05-01 10:00',
  'Draft | do not quote',
]
const SETTINGS = [
  ['Device', 'X1'],
  ['Serial', '4711'],
  ['Period:', '2024-01-01', '2024-12-31'],
  ['LIMITS', '2', 'cold', '-9', 'warm', '28', 'wind', '11', 'gust', '40'],
]
const COMMENTS = ['# made by a logger', '# units: m, kg', '#', '## version=2']
const NOTES = ['Source: our own count', 'Figures are provisional.', 'End of report']

/** Returns a clean table drawn from `seed`, and the same table with comments, titles, totals and notes around it. */
export function createDecoratedTable(seed: number) {
  const { next } = createRandom(seed)
  const drawInteger = (limit: number) => Math.floor(next() * limit)
  const drawItem = <T>(items: T[]) => items[drawInteger(items.length)]
  const drawItems = <T>(items: T[], probability: number) =>
    next() < probability ? Array.from({ length: 1 + drawInteger(3) }, () => drawItem(items)) : []

  const { delimiter, decimalSeparator } = drawItem(DIALECTS)
  const formatCents = (cents: number) => (cents / 100).toFixed(2).replace('.', decimalSeparator)
  const generators = {
    text: (i: number) => `${drawItem(WORDS)}${next() < 0.5 ? '' : ` ${i}`}`,
    integer: () => String(drawInteger(900)),
    decimal: () => formatCents(drawInteger(90_000)),
    date: () => `2024-0${1 + drawInteger(9)}-${10 + drawInteger(18)}`,
  }
  const kinds = Array.from({ length: 2 + drawInteger(6) }, () => drawItem(Object.keys(generators)))
  kinds[1 + drawInteger(kinds.length - 1)] = drawItem(['integer', 'decimal'])
  const width = kinds.length
  const rowCount = drawItem([3, 4, 5, 8, 20, 60, 300, 5000])
  const rows = Array.from({ length: rowCount }, (_, i) => kinds.map((kind) => generators[kind](i) as string))
  const shortRows = new Set(width > 2 && next() < 0.3 ? [drawItem([0, 1, drawInteger(rowCount)])] : [])
  for (const i of shortRows) rows[i][width - 1] = ''
  const header = next() < 0.85 ? [NAMES.slice(0, width)] : []

  const quotesAll = next() < 0.2
  const formatRecord = (values: string[]) =>
    values.map((value) => (value.includes(delimiter) || (quotesAll && /\p{L}/u.test(value)) ? `"${value}"` : value)).join(delimiter)
  const isPadded = next() < 0.3
  const formatLine = (values: string[]) =>
    isPadded ? formatRecord([...values, ...Array(Math.max(0, width - values.length)).fill('')]) : values.join(delimiter)
  const drawGap = () => (next() < 0.5 ? [formatLine([''])] : [])
  const trailing = drawItem(['none', 'none', 'rows', 'all'])

  // In a table of two columns, a setting of two words cannot be distinguished from a header.
  const settings = width === 2 ? SETTINGS.slice(1) : SETTINGS
  const titles = [...drawItems(TITLES, 0.5).map((title) => [title]), ...drawItems(settings, 0.25)].map(formatLine)
  const sumColumn = (column: number) =>
    rows.reduce((sum, row) => sum + Math.round(Number(row[column].replace(decimalSeparator, '.')) * 100), 0)
  const totals = kinds.map((kind, i) =>
    i === 0
      ? drawItem(['Total', 'Grand total', 'Sum'])
      : kind === 'decimal'
        ? formatCents(sumColumn(i))
        : kind === 'integer'
          ? String(sumColumn(i) / 100)
          : '',
  )
  const hasTotals = next() < 0.3
  const notes = drawItems(NOTES, 0.3).map((note) => formatLine([note]))
  const lines = [
    ...drawItems(COMMENTS, 0.25),
    ...titles,
    ...(titles.length ? drawGap() : []),
    ...header.map((names) => formatRecord(names) + (trailing === 'all' ? delimiter : '')),
    ...rows.map((row, i) =>
      shortRows.has(i) ? formatRecord(row.slice(0, -1)) : formatRecord(row) + (trailing === 'none' ? '' : delimiter),
    ),
    ...(hasTotals ? [formatRecord(totals)] : []),
    ...(notes.length ? [...drawGap(), ...notes] : []),
  ]
  const lineBreak = drawItem(['\n', '\r\n'])
  return {
    clean: [...header, ...rows].map(formatRecord).join('\n'),
    cleanOptions: { delimiter, header: header.length > 0, skip: 0 },
    decorated: lines.join(lineBreak) + lineBreak,
    /** The notes that stay rows, since no row of totals shows that the table has ended. */
    noteCount: hasTotals ? 0 : notes.length,
  }
}
