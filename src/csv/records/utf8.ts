import { isUtf8 } from 'node:buffer'
import { CsvhiveError } from '../../error.ts'
import { findNextLine } from './lines.ts'

/**
 * Throws an `ENCODING` error that names `source` and the first invalid line if `bytes` is not UTF-8. `bytes` holds complete lines, starting
 * at line number `line`.
 */
export function checkUtf8(bytes: Uint8Array, source: string, line: number): void {
  if (isUtf8(bytes)) return
  for (let offset = 0, next = 0; offset < bytes.length; offset = next, line++) {
    next = findNextLine(bytes, offset, bytes.length)
    if (!isUtf8(bytes.subarray(offset, next))) break
  }
  const remedy = "Set `encoding` to the file's own, such as windows-1252 (Excel on Windows), macintosh or shift_jis."
  throw new CsvhiveError('ENCODING', `${source}, line ${line}: the text is not valid UTF-8. ${remedy}`)
}
