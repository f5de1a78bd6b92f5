import { formatType } from '../../columns/type-names.ts'
import { type Field, isNumber } from '../../columns/types.ts'
import { formatValue } from '../../interop/text/value-text.ts'
import { escapeControlCharacters, formatCountWithNoun } from '../terminal.ts'
import { formatGrid, type GridColumn, measureColumns, selectFittingColumns } from './grid.ts'

/**
 * Returns a function that formats rows of `fields` as a table. The first batch sets the column widths, so that later batches can stream.
 * Columns that do not fit the terminal are omitted.
 */
export function createTableFormatter(fields: Field[]): (rows: unknown[][], isFirst: boolean) => string {
  const header = [
    fields.map(({ name }) => escapeControlCharacters(name)),
    fields.map(({ type }) => escapeControlCharacters(formatType(type))),
  ]
  const isRightAligned = fields.map(({ type }) => isNumber(type))
  let columns: GridColumn[] = []
  return (rows, isFirst) => {
    const formattedRows = rows.map((row) => row.map((value) => (value === null ? '∅' : escapeControlCharacters(formatValue(value)))))
    if (!isFirst) return formatGrid(formattedRows, columns)
    columns = selectFittingColumns(
      measureColumns([...header, ...formattedRows], isRightAligned),
      process.stdout.columns || Number.POSITIVE_INFINITY,
    )
    const hiddenCount = fields.length - columns.length
    const note = hiddenCount
      ? `No room for ${formatCountWithNoun(hiddenCount, 'more column')}: pick with --columns, or use --format jsonl.\n\n`
      : ''
    return note + formatGrid([...header, columns.map(({ width }) => '─'.repeat(width)), ...formattedRows], columns)
  }
}
