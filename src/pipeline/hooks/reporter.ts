import { inspect } from 'node:util'
import { makeProblem, type Problem } from '../../csv/problem.ts'
import { decodeUtf8 } from '../../csv/records/fields.ts'
import { CsvhiveError } from '../../error.ts'
import type { HookContext, Report } from '../../options/hook-types.ts'
import type { HookCall } from './run.ts'

export interface Reporter {
  report: HookContext['report']
  /** Reports a row that is excluded from the output. */
  reject(report: Report): void
  reported: Problem[]
  /** Ends the collection of problems: any later call of the hook's `report()` callback throws, since its problem would be lost. */
  close(): void
}

/** Returns a collector for the problems that a hook reports during `call`. `rows` are the call's original row objects. */
export function createReporter(call: HookCall, rows: object[]): Reporter {
  const reported: Problem[] = []
  const chunkNumber = call.chunk
  let toProblem: ReturnType<typeof createReportConverter> | undefined = createReportConverter(call, rows)
  return {
    reported,
    report(problem) {
      if (!toProblem)
        throw new CsvhiveError(
          'HOOK',
          `report() was called after the hook had ended for chunk ${chunkNumber}. Await the work that calls it.`,
        )
      reported.push(toProblem(problem))
    },
    reject(report) {
      if (toProblem) reported.push({ ...toProblem(report), kept: false })
    },
    close() {
      toProblem = undefined
    },
  }
}

/** Returns a function that converts a report on one of the `rows` of `call` to a problem with the row's location and record. */
function createReportConverter(call: HookCall, rows: object[]): (report: Report | string) => Problem {
  let rowNumbers: Map<object, number> | undefined
  const reportedRowNumbers = new Set<number | undefined>()
  return (report) => {
    const { kind = 'user', row: reportedRow, column, expected, actual }: Report = typeof report === 'string' ? { actual: report } : report
    if (typeof reportedRow === 'object') rowNumbers ??= new Map(rows.map((row, i) => [row, call.firstRow + i]))
    const row = typeof reportedRow === 'object' ? rowNumbers?.get(reportedRow) : reportedRow
    const part = call.ranges.find(
      ({ part: { rowsBefore }, from, to }) => row !== undefined && row > rowsBefore + from && row <= rowsBefore + to,
    )?.part
    const i = (row ?? 0) - (part?.rowsBefore ?? 0) - 1
    const { text, starts = [], ends = [], lines, sources } = part?.records ?? {}
    const isFirst = !reportedRowNumbers.has(row)
    reportedRowNumbers.add(row)
    return makeProblem(String(kind), sources?.findLast(({ from }) => from <= i)?.source ?? call.source, {
      line: lines?.[i],
      row,
      // Only the hook knows whether it keeps the row.
      kept: null,
      column: formatValue(column),
      expected: formatValue(expected),
      actual: formatValue(actual),
      record: text && isFirst ? decodeUtf8(text, starts[i], ends[i]) : undefined,
    })
  }
}

function formatValue(value: unknown): string | undefined {
  if (value === undefined || value === null) return undefined
  return typeof value === 'object' ? inspect(value, { breakLength: Number.POSITIVE_INFINITY }) : String(value)
}
