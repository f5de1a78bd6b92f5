import { asBuffer } from '../../columns/memory.ts'
import type { Head } from '../../csv/detect/head.ts'
import { createCursor } from '../../csv/records/create-cursor.ts'
import { CR, findNextLine, findTrailerStart, isLineBreak, LF, skipLineBreak } from '../../csv/records/lines.ts'
import { QuoteScope, splitRecord } from '../../csv/records/split-record.ts'
import { CsvhiveError } from '../../error.ts'
import { readFully, type Source } from '../../input/source.ts'

/** The result of comparing an input file with the files of the same name that were loaded into the dataset earlier. */
export interface LoadedPart {
  /**
   * The start of the input that an earlier run already loaded, if any: its size, and the number of its last lines that `skipFooter`
   * skipped.
   */
  prefix: { bytes: number; footerLines: number | undefined } | undefined
  /**
   * Checksums of records loaded earlier from files with this input's name, except a file that the input starts with. The input must not
   * repeat those records.
   */
  checksums: string
  /** The cached offset and line of the first row that is not yet in the dataset. An append with `evolve` needs it several times. */
  start?: DataStart
}

export type DataStart = Pick<Head, 'start' | 'line'>

/**
 * The number of bytes to tokenize on each side of the offset where a file's already loaded text ends, to verify that a record ends there.
 */
const WINDOW_BYTES = 1 << 18

/**
 * Returns the offset and line of the first new row of `source`, a file whose first `bytes` bytes (less `footerLines` lines) were loaded
 * earlier. `head` is its detected dialect and header. Throws if the loaded text ends inside a record.
 */
export async function findUnloadedStart(
  source: Source,
  head: Head,
  { bytes, footerLines = 0 }: NonNullable<LoadedPart['prefix']>,
): Promise<DataStart> {
  if (bytes <= head.start) return { start: head.start, line: head.line }
  const windowOffset = Math.max(head.start, bytes - WINDOW_BYTES)
  const buffer = new Uint8Array(bytes - windowOffset + WINDOW_BYTES)
  const countLines = createLineCounter()
  const reader = await source.open()
  let window: Uint8Array
  try {
    await reader.skip(head.start)
    for (let offset = head.start; offset < windowOffset; offset += buffer.length) {
      const block = buffer.subarray(0, windowOffset - offset)
      countLines(block.subarray(0, await readFully(reader, block)))
    }
    window = buffer.subarray(0, await readFully(reader, buffer))
  } finally {
    await reader.close()
  }
  const loadedEnd = findTrailerStart(window, bytes - windowOffset, { padding: false, footerLines, blanks: true })
  if (loadedEnd === 0 && windowOffset === head.start) return { start: head.start, line: head.line }
  const start = skipLineBreak(window, loadedEnd, window.length)
  const cursor = createCursor(window, head.dialect, true, true)
  let recordStart = windowOffset === head.start ? 0 : Math.min(start, findNextLine(window, 0, window.length))
  while (recordStart < start) recordStart = splitRecord(cursor, recordStart, QuoteScope.ANY)
  if (!isLineBreak(window[loadedEnd]) || recordStart !== start) throw createOverlapError(source.name)
  return { start: windowOffset + start, line: head.line + countLines(window.subarray(0, start)) }
}

/** Returns a function that takes consecutive blocks of a text, and returns the number of line breaks so far. */
function createLineCounter(): (block: Uint8Array) => number {
  let count = 0
  let lastBytes = [0, 0]
  return (block) => {
    const text = asBuffer(block)
    const getByte = (index: number): number => (index < 0 ? lastBytes[index + 2] : text[index])
    for (let index = text.indexOf(CR); index >= 0; index = text.indexOf(CR, index + 1)) count++
    // CR LF and CR CR LF are one line break each.
    for (let index = text.indexOf(LF); index >= 0; index = text.indexOf(LF, index + 1))
      count += getByte(index - 1) !== CR ? 1 : getByte(index - 2) === CR ? -1 : 0
    lastBytes = [getByte(text.length - 2), getByte(text.length - 1)]
    return count
  }
}

/** Returns the error for the input `sourceName` that repeats records already loaded into the dataset, such as the record on `line`. */
export function createOverlapError(sourceName: string, line?: number): CsvhiveError {
  const example = line === undefined ? '' : `, such as the one on line ${line}`
  const remedy =
    'Give only its new rows, replace their partitions with `ifExists` replace-partitions, or set `ifLoaded` to append to load all of it again'
  return new CsvhiveError(
    'EXISTS',
    `${sourceName} has changed since an input of that name was loaded, and repeats rows of it${example}. ${remedy}.`,
  )
}
