/** The width and alignment of one column of a table printed on the terminal. */
export interface GridColumn {
  width: number
  isRightAligned: boolean
}

/** The maximum width in characters of a printed table column. A longer value overflows, so that it does not widen every other row. */
const MAX_WIDTH = 60

const ZERO_WIDTH = /[\p{Mn}\p{Me}\p{Cf}]/gu
const DOUBLE_WIDTH = /[\p{Emoji_Presentation}\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\uff01-\uff60\u{20000}-\u{3fffd}]/gu

/** Returns the number of terminal columns that `text` occupies. */
function getDisplayWidth(text: string): number {
  if (/^[ -~]*$/.test(text)) return text.length
  return [...text.replace(ZERO_WIDTH, '').replace(DOUBLE_WIDTH, '  ')].length
}

/** Returns the width and alignment of each column needed to print `rows`. `rightAligned[i]` is true if column `i` is right-aligned. */
export function measureColumns(rows: string[][], rightAligned: boolean[]): GridColumn[] {
  const getMaxWidth = (i: number): number => rows.reduce((width, fields) => Math.max(width, getDisplayWidth(fields[i])), 0)
  return rightAligned.map((isRight, i) => ({ width: Math.min(getMaxWidth(i), MAX_WIDTH), isRightAligned: isRight }))
}

/** Returns the leading `columns` that fit in `width` characters. The first column is always included. */
export function selectFittingColumns(columns: GridColumn[], width: number): GridColumn[] {
  let usedWidth = -2
  return columns.filter((column, i) => {
    usedWidth += column.width + 2
    return i === 0 || usedWidth <= width
  })
}

/** Formats `rows` as lines, with each field padded and aligned as `columns` specifies. */
export function formatGrid(rows: string[][], columns: GridColumn[]): string {
  const padField = (field: string, i: number): string => {
    const padding = ' '.repeat(Math.max(0, columns[i].width - getDisplayWidth(field)))
    return columns[i].isRightAligned ? padding + field : i === columns.length - 1 ? field : field + padding
  }
  return rows.map((fields) => `${fields.slice(0, columns.length).map(padField).join('  ')}\n`).join('')
}
