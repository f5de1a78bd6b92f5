import { CsvhiveError, quoteForMessage } from '../../error.ts'
import { type Dialect, MAX_COLUMNS } from '../dialect.ts'
import type { SampleHint } from '../plan.ts'
import { makeProblem, type Problem } from '../problem.ts'
import { decodeUtf8 } from '../records/fields.ts'
import { findLineEnd, findNextLine, findWholeLinesEnd } from '../records/lines.ts'
import { describeSkippedLine, type Keepable } from '../records/non-data-lines.ts'
import { createRecordTooLongError } from '../records/record-shape.ts'
import type { RecordDialect } from '../records/syntax.ts'
import { checkUtf8 } from '../records/utf8.ts'
import { findColumnHints } from './column-hints.ts'
import { detectDialect, findAlternativeDelimiter } from './delimiter.ts'
import { findTable, findTableWidth, findTypedColumns } from './header.ts'
import { findHeaderMismatch } from './header-mismatch.ts'
import { assertNotBinary, assertNotJson } from './other-formats.ts'
import { hasRowNames } from './row-names.ts'
import { MIN_SAMPLE_RECORDS, type SampleRecord, sampleRecords } from './sample.ts'
import { classifyLinesUnderHeader } from './subheader.ts'
import { selectTableRecords } from './table-records.ts'

/** The user-supplied options that affect dialect and header detection. */
export interface HeadOptions extends Partial<RecordDialect> {
  /**
   * True if the user's schema has an unnamed last column. A row with one field more than the header then has the extra field at its end,
   * rather than a row label at its start.
   */
  endsUnnamed?: boolean
  skip?: number
  header?: boolean | string[]
  keep?: Keepable[]
}

/**
 * The first bytes of a source. `extent` is 'whole' for the entire source, 'most' for the maximum sample size, and 'part' if a longer sample
 * is available.
 */
export interface Sample {
  source: string
  bytes: Uint8Array
  /** The line number, in the input, of the first line of the sample. */
  line: number
  extent: 'whole' | 'most' | 'part'
}

/** The dialect, header and column information detected from the start of a file. */
export interface Head {
  dialect: Omit<Dialect, 'encoding'>
  /** The trimmed column names. An unnamed column has an empty string. */
  names: string[]
  /** The original text of the header record, or an empty string if there is none. */
  header: string
  /** The line break after the first record. */
  lineBreak: string
  /** The number of trailing unnamed columns, which are dropped if all their fields are empty. */
  optionalColumnCount: number
  /** True if every record starts and ends with "|". */
  isBordered: boolean
  /** True if the fields are padded with spaces for alignment. */
  isPadded: boolean
  /** The original text of the header line and of the title and unit lines next to it, used to skip later copies of them. */
  headerLines: string[]
  /** The indexes of the columns that have numbers or dates at the top of the file. */
  typedColumns: number[] | undefined
  hints: [position: number, SampleHint][]
  /** The number of records that were parsed from the start of the file to detect its header. */
  recordCount: number
  /** The byte offset of the first data row within the bytes sampled from the start of the file. */
  start: number
  line: number
  /** The average size in bytes of the sampled data rows. */
  recordBytes: number
  problems: Problem[]
}

const TRIAL_BYTES = 1 << 16
/**
 * The maximum fraction of rows with no more fields than the header, for the header to count as incomplete. The table then gets extra
 * columns, and the longer rows are not reported as too long.
 */
const MAX_FITTING_FRACTION = 0.1

