import { SPACE } from './lines.ts'

/** Returns true if `bytes` from `start` to `end` equals the lower-case ASCII `word`, ignoring case. */
export function isWord(bytes: Uint8Array, start: number, end: number, word: string): boolean {
  if (end - start !== word.length) return false
  for (let i = 0; i < word.length; i++) {
    const byte = bytes[start + i]
    if ((byte >= 65 && byte <= 90 ? byte + 32 : byte) !== word.charCodeAt(i)) return false
  }
  return true
}

/** Returns true if `bytes` from `start` to `end` is NA, N/A, NULL or \N, ignoring case. */
export function isNullWord(bytes: Uint8Array, start: number, end: number): boolean {
  return (
    isWord(bytes, start, end, 'na') ||
    isWord(bytes, start, end, 'n/a') ||
    isWord(bytes, start, end, 'null') ||
    isWord(bytes, start, end, '\\n')
  )
}

/** Returns 1 if `bytes` from `start` to `end` is "true", 0 if it is "false", and otherwise -1. Ignores case. */
export function scanBoolean(bytes: Uint8Array, start: number, end: number): number {
  if (isWord(bytes, start, end, 'true')) return 1
  return isWord(bytes, start, end, 'false') ? 0 : -1
}

/** Returns 1 if `bytes` from `start` to `end` is 1, t, y or yes, 0 if it is 0, f, n or no, and otherwise -1. Ignores case. */
export function scanYesOrNo(bytes: Uint8Array, start: number, end: number): number {
  const index = ['0', '1', 'f', 't', 'n', 'y', 'no', 'yes'].findIndex((word) => isWord(bytes, start, end, word))
  return index < 0 ? -1 : index % 2
}

/** Returns `start` advanced past leading spaces and tabs in `bytes`, at most to `end`. */
export function trimStart(bytes: Uint8Array, start: number, end: number): number {
  while (start < end && (bytes[start] === SPACE || bytes[start] === 9)) start++
  return start
}

/** Returns `end` moved back past trailing spaces and tabs in `bytes`, at most to `start`. */
export function trimEnd(bytes: Uint8Array, start: number, end: number): number {
  while (end > start && (bytes[end - 1] === SPACE || bytes[end - 1] === 9)) end--
  return end
}

/**
 * Matches common placeholders for a missing value, such as "-", "n/a" or "unknown". Only these are suggested for the `nullValues` option.
 */
export const PLACEHOLDER =
  /^\s*(?:[-?.*_–—/]+|#[A-Z/\d]+[!?]?|[nk]\.? ?[/.]? ?[ad]\.?|[(<]?(?:none|nil|null|na|nat|missing|unknown|undefined|blank|empty|tb[ad])[)>]?)\s*$/i
