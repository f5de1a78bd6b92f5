import { createCursor } from '../../csv/records/create-cursor.ts'
import { decodeField, decodeUtf8, getField } from '../../csv/records/fields.ts'
import { QUOTED, QuoteScope, splitRecord } from '../../csv/records/split-record.ts'
import type { RecordDialect } from '../../csv/records/syntax.ts'

/**
 * Returns `record` in a form that has the same fields in `dialect` whatever follows it. A stray opening quote could pair with a quote in
 * the next record of a rejects file, so its field is quoted. A trailing backslash would escape the line break, so it is doubled. Any other
 * record is returned unchanged.
 */
export function isolateRecord(record: string, dialect: RecordDialect): string {
  const { delimiter } = dialect
  const quotes = [...dialect.quote]
  const escapesWithBackslash = dialect.escape !== 'double'
  let isolated = record
  const cursor = quotes.some((quote) => record.includes(quote))
    ? createCursor(Buffer.from(record), dialect, true, true, record.length + 1)
    : undefined
  if (cursor && splitRecord(cursor, 0, QuoteScope.ANY) >= 0 && cursor.strayField >= 0) {
    const fields = Array.from({ length: cursor.fieldCount }, (_, column) => {
      const bound = cursor.bounds[column + 1]
      const raw = decodeUtf8(cursor.bytes, cursor.bounds[column] >> 2, (bound >> 2) - cursor.syntax.delimiter.length)
      const quote = raw.trimStart()[0]
      if (bound & QUOTED || !quotes.includes(quote)) return raw
      const value = decodeField(getField(cursor, column))
      return quote + (escapesWithBackslash ? value.replaceAll('\\', '\\\\') : value).replaceAll(quote, quote + quote) + quote
    })
    isolated = fields.join(delimiter)
  }
  const endsInEscape = escapesWithBackslash && !dialect.escapeInQuotes && /(?<!\\)(?:\\\\)*\\$/.test(isolated)
  return endsInEscape ? `${isolated}\\` : isolated
}