/** Detects the dialect, titles and header of `sample`, subject to `options`. Returns undefined if a longer sample is needed. */
export function readHead(sample: Sample, options: HeadOptions): Head | undefined {
  const { source, extent } = sample
  assertNotBinary(source, sample.bytes)
  const completeLines =
    extent === 'whole' ? sample.bytes : sample.bytes.subarray(0, findWholeLinesEnd(sample.bytes, 0, sample.bytes.length))
  // Excel's first line of "sep=;" names the delimiter.
  const separatorHint = /^"?sep=([^"])"?\1*$/i.exec(
    decodeUtf8(completeLines, 0, findLineEnd(completeLines, 0, Math.min(completeLines.length, 4096))),
  )
  const bodyOffset = separatorHint ? findNextLine(completeLines, 0, completeLines.length) : 0
  const firstLine = sample.line + (separatorHint ? 1 : 0)
  const lines = completeLines.subarray(bodyOffset)

  const trialEnd = lines.length > TRIAL_BYTES * 16 ? findWholeLinesEnd(lines, 0, TRIAL_BYTES * 16) || TRIAL_BYTES * 16 : lines.length
  const text = decodeUtf8(lines, 0, trialEnd)
  if (options.delimiter === undefined) assertNotJson(source, text)
  const dialect = detectDialect(text, { ...(separatorHint && { delimiter: separatorHint[1] }), ...options })
  const { keep = [] } = options
  const sampled = sampleRecords(lines, dialect, extent !== 'part', keep.includes('formula'))
  const { visible, records, commentedHeader } = selectTableRecords(sampled, options.header, keep)
  const usableCount = records.filter(({ isComment }) => !isComment).length
  if (extent === 'part' && usableCount < (lines.length > TRIAL_BYTES * 4 ? 3 : MIN_SAMPLE_RECORDS)) return undefined
  if (records.length === 0) {
    if (extent === 'most') throw createRecordTooLongError({ source, line: firstLine })
    throw new CsvhiveError(
      'INPUT',
      `${source} is empty${options.skip ? ' after the lines that `skip` leaves out' : ''}: it has no header and no data.`,
    )
  }

  const tableStart = commentedHeader
    ? { first: records.indexOf(commentedHeader), header: true }
    : findTable(records, options.skip === undefined && !Array.isArray(options.header))
  const suppliedNames = Array.isArray(options.header) ? options.header : undefined
  const firstRecord = records[tableStart.first]
  const titles = visible.filter(({ start }) => start < firstRecord.start)
  const header = suppliedNames
    ? suppliedNames.join('\n') === firstRecord.fields.join('\n')
    : ((options.header as boolean | undefined) ?? tableStart.header)
  const recordsBelow = visible.filter(({ start }) => start > firstRecord.start)
  const subheaderKinds = header ? classifyLinesUnderHeader(firstRecord, recordsBelow, keep) : []
  const subheaders = recordsBelow.slice(0, subheaderKinds.length)
  const lastHeaderRecord = subheaders.at(-1) ?? firstRecord
  const start = header ? lastHeaderRecord.next : firstRecord.start
  const rows = records.filter((record) => record.start >= start)
  checkUtf8(lines.subarray(0, start), source, firstLine)

  const createProblem = (kind: string, record: SampleRecord, expected: string, actual: string): Problem =>
    makeProblem(kind, source, { line: firstLine + record.line, expected, actual, record: decodeUtf8(lines, record.start, record.end) })
  const problems = [
    ...titles.map((title) =>
      createProblem('title', title, 'the header', 'a title and skipped it. Set `skip` to say where the table starts'),
    ),
    ...subheaderKinds.map((kind, i) =>
      createProblem(kind, subheaders[i], describeSkippedLine(kind).expected, describeSkippedLine(kind).actual),
    ),
  ]
  if (!header && options.header === undefined)
    problems.push(
      createProblem('no-header', firstRecord, 'a header', 'values and kept them. Confirm with `header: false`, or set `header: true`'),
    )
  const mismatch =
    header && options.skip === undefined && !suppliedNames && !commentedHeader ? findHeaderMismatch(firstRecord, rows, keep) : undefined
  if (mismatch)
    problems.push(
      createProblem('suspect-header', mismatch.record, mismatch.expected, `${mismatch.actual}. Set \`skip\` to say where the table starts`),
    )
  if (header && firstRecord.strayQuote)
    problems.push(createProblem('stray-quote', firstRecord, 'a closing quote at the end of the name', 'none; the quote is kept as text'))

  const hasRowLabels = header && !suppliedNames && !options.endsUnnamed && rows.length > 0 && hasRowNames(firstRecord, rows)
  if (hasRowLabels) {
    const actual = `${firstRecord.width} and took the first field of each row for its label. Name them all with \`skip\` and \`header: [names]\``
    problems.push(createProblem('row-names', firstRecord, `${firstRecord.width + 1} names`, actual))
  }
  const headerNames = suppliedNames ?? (header ? [...(hasRowLabels ? [''] : []), ...firstRecord.fields] : [])
  const rowWidth = suppliedNames || rows.length === 0 ? 0 : findTableWidth(rows)
  const areRowsLonger =
    rowWidth > headerNames.length && rows.filter((row) => row.width <= headerNames.length).length <= rows.length * MAX_FITTING_FRACTION
  // A trailing delimiter on most rows does not make them too long.
  const endsInDelimiter =
    rowWidth > headerNames.length && rows.every((row) => row.width !== rowWidth || row.fields.slice(headerNames.length).join('') === '')
  const takesRowWidth = rowWidth > 0 && (areRowsLonger || endsInDelimiter || !header)
  const width = takesRowWidth ? rowWidth : (suppliedNames?.length ?? firstRecord.width + Number(hasRowLabels))
  if (width > MAX_COLUMNS)
    throw new CsvhiveError(
      'LIMIT',
      `${source} has ${width} columns, over the limit of ${MAX_COLUMNS}. Check \`delimiter\`, or split the file.`,
    )
  if (header && areRowsLonger && rows.some(({ fields }) => fields.slice(headerNames.length).some((field) => field !== ''))) {
    problems.push(
      createProblem(
        'extra-columns',
        firstRecord,
        `${width} names`,
        `${headerNames.length} and kept the other columns at the end. Name them all with \`skip\` and \`header: [names]\``,
      ),
    )
  }
  const alternativeDelimiter =
    width === 1 && options.delimiter === undefined && !separatorHint ? findAlternativeDelimiter(text, dialect.comment) : undefined
  if (alternativeDelimiter) {
    const actual = `one, though ${quoteForMessage(alternativeDelimiter)} splits most lines alike. Set \`delimiter\` to that, with \`skip\` if need be, or to none`
    problems.push(createProblem('one-column', firstRecord, 'several columns', actual))
  }
  const names = Array.from({ length: width }, (_, i) => headerNames[i] ?? '')
  const lastUsedIndex = headerNames.length
    ? names.findLastIndex((name) => name !== '')
    : Math.max(...rows.map(({ fields }) => fields.findLastIndex((field) => field !== '')))
  const typedColumns = findTypedColumns(rows, width)
  const decodeRecord = (record: SampleRecord): string => decodeUtf8(lines, record.start, record.end)
  const isBordered =
    dialect.delimiter === '|' && width > 2 && [firstRecord, ...rows].every((record) => /^\s*\|.*\|\s*$/s.test(decodeRecord(record)))
  // In a single text column, the column name may also be a value.
  const detectsRepeatedHeader = header && (width > 1 || Boolean(typedColumns?.length) || subheaderKinds.includes('rule'))
  return {
    dialect: { ...dialect, header, skip: firstLine - 1 + firstRecord.line },
    names,
    header: header ? decodeRecord(firstRecord) : '',
    isBordered,
    isPadded: (isBordered || subheaderKinds.includes('rule')) && /^ | $| [|,;\t]/.test(decodeRecord(firstRecord)),
    headerLines: detectsRepeatedHeader
      ? [...titles.filter((title) => title.width === width).slice(-2), firstRecord, ...subheaders].map(decodeRecord)
      : [],
    recordCount: records.length,
    lineBreak: /^\r*\n|^\r/.exec(decodeUtf8(lines, firstRecord.end, Math.min(lines.length, firstRecord.end + 3)))?.[0] ?? '\n',
    optionalColumnCount: Math.max(0, width - 1 - Math.max(lastUsedIndex, 0)),
    typedColumns,
    hints: findColumnHints(rows, width),
    start: bodyOffset + start,
    line: firstLine + (header ? lastHeaderRecord.nextLine : firstRecord.line),
    recordBytes: rows.length ? ((rows.at(-1) as SampleRecord).next - rows[0].start) / rows.length : width,
    problems,
  }
}
