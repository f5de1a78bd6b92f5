import { join } from 'node:path'
import { expect, test } from 'vitest'
import { createTestDirectory, project, runCommand, setUp } from '../support.ts'

/** Runs the command as if both of its outputs were a terminal of 80 columns. */
function runInNarrowTerminal(args: string[]) {
  const preload = `data:text/javascript,${encodeURIComponent('process.stdout.columns=process.stderr.columns=80')}`
  return runCommand(args, { env: { ...process.env, NODE_OPTIONS: `--import=${preload}` } })
}

const findLongLines = (text: string) => text.split('\n').filter((line) => line.length > 80)

test('tables and errors fit a terminal, and a pipe gets them whole', () => {
  const root = join(createTestDirectory(), 'trips')
  runCommand(['build', join(project, 'samples', 'trips.csv'), root])
  const catArgs = ['cat', root, '--format', 'table', '--limit', '3']
  const invalidArgs = ['sniff', join(project, 'samples', 'trips.csv'), '--columns', 'none']
  const [rows, summary, error] = [
    runInNarrowTerminal(catArgs).stdout,
    runInNarrowTerminal(['inspect', root]).stdout,
    runInNarrowTerminal(invalidArgs).stderr,
  ]
  expect(findLongLines(rows + summary + error)).toEqual([])
  expect(rows).toMatch(/^No room for \d+ more columns: pick with --columns/)
  expect(summary).toMatch(/^column +type +nulls +min +max$.*^column +encodings +size +share$/ms)
  expect(runCommand(catArgs).stdout).toMatch(/^trip_id .* shared +chunk\n/)
  expect(runCommand(invalidArgs).stderr).toMatch(/^csvhive: .{80,}\n$/)
})

test.each([
  ['1,2.5\n2,3.5\n3,4.5\n', 'Confirm with --no-header, or set --header'],
  ['id,tree\n1,oak,x\n2,elm,y\n', 'with --skip and --names'],
  ['id,tree\n1,oak\n2,elm\n3\n', 'set --skip-footer'],
])('the summary of %j names the flag to try, and a short path to the report', (text, advice) => {
  const summary = runCommand(['build', 'input.csv', 'out'], { cwd: setUp(text).dir }).stderr.replace(/\s+/g, ' ')
  expect(summary).toContain(advice)
  expect(summary).toContain('all in out.problems.jsonl')
})
