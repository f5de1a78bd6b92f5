/** Returns the random generators for `seed` that the functions below use to draw tables and dialects. */

export function createTableRandom(seed: number) {
  let state = Math.imul(seed + 1, 0x9e3779b1)
  const next = () => {
    state = (state + 0x6d2b79f5) | 0
    let mixed = Math.imul(state ^ (state >>> 15), state | 1)
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61)
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32
  }
  const int = (min: number, max: number) => min + Math.floor(next() * (max - min + 1))
  const pick = <T>(items: readonly T[]) => items[int(0, items.length - 1)]
  const digits = (count: number) => Array.from({ length: count }, () => int(0, 9)).join('')
  return { int, pick, digits, chance: (fraction: number) => next() < fraction }
}

export type Random = ReturnType<typeof createTableRandom>

const words = ['oak', 'Elm', 'fir', 'New York', "O'Neil", 'çà', '森', 'ash', 'Birch', 'yew', 'pine', 'lime', 'Teak', 'plum', 'fig']
const padTwoDigits = (value: number) => String(value).padStart(2, '0')
const drawWord = (random: Random) => random.pick(words)
const drawWords = (random: Random, separator: string) => Array.from({ length: random.int(1, 4) }, () => drawWord(random)).join(separator)
const drawDate = ({ int }: Random) => `${int(1990, 2030)}-${padTwoDigits(int(1, 12))}-${padTwoDigits(int(1, 28))}`
const drawTime = ({ int }: Random) => `${padTwoDigits(int(0, 23))}:${padTwoDigits(int(0, 59))}:${padTwoDigits(int(0, 59))}`

/** Each function draws a value of its type, formatted as DuckDB prints it. */
const typedValues: Record<string, (random: Random) => string> = {
  BIGINT: ({ int }) => String(int(-500, 1500)),
  DOUBLE: ({ int }) => `${int(0, 999)}.${int(0, 9)}${int(1, 9)}`,
  BOOLEAN: ({ pick }) => pick(['true', 'false']),
  DATE: drawDate,
  TIMESTAMP: (random) => `${drawDate(random)} ${drawTime(random)}`,
}

const textValues: ((random: Random) => string)[] = [
  (random) => `${drawWord(random)}${random.int(1, 99)}`,
  (random) => drawWords(random, ' '),
  (random) => drawWords(random, ', '),
  (random) => drawWords(random, random.pick([',', ';', '|'])),
  (random) => drawWords(random, '\n'),
  (random) => `${drawWord(random)} "${drawWord(random)}"`,
  (random) => JSON.stringify({ a: random.int(1, 9), b: [drawWord(random), drawWord(random)] }),
  (random) => `https://${random.digits(3)}.test/a?b=${random.digits(2)}`,
  (random) => `C:\\${drawWord(random)}\\x`,
  (random) => `0${random.digits(4)}`,
  drawTime,
]

const NAMES = ['id', 'name', 'Unit price', 'when', 'note', 'size (cm)', 'Größe', 'kind', 'total_2']

interface Table {
  names: string[]
  types: string[]
  rows: (string | null)[][]
}

/** Draws a table. Its first column is not text and its first row has no nulls, so that every column's type can be inferred. */
export function drawTable(random: Random, rowCount = random.pick([2, 3, 8, 30, 60])): Table {
  const kinds = Object.keys(typedValues)
  const types = Array.from({ length: random.int(2, 8) }, (_, i) => (i === 0 || random.chance(0.5) ? random.pick(kinds) : 'VARCHAR'))
  const generators = types.map((type) => typedValues[type] ?? random.pick(textValues))
  const rows = Array.from({ length: rowCount }, (_, row) =>
    generators.map((drawValue, i) => (row && i && random.chance(0.1) ? null : drawValue(random))),
  )
  return { names: NAMES.slice(0, types.length), types, rows }
}

export function drawStyle({ pick, chance }: Random) {
  const delimiter = pick([',', ',', ';', '\t', '|', ' '])
  const quote = chance(0.85) ? '"' : "'"
  return {
    delimiter,
    quote,
    escape: chance(0.85) ? ('double' as const) : ('backslash' as const),
    spaceAfter: delimiter === ',' && chance(0.2),
    quoteAll: quote === "'" || chance(0.25),
    lineEnd: pick(['\n', '\r\n', '\r']),
    decimalComma: delimiter !== ',' && chance(0.4),
  }
}

type Style = ReturnType<typeof drawStyle>

/** Returns the header and each row formatted in `style`, without line breaks. */
export function formatRecords({ names, types, rows }: Table, style: Style) {
  const { delimiter, quote } = style
  const backslash = style.escape === 'backslash'
  const formatField = (value: string | null, i: number) => {
    if (value === null) return delimiter === ' ' && types[i] !== 'VARCHAR' ? 'NA' : ''
    const text = style.decimalComma && types[i] === 'DOUBLE' ? value.replace('.', ',') : value
    if (!style.quoteAll && ![delimiter, quote, '\n'].some((character) => text.includes(character))) return text
    return quote + text.replaceAll(quote, (backslash ? '\\' : quote) + quote) + quote
  }
  return [names, ...rows].map((row) => row.map(formatField).join(style.spaceAfter ? `${delimiter} ` : delimiter))
}

/** Replaces the nulls in the text columns of `table` if the delimiter is a space, which cannot delimit an empty field. */
export function makeWritable(table: Table, { delimiter }: Style): Table {
  if (delimiter !== ' ') return table
  const rows = table.rows.map((row) => row.map((value, i) => value ?? (table.types[i] === 'VARCHAR' ? table.rows[0][i] : null)))
  return { ...table, rows }
}
