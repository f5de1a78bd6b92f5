/** Escapes the control and bidirectional characters in `text`, so that user data cannot control the terminal. */
export function escapeControlCharacters(text: string): string {
  return text.replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu, (char) => {
    const jsonEscape = JSON.stringify(char).slice(1, -1)
    return jsonEscape.length === 2 ? jsonEscape : `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`
  })
}

/** Wraps `line` at spaces to `width` characters, and prefixes continuation lines with `indent`. */
export function wrapLine(line: string, width: number, indent = ' '.repeat(line.search(/\S|$/) + 2)): string[] {
  const breakIndex = line.lastIndexOf(' ', width)
  if (line.length <= width || breakIndex <= indent.length) return [line]
  return [line.slice(0, breakIndex), ...wrapLine(indent + line.slice(breakIndex).trimStart(), width, indent)]
}

/** Formats `count` with thousands separators. Intl is avoided, because its first use takes longer than a small build. */
export function formatCount(count: number): string {
  return String(count).replace(/\B(?=(\d{3})+$)/g, ',')
}

/** Formats `count` followed by `noun`, which is pluralized unless `count` is 1. */
export function formatCountWithNoun(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`
}

/** Formats `bytes` with a decimal unit, as in 1.5 MB. */
export function formatBytes(bytes: number): string {
  const exponent = Math.min(4, Math.floor(Math.log10(Math.max(bytes, 1)) / 3))
  return exponent === 0 ? `${Math.round(bytes)} B` : `${(bytes / 1000 ** exponent).toFixed(1)} ${'kMGT'[exponent - 1]}B`
}
