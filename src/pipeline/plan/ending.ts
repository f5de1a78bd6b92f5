import { MAX_RECORD_BYTES } from '../../csv/dialect.ts'
import { decodeUtf8 } from '../../csv/records/fields.ts'
import { findPaddingStart, findTrailerStart, type TrailerOptions } from '../../csv/records/lines.ts'
import { TOTALS_WINDOW_BYTES } from '../../csv/totals.ts'
import { CsvhiveError } from '../../error.ts'
import { copyFrom } from '../../input/origin.ts'
import { readFully, type Source, type TextReader } from '../../input/source.ts'
import { findTotalsRow, type SummedTable, type TotalsRow } from './totals-row.ts'

// Trims a source's trailer before its text is divided into splits: padding, a footer, a totals row, and the trailing blank lines of a
// single-column file.

const INITIAL_BUFFER_BYTES = 1 << 16

/**
 * An input's name, and the non-data text to remove from its end: footer lines, blank lines, a totals row, or NUL and Ctrl-Z padding.
 * `padding` receives the first bytes of that padding, once it is found.
 */
export interface SourceEnding {
  name: string
  ending: TrailerOptions | undefined
  padding?: string | undefined
  /**
   * The dialect and position of the input's table, needed to verify a final row of column totals. Undefined if no such row is looked for.
   */
  totalsTable?: SummedTable | undefined
  /** The input's final row of column totals. Set once its values have been verified to equal the column sums. */
  totals?: TotalsRow | undefined
}

const MAX_REPORTED_PADDING_BYTES = 1024

function recordPadding(sourceEnding: SourceEnding, tail: Uint8Array, length: number): void {
  const start = sourceEnding.ending?.padding ? findPaddingStart(tail, length) : length
  if (start < length) sourceEnding.padding = decodeUtf8(tail, start, Math.min(length, start + MAX_REPORTED_PADDING_BYTES))
}

/**
 * Returns the length of `tail` without a final row of column totals, which is recorded in `sourceEnding`. `tail` is the text of `source`
 * from `tailOffset` to the end of the data.
 */
async function trimTotalsRow(source: Source, sourceEnding: SourceEnding, tail: Uint8Array, tailOffset: number): Promise<number> {
  sourceEnding.totals ??= sourceEnding.totalsTable && (await findTotalsRow(source, sourceEnding.totalsTable, tail, tailOffset))
  return sourceEnding.totals ? Math.max(0, sourceEnding.totals.offset - tailOffset) : tail.length
}

/**
 * Returns the offset at which the data rows of the uncompressed file `source` end, before any footer, totals row or padding, searching back
 * from `end` to `start`. Records the padding and the totals row in `sourceEnding`.
 */
export async function findDataEnd(source: Source, start: number, end: number, sourceEnding: SourceEnding): Promise<number> {
  const { ending } = sourceEnding
  for (let length = INITIAL_BUFFER_BYTES; ending; length *= 4) {
    const from = Math.max(start, end - Math.min(length, MAX_RECORD_BYTES))
    const tail = new Uint8Array(end - from)
    const reader = await source.open()
    await reader.skip(from)
    await readFully(reader, tail).finally(reader.close)
    const dataLength = findTrailerStart(tail, tail.length, ending)
    recordPadding(sourceEnding, tail, tail.length)
    if (dataLength >= TOTALS_WINDOW_BYTES || from === start || length >= MAX_RECORD_BYTES)
      return (
        from +
        (await trimTotalsRow(
          source,
          sourceEnding,
          tail.subarray(0, checkFooterLength(source.name, dataLength, from > start, ending)),
          from,
        ))
      )
  }
  return end
}

/**
 * Wraps `reader`, a sequential reader of `source` at `offset`, so that it omits the trailing non-data text (footer, totals row, padding)
 * that `sourceEnding` describes. Text that may be such is buffered until more text follows.
 */
export function createEndingTrimmer(reader: TextReader, source: Source, sourceEnding: SourceEnding, offset: number): TextReader {
  const { name, ending, totalsTable } = sourceEnding
  if (!ending) return reader
  let buffer = new Uint8Array(INITIAL_BUFFER_BYTES)
  let [readOffset, readyEnd, filled, isAtEnd] = [0, 0, 0, false]
  /**
   * Fills `destination` with the buffered text and new text. Returns the total length, and the length of the leading text that cannot
   * belong to a footer, totals row or padding.
   */
  const fillBuffer = async (destination: Uint8Array): Promise<[length: number, dataEnd: number]> => {
    destination.set(buffer.subarray(readyEnd, filled))
    const length = filled - readyEnd + (await readFully(reader, destination.subarray(filled - readyEnd)))
    const searchStart = Math.max(0, length - MAX_RECORD_BYTES)
    isAtEnd = length < destination.length
    offset += length - (filled - readyEnd)
    const dataLength =
      searchStart +
      checkFooterLength(
        name,
        findTrailerStart(destination.subarray(searchStart), length - searchStart, ending),
        isAtEnd && searchStart > 0,
        ending,
      )
    if (!isAtEnd) return [length, totalsTable ? Math.max(searchStart, dataLength - TOTALS_WINDOW_BYTES) : dataLength]
    recordPadding(sourceEnding, destination, length)
    return [length, await trimTotalsRow(source, sourceEnding, destination.subarray(0, dataLength), offset - length)]
  }
  /** Reads until data is available, directly into `target` if that is large enough. Returns the bytes of data written to `target`. */
  const readAhead = async (target?: Uint8Array): Promise<number> => {
    while (readOffset === readyEnd && !isAtEnd) {
      const minCapacity = Math.max((filled - readyEnd) * 2, INITIAL_BUFFER_BYTES)
      const ownBuffer = buffer.length < minCapacity ? new Uint8Array(minCapacity * 2) : buffer
      const destination = target && target.length >= minCapacity ? target : ownBuffer
      const [length, dataEnd] = await fillBuffer(destination)
      const directBytes = destination === ownBuffer ? 0 : dataEnd
      buffer = length - directBytes > ownBuffer.length ? new Uint8Array(length) : ownBuffer
      if (destination !== ownBuffer) buffer.set(destination.subarray(directBytes, length))
      readOffset = 0
      readyEnd = dataEnd - directBytes
      filled = length - directBytes
      if (directBytes) return directBytes
    }
    return 0
  }
  return {
    ...reader,
    async read(target) {
      const directBytes = await readAhead(target)
      if (directBytes) return directBytes
      const count = copyFrom(buffer.subarray(readOffset, readyEnd), 0, target)
      readOffset += count
      return count
    },
    async skip(bytes) {
      for (let count = -1; bytes > 0 && count !== 0; bytes -= count) {
        await readAhead()
        count = Math.min(bytes, readyEnd - readOffset)
        readOffset += count
      }
    },
  }
}

/**
 * Returns `dataLength`, the number of data bytes in the searched end of the input `name`. Throws if it is 0 although earlier text exists
 * (`hasMore`) and `footerLines` is above 0: the footer is then too long to find its start.
 */
function checkFooterLength(name: string, dataLength: number, hasMore: boolean, { footerLines }: TrailerOptions): number {
  if (dataLength > 0 || !hasMore || footerLines === 0) return dataLength
  throw new CsvhiveError(
    'LIMIT',
    `The lines that \`skipFooter\` leaves out of ${name} are over ${MAX_RECORD_BYTES / 2 ** 20} MB. Use \`limit\`.`,
  )
}
