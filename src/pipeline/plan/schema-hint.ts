import type { Head, HeadOptions } from '../../csv/detect/head.ts'
import { cleanName } from '../../csv/detect/names.ts'
import { makeProblem } from '../../csv/problem.ts'
import { CsvhiveError } from '../../error.ts'
import type { Source } from '../../input/source.ts'
import { getSniffedDialect, type ReadingOptions } from '../../options/reading.ts'
import type { Sniffed } from '../../options/sniffed.ts'

// A schema records where the table started in the sniffed file. A later file may have more or fewer lines above its table, so the recorded
// `skip` is used only if that file confirms it.

export type TableStartOptions = Pick<HeadOptions, 'skip' | 'header'>

export interface SchemaHint {
  skip: number
  /** Whether the input should have a header row: the `header` option, or else what `sniff()` detected when it produced the schema. */
  hasHeader: boolean
  /** Whether the user has set `header` to true. */
  isHeaderExplicit: boolean
  /** The schema's column names, normalized for comparison, as they were in the file that `sniff()` produced the schema from. */
  names: Set<string>
}

interface Candidate {
  source: Source
  head: Head
}

const normalizeName = (name: string): string => cleanName(name) || name.toLowerCase()

/**
 * Returns where `schema`, a result of `sniff()`, says that the table starts: the lines to skip, whether a header follows (`header`
 * overrides this), and its names. Returns undefined if `schema` does not say, or if the `skip` option is set.
 */
export function getSchemaHint({ schema, skip, header }: ReadingOptions): SchemaHint | undefined {
  const dialect = getSniffedDialect(schema)
  if (skip !== undefined || (dialect.skip === undefined && dialect.header !== true)) return undefined
  const { columns } = schema as Sniffed
  const names = Array.isArray(columns) ? columns.map((column) => normalizeName(String(column?.inputName ?? column?.name))) : []
  return {
    skip: dialect.skip ?? 0,
    hasHeader: (header ?? dialect.header ?? true) === true,
    isHeaderExplicit: header === true,
    names: new Set(names),
  }
}

/**
 * Calls `read`, which detects one file's header, with different `skip` and `header` options. Returns the result that best matches `hint`,
 * the table position and column names that a saved schema records.
 */
export async function readWithHint<T extends Candidate>(hint: SchemaHint, read: (options: TableStartOptions) => Promise<T>): Promise<T> {
  const tryRead = (options: TableStartOptions): Promise<T | undefined> =>
    read(options).catch((error: unknown) => {
      // With another table start, the file may seem empty, or a title may be read as a row.
      if (error instanceof CsvhiveError && ['INPUT', 'ENCODING', 'LIMIT'].includes(error.code)) return undefined
      throw error
    })
  if (!hint.hasHeader) return hint.skip === 0 ? read({ skip: 0 }) : readHeaderless(hint, read, tryRead)
  const countMatches = ({ head }: T): number => head.names.filter((name) => hint.names.has(normalizeName(name))).length
  const recorded = await tryRead({ skip: hint.skip, header: true })
  if (recorded && hint.skip === 0 && countMatches(recorded) >= hint.names.size) return recorded
  const candidates = [recorded, await tryRead({ skip: 0, header: true }), await tryRead({ header: true })].filter(
    (candidate) => candidate !== undefined,
  )
  const [best] = candidates.sort((a, b) => countMatches(b) - countMatches(a) || a.head.line - b.head.line)
  if (best && countMatches(best) > 0) return best
  // No line has the schema's names: they were all edited, or this file has no header.
  const detected = await read({ header: hint.isHeaderExplicit || undefined })
  return recorded?.head.line === detected.head.line ? recorded : detected
}

/**
 * Detects where the rows of a headerless file start, with `read` and `tryRead` (which returns undefined for unreadable input). Skips the
 * `skip` leading lines that a saved schema records, but stops at a line that looks like a data row.
 */
async function readHeaderless<T extends Candidate>(
  { skip }: SchemaHint,
  read: (options: TableStartOptions) => Promise<T>,
  tryRead: (options: TableStartOptions) => Promise<T | undefined>,
): Promise<T> {
  const { head } = (await tryRead({ header: undefined })) ?? {}
  // Only typed values below the first record prove that it is a header.
  const firstRowLine = head && (head.typedColumns?.length ? head.line : head.dialect.skip + 1)
  if (firstRowLine === undefined || firstRowLine > skip) return read({ skip })
  const candidate = await read({ skip: firstRowLine - 1 })
  if (head?.typedColumns?.length) return candidate
  const actual = 'what may be a row, and kept it. Set `skip` to say where the table starts'
  const problem = makeProblem('no-header', candidate.source.name, { line: firstRowLine, expected: 'a line that `schema` skips', actual })
  candidate.head.problems = [...candidate.head.problems, problem]
  return candidate
}
