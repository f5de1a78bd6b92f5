export const TAB = 9
export const LF = 10
export const CR = 13
export const SPACE = 32
export const COMMA = 44
export const EQUALS = 61
export const BACKSLASH = 92

/** Returns true if `byte` is LF or CR. */
export function isLineBreak(byte: number): boolean {
  return byte === LF || byte === CR
}

/** Returns the offset of the first line break in `bytes` at or after `offset`, or `end` if there is none. */
export function findLineEnd(bytes: Uint8Array, offset: number, end: number): number {
  while (offset < end && !isLineBreak(bytes[offset])) offset++
  return offset
}

/**
 * Returns the offset after the line break at `offset`, at most `end`. A line break is LF, CR, CRLF, or CR CR LF, which results when Windows
 * translates a CRLF a second time.
 */
export function skipLineBreak(bytes: Uint8Array, offset: number, end: number): number {
  if (bytes[offset] !== CR || offset + 1 >= end) return Math.min(offset + 1, end)
  if (bytes[offset + 1] === LF) return offset + 2
  return bytes[offset + 1] === CR && offset + 2 < end && bytes[offset + 2] === LF ? offset + 3 : offset + 1
}

/** Returns the start of the line after the line that contains `offset`, at most `end`. */
export function findNextLine(bytes: Uint8Array, offset: number, end: number): number {
  return skipLineBreak(bytes, findLineEnd(bytes, offset, end), end)
}

/**
 * Returns the offset after the last complete line between `start` and `end`. Up to two trailing CRs are ignored, because an LF may follow
 * in the next read.
 */
export function findWholeLinesEnd(bytes: Uint8Array, start: number, end: number): number {
  for (let crCount = 0; crCount < 2 && end > start && bytes[end - 1] === CR; crCount++) end--
  while (end > start && !isLineBreak(bytes[end - 1])) end--
  return end
}

/** Specifies the trailing content to exclude from a file. */
export interface TrailerOptions {
  /** True to exclude trailing NUL and Ctrl-Z bytes. */
  padding: boolean
  /** The number of non-blank lines to exclude before the padding. */
  footerLines: number
  /**
   * True to also exclude the blank lines directly before the footer lines. In a single-column file they would otherwise be read as nulls.
   */
  blanks: boolean
}

/**
 * Returns the offset at which the trailing content to exclude starts in `bytes` up to `end`: NUL and Ctrl-Z `padding`, the last
 * `footerLines` lines, and the blank lines before them if `blanks` is set. Appending text never decreases the result.
 */
export function findTrailerStart(bytes: Uint8Array, end: number, { padding, footerLines, blanks }: TrailerOptions): number {
  if (padding) end = findPaddingStart(bytes, end)
  for (let line = 0; line < footerLines && end > 0; line++) {
    while (end > 0 && isLineBreak(bytes[end - 1])) end--
    while (end > 0 && !isLineBreak(bytes[end - 1])) end--
  }
  while (blanks && end > 0 && isLineBreak(bytes[end - 1])) end--
  return end
}

/** Returns the offset of the trailing NUL and Ctrl-Z bytes before `end`, ignoring line breaks, or `end` if there are none. */
export function findPaddingStart(bytes: Uint8Array, end: number): number {
  for (let offset = end - 1; offset >= 0; offset--) {
    if (bytes[offset] === 0 || bytes[offset] === 26) end = offset
    else if (!isLineBreak(bytes[offset])) break
  }
  return end
}

/** Returns true if `bytes` contains `prefix` at `offset`. An empty `prefix` never matches. */
export function startsWith(bytes: Uint8Array, offset: number, prefix: Uint8Array): boolean {
  for (let i = 0; i < prefix.length; i++) if (bytes[offset + i] !== prefix[i]) return false
  return prefix.length > 0
}

/**
 * Returns the offset of the first byte at or after `offset` that is not a space, a tab or part of `delimiter`. The line must end with a
 * line break, which stops the search.
 */
export function skipSeparators(bytes: Uint8Array, offset: number, delimiter: Uint8Array): number {
  for (;;) {
    if (startsWith(bytes, offset, delimiter)) offset += delimiter.length
    else if (bytes[offset] === SPACE || bytes[offset] === TAB) offset++
    else return offset
  }
}
