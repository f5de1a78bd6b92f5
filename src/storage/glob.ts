import type { PicomatchOptions } from 'picomatch'

// The glob syntax of local paths, bucket keys and zip entries. picomatch matches all three; for local paths, fast-glob calls it.

/** Returns true if `pattern`, whose separators are slashes, has a wildcard or an escape. */
export function isGlob(pattern: string): boolean {
  return /[*?\\]|\[.*\]|\{.*(?:,|\.\.).*\}|[!@+]\(.*\)|\(.*\|.*\)/.test(pattern)
}

/** Returns the prefix of `pattern` before its first wildcard, and that prefix up to its last slash. */
export function getGlobPrefixes(pattern: string): { prefix: string; directoryPrefix: string } {
  const [prefix] = pattern.split(/[*?[{\\]|[!@+]?\(/, 1)
  return { prefix, directoryPrefix: prefix.slice(0, prefix.lastIndexOf('/') + 1) }
}

/** Returns a predicate that tests whether a path matches `pattern`. `options` are passed to picomatch. */
export async function compileGlob(pattern: string, options?: PicomatchOptions): Promise<(path: string) => boolean> {
  return (await import('picomatch')).default(pattern, { windows: false, nonegate: true, posix: true, ...options })
}

export interface KeyPattern extends ReturnType<typeof getGlobPrefixes> {
  /** Whether the glob can match only keys directly in its wildcard-free base directory, so that subdirectories need not be listed. */
  isShallow: boolean
  matches(key: string): boolean
}

/** Compiles `glob` for the keys of a bucket. Returns undefined if it has no wildcard. */
export async function compileKeyPattern(glob: string): Promise<KeyPattern | undefined> {
  if (!isGlob(glob)) return undefined
  const prefixes = getGlobPrefixes(glob)
  const { length } = prefixes.directoryPrefix
  const isMatch = await compileGlob(glob.slice(length))
  return { ...prefixes, isShallow: !/\/|\*\*/.test(glob.slice(length)), matches: (key) => isMatch(key.slice(length)) }
}
