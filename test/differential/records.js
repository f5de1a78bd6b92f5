// Generates the records of a scenario's inputs, defects included.
import { generateField } from './columns.js'
import { computeHash } from './hash.js'

const DEFECT_STREAM_ID = 1
const DEFECTIVE_SCORES = { misfit: { text: 'abc', value: null }, negative: { text: '-5', value: -5n } }

function getDefect({ seed, table }, rowIndex) {
  if (rowIndex === table.lateValue?.rowIndex) return table.lateValue.defect
  const hash = computeHash(seed, DEFECT_STREAM_ID, rowIndex)
  return hash % table.defectInterval === 0 ? table.defects[Math.floor(hash / table.defectInterval) % table.defects.length] : undefined
}

function formatField(text) {
  if (text === null) return ''
  return text === '' || /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text
}

/**
 * Returns true if the first line of a multiline record has `columnCount` fields when its open quote is read as text.
 * If such a record is short or long, and its other lines look like rows too, csvhive takes that quote for a stray one.
 */
function isAmbiguous(texts, delimiter, columnCount) {
  const fieldIndex = texts.findIndex((text) => text.includes('\n'))
  return fieldIndex >= 0 && fieldIndex + texts[fieldIndex].split('\n', 1)[0].split(delimiter).length === columnCount
}

function generateRecord(scenario, input, rowIndex, defect) {
  const { columnNames, delimiter } = input
  const names = defect === 'short' ? columnNames.slice(0, -1 - (rowIndex % 3)) : columnNames
  const fields = {}
  for (const name of names) fields[name] = (name === 'score' && DEFECTIVE_SCORES[defect]) || generateField(scenario, name, rowIndex)
  const texts = names.map((name) => formatField(fields[name].text))
  if (defect === 'long') texts.push('surplus')
  if (texts.length !== columnNames.length && isAmbiguous(texts, delimiter, columnNames.length))
    return generateRecord(scenario, input, rowIndex, undefined)
  return { rowIndex, input, defect, fields, text: texts.join(delimiter) }
}

/** Returns `{ rowIndex, input, defect, fields, text }` for each row. `fields` lacks the columns that a short row omits. */
export function generateRecords(scenario) {
  return scenario.inputs.flatMap((input) =>
    Array.from({ length: input.endIndex - input.startIndex }, (_, offset) => {
      const rowIndex = input.startIndex + offset
      return generateRecord(scenario, input, rowIndex, getDefect(scenario, rowIndex))
    }),
  )
}

/** Returns the header line of `input`, with its line break. */
export function formatHeader({ columnNames, delimiter, lineBreak }) {
  return columnNames.join(delimiter) + lineBreak
}
