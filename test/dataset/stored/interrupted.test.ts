import { mkdirSync, readdirSync, readFileSync, utimesSync, writeFileSync } from 'node:fs'
import { dirname, join, sep } from 'node:path'
import { buildDataset } from 'csvhive'
import { expect, test } from 'vitest'
import { expectRejection, listEntries } from '../../fixtures.ts'
import { createTestDirectory, readBack } from '../../support.ts'
import { readInterruptedCommit } from './interrupted.ts'

test.each([
  ['disk-between-renames', [1, 2, 3], ['2']],
  ['disk-before-report', [1, 2, 3, 4, 5, 6, 7], ['2', '7']],
])('the commit %s of 0.2.0 is recovered with its report', async (name, ids, reportedRecords) => {
  const directory = createTestDirectory()
  for (const [path, content] of readInterruptedCommit(name, directory + sep)) {
    mkdirSync(dirname(join(directory, path)), { recursive: true })
    writeFileSync(join(directory, path), content)
  }
  // The run's last heartbeat was long ago.
  for (const run of readdirSync(join(directory, '.out.csvhive'))) utimesSync(join(directory, '.out.csvhive', run), 0, 0)
  const root = join(directory, 'out')
  await expectRejection(buildDataset({ text: 'id\n1\n' }, root), 'EXISTS', /not empty/)
  expect((await readBack(root)).rows.map(([id]) => Number(id))).toEqual(ids)
  const problems = readFileSync(`${root}.problems.jsonl`, 'utf8').trim().split('\n')
  expect(problems.map((line) => JSON.parse(line).record)).toEqual(reportedRecords)
  expect(listEntries(directory)).toEqual(['out', 'out.problems.jsonl'])
})
