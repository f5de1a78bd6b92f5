import { expect, test } from 'vitest'
import { createDecoratedTable } from './decorated-tables.ts'
import { buildAndRead } from './read.ts'

// TABLES sets the count, and SEED the first seed.
const [tableCount, firstSeed] = [Number(process.env.TABLES ?? 60), Number(process.env.SEED ?? 1)]
const formatTable = ({ names, rows }) => [names, ...rows].map((row) => row.join('\x1f')).join('\n')

test(`${tableCount} decorated tables give the clean table, or a problem on a line that was misread`, {
  timeout: tableCount * 1000,
}, async () => {
  const differing: string[] = []
  for (let seed = firstSeed; seed < firstSeed + tableCount; seed++) {
    const { clean, cleanOptions, decorated, noteCount } = createDecoratedTable(seed)
    const expected = await buildAndRead(clean, cleanOptions)
    let actual = await buildAndRead(decorated)
    const context = `Seed ${seed}:\n${decorated.slice(0, 500)}`
    // Each note is skipped, or reported as a row. The advice for such a row gives the clean table.
    const skippedNoteCount = actual.kinds.filter((kind) => kind === 'note').length
    if (skippedNoteCount < noteCount) {
      const keptNoteCount = noteCount - skippedNoteCount
      const notes = actual.problems.filter(({ row }) => row !== null && row > actual.rows.length - keptNoteCount)
      expect(new Set(notes.map(({ row }) => row)).size, context).toBe(keptNoteCount)
      const lines = decorated.trimEnd().split('\n')
      const tableEnd = lines.slice(0, -noteCount).findLastIndex((line) => /\w/.test(line))
      actual = await buildAndRead(decorated, {
        skipFooter: lines.slice(tableEnd + 1).filter((line) => line !== '' && line !== '\r').length,
      })
    }
    if (formatTable(actual) === formatTable(expected)) continue
    differing.push(`${context}\n=> ${actual.names} ${actual.rows.length}/${expected.rows.length} ${actual.kinds}`)
    // A title that was skipped is no cause of a wrong table, unless it is the header or a row.
    const cleanLines = clean.split('\n')
    const causes = actual.problems.filter(
      ({ kind, record }) =>
        kind !== 'totals' && kind !== 'note' && (kind !== 'title' || cleanLines.some((line) => record?.startsWith(line))),
    )
    expect.soft(causes, differing.at(-1)).not.toEqual([])
  }
  expect(differing.length, differing.join('\n\n')).toBeLessThan(tableCount * 0.05)
})
