import { type DataType, isInteger } from '../columns/types.ts'
import { parseKeyValue } from '../dataset/read/keys.ts'
import { CsvhiveError, getErrorMessage, quoteForMessage } from '../error.ts'

const OPERATORS: Record<string, string> = { '=': 'eq', '==': 'eq', '!=': 'ne', '<>': 'ne', '<': 'lt', '<=': 'lte', '>': 'gt', '>=': 'gte' }
const QUOTED = `'(?:[^']|'')*'|"(?:[^"]|"")*"`
const OPERATOR_PATTERN = '==|!=|<>|<=|>=|[=<>]'
const COMPARISON = new RegExp(`^(${QUOTED}|.+?)(?:\\s*(${OPERATOR_PATTERN})\\s*(.*)|\\s+in\\s*\\((.*)\\)|\\s+is\\s+(not\\s+)?null)$`, 'is')

/** One condition of the `--where` flag: a column name, and a function that creates the row filter once the column's type is known. */
export type WhereFlagFilter = [name: string, createFilter: (type: DataType) => unknown]

/**
 * Parses `text`, the value of `--where`, into column filters. It is either comparisons joined by `and`, or a JSON object keyed by column.
 */
export function parseWhere(text: string): WhereFlagFilter[] {
  if (text.trimStart().startsWith('{')) return Object.entries(parseJson(text)).map(([name, filter]) => [name, () => filter])
  if (splitOutsideQuotes(text, '\\s+or\\s+').length > 1)
    throw createWhereError(text, 'has "or". Use in (a, b), or put a text that holds that word in quotes')
  return splitOutsideQuotes(text, '\\s+and\\s+').map((test) => {
    const [, column, operator, operand, list, not] = COMPARISON.exec(test.trim()) ?? []
    if (column === undefined || operand === '' || /^[=<>]/.test(operand ?? ''))
      throw createWhereError(test, "is not a test such as fare >= 50, zone in (a, b) or tip is null. Quote a text as in 'a and b'")
    const name = removeQuotes(column)
    if (operator) return [name, (type) => ({ [OPERATORS[operator]]: parseOperand(operand, type) })]
    if (list !== undefined) return [name, (type) => ({ in: splitOutsideQuotes(list, ',').map((item) => parseOperand(item.trim(), type)) })]
    return [name, () => (not ? { ne: null } : null)]
  })
}

/**
 * Splits `text` at the pattern `separator`, except inside quotes. A quote opens a string only at the start of a word, so O'Brien needs no
 * quoting.
 */
function splitOutsideQuotes(text: string, separator: string): string[] {
  const parts: string[] = []
  let start = 0
  for (const match of text.matchAll(new RegExp(`(?<![\\p{L}\\d])(?:${QUOTED})|(${separator})`, 'giu'))) {
    if (match[1] === undefined) continue
    parts.push(text.slice(start, match.index))
    start = match.index + match[0].length
  }
  return [...parts, text.slice(start)]
}

function removeQuotes(text: string): string {
  return new RegExp(`^(?:${QUOTED})$`).test(text) ? text.slice(1, -1).replaceAll(text[0].repeat(2), text[0]) : text
}

/** Parses `literal` as a value of the column's `type`, so 007 is a number for one column and a string for another. */
function parseOperand(literal: string, type: DataType): unknown {
  if (/^null$/i.test(literal)) return null
  const text = removeQuotes(literal)
  if (type.kind === 'binary' || type.kind === 'fixed') return /^0x(?:[\da-f]{2})*$/i.test(text) ? Buffer.from(text.slice(2), 'hex') : text
  const value = parseKeyValue(type.kind === 'boolean' ? text.toLowerCase() : text, type)
  return isInteger(type) && value === text ? parseKeyValue(text, { kind: 'float64' }) : value
}

function parseJson(text: string): object {
  // `JSON.parse` would round these integers to doubles, which could match a different row.
  const numbers = text.replace(/"(?:[^"\\]|\\.)*"/g, '').match(/(?<![\d.])\d{16,}(?![\d.e])/gi)
  if (numbers?.some((digits) => !Number.isSafeInteger(Number(digits))))
    throw createWhereError(text, 'has an integer too long for JSON. Write it as id = 123')
  try {
    return JSON.parse(text)
  } catch (error) {
    throw createWhereError(text, `is not JSON: ${getErrorMessage(error)}`)
  }
}

function createWhereError(text: string, cause: string): CsvhiveError {
  return new CsvhiveError('OPTION', `\`where\` ${quoteForMessage(text)} ${cause}.`)
}
