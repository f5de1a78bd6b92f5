import { PADDING } from '../../columns/memory.ts'
import { MAX_COLUMNS } from '../dialect.ts'
import { isLineBreak, LF } from './lines.ts'
import { makeCursor, type RecordCursor } from './split-record.ts'
import { compileSyntax, type RecordDialect } from './syntax.ts'

/**
 * Returns a cursor that parses a copy of `lines` in `dialect`, and records up to `maxFields` fields per record. If `final` is set, no more
 * text follows, so an unclosed quote is literal text. If `keepsFormulas` is set, Excel's ="text" is kept as is, not reduced to text.
 */
export function createCursor(
  lines: Uint8Array,
  dialect: RecordDialect,
  final: boolean,
  keepsFormulas: boolean,
  maxFields = MAX_COLUMNS,
): RecordCursor {
  const bytes = new Uint8Array(lines.length + 2 * PADDING)
  bytes.set(lines)
  const cursor = makeCursor(bytes, compileSyntax(dialect), maxFields, keepsFormulas)
  cursor.end = lines.length
  if (!isLineBreak(bytes[cursor.end - 1])) bytes[cursor.end++] = LF
  cursor.final = final
  return cursor
}
